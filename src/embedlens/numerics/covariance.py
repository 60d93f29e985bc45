"""The covariance matrix as sums of products about the mean, which row chunks compute apart and add."""

from dataclasses import dataclass
from functools import reduce
from operator import iadd
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse

from embedlens.numerics.threads import map_tiles, use_threads

_DENSE_SHARE = 0.2  # of stored entries, above which BLAS on dense tiles is faster
_TILE_VALUES = 2**20


@dataclass
class CovarianceSums:
    n: int
    mean: np.ndarray
    matrix: np.ndarray  # Σ (x − mean)(x − mean)ᵀ; only the upper triangle counts
    is_float64: bool  # whether the products were, too

    def __iadd__(self, other: "CovarianceSums") -> "CovarianceSums":
        """The pairwise update of Chan, Golub and LeVeque."""
        n, step = self.n + other.n, other.mean - self.mean
        self.matrix += other.matrix
        matrix = _add_outer(self.matrix, step, self.n * other.n / n)
        return CovarianceSums(
            n, self.mean + step * (other.n / n), matrix, self.is_float64 and other.is_float64
        )


def is_really_sparse(rows: Any) -> bool:
    return scipy.sparse.issparse(rows) and rows.nnz < _DENSE_SHARE * rows.shape[0] * rows.shape[1]


def shifted(rows: Any, shift: np.ndarray) -> np.ndarray:
    """rows − shift, dense."""
    return np.subtract(rows.toarray() if scipy.sparse.issparse(rows) else rows, shift, order="C")


def covariance_sums(rows: Any, dtype: type = np.float64) -> CovarianceSums:
    """Of a dense or CSR chunk. Dense products are taken in `dtype` and added in float64."""
    with use_threads():
        return _of_sparse(rows) if is_really_sparse(rows) else _of_dense(rows, dtype)


def _add_outer(matrix: np.ndarray, vector: np.ndarray, weight: float) -> np.ndarray:
    return scipy.linalg.blas.dsyr(weight, vector, lower=True, a=matrix.T, overwrite_a=True).T


def _of_dense(rows: Any, dtype: type) -> CovarianceSums:
    n, columns = rows.shape
    # Any point among the rows will do to stop a large offset from cancelling the digits.
    sample = shifted(rows[:: max(1, n // 32)], np.zeros(columns, np.result_type(dtype, rows.dtype)))
    shift = np.sort(sample, axis=0)[len(sample) // 2]
    height = int(np.clip(_TILE_VALUES // columns, 1024, 4096))
    n_parts = int(np.clip(2**26 // columns**2, 2, 32))  # each part holds a columns × columns matrix

    @np.errstate(over="ignore", invalid="ignore")  # the caller sees it, and asks again in float64
    def part(start: int, stop: int) -> np.ndarray:
        sums = np.zeros((columns + 1, columns))
        for first in range(start, stop, height):
            block: np.ndarray = shifted(rows[first : min(first + height, stop)], shift).astype(
                dtype, copy=False
            )
            sums[:-1] += block.T @ block
            sums[-1] += np.ones(len(block), dtype) @ block
        return sums

    sums = reduce(iadd, map_tiles(part, n, max(height, -(-n // n_parts))))
    step = sums[-1] / n
    return CovarianceSums(n, shift + step, _add_outer(sums[:-1], step, -n), dtype is np.float64)


def _of_sparse(rows: Any) -> CovarianceSums:
    from embedlens.numerics.pca_kernels import add_band

    n, columns = rows.shape
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    offsets, indices = rows.indptr.astype(np.uint64), rows.indices.astype(np.uint32)
    values = rows.data.astype(np.float64)
    matrix, sums = np.zeros((columns, columns)), np.zeros(columns)
    # A band of the matrix stays in the cache while every row adds to it.
    band = max(16, 2**16 // columns)
    map_tiles(add_band, columns, band, offsets, indices, values, matrix, sums)
    return CovarianceSums(n, sums / n, _add_outer(matrix, sums / n, -n), True)
