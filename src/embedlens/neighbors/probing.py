"""The one scan: a batch of queries probes the inverted lists around its own, nearest centre first.

A neighbour in another list lies beyond the plane halfway between the two centres. A query skips the list if
that plane is farther than `radius_factor` times its search radius, the distance to its k-th candidate so far.
A factor of 1 misses nothing. In many dimensions a neighbour rarely lies straight across the plane, so a far
smaller factor misses little.
"""

from typing import NamedTuple

import numpy as np

from embedlens.neighbors.ivf import InvertedLists, by_list
from embedlens.neighbors.panels import QUAD, all_distances, nearest_centres, quad_distances
from embedlens.neighbors.shortlist import Shortlists, empty_shortlists, lower_limit, shifted_up, tighten
from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.simd import (
    WIDTH,
    aligned_empty,
    at_most,
    load,
    lowest_bit,
    maximum,
    minimum,
    splat,
    store,
)
from embedlens.numerics.space import Space
from embedlens.numerics.threads import map_tiles

_BATCH = 256
_PAIRS_A_TILE = 2**28  # at worst; keeps Ctrl-C prompt
_UNBOUNDED = 1e38


class Effort(NamedTuple):
    """How far a scan looks. The default misses nothing."""

    radius_factor: float = 1.0
    n_probe: int = 2**31  # the most lists that a query considers
    keep: int = 0  # candidates that are ranked by exact distance, if more than k
    # With a rank, the search radius is that candidate's distance, so what is scanned does not depend on k.
    radius_rank: int = 0  # at most WIDTH
    least_rows: int = 0  # scanned before any list is skipped
    rerank: bool = True  # False leaves the order and the distances of the scan's own arithmetic


class Queries(NamedTuple):
    exact: np.ndarray
    vectors: np.ndarray  # in the form of the lists' rows: float32, or codes
    own_rows: np.ndarray  # the row that each query must not return, or −1

    @staticmethod
    def own(space: Space) -> "Queries":
        return Queries(space.exact, space.fast, np.arange(len(space), dtype=np.int32))

    def take(self, rows: np.ndarray) -> "Queries":
        exact = self.exact[rows]
        exact.flags.writeable = False  # as in a `Space`, or numba would compile a second scan
        return Queries(exact, self.vectors[rows], self.own_rows[rows])


class Found(NamedTuple):
    indices: np.ndarray
    distances: np.ndarray  # Euclidean: between exact rows, or without reranking between the vectors


class _Scratch(NamedTuple):
    packed: np.ndarray  # the batch's vectors as panels
    to_centres: np.ndarray  # squared, for a quad of centres and then the home centre
    radii: np.ndarray  # each member's search radius
    nearest: np.ndarray  # each member's WIDTH smallest keys, in order
    visitors: np.ndarray  # the members that want the current list
    latest: np.ndarray  # a quad's distances to one panel


