"""The one search: a batch of queries visits the regions around its own, nearest first.

A neighbour in another region lies beyond the plane halfway between the two centres. A query skips the region
if that plane is farther than `reach` times its current k-th distance. A reach of 1 misses nothing. In many
dimensions a neighbour rarely lies straight across the plane, so a far smaller reach misses little.
"""

from typing import NamedTuple

import numpy as np

from embedlens.neighbors.panels import QUAD, all_distances, nearest_slot, pack_panels, quad_distances
from embedlens.neighbors.partition import Partition
from embedlens.neighbors.shortlist import Shortlists, empty_shortlists, finish, tighten
from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.simd import WIDTH, at_most, load, lowest_bit, store
from embedlens.numerics.space import Space
from embedlens.numerics.threads import map_tiles

_BATCH = 128
_PAIRS_A_TILE = 2**27  # at worst; keeps Ctrl-C prompt
_UNBOUNDED = 1e38


class Queries(NamedTuple):
    exact: np.ndarray
    points: np.ndarray  # in the partition's coordinates
    own_rows: np.ndarray  # the row that each query must not return, or −1

    @staticmethod
    def own(space: Space, points: np.ndarray, rows: np.ndarray | None) -> "Queries":
        """Searched rows as queries; None is all of them."""
        if rows is None:
            return Queries(space.exact, points, np.arange(len(space), dtype=np.int32))
        return Queries(space.take(rows).exact, points[rows], np.asarray(rows, np.int32))


class Found(NamedTuple):
    indices: np.ndarray
    distances: np.ndarray  # Euclidean, between exact rows


class _Scratch(NamedTuple):
    packed: np.ndarray  # the batch's points as panels
    to_centres: np.ndarray  # squared, for a quad of centres and then the home centre
    visitors: np.ndarray
    latest: np.ndarray  # a quad's distances to one panel


