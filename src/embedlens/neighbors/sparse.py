"""Exact neighbours among wide sparse rows, which are never made dense."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse, safely_cast_index_arrays

from embedlens.errors import InputError
from embedlens.neighbors.graph import Neighbors, smallest
from embedlens.neighbors.index import Index, as_float32, with_exact_zeros
from embedlens.neighbors.metrics import BINARY_METRICS, Metric
from embedlens.numerics.jit import kernel
from embedlens.numerics.matrix import as_matrix, check_finite
from embedlens.numerics.pca import PCA, pca
from embedlens.numerics.space import METRICS
from embedlens.numerics.threads import map_tiles, tiles

SPARSE_METRICS = (*METRICS, *BINARY_METRICS)  # those that follow from dot products

# A sparse matrix is made dense if it is within any one of these.
_DENSE_VALUES = 2**25
_DENSE_COLUMNS = 1024
_DENSE_SHARE = 0.25

_TILE_VALUES = 2**18  # distances that a thread holds at once
_FLAT = 1e-12  # a row whose variance is this small a share of its square is constant, but for rounding
_LARGEST = 1e150  # squares must fit in float64


class SparseIndex(Index):
    """CSR rows under one of `SPARSE_METRICS`. The time is quadratic in the rows."""

    def query(self, new: Any, k: int) -> Neighbors:
        new = canonical_csr(new)
        self._check_query(new.shape, k, self.rows.shape[1])
        return with_exact_zeros(sparse_neighbors(self.rows, new, k, str(self.metric)), self.rows, new)

    def _neighbors(self, k: int) -> Neighbors:
        return sparse_neighbors(self.rows, None, k, str(self.metric))


@dataclass(frozen=True)
class SparseComponents:
    """A PCA of wide sparse rows, made by `sparse_components`."""

    columns: np.ndarray  # those that hold any value
    axes: PCA
    metric: Metric

    def transform(self, rows: Any) -> np.ndarray:
        """A row's scores depend on that row alone; `PCA.transform` picks its arithmetic by the batch."""
        used = _as_metric_sees(canonical_csr(rows), self.metric)[:, self.columns]
        offset = np.einsum("i,ij->j", self.axes.mean, self.axes.loadings)
        return (used @ self.axes.loadings - offset).astype(np.float32)


def sparse_components(rows: csr_array, metric: Metric, count: int) -> SparseComponents:
    """The leading principal components, of unit rows if the metric is an angle."""
    columns = np.unique(rows.indices) if rows.nnz else np.arange(1)
    return SparseComponents(columns, pca(_as_metric_sees(rows, metric)[:, columns], count), metric)


def searchable_rows(X: Any) -> Any:
    """CSR if X is sparse and too large to be made dense; otherwise a dense matrix, which may be X itself."""
    if issparse(X) and X.ndim == 2:
        n, columns = X.shape
        if columns > _DENSE_COLUMNS and n * columns > max(_DENSE_VALUES, X.nnz / _DENSE_SHARE):
            return canonical_csr(X)
    return as_matrix(X)


