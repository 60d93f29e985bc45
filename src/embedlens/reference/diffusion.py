"""Ranked neighbours from a weighted graph alone, for graphs that hold a correction which no matrix holds."""

from typing import Any

import numpy as np
import scipy.sparse

from embedlens.neighbors import Neighbors
from embedlens.numerics.threads import map_tiles

_GO_ON = 0.5  # the chance that a walk takes another step
_FEWEST_STEPS, _MOST_STEPS = 3, 12
_TILE_ROWS = 256


def diffusion_neighbors(weights: Any, k: int) -> Neighbors:
    """The k cells that short random walks from each cell visit most (personalised PageRank).

    The distance is the square root of −log(visits), which follows the length of the path (Varadhan, 1967).
    A cell that reaches fewer than k others is filled up with the next rows, far beyond those that it reaches.
    """
    n = weights.shape[0]
    weights = scipy.sparse.csr_array(weights, dtype=np.float64)
    weights = weights.maximum(weights.T)
    weights = weights - scipy.sparse.diags_array(weights.diagonal())
    # Normalised on both sides, so that hubs are not everybody's neighbours.
    scale = scipy.sparse.diags_array(np.maximum(weights.sum(axis=1), 1e-300) ** -0.5)
    step = scipy.sparse.csr_array(scale @ weights @ scale) * _GO_ON

    def walk(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        cells, visits = np.arange(start, stop), step[start:stop]
        for taken in range(1, _MOST_STEPS):
            if taken >= _FEWEST_STEPS and np.diff(visits.indptr).min() > k:
                break
            visits = step[start:stop] + _largest(visits, 2 * k) @ step
        next_rows = (cells[:, None] + np.arange(1, k + 1)) % n
        visits = visits + _from_table(next_rows, np.full(next_rows.shape, 1e-100), n)
        visits.data[visits.indices == np.repeat(cells, np.diff(visits.indptr))] = 0
        indices, values = _as_table(_largest(visits, k))
        return indices, np.sqrt(-np.log(values))

    indices, distances = map(np.vstack, zip(*map_tiles(walk, n, _TILE_ROWS), strict=True))
    return Neighbors.from_arrays(indices, distances)


def _largest(matrix: Any, count: int) -> Any:
    """Each row's largest entries."""
    indices, values = _as_table(matrix)
    if values.shape[1] <= count:
        return matrix
    kept = np.argpartition(-values, count - 1, axis=1)[:, :count]
    return _from_table(
        np.take_along_axis(indices, kept, 1), np.take_along_axis(values, kept, 1), matrix.shape[1]
    )


def _as_table(matrix: Any) -> tuple[np.ndarray, np.ndarray]:
    """The indices and values of each row, padded with zeros."""
    lengths = np.diff(matrix.indptr)
    is_stored = np.arange(lengths.max()) < lengths[:, None]
    indices, values = np.zeros(is_stored.shape, np.int32), np.zeros(is_stored.shape)
    indices[is_stored], values[is_stored] = matrix.indices, matrix.data
    return indices, values


def _from_table(indices: np.ndarray, values: np.ndarray, n_columns: int) -> Any:
    offsets = np.arange(len(values) + 1) * values.shape[1]
    matrix = scipy.sparse.csr_array((values.ravel(), indices.ravel(), offsets), (len(values), n_columns))
    matrix.eliminate_zeros()
    return matrix
