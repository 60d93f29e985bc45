"""One query's candidates: an unordered list that is thinned now and then, which costs far less than a heap."""

import numpy as np

from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.simd import WIDTH, at_most, count_bits, load, splat, store
from embedlens.numerics.space import squared_distance

_BISECTIONS = 12


@inline
def rounding_error(columns: int) -> np.float32:
    """A generous bound on the relative error of a float32 squared distance."""
    return np.float32((columns + 8) * 2.0**-22)


@kernel
def thin(keys: np.ndarray, rows: np.ndarray, size: int, keep: int, relative: float, absolute: float) -> tuple:
    """Drop candidates that cannot be among the nearest `keep`, given the errors of float32 distances.

    Returns the new size, and a squared distance beyond which no later candidate matters.
    """
    store(keys, size, splat(np.inf))
    low = high = np.float32(0)
    for position in range(size):
        high = max(high, keys[position])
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
    radius = np.sqrt(high) * (1 + relative) + absolute
    limit = np.float32(radius * radius)
    kept = np.uint64(0)
    for position in range(size):
        key = keys[position]
        keys[kept], rows[kept] = key, rows[position]
        kept += np.uint64(key <= limit)
    return np.int64(kept), limit


@kernel
def rank_exactly(
    queries: np.ndarray,
    query: int,
    data: np.ndarray,
    rows: np.ndarray,
    squared: np.ndarray,
    ranks: np.ndarray,
) -> None:
    """Fill in the candidates' float64 squared distances and their ranks, ties broken by row.

    Counting smaller values has no branch to mispredict, so it beats sorting at these sizes.
    """
    size = len(rows)
    for position in range(size):
        squared[position] = squared_distance(queries, query, data, rows[position])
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
