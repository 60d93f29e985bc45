"""Each query's candidates: an unordered list, thinned now and then, which costs far less than a heap.

A candidate's key is its squared distance as the scan computed it, from float32 rows or from codes.
"""

from typing import NamedTuple

import numpy as np
from llvmlite import ir

from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.simd import WIDTH, at_most, count_bits, load, splat, squared_distance, store
from embedlens.numerics.simd.lanes import INT, LanesType, primitive

_BISECTIONS = 12


class Shortlists(NamedTuple):
    """Arrays have one line for each member of a batch."""

    data: np.ndarray  # exact rows, which settle the final order
    queries: np.ndarray
    rerank: bool  # whether they do; if not, the keys do
    keep: int
    crowded: int  # the size at which a list is thinned
    relative_error: np.float32  # a generous bound for a float32 squared distance
    rounding: np.float32  # of float32 coordinates, relative to a row's length
    keys: np.ndarray
    rows: np.ndarray
    sizes: np.ndarray
    limits: np.ndarray  # no candidate with a greater key matters
    noise: np.ndarray  # a bound on what rounding the coordinates to float32 did to a distance
    squared: np.ndarray  # float64, for one member at a time
    ranks: np.ndarray


def empty_shortlists(
    data: np.ndarray, queries: np.ndarray, batch: int, keep: int, rerank: bool, is_coded: bool
) -> Shortlists:
    capacity = 2 * keep + 6 * WIDTH
    return Shortlists(
        data,
        queries,
        rerank,
        keep=int(keep),
        crowded=int(keep + keep // 2 + WIDTH // 2),
        relative_error=np.float32((data.shape[1] + 8) * 2.0**-22),
        rounding=np.float32(0 if is_coded else 2.0**-21),
        keys=np.empty((batch, capacity), np.float32),
        rows=np.empty((batch, capacity), np.int32),
        sizes=np.empty(batch, np.int64),
        limits=np.zeros(batch, np.float32),
        noise=np.zeros(batch, np.float32),
        squared=np.empty(capacity),
        ranks=np.empty(capacity, np.int64),
    )


@primitive(lambda keys: LanesType())
def shifted_up(builder: ir.IRBuilder, keys: ir.Value) -> ir.Value:
    """Each lane's key in the next lane, and 0 in the first."""
    return builder.shuffle_vector(
        keys, keys.type(None), ir.VectorType(INT, WIDTH)([WIDTH, *range(WIDTH - 1)])
    )


@inline
def lower_limit(lists: Shortlists, member: int, key: np.float32) -> None:
    """Accept no more candidates that are surely farther than one with this key."""
    radius = np.sqrt(key) * (np.float32(1) + lists.relative_error) + lists.noise[member]
    lists.limits[member] = min(lists.limits[member], radius * radius)


@kernel
def tighten(lists: Shortlists, member: int, query: int, is_final: bool) -> None:
    """Drop the candidates that cannot be among the nearest. At the end, rank the rest."""
    keys, rows, size = lists.keys[member], lists.rows[member], lists.sizes[member]
    if lists.keep > WIDTH and size >= lists.keep:  # the scan keeps a short list's limit up to date
        lower_limit(lists, member, _threshold(keys, size, lists.keep))
    limit, kept = lists.limits[member], np.uint64(0)
    for position in range(size):
        key = keys[position]
        keys[kept], rows[kept] = key, rows[position]
        kept += np.uint64(key <= limit)
    size = lists.sizes[member] = np.int64(kept)
    has_many_ties = size > 2 * lists.keep + 3 * WIDTH  # or near-ties that float32 cannot separate
    if is_final or has_many_ties:
        _rank(lists, member, query)
    if has_many_ties and not is_final:
        kept = np.uint64(0)
        for position in range(size):
            keys[kept], rows[kept] = keys[position], rows[position]
            kept += np.uint64(lists.ranks[position] < lists.keep)
        lists.sizes[member] = kept


@inline
def _threshold(keys: np.ndarray, size: int, keep: int) -> np.float32:
    """A value that at least `keep` keys do not exceed, and few more, found by vectorised counting."""
    store(keys, size, splat(np.inf))
    largest = np.int32(0)  # non-negative floats order as their bits, whose maximum vectorises
    for position in range(size):
        largest = max(largest, np.float32(keys[position]).view(np.int32))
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


@inline
def _rank(lists: Shortlists, member: int, query: int) -> None:
    """Fill in the candidates' squared distances and their ranks, ties broken by row.

    Counting smaller values has no branch to mispredict, so it beats sorting at these sizes.
    """
    rows, size, squared, ranks = lists.rows[member], lists.sizes[member], lists.squared, lists.ranks
    for position in range(size):
        if lists.rerank:
            squared[position] = squared_distance(lists.queries, query, lists.data, rows[position])
        else:
            squared[position] = lists.keys[member, position]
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
