"""The one scan of inverted lists, exact or approximate.

Each query first scans its nearest lists, which bounds its k-th distance. An approximate scan then takes its
`n_probe` nearest lists, whatever k is. An exact one takes every list that could hold a nearer row: such a row
lies beyond the plane halfway between the query's centre and its own, and inside the ball around its list.
A list is scanned for all the queries of a batch at once.
"""

from typing import NamedTuple

import numpy as np

from embedlens.neighbors.ivf import InvertedLists, by_list
from embedlens.neighbors.panels import QUAD, nearest_centres, quad_distances
from embedlens.neighbors.shortlist import Shortlists, append_lanes, empty_shortlists, threshold, tighten
from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.simd import WIDTH, at_most, count_bits, load, lowest_bit, store
from embedlens.numerics.space import Space
from embedlens.numerics.threads import map_tiles

_LARGEST_BATCH = 2048
_CANDIDATES_A_BATCH = 2**17  # the shortlists should stay in the cache
_PRODUCTS_A_BATCH = 2**34  # at worst; keeps Ctrl-C prompt
_VISITORS_AT_ONCE = 64  # their rows stay in the first-level cache while a list passes by


class Effort(NamedTuple):
    """How far a scan looks. The default misses nothing."""

    n_probe: int = 0  # 0 is every list that could matter
    least_rows: int = 0  # a query probes more lists until they hold this many rows
    keep: int = 0  # candidates that are ranked by exact distance, if more than k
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


class _Batch(NamedTuple):
    members: np.ndarray  # their rows among the queries
    vectors: np.ndarray
    homes: np.ndarray  # their nearest lists
    own_rows: np.ndarray
    first_bounds: np.ndarray  # each member's first pass covers the centres within this squared distance
    wanted: np.ndarray  # pass × list × a bit for each member
    to_centres: np.ndarray  # squared, for a quad of members
    visitors: np.ndarray  # the members that want the current list


