"""Each query's candidates: an unordered list, thinned now and then, which costs far less than a heap.

A candidate's key is its squared distance as the scan computed it, from float32 rows or from codes.
"""

from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from embedlens.numerics.jit import CPU_FEATURES, inline, subroutine
from embedlens.numerics.simd import (
    WIDTH,
    at_most,
    count_bits,
    load,
    prefetch,
    splat,
    squared_distance,
    store,
)
from embedlens.numerics.simd.lanes import INT, primitive

UNBOUNDED = 1e38

_BISECTIONS = 16


class Shortlists(NamedTuple):
    """Arrays have one line for each member of a batch."""

    data: np.ndarray  # exact rows, which settle the final order
    queries: np.ndarray
    rerank: bool  # whether they do; if not, the keys do
    keep: int
    crowded: int  # the size at which a list is thinned
    relative_error: np.float32  # a generous bound for a float32 squared distance
    noise: np.ndarray  # a bound on what rounding the coordinates to float32 did to a distance
    keys: np.ndarray
    rows: np.ndarray
    sizes: np.ndarray
    limits: np.ndarray  # no candidate with a greater key matters
    squared: np.ndarray  # float64, for one member at a time
    ranks: np.ndarray


def empty_shortlists(
    data: np.ndarray, queries: np.ndarray, noise: np.ndarray, keep: int, rerank: bool
) -> Shortlists:
    """For a batch of as many queries as `noise` has entries."""
    batch, capacity = len(noise), 2 * keep + 7 * WIDTH
    return Shortlists(
        data,
        queries,
        rerank,
        keep=int(keep),
        crowded=int(keep + keep // 2 + 2 * WIDTH),
        relative_error=np.float32((data.shape[1] + 8) * 2.0**-22),
        noise=noise,
        keys=np.empty((batch, capacity), np.float32),
        rows=np.empty((batch, capacity), np.int32),
        sizes=np.zeros(batch, np.int64),
        limits=np.full(batch, UNBOUNDED, np.float32),
        squared=np.empty(capacity),
        ranks=np.empty(capacity, np.int64),
    )


@primitive(lambda keys, rows, at, new_keys, new_rows, first, chosen: types.none)
def append_lanes(
    builder: ir.IRBuilder,
    keys: ir.Value,
    rows: ir.Value,
    at: ir.Value,
    new_keys: ir.Value,
    new_rows: ir.Value,
    first: ir.Value,
    chosen: ir.Value,
) -> None:
    """Write the `chosen` lanes of `new_keys` and of new_rows[first:] to keys.flat[at:] and rows.flat[at:].

    Up to WIDTH entries are overwritten in each. No branch depends on which lanes are chosen.
    """
    words = ir.VectorType(INT, WIDTH)
    sources = (
        builder.bitcast(new_keys, words),
        builder.load(builder.bitcast(builder.gep(new_rows, [first]), words.as_pointer()), align=4),
    )
    targets = [builder.bitcast(builder.gep(array, [at]), INT.as_pointer()) for array in (keys, rows)]
    if "+avx512f" in CPU_FEATURES:
        mask = builder.bitcast(builder.trunc(chosen, ir.IntType(WIDTH)), ir.VectorType(ir.IntType(1), WIDTH))
        kind = ir.FunctionType(words, [words, words, mask.type])
        compress = cgutils.get_or_insert_function(
            builder.module, kind, "llvm.x86.avx512.mask.compress.v16i32"
        )
        for source, target in zip(sources, targets, strict=True):
            packed = builder.call(compress, [source, source, mask])
            builder.store(packed, builder.bitcast(target, words.as_pointer()), align=4)
        return
    with builder.if_then(builder.icmp_unsigned("!=", chosen, chosen.type(0))):
        count = chosen.type(0)
        for lane in range(WIDTH):
            for source, target in zip(sources, targets, strict=True):
                builder.store(builder.extract_element(source, INT(lane)), builder.gep(target, [count]))
            count = builder.add(count, builder.and_(builder.lshr(chosen, chosen.type(lane)), chosen.type(1)))


@subroutine
def threshold(keys: np.ndarray, size: int, count: int) -> np.float32:
    """A value that at least `count` of the first `size` keys do not exceed, and few more.

    It is found by vectorised counting, and overwrites the WIDTH entries after those keys.
    """
    store(keys, size, splat(np.inf))
    least, largest = np.int32(2**31 - 1), np.int32(0)  # floats that are not negative order as their bits
    for position in range(size):
        bits = np.float32(keys[position]).view(np.int32)
        least, largest = min(least, bits), max(largest, bits)
    low, high = np.int32(least).view(np.float32), np.int32(largest).view(np.float32)
    if count == 1:
        return low
    under_low, under_high = 0, size
    for _ in range(_BISECTIONS):
        if under_high <= count + count // 16:
            break
        share = min(max((count + 0.5 - under_low) / (under_high - under_low), 0.25), 0.85)
        middle, under = np.float32(low + (high - low) * share), 0
        for at in range(0, size, WIDTH):
            under += count_bits(at_most(load(keys, at), middle))
        if under >= count:
            high, under_high = middle, under
        else:
            low, under_low = middle, under
    return high


@subroutine
def tighten(lists: Shortlists, member: int, query: int, is_final: bool) -> None:
    """Drop the candidates that cannot be among the nearest. At the end, rank the rest."""
    keys, rows, size = lists.keys[member], lists.rows[member], lists.sizes[member]
    if size >= lists.keep:
        radius = np.sqrt(threshold(keys, size, lists.keep)) * (1 + lists.relative_error) + lists.noise[member]
        lists.limits[member] = min(lists.limits[member], radius * radius)
        kept = 0
        for at in range(0, size, WIDTH):
            lanes = load(keys, at)
            chosen = at_most(lanes, lists.limits[member])
            append_lanes(keys, rows, kept, lanes, rows, at, chosen)
            kept += count_bits(chosen)
        size = lists.sizes[member] = kept
    has_many_ties = size > 2 * lists.keep + 4 * WIDTH  # or near-ties that float32 cannot separate
    if is_final or has_many_ties:
        _rank(lists, member, query)
    if has_many_ties and not is_final:
        kept = 0
        for position in range(size):
            keys[kept], rows[kept] = keys[position], rows[position]
            kept += lists.ranks[position] < lists.keep
        lists.sizes[member] = kept


@inline
def _rank(lists: Shortlists, member: int, query: int) -> None:
    """Fill in the candidates' squared distances and their ranks, ties broken by row.

    Counting smaller values has no branch to mispredict, so it beats sorting at these sizes.
    """
    rows, size, squared, ranks = lists.rows[member], lists.sizes[member], lists.squared, lists.ranks
    if lists.rerank:
        for position in range(size):
            prefetch(lists.data, rows[position] * lists.data.shape[1])
        for position in range(size):
            squared[position] = squared_distance(lists.queries, query, lists.data, rows[position])
    else:
        for position in range(size):
            squared[position] = lists.keys[member, position]
    padded, rank_sum = (size + WIDTH - 1) & -WIDTH, 0  # leaves the vectorised count no remainder
    for position in range(size, padded):
        squared[np.uint64(position)] = np.inf
    for position in range(size):
        rank, value = 0, squared[position]
        for other in range(padded):
            rank += squared[other] < value
        ranks[position] = rank
        rank_sum += rank
    if rank_sum < size * (size - 1) // 2:  # some ranks are shared
        for position in range(size):
            earlier, value, row = 0, squared[position], rows[position]
            for other in range(size):
                earlier += (squared[other] == value) & (rows[other] < row)
            ranks[position] += earlier
