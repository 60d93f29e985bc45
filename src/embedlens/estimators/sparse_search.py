"""Exact neighbours among sparse rows, which are never made dense."""

import numpy as np
from scipy.sparse import csr_array

from embedlens.neighbors import Neighbors
from embedlens.numerics.jit import kernel
from embedlens.numerics.threads import map_tiles

_TILE_VALUES = 2**18  # distances that a thread holds at once
_FLAT = 1e-12  # a row whose variance is this small a share of its square is constant, but for rounding


def sparse_neighbors(data: csr_array, new: csr_array | None, k: int, metric: str) -> Neighbors:
    """The k nearest rows of `data` to each new row, or with None to each of its own rows."""
    queries, by_column = data if new is None else new, data.tocsc()
    (sums, squares), (query_sums, query_squares) = _moments(data, metric), _moments(queries, metric)

    def nearest(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        products, tile = np.zeros((stop - start, len(sums))), queries[start:stop]
        _add_products(*_arrays(tile), *_arrays(by_column), products)
        if metric == "correlation":
            products -= query_sums[start:stop, None] * sums / data.shape[1]
        distances = _distances(products, query_squares[start:stop, None], squares, metric)
        if new is None:
            distances[np.arange(stop - start), np.arange(start, stop)] = np.inf
        indices = np.array([_smallest(row, k) for row in distances], np.int32)
        return indices, np.take_along_axis(distances, indices, 1).astype(np.float32)

    tiles = map_tiles(nearest, queries.shape[0], max(1, _TILE_VALUES // len(sums)))
    indices, distances = map(np.concatenate, zip(*tiles, strict=True))
    return Neighbors(indices, distances)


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


def _distances(products: np.ndarray, left: np.ndarray, right: np.ndarray, metric: str) -> np.ndarray:
    """As in `Space`, a row with no direction is at 1 from every other row and at 0 from its like."""
    if metric == "euclidean":
        return np.sqrt(np.maximum(left + right - 2 * products, 0))
    for squares in left, right:
        products *= np.divide(1, np.sqrt(squares), out=np.zeros_like(squares), where=squares > 0)
    return np.maximum(1 - products - (left + right == 0), 0)


def _smallest(values: np.ndarray, k: int) -> np.ndarray:
    """Positions of the k smallest, with ties by position."""
    close = np.flatnonzero(values <= np.partition(values, k - 1)[k - 1])
    return close[np.argsort(values[close], kind="stable")[:k]]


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