def scan(
    ivf: InvertedLists,
    data: np.ndarray,
    queries: Queries,
    k: int,
    effort: Effort | None = None,
    progress: Progress = silent,
) -> Found:
    """Each query's k nearest among the lists that it probes. `data` holds the lists' exact rows."""
    n, n_lists, own_rows = len(queries.vectors), len(ivf.centres), queries.own_rows
    is_own, effort = bool((own_rows >= 0).all()), effort or Effort()
    homes = ivf.list_of[own_rows] if is_own else nearest_centres(queries.vectors, ivf.centres)[0]
    order, found = by_list(homes), Found(np.empty((n, k), np.int32), np.empty((n, k), np.float32))
    keep = max(k, effort.keep) + (1 if is_own else 0)  # a row finds itself too
    n_probe, least_rows = min(effort.n_probe, n_lists), min(max(effort.least_rows, keep), len(data))
    first_probes = 1 if n_probe else min(n_lists, 3 + 3 * keep * n_lists // len(data))

    def scan_batch(start: int, stop: int) -> None:
        members = order[start:stop]
        batch = _Batch(
            members,
            queries.vectors.take(members, axis=0),
            homes[members],
            own_rows[members],
            np.empty(len(members), np.float32),
            np.zeros((2, n_lists, -(-len(members) // 64)), np.int64),
            np.empty((QUAD, (len(ivf.centre_panels) + 1) * WIDTH), np.float32),
            np.empty(len(members) + QUAD, np.int64),
        )
        lists = empty_shortlists(data, queries.exact, _rounding_noise(batch.vectors), keep, effort.rerank)
        _scan_batch(ivf, batch, lists, first_probes, n_probe, least_rows, *found)
        progress("neighbours", stop, n)

    products = data.size * (n_probe or n_lists) // n_lists
    size = min(_LARGEST_BATCH, _CANDIDATES_A_BATCH // keep, _PRODUCTS_A_BATCH // products, -(-n // 16))
    map_tiles(scan_batch, n, max(size, 2 * WIDTH))
    return found


def _rounding_noise(vectors: np.ndarray) -> np.ndarray:
    """A bound on what rounding each row to float32 did to its distances. Codes promise no bound."""
    if vectors.dtype != np.float32:
        return np.zeros(len(vectors), np.float32)
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) * np.float32(2.0**-21) + np.float32(1e-18)


@kernel
def _scan_batch(
    ivf: InvertedLists,
    batch: _Batch,
    lists: Shortlists,
    first_probes: int,
    n_probe: int,
    least_rows: int,
    indices: np.ndarray,
    distances: np.ndarray,
) -> None:
    n_members = len(batch.members)
    for scan_pass in range(2):
        for member in range(n_members if scan_pass == 0 or n_probe == 0 else 0):
            if member % QUAD == 0:
                _measure_centres(ivf, batch, member)
            if scan_pass == 0:
                _choose_nearest(ivf, batch, member, first_probes, n_probe, least_rows)
            else:
                tighten(lists, member, batch.members[member], np.bool_(False))
                _choose_possible(ivf, batch, member, lists)
        for target in range(len(ivf.centres)):
            _visit(ivf, target, batch, _list_visitors(batch, scan_pass, target), lists)
    for member in range(n_members):
        tighten(lists, member, batch.members[member], np.bool_(True))
        _write_result(batch, member, lists, indices, distances)


@inline
def _measure_centres(ivf: InvertedLists, batch: _Batch, first: int) -> None:
    last, width = len(batch.members) - 1, batch.to_centres.shape[1]
    b, c, d = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    for panel in range(len(ivf.centre_panels)):
        squared = quad_distances(batch.vectors, first, b, c, d, ivf.centre_panels, panel)
        for turn in range(QUAD):
            store(batch.to_centres, turn * width + panel * WIDTH, squared[turn])


@inline
def _choose_nearest(
    ivf: InvertedLists, batch: _Batch, member: int, first_probes: int, n_probe: int, least_rows: int
) -> None:
    """Mark a member's nearest lists for the first pass, and its others up to `n_probe` for the second."""
    to_centres, n_lists = batch.to_centres[member % QUAD], len(ivf.centres)
    first_bound = batch.first_bounds[member] = threshold(to_centres, n_lists, first_probes)
    count, n_rows = max(n_probe, first_probes), 0
    while n_rows < least_rows:
        bound, n_rows = threshold(to_centres, n_lists, count) if n_probe else first_bound, 0
        for at in range(0, n_lists, WIDTH):
            chosen = at_most(load(to_centres, at), bound)
            while chosen:
                target = at + lowest_bit(chosen)
                chosen &= chosen - 1
                _mark(batch, np.int64(to_centres[target] > first_bound), target, member)
                n_rows += ivf.sizes[target] if n_probe else least_rows
        count = min(count + 1 + count // 4, n_lists)


@inline
def _choose_possible(ivf: InvertedLists, batch: _Batch, member: int, lists: Shortlists) -> None:
    """Mark the lists whose halfway plane and ball both lie within the member's k-th distance so far."""
    to_centres, home, error = batch.to_centres[member % QUAD], batch.homes[member], lists.relative_error
    radius = np.sqrt(lists.limits[member])
    allowance = to_centres[home] * (1 + 2 * error) + 2 * error * radius * radius
    for at in range(0, len(ivf.centres), WIDTH):
        squared = load(to_centres, at)
        plane = load(ivf.gaps, home * ivf.gaps.shape[1] + at) * (2 * radius) + allowance
        ball = load(ivf.radii, at) + radius
        chosen = at_most(squared * (1 - error), plane) & at_most(squared * (1 - error), ball * ball)
        chosen &= ~at_most(squared, batch.first_bounds[member])
        while chosen:
            _mark(batch, np.int64(1), at + lowest_bit(chosen), member)
            chosen &= chosen - 1


@inline
def _mark(batch: _Batch, scan_pass: int, target: int, member: int) -> None:
    batch.wanted[np.uint64(scan_pass), np.uint64(target), np.uint64(member >> 6)] |= 1 << (member & 63)


@inline
def _list_visitors(batch: _Batch, scan_pass: int, target: int) -> int:
    """Fill in the members that want a list, and return their number."""
    count = 0
    for word in range(batch.wanted.shape[2]):
        bits = batch.wanted[scan_pass, target, word]
        while bits:
            batch.visitors[count] = 64 * word + lowest_bit(bits)
            bits &= bits - 1
            count += 1
    for spare in range(QUAD):
        batch.visitors[count + spare] = batch.visitors[0]
    return count


@inline
def _visit(ivf: InvertedLists, target: int, batch: _Batch, n_visitors: int, lists: Shortlists) -> None:
    """Add the list's rows that are within each visitor's limit to its shortlist."""
    visitors, limits, capacity = batch.visitors, lists.limits, lists.keys.shape[1]
    for start in range(0, n_visitors, _VISITORS_AT_ONCE):
        for panel in range(ivf.first_panel[target], ivf.first_panel[target + 1]):
            for first in range(start, min(start + _VISITORS_AT_ONCE, n_visitors), QUAD):
                a, b = np.uint64(visitors[np.uint64(first)]), np.uint64(visitors[np.uint64(first + 1)])
                c, d = np.uint64(visitors[np.uint64(first + 2)]), np.uint64(visitors[np.uint64(first + 3)])
                keys = quad_distances(batch.vectors, a, b, c, d, ivf.panels, panel)
                hits = (
                    at_most(keys[0], limits[a]),
                    at_most(keys[1], limits[b]) if first + 1 < n_visitors else 0,
                    at_most(keys[2], limits[c]) if first + 2 < n_visitors else 0,
                    at_most(keys[3], limits[d]) if first + 3 < n_visitors else 0,
                )
                if not hits[0] | hits[1] | hits[2] | hits[3]:
                    continue
                quad, largest = (a, b, c, d), 0
                for turn in range(QUAD):
                    size = lists.sizes[quad[turn]]
                    at = np.int64(quad[turn]) * capacity + size
                    append_lanes(
                        lists.keys, lists.rows, at, keys[turn], ivf.row_in_slot, panel * WIDTH, hits[turn]
                    )
                    lists.sizes[quad[turn]] = size = size + count_bits(hits[turn])
                    largest = max(largest, size)
                for turn in range(QUAD if largest >= lists.crowded else 0):
                    member = visitors[first + turn]
                    if lists.sizes[member] >= lists.crowded:
                        tighten(lists, member, batch.members[member], np.bool_(False))


@inline
def _write_result(
    batch: _Batch, member: int, lists: Shortlists, indices: np.ndarray, distances: np.ndarray
) -> None:
    """The ranked candidates in order, without the query's own row."""
    query, size, own_rank = batch.members[member], lists.sizes[member], lists.sizes[member]
    for position in range(size):
        if lists.rows[member, position] == batch.own_rows[member]:
            own_rank = lists.ranks[position]
    for position in range(size):
        rank = lists.ranks[position]
        place = np.uint64(rank - (rank > own_rank))
        if rank != own_rank and place < indices.shape[1]:
            indices[query, place] = lists.rows[member, position]
            distances[query, place] = np.sqrt(lists.squared[position])