def dense_batches(X: Any) -> Iterator[Any]:
    """A dense matrix whole, and a sparse one in dense pieces."""
    if not issparse(X):
        yield X
        return
    for start, stop in tiles(X.shape[0], max(1, _DENSE_VALUES // X.shape[1])):
        yield csr_array(X)[start:stop].toarray()


def canonical_csr(X: Any) -> csr_array:
    """A finite float64 CSR copy in which equal rows are stored alike."""
    rows = csr_array(X if issparse(X) else as_matrix(X), dtype=np.float64, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    if max(rows.nnz, *rows.shape) < 2**31:  # scikit-learn's sparse distances take no other indices
        rows.indices, rows.indptr = safely_cast_index_arrays(rows, np.int32)
    check_finite(rows, "The data")
    if (largest := np.abs(rows.data).max(initial=0)) > _LARGEST:
        raise InputError(f"The data holds {largest:g}, which is too large to square. Is it a fill value?")
    return rows


def sparse_neighbors(data: csr_array, new: csr_array | None, k: int, metric: str) -> Neighbors:
    """The k nearest rows of `data` to each new row, or with None to each of its own rows."""
    queries = data if new is None else new
    if metric in BINARY_METRICS:
        data, queries = _as_metric_sees(data, metric), _as_metric_sees(queries, metric)
    by_column, n_columns = data.tocsc(), data.shape[1]
    (sums, squares), (query_sums, query_squares) = _moments(data, metric), _moments(queries, metric)

    def nearest(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        products, tile = np.zeros((stop - start, len(sums))), queries[start:stop]
        _add_products(*_arrays(tile), *_arrays(by_column), products)
        if metric == "correlation":
            products -= query_sums[start:stop, None] * sums / n_columns
        distances = _distances(metric, products, query_squares[start:stop, None], squares, n_columns)
        if new is None:
            distances[np.arange(stop - start), np.arange(start, stop)] = np.inf
        return smallest(distances, k)

    parts = map_tiles(nearest, queries.shape[0], max(1, _TILE_VALUES // len(sums)))
    indices, distances = map(np.concatenate, zip(*parts, strict=True))
    return Neighbors(indices, as_float32(distances, metric))


def _as_metric_sees(rows: csr_array, metric: Metric) -> csr_array:
    from sklearn.preprocessing import normalize

    if metric in BINARY_METRICS:
        return (rows != 0).astype(np.float64)
    if metric == "hellinger":
        return normalize(rows.sqrt())
    return normalize(rows) if metric in ("cosine", "correlation") else rows


def _arrays(matrix: csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """With unsigned indices, which numba need not check for wrapping around."""
    unsigned = f"u{matrix.indices.itemsize}"
    return matrix.indptr.view(unsigned), matrix.indices.view(unsigned), matrix.data


def _moments(rows: csr_array, metric: str) -> tuple[np.ndarray, np.ndarray]:
    """Each row's sum and squared length; under correlation, the length after centring."""
    sums, squares = rows.sum(axis=1), rows.power(2).sum(axis=1)
    if metric != "correlation":
        return sums, squares
    centred = squares - sums**2 / rows.shape[1]
    return sums, centred * (centred > _FLAT * squares)


def _distances(
    metric: str, products: np.ndarray, left: np.ndarray, right: np.ndarray, n_columns: int
) -> np.ndarray:
    """From the dot products and squared lengths of two sets of rows."""
    if metric in BINARY_METRICS:
        return _binary_distances(metric, products, left - products, right - products, n_columns)
    if metric == "euclidean":
        return np.sqrt(np.maximum(left + right - 2 * products, 0))
    for squares in left, right:
        products *= np.divide(1, np.sqrt(squares), out=np.zeros_like(squares), where=squares > 0)
    # As in `Space`, a row with no direction is at 1 from every other row and at 0 from its like.
    return np.maximum(1 - products - (left + right == 0), 0)


def _binary_distances(
    metric: str, both: np.ndarray, only_left: np.ndarray, only_right: np.ndarray, n_columns: int
) -> np.ndarray:
    """SciPy's definitions, from the counts of columns that are set in both rows or in one. 0 / 0 is 0."""
    differing = only_left + only_right
    fraction: tuple[np.ndarray, Any]
    match metric:
        case "jaccard":
            fraction = differing, both + differing
        case "dice":
            fraction = differing, 2 * both + differing
        case "sokalsneath":
            fraction = 2 * differing, both + 2 * differing
        case "rogerstanimoto":
            fraction = 2 * differing, n_columns + differing
        case "russellrao":
            fraction = n_columns - both, n_columns
        case "yule":
            neither = n_columns - both - differing
            fraction = 2 * only_left * only_right, both * neither + only_left * only_right
        case _:  # matching
            fraction = differing, n_columns
    return fraction[0] / np.maximum(fraction[1], 1)


@kernel
def _add_products(
    offsets: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    column_offsets: np.ndarray,
    rows: np.ndarray,
    column_values: np.ndarray,
    products: np.ndarray,
) -> None:
    """CSR times the transpose of CSC: only pairs of rows that share a column cost anything."""
    for query in range(len(products)):
        line = products[query]
        for entry in range(offsets[query], offsets[query + 1]):
            column, value = np.int64(columns[entry]), values[entry]
            for other in range(np.uint64(column_offsets[column]), np.uint64(column_offsets[column + 1])):
                line[rows[other]] += value * column_values[other]
