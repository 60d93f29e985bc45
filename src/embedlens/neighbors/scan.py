"""The one search: a batch of queries visits the regions around its own, nearest first.

A neighbour in another region lies beyond the plane halfway between the two centres. A query skips the region
if that plane is farther than `reach` times its current k-th distance. A reach of 1 misses nothing. In many
dimensions a neighbour rarely lies straight across the plane, so a far smaller reach misses little.
"""

from typing import NamedTuple

import numpy as np

from embedlens.neighbors.panels import QUAD, all_distances, nearest_slot, pack_panels, quad_distances
from embedlens.neighbors.partition import Partition
from embedlens.neighbors.shortlist import rank_exactly, rounding_error, thin
from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.simd import WIDTH, at_most, load, lowest_bit, store
from embedlens.numerics.threads import map_tiles

_BATCH = 128
_PAIRS_A_TILE = 2**24  # at worst; keeps Ctrl-C prompt
_UNBOUNDED = 1e38


class Queries(NamedTuple):
    exact: np.ndarray
    points: np.ndarray  # in the partition's coordinates
    own_rows: np.ndarray  # the row that each query must not return, or −1


class Found(NamedTuple):
    indices: np.ndarray
    distances: np.ndarray  # Euclidean, between exact rows


class _Shortlists(NamedTuple):
    keys: np.ndarray  # batch × capacity, float32 squared distances
    rows: np.ndarray
    sizes: np.ndarray
    limits: np.ndarray  # squared
    radii: np.ndarray
    noise: np.ndarray  # bound on what rounding the coordinates to float32 did to a distance
    squared: np.ndarray  # scratch for rank_exactly
    ranks: np.ndarray


