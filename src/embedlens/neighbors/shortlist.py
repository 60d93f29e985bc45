"""Each query's candidates: an unordered list, thinned now and then, which costs far less than a heap."""

from typing import NamedTuple

import numpy as np

from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.simd import WIDTH, at_most, count_bits, load, splat, squared_distance, store

_BISECTIONS = 12


class Shortlists(NamedTuple):
    """Arrays have one line for each member of a batch."""

    data: np.ndarray  # exact rows, which settle near-ties
    queries: np.ndarray
    keep: int
    crowded: int  # the size at which a list is thinned
    relative_error: np.float32  # a generous bound for a float32 squared distance
    keys: np.ndarray  # float32 squared distances
    rows: np.ndarray
    sizes: np.ndarray
    limits: np.ndarray  # no candidate with a greater key matters
    radii: np.ndarray  # their square roots
    noise: np.ndarray  # a bound on what rounding the coordinates to float32 did to a distance
    squared: np.ndarray  # float64, for one member at a time
    ranks: np.ndarray


def empty_shortlists(
    data: np.ndarray, queries: np.ndarray, batch: int, keep: int, columns: int
) -> Shortlists:
    capacity = 2 * keep + 6 * WIDTH
    return Shortlists(
        data,
        queries,
        keep=int(keep),
        crowded=int(keep + keep // 2 + WIDTH // 2),
        relative_error=np.float32((columns + 8) * 2.0**-22),
        keys=np.empty((batch, capacity), np.float32),
        rows=np.empty((batch, capacity), np.int32),
        sizes=np.empty(batch, np.int64),
        limits=np.zeros(batch, np.float32),
        radii=np.zeros(batch, np.float32),
        noise=np.zeros(batch, np.float32),
        squared=np.empty(capacity),
        ranks=np.empty(capacity, np.int64),
    )


@kernel
def tighten(lists: Shortlists, member: int, query: int) -> None:
    """Drop the candidates that cannot be among the nearest, and lower the member's limit."""
    keys, rows, size = lists.keys[member], lists.rows[member], lists.sizes[member]
    if size < lists.keep:
        return
    radius = np.sqrt(_threshold(keys, size, lists.keep)) * (1 + lists.relative_error) + lists.noise[member]
    if radius < lists.radii[member]:
        lists.radii[member], lists.limits[member] = radius, radius * radius
    limit, kept = lists.limits[member], np.uint64(0)
    for position in range(size):
        key = keys[position]
        keys[kept], rows[kept] = key, rows[position]
        kept += np.uint64(key <= limit)
    lists.sizes[member] = kept
    if lists.sizes[member] > 2 * lists.keep + 3 * WIDTH:  # near-ties that float32 cannot separate
        _rank_exactly(lists, member, query)
        kept = np.uint64(0)
        for position in range(lists.sizes[member]):
            keys[kept], rows[kept] = keys[position], rows[position]
            kept += np.uint64(lists.ranks[position] < lists.keep)
        lists.sizes[member] = kept


@kernel
def finish(lists: Shortlists, members: np.ndarray, indices: np.ndarray, distances: np.ndarray) -> None:
    for member in range(len(members)):
        query = members[member]
        tighten(lists, member, query)
        _rank_exactly(lists, member, query)
        for position in range(lists.sizes[member]):
            rank = lists.ranks[position]
            if rank < indices.shape[1]:
                indices[query, rank] = lists.rows[member, position]
                distances[query, rank] = np.sqrt(lists.squared[position])


@inline
def _threshold(keys: np.ndarray, size: int, keep: int) -> np.float32:
    """A value that at least `keep` keys do not exceed, and few more, found by vectorised counting."""
    store(keys, size, splat(np.inf))
    largest, bits = (
        0,
        keys.view(np.int32),
    )  # non-negative floats order as their bits, whose maximum vectorises
    for position in range(size):
        largest = max(largest, bits[position])
    low, high = np.float32(0), np.int32(largest).view(np.float32)
    under_low, under_high = 0, size
    for _ in range(_BISECTIONS):
        if under_high <= keep + keep // 16:
            break
        share = min(max((keep + 0.5 - under_low) / (under_high - under_low), 0.2), 0.9)
        middle = np.float32(low + (high - low) * share)
        count = 0
        for at in range(0, size, WIDTH):
            count += count_bits(at_most(load(keys, at), middle))
        if count >= keep:
            high, under_high = middle, count
        else:
            low, under_low = middle, count
    return high


@kernel
def _rank_exactly(lists: Shortlists, member: int, query: int) -> None:
    """Fill in the candidates' float64 squared distances and their ranks, ties broken by row.

    Counting smaller values has no branch to mispredict, so it beats sorting at these sizes.
    """
    rows, size, squared, ranks = lists.rows[member], lists.sizes[member], lists.squared, lists.ranks
    for position in range(size):
        squared[position] = squared_distance(lists.queries, query, lists.data, rows[position])
    rank_sum = 0
    for position in range(size):
        rank, value = 0, squared[position]
        for other in range(size):
            rank += squared[other] < value
        ranks[position] = rank
        rank_sum += rank
    if rank_sum < size * (size - 1) // 2:  # some ranks are shared
        for position in range(size):
            earlier, value, row = 0, squared[position], rows[position]
            for other in range(size):
                earlier += (squared[other] == value) & (rows[other] < row)
            ranks[position] += earlier