def scan(
    ivf: InvertedLists,
    data: np.ndarray,
    queries: Queries,
    k: int,
    effort: Effort = Effort(),  # noqa: B008
    progress: Progress = silent,
) -> Found:
    """Each query's k nearest among the lists that it probes. `data` holds the lists' exact rows."""
    n, own_rows = len(queries.vectors), queries.own_rows
    homes = (
        ivf.list_of[own_rows] if (own_rows >= 0).all() else nearest_centres(queries.vectors, ivf.centres)[0]
    )
    order = by_list(homes)
    bounds = _batch_bounds(homes[order], min(_BATCH, max(WIDTH, n // 8)))
    found = Found(np.full((n, k), -1, np.int32), np.empty((n, k), np.float32))
    centre_panels, keep = ivf.centre_panels(), max(k, effort.keep, effort.radius_rank)

    def scan_tile(start: int, stop: int) -> None:
        between = all_distances(ivf.centres[homes[order[bounds[start:stop]]]], centre_panels)
        probe_order = np.argsort(between[:, : len(ivf.centres)], axis=1)[:, : effort.n_probe].copy()
        gaps = np.sqrt(np.take_along_axis(between, probe_order, 1))
        lists = empty_shortlists(data, queries.exact, _BATCH, keep, effort.rerank, ivf.is_coded)
        batches = order, bounds[start : stop + 1], probe_order, gaps
        _scan_batches(ivf, queries, *batches, effort, lists, _empty_scratch(queries.vectors), *found)
        progress("neighbours", int(bounds[stop]), n)

    n_batches = len(bounds) - 1
    batches_a_tile = min(8, _PAIRS_A_TILE // (_BATCH * len(data)), n_batches // 8)
    map_tiles(scan_tile, n_batches, max(1, batches_a_tile))
    return found


def _batch_bounds(sorted_homes: np.ndarray, most: int) -> np.ndarray:
    sizes = np.bincount(sorted_homes)
    place_in_list = np.arange(len(sorted_homes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return np.append(np.flatnonzero(place_in_list % most == 0), len(sorted_homes))


def _empty_scratch(vectors: np.ndarray) -> _Scratch:
    return _Scratch(
        aligned_empty((_BATCH // WIDTH, vectors.shape[1], WIDTH)).view(vectors.dtype),
        np.empty((QUAD + 1, _BATCH), np.float32),
        np.zeros(_BATCH, np.float32),
        aligned_empty((_BATCH, WIDTH)),
        np.empty(_BATCH + QUAD, np.uint64),
        np.empty(QUAD * WIDTH, np.float32),
    )


@kernel
def _scan_batches(
    ivf: InvertedLists,
    queries: Queries,
    order: np.ndarray,
    bounds: np.ndarray,
    probe_order: np.ndarray,
    gaps: np.ndarray,
    effort: Effort,
    lists: Shortlists,
    scratch: _Scratch,
    indices: np.ndarray,
    distances: np.ndarray,
) -> None:
    """A batch's probe order starts at its home list; `gaps` are distances from the home centre."""
    for batch in range(len(probe_order)):
        members, scanned, horizon = order[bounds[batch] : bounds[batch + 1]], 0, np.inf
        _begin(queries, members, lists, scratch)
        for probe in range(probe_order.shape[1]):
            target, gap = probe_order[batch, probe], gaps[batch, probe]
            may_skip = scanned >= effort.least_rows
            if may_skip and probe % WIDTH == QUAD:
                horizon = _horizon(scratch, len(members), effort) * (1 + 8 * np.sqrt(lists.relative_error))
            if gap > horizon:
                break
            if probe % QUAD == 0:
                _measure_centres(ivf.centres, probe_order[batch], probe, len(members), scratch)
            factor = effort.radius_factor if may_skip else np.inf
            list_radius = ivf.radii[target] if effort.radius_rank == 0 else np.float32(np.inf)
            n_visitors = _choose_visitors(
                probe % QUAD, len(members), 2 * factor * gap, list_radius, lists.relative_error, scratch
            )
            if n_visitors:
                _visit(ivf, target, queries, members, n_visitors, effort.radius_rank, lists, scratch)
            scanned += ivf.sizes[target]
        for member in range(len(members)):
            tighten(lists, member, members[member], np.bool_(True))
            for position in range(lists.sizes[member]):
                rank = lists.ranks[position]
                if rank < indices.shape[1]:
                    indices[members[member], rank] = lists.rows[member, position]
                    distances[members[member], rank] = np.sqrt(lists.squared[position])


@inline
def _begin(queries: Queries, members: np.ndarray, lists: Shortlists, scratch: _Scratch) -> None:
    for member in range(-(-len(members) // WIDTH) * WIDTH):
        row = members[min(member, len(members) - 1)]
        squared_length = np.float32(0)
        for column in range(queries.vectors.shape[1]):
            value = queries.vectors[row, column]
            scratch.packed[member // WIDTH, column, member % WIDTH] = value
            squared_length += np.float32(value) * np.float32(value)
        lists.noise[member] = lists.rounding * np.sqrt(squared_length) + 1e-18
        lists.sizes[member], lists.limits[member] = 0, _UNBOUNDED
        scratch.radii[member] = np.sqrt(_UNBOUNDED)
        store(scratch.nearest, member * WIDTH, splat(_UNBOUNDED))


@inline
def _measure_centres(
    centres: np.ndarray, order: np.ndarray, probe: int, count: int, scratch: _Scratch
) -> None:
    last = len(order) - 1
    b, c, d = order[min(probe + 1, last)], order[min(probe + 2, last)], order[min(probe + 3, last)]
    for at in range(0, count, WIDTH):
        distances = quad_distances(centres, order[probe], b, c, d, scratch.packed, at // WIDTH)
        for turn in range(QUAD):
            store(scratch.to_centres, turn * _BATCH + at, distances[turn])
        if probe == 0:
            store(scratch.to_centres, QUAD * _BATCH + at, distances[0])


@inline
def _horizon(scratch: _Scratch, count: int, effort: Effort) -> float:
    """No query of the batch wants a list whose centre is farther than this from the home centre."""
    farthest = 0.0
    for member in range(count):
        to_home = np.sqrt(scratch.to_centres[QUAD, member])
        farthest = max(farthest, to_home + effort.radius_factor * scratch.radii[member])
    return 2 * farthest


@inline
def _choose_visitors(
    turn: int, count: int, slope: float, list_radius: np.float32, error: np.float32, scratch: _Scratch
) -> int:
    """The members whose search radius crosses the halfway plane and touches the ball around the list."""
    n_visitors = 0
    for at in range(0, count, WIDTH):
        to_list = load(scratch.to_centres, turn * _BATCH + at) * (1 - error)
        to_home, radius = load(scratch.to_centres, QUAD * _BATCH + at), load(scratch.radii, at)
        plane = to_home * (1 + 2 * error) + radius * (slope + 2 * error * radius)
        ball = radius + list_radius
        wanted = at_most(to_list, plane) & at_most(to_list, ball * ball) if slope < np.inf else -1
        wanted &= (1 << min(count - at, WIDTH)) - 1
        while wanted:
            scratch.visitors[n_visitors] = at + lowest_bit(wanted)
            n_visitors += 1
            wanted &= wanted - 1
    return n_visitors


@inline
def _visit(
    ivf: InvertedLists,
    target: int,
    queries: Queries,
    members: np.ndarray,
    n_visitors: int,
    radius_rank: int,
    lists: Shortlists,
    scratch: _Scratch,
) -> None:
    """Add the list's rows that are within each visitor's limit to its shortlist."""
    visitors, latest, limits = scratch.visitors, scratch.latest, lists.limits
    for spare in range(QUAD):
        visitors[n_visitors + spare] = visitors[0]
    for panel in range(ivf.first_panel[target], ivf.first_panel[target + 1]):
        for first in range(0, n_visitors, QUAD):
            a, b, c, d = visitors[first], visitors[first + 1], visitors[first + 2], visitors[first + 3]
            to_a, to_b, to_c, to_d = quad_distances(
                queries.vectors, members[a], members[b], members[c], members[d], ivf.panels, panel
            )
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
            while hits:
                turn = lowest_bit(hits) // WIDTH
                lanes = hits >> turn * WIDTH & (1 << WIDTH) - 1
                hits ^= lanes << turn * WIDTH
                member = np.int64(visitors[first + turn])
                own_row = queries.own_rows[members[member]]
                _append(lists, member, own_row, lanes, turn, ivf.row_in_slot, panel, scratch)
                if lists.sizes[member] >= lists.crowded:
                    tighten(lists, member, members[member], np.bool_(False))
    for visitor in range(n_visitors):
        at = visitors[visitor]
        scratch.radii[at] = np.sqrt(scratch.nearest[at, radius_rank - 1] if radius_rank else limits[at])


@inline
def _append(
    lists: Shortlists,
    member: int,
    own_row: int,
    lanes: int,
    turn: int,
    row_in_slot: np.ndarray,
    panel: int,
    scratch: _Scratch,
) -> None:
    """Add the rows in a panel's chosen lanes, and merge their keys into the member's smallest."""
    line = np.uint64(member)
    size, nearest = np.uint64(lists.sizes[line]), load(scratch.nearest, member * WIDTH)
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        key, row = (
            scratch.latest[np.uint64(turn * WIDTH + lane)],
            row_in_slot[np.uint64(panel * WIDTH + lane)],
        )
        if row != own_row:
            lists.keys[line, size], lists.rows[line, size] = key, row
            size += np.uint64(1)
            nearest = minimum(nearest, maximum(shifted_up(nearest), key))
    lists.sizes[line] = size
    store(scratch.nearest, member * WIDTH, nearest)
    if lists.keep <= WIDTH:
        lower_limit(lists, member, scratch.nearest[line, np.uint64(lists.keep - 1)])