def scan(
    regions: Partition,
    data: np.ndarray,
    queries: Queries,
    k: int,
    *,
    reach: float = 1.0,
    keep: int = 0,
    progress: Progress = silent,
) -> Found:
    """The k nearest rows of `data`, chosen in float64 among the `keep` nearest in the partition."""
    n, keep = len(queries.points), max(k, keep)
    centre_panels = regions.centre_panels()
    is_own = (queries.own_rows >= 0).all()
    homes = regions.region_of[queries.own_rows] if is_own else nearest_slot(queries.points, centre_panels)
    order = np.argsort(homes).astype(np.int32)
    bounds = _batch_bounds(homes[order], min(_BATCH, max(WIDTH, n // 8)))
    found = Found(np.empty((n, k), np.int32), np.empty((n, k), np.float32))

    def search_batches(start: int, stop: int) -> None:
        lists = _empty_shortlists(keep)
        batch_homes = homes[order[bounds[start:stop]]]
        between = all_distances(regions.centres[batch_homes], centre_panels)[:, : len(regions.centres)]
        tours = np.argsort(between, axis=1)
        gaps = np.sqrt(np.take_along_axis(between, tours, 1))
        for batch, home, tour, gap in zip(range(start, stop), batch_homes, tours, gaps, strict=True):
            members = order[bounds[batch] : bounds[batch + 1]]
            _search_batch(regions, data, queries, members, home, tour, gap, reach, keep, lists, found)
        progress("neighbours", int(bounds[stop]), n)

    map_tiles(search_batches, len(bounds) - 1, int(np.clip(_PAIRS_A_TILE * 8 // (_BATCH * len(data)), 1, 8)))
    return found


def _batch_bounds(sorted_homes: np.ndarray, most: int) -> np.ndarray:
    place_in_region = np.arange(len(sorted_homes)) - np.searchsorted(sorted_homes, sorted_homes)
    return np.append(np.flatnonzero(place_in_region % most == 0), len(sorted_homes))


def _empty_shortlists(keep: int) -> _Shortlists:
    capacity = 2 * keep + 6 * WIDTH
    return _Shortlists(
        np.empty((_BATCH, capacity), np.float32),
        np.empty((_BATCH, capacity), np.int32),
        np.empty(_BATCH, np.int64),
        *np.zeros((3, _BATCH), np.float32),
        np.empty(capacity),
        np.empty(capacity, np.int64),
    )


@kernel
def _search_batch(
    regions: Partition,
    data: np.ndarray,
    queries: Queries,
    members: np.ndarray,
    home: int,
    tour: np.ndarray,
    gaps: np.ndarray,
    reach: float,
    keep: int,
    lists: _Shortlists,
    found: Found,
) -> None:
    count, centres, columns = len(members), regions.centres, regions.centres.shape[1]
    n_panels = -(-count // WIDTH)
    packed = np.empty((n_panels, columns, WIDTH), np.float32)
    pack_panels(np.int64(0), n_panels, queries.points, members, packed)
    to_centres = np.empty((QUAD + 1, _BATCH), np.float32)  # squared; the last row is for the home centre
    visitors = np.empty(_BATCH + QUAD, np.int64)
    for panel in range(n_panels):
        store(
            to_centres,
            QUAD * _BATCH + panel * WIDTH,
            quad_distances(centres, home, home, home, home, packed, panel)[0],
        )
    _begin(queries.points, members, lists)
    error = rounding_error(columns)
    horizon = np.inf

    last = len(tour) - 1
    for stop in range(len(tour)):
        region, gap, turn = tour[stop], gaps[stop], stop % QUAD
        if stop % WIDTH == QUAD:
            horizon = _horizon(to_centres[QUAD], lists.radii, count, reach) * (1 + 8 * np.sqrt(error))
        if gap > horizon:
            break
        if turn == 0:
            b, c, d = tour[min(stop + 1, last)], tour[min(stop + 2, last)], tour[min(stop + 3, last)]
            for panel in range(n_panels):
                distances = quad_distances(centres, region, b, c, d, packed, panel)
                for member in range(QUAD):
                    store(to_centres, member * _BATCH + panel * WIDTH, distances[member])
        n_visitors = 0
        for at in range(0, count, WIDTH):
            to_region = load(to_centres, turn * _BATCH + at) * (1 - error)
            to_home, radius = load(to_centres, QUAD * _BATCH + at), load(lists.radii, at)
            plane = to_home * (1 + 2 * error) + radius * (2 * reach * gap + 2 * error * radius)
            ball = radius + regions.radii[region]
            wanted = at_most(to_region, plane) & at_most(to_region, ball * ball)
            while wanted:
                visitors[n_visitors] = at + lowest_bit(wanted)
                n_visitors += 1
                wanted &= wanted - 1
        if n_visitors:
            _visit(regions, region, data, queries, members, visitors, n_visitors, keep, lists)

    for member in range(count):
        _tighten(lists, member, keep, data, queries, members[member])
        query, size = members[member], lists.sizes[member]
        rank_exactly(
            queries.exact, np.int64(query), data, lists.rows[member, :size], lists.squared, lists.ranks
        )
        for position in range(size):
            rank = lists.ranks[position]
            if rank < found.indices.shape[1]:
                found.indices[query, rank] = lists.rows[member, position]
                found.distances[query, rank] = np.sqrt(lists.squared[position])


@inline
def _begin(points: np.ndarray, members: np.ndarray, lists: _Shortlists) -> None:
    for member in range(len(members)):
        squared_norm = np.float32(0)
        for column in range(points.shape[1]):
            squared_norm += points[members[member], column] * points[members[member], column]
        lists.noise[member] = np.sqrt(squared_norm) * 2.0**-21 + 1e-18
        lists.sizes[member], lists.limits[member], lists.radii[member] = 0, _UNBOUNDED, np.sqrt(_UNBOUNDED)


@inline
def _horizon(to_home: np.ndarray, radii: np.ndarray, count: int, reach: float) -> float:
    """No query of the batch wants a region whose centre is farther than this from the home centre."""
    farthest = 0.0
    for member in range(count):
        farthest = max(farthest, np.sqrt(to_home[member]) + reach * radii[member])
    return 2 * farthest


@inline
def _visit(
    regions: Partition,
    region: int,
    data: np.ndarray,
    queries: Queries,
    members: np.ndarray,
    visitors: np.ndarray,
    n_visitors: int,
    keep: int,
    lists: _Shortlists,
) -> None:
    keys, rows, sizes, limits = lists.keys, lists.rows, lists.sizes, lists.limits
    points, own_rows, panels, row_in_slot = (
        queries.points,
        queries.own_rows,
        regions.panels,
        regions.row_in_slot,
    )
    latest = np.empty(QUAD * WIDTH, np.float32)
    for spare in range(QUAD):
        visitors[n_visitors + spare] = visitors[0]
    crowded = keep + keep // 2 + WIDTH // 2
    for panel in range(regions.first_panel[region], regions.first_panel[region + 1]):
        for first in range(0, n_visitors, QUAD):
            a, b, c, d = visitors[first], visitors[first + 1], visitors[first + 2], visitors[first + 3]
            to_a, to_b, to_c, to_d = quad_distances(
                points, members[a], members[b], members[c], members[d], panels, panel
            )
            hits = at_most(to_a, limits[a]) | at_most(to_b, limits[b]) << WIDTH
            hits |= at_most(to_c, limits[c]) << 2 * WIDTH | at_most(to_d, limits[d]) << 3 * WIDTH
            if n_visitors - first < QUAD:
                hits &= (1 << (n_visitors - first) * WIDTH) - 1
            if not hits:
                continue
            store(latest, 0, to_a), store(latest, WIDTH, to_b)
            store(latest, 2 * WIDTH, to_c), store(latest, 3 * WIDTH, to_d)
            while hits:
                hit = np.uint64(lowest_bit(hits))
                hits &= hits - 1
                member = np.uint64(visitors[np.uint64(first) + hit // np.uint64(WIDTH)])
                row, size = (
                    row_in_slot[np.uint64(panel * WIDTH) + hit % np.uint64(WIDTH)],
                    np.uint64(sizes[member]),
                )
                keys[member, size], rows[member, size] = latest[hit], row
                sizes[member] += row != own_rows[np.uint64(members[member])]
            for visitor in range(first, min(first + QUAD, n_visitors)):
                if sizes[visitors[visitor]] >= crowded:
                    _tighten(lists, visitors[visitor], keep, data, queries, members[visitors[visitor]])


@inline
def _tighten(
    lists: _Shortlists, member: int, keep: int, data: np.ndarray, queries: Queries, query: int
) -> None:
    keys, rows = lists.keys[member], lists.rows[member]
    error = rounding_error(queries.points.shape[1])
    size, limit = thin(keys, rows, lists.sizes[member], keep, error, lists.noise[member])
    if size > 2 * keep + 3 * WIDTH:  # near-ties that float32 cannot separate
        rank_exactly(queries.exact, np.int64(query), data, rows[:size], lists.squared, lists.ranks)
        kept = 0
        for position in range(size):
            keys[kept], rows[kept] = keys[position], rows[position]
            kept += lists.ranks[position] < keep
        size = kept
    lists.sizes[member] = size
    lists.limits[member] = min(limit, lists.limits[member])
    lists.radii[member] = np.sqrt(lists.limits[member])
