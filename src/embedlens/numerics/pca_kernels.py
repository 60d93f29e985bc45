"""PCA's two compiled loops, apart from the rest because a small sparse matrix needs neither, nor numba."""

import numpy as np

from embedlens.numerics.jit import kernel


@kernel
def add_band(
    start: int,
    stop: int,
    offsets: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    matrix: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add each CSR row's products to rows start:stop of the upper triangle, and its values to `sums`."""
    one = np.uint64(1)
    for row in range(len(offsets) - 1):
        first, end = offsets[row], offsets[row + 1]
        last = end
        while first < last:
            middle = (first + last) >> one
            if indices[middle] < start:
                first = middle + one
            else:
                last = middle
        while first < end and indices[first] < stop:
            column, value = indices[first], values[first]
            sums[column] += value
            for entry in range(first, end):
                matrix[column, indices[entry]] += value * values[entry]
            first += one


@kernel
def multiply_rows(block: np.ndarray, weights: np.ndarray, offset: np.ndarray, out: np.ndarray) -> None:
    """block @ weights.T − offset, four columns at a time. BLAS would round a row by its position."""
    for row in range(len(block)):
        for group in range(len(weights) // 4):
            first = np.uint64(4 * group)
            a = b = c = d = np.float32(0)
            for column in range(block.shape[1]):
                value = block[row, column]
                a += value * weights[first, column]
                b += value * weights[first + np.uint64(1), column]
                c += value * weights[first + np.uint64(2), column]
                d += value * weights[first + np.uint64(3), column]
            for component in range(4 * group, min(4 * group + 4, len(offset))):
                out[row, component] = a - offset[component]
                a, b, c = b, c, d