def scan(
    regions: Partition,
    data: np.ndarray,
    queries: Queries,
    k: int,
    *,
    reach: float = 1.0,
    keep: int = 0,
    stops: int | None = None,
    progress: Progress = silent,
) -> Found:
    """The k nearest rows of `data`, chosen in float64 among the `keep` nearest in the partition.

    A batch considers only the `stops` regions nearest to its own, if that is given.
    """
    n, columns = queries.points.shape
    centre_panels = regions.centre_panels()
    is_own = (queries.own_rows >= 0).all()
    homes = regions.region_of[queries.own_rows] if is_own else nearest_slot(queries.points, centre_panels)
    order = np.argsort(homes).astype(np.int32)
    bounds = _batch_bounds(homes[order], min(_BATCH, max(WIDTH, n // 8)))
    found = Found(np.empty((n, k), np.int32), np.empty((n, k), np.float32))

    def search_batches(start: int, stop: int) -> None:
        lists = empty_shortlists(data, queries.exact, _BATCH, max(k, keep), columns)
        scratch = _empty_scratch(columns)
        batch_homes = homes[order[bounds[start:stop]]]
        between = all_distances(regions.centres[batch_homes], centre_panels)[:, : len(regions.centres)]
        tours = np.argsort(between, axis=1)[:, :stops].copy()
        gaps = np.sqrt(np.take_along_axis(between, tours, 1))
        for batch, tour, gap in zip(range(start, stop), tours, gaps, strict=True):
            members = order[bounds[batch] : bounds[batch + 1]]
            pack_panels(0, -(-len(members) // WIDTH), queries.points, members, scratch.packed)
            _tour(regions, queries, members, tour, gap, reach, lists, scratch)
            finish(lists, members, *found)
        progress("neighbours", int(bounds[stop]), n)

    n_batches = len(bounds) - 1
    batches_a_tile = min(8, _PAIRS_A_TILE // (_BATCH * len(data)), n_batches // 8)
    map_tiles(search_batches, n_batches, max(1, batches_a_tile))
    return found


def _batch_bounds(sorted_homes: np.ndarray, most: int) -> np.ndarray:
    place_in_region = np.arange(len(sorted_homes)) - np.searchsorted(sorted_homes, sorted_homes)
    return np.append(np.flatnonzero(place_in_region % most == 0), len(sorted_homes))


def _empty_scratch(columns: int) -> _Scratch:
    return _Scratch(
        np.empty((_BATCH // WIDTH, columns, WIDTH), np.float32),
        np.empty((QUAD + 1, _BATCH), np.float32),
        np.empty(_BATCH + QUAD, np.uint64),
        np.empty(QUAD * WIDTH, np.float32),
    )


@kernel
def _tour(
    regions: Partition,
    queries: Queries,
    members: np.ndarray,
    tour: np.ndarray,
    gaps: np.ndarray,
    reach: float,
    lists: Shortlists,
    scratch: _Scratch,
) -> None:
    """Fill the batch's shortlists. The tour starts at home; `gaps` are distances from its centre."""
    count, error, to_centres = len(members), lists.relative_error, scratch.to_centres
    _begin(queries.points, members, lists)
    horizon = np.inf
    for stop in range(len(tour)):
        region, gap, turn = tour[stop], gaps[stop], stop % QUAD
        if stop % WIDTH == QUAD:
            horizon = _horizon(to_centres, lists.radii, count, reach) * (1 + 8 * np.sqrt(error))
        if gap > horizon:
            break
        if turn == 0:
            _measure_centres(regions.centres, tour, stop, count, scratch)
        n_visitors = 0
        for at in range(0, count, WIDTH):
            to_region = load(to_centres, turn * _BATCH + at) * (1 - error)
            to_home, radius = load(to_centres, QUAD * _BATCH + at), load(lists.radii, at)
            plane = to_home * (1 + 2 * error) + radius * (2 * reach * gap + 2 * error * radius)
            ball = radius + regions.radii[region]
            wanted = at_most(to_region, plane) & at_most(to_region, ball * ball)
            while wanted:
                scratch.visitors[n_visitors] = at + lowest_bit(wanted)
                n_visitors += 1
                wanted &= wanted - 1
        if n_visitors:
            _visit(regions, region, queries, members, n_visitors, lists, scratch)


@inline
def _begin(points: np.ndarray, members: np.ndarray, lists: Shortlists) -> None:
    for member in range(len(members)):
        squared_norm = 0.0
        for column in range(points.shape[1]):
            squared_norm += points[members[member], column] * points[members[member], column]
        lists.noise[member] = np.sqrt(squared_norm) * 2.0**-21 + 1e-18
        lists.sizes[member], lists.limits[member], lists.radii[member] = 0, _UNBOUNDED, np.sqrt(_UNBOUNDED)


@inline
def _measure_centres(centres: np.ndarray, tour: np.ndarray, stop: int, count: int, scratch: _Scratch) -> None:
    last = len(tour) - 1
    b, c, d = tour[min(stop + 1, last)], tour[min(stop + 2, last)], tour[min(stop + 3, last)]
    for at in range(0, count, WIDTH):
        distances = quad_distances(centres, tour[stop], b, c, d, scratch.packed, at // WIDTH)
        for turn in range(QUAD):
            store(scratch.to_centres, turn * _BATCH + at, distances[turn])
        if stop == 0:
            store(scratch.to_centres, QUAD * _BATCH + at, distances[0])


@inline
def _horizon(to_centres: np.ndarray, radii: np.ndarray, count: int, reach: float) -> float:
    """No query of the batch wants a region whose centre is farther than this from the home centre."""
    farthest = 0.0
    for member in range(count):
        farthest = max(farthest, np.sqrt(to_centres[QUAD, member]) + reach * radii[member])
    return 2 * farthest


@inline
def _visit(
    regions: Partition,
    region: int,
    queries: Queries,
    members: np.ndarray,
    n_visitors: int,
    lists: Shortlists,
    scratch: _Scratch,
) -> None:
    """Add the region's rows that are within each visitor's limit to its shortlist."""
    visitors, latest, limits, sizes = scratch.visitors, scratch.latest, lists.limits, lists.sizes
    for spare in range(QUAD):
        visitors[n_visitors + spare] = visitors[0]
    for panel in range(regions.first_panel[region], regions.first_panel[region + 1]):
        for first in range(0, n_visitors, QUAD):
            a, b, c, d = visitors[first], visitors[first + 1], visitors[first + 2], visitors[first + 3]
            rows = np.int64(members[a]), np.int64(members[b]), np.int64(members[c]), np.int64(members[d])
            to_a, to_b, to_c, to_d = quad_distances(queries.points, *rows, regions.panels, panel)
            hits = at_most(to_a, limits[a]) | at_most(to_b, limits[b]) << WIDTH
            hits |= at_most(to_c, limits[c]) << 2 * WIDTH | at_most(to_d, limits[d]) << 3 * WIDTH
            if n_visitors - first < QUAD:
                hits &= (1 << (n_visitors - first) * WIDTH) - 1
            if not hits:
                continue
            store(latest, 0, to_a)
            store(latest, WIDTH, to_b)
            store(latest, 2 * WIDTH, to_c)
            store(latest, 3 * WIDTH, to_d)
            for turn in range(QUAD):
                own_hits = hits >> turn * WIDTH & (1 << WIDTH) - 1
                if not own_hits:
                    continue
                member = visitors[first + turn]
                size, own_row = np.uint64(sizes[member]), queries.own_rows[members[member]]
                while own_hits:
                    lane = lowest_bit(own_hits)
                    own_hits &= own_hits - 1
                    row = regions.row_in_slot[np.uint64(panel * WIDTH + lane)]
                    lists.keys[member, size], lists.rows[member, size] = latest[turn * WIDTH + lane], row
                    size += np.uint64(row != own_row)
                sizes[member] = size
                if sizes[member] >= lists.crowded:
                    tighten(lists, np.int64(member), members[member])
