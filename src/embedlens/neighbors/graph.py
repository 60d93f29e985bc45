"""The neighbour graph that every method and measure shares."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse

from embedlens.errors import InputError, check_number
from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.matrix import as_matrix
from embedlens.numerics.threads import map_tiles


@dataclass(frozen=True)
class Neighbors:
    """Each row's nearest others, by distance and then by index. A copy of a row is a neighbour at 0."""

    indices: np.ndarray  # n × k, int32
    distances: np.ndarray  # n × k, float32
    recall: float = (
        1.0  # share of true neighbours found, measured on a sample; NaN for a graph made elsewhere
    )
    exact: bool = True

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def k(self) -> int:
        return self.indices.shape[1]

    def trim(self, k: int) -> "Neighbors":
        """The nearest k of each row."""
        if k > self.k:
            raise InputError(
                f"The graph holds {self.k} neighbours a cell, but {k} are needed. Build a wider one."
            )
        indices, distances = (np.ascontiguousarray(table[:, :k]) for table in (self.indices, self.distances))
        return replace(self, indices=indices, distances=distances)

    def components(self) -> np.ndarray:
        """The connected component of each row, numbered from 0, with edges taken both ways."""
        roots = np.arange(len(self), dtype=np.int32)
        _join(self.indices, roots)
        return np.unique(roots, return_inverse=True)[1]

    def to_sparse(self, n_columns: int | None = None) -> scipy.sparse.csr_matrix:
        """Distances as CSR, each row in order of distance. Zeros are stored."""
        offsets = np.arange(len(self) + 1) * self.k
        shape = (len(self), n_columns or len(self))
        return scipy.sparse.csr_matrix((self.distances.flatten(), self.indices.flatten(), offsets), shape)

    @classmethod
    def from_arrays(cls, indices: Any, distances: Any) -> "Neighbors":
        """Adopt n × k tables made elsewhere, in any order within a row, with or without the row itself."""
        indices, distances = np.asarray(indices), np.asarray(distances)
        if indices.ndim != 2 or indices.shape != distances.shape or indices.dtype.kind not in "iu":
            raise InputError(
                "A neighbour graph is a table of integer indices and one of distances, both cells × k; "
                f"got {indices.dtype} {indices.shape} and {distances.shape}."
            )
        _check_indices(indices, len(indices))
        own = indices == np.arange(len(indices))[:, None]
        return _nearest_first(indices, _checked(distances), own, indices.shape[1] - int(own.any()))

    @classmethod
    def from_distances(cls, matrix: Any, k: int | None = None, *, new_rows: bool = False) -> "Neighbors":
        """The nearest k in a dense distance matrix, or among a sparse one's stored entries.

        Rows with fewer give as many as all rows have. The diagonal is left out, unless the rows are
        `new_rows`, measured against the cells in the columns.
        """
        is_sparse = scipy.sparse.issparse(matrix)
        matrix = matrix.tocsr() if is_sparse else _checked(matrix)
        n, n_columns = matrix.shape
        if n != n_columns and not new_rows:
            raise InputError(f"A distance matrix must be square; this one is {n:,} × {n_columns:,}.")
        if k is not None:
            check_number("k", k, 1, whole=True)
        rows = np.full(n, -1) if new_rows else np.arange(n)
        return _from_sparse(matrix, rows, k) if is_sparse else _from_dense(matrix, rows, k)


def _checked(distances: Any) -> np.ndarray:
    distances = as_matrix(distances, "The table of distances")
    if distances.min() < 0:
        raise InputError(f"Distances cannot be negative, but the least is {distances.min():g}.")
    return distances


def _check_indices(indices: np.ndarray, n: int) -> None:
    if (padded := (indices < 0).any(axis=1)).any():
        raise InputError(
            f"The neighbour graph is padded with −1 in {padded.sum():,} row(s), first in row "
            f"{padded.argmax()}: its search found too few neighbours there. Compute it again, for example "
            "with el.nearest_neighbors."
        )
    if indices.max(initial=0) >= n:
        raise InputError(
            f"The neighbour graph has {n:,} rows but names row {indices.max():,}. Is it a subset?"
        )


def _nearest_first(indices: np.ndarray, distances: np.ndarray, left_out: np.ndarray, k: int) -> Neighbors:
    """Ties keep the order that they came in."""
    first = int(left_out[:, :1].all())
    if left_out[:, first:].any() or (distances[:, first + 1 :] < distances[:, first:-1]).any():
        order = np.argsort(np.where(left_out, np.inf, distances), axis=1, kind="stable")[:, :k]
        indices, distances = np.take_along_axis(indices, order, 1), np.take_along_axis(distances, order, 1)
    else:  # already in order, as searches return them
        indices, distances = indices[:, first : first + k], distances[:, first : first + k]
    return Neighbors(indices.astype(np.int32, "C"), distances.astype(np.float32, "C"), np.nan, exact=False)


def _from_dense(matrix: np.ndarray, rows: np.ndarray, k: int | None) -> Neighbors:
    most = matrix.shape[1] - int(rows[0] >= 0)
    k = min(k or most, most)

    def nearest(start: int, stop: int) -> np.ndarray:
        block = np.where(np.arange(matrix.shape[1]) == rows[start:stop, None], np.inf, matrix[start:stop])
        return np.argsort(block, axis=1, kind="stable")[:, :k].astype(np.int32)

    indices = np.vstack(map_tiles(nearest, len(matrix), 128))
    return Neighbors(indices, np.take_along_axis(matrix, indices, 1).astype(np.float32))


def _from_sparse(matrix: Any, rows: np.ndarray, k: int | None) -> Neighbors:
    lengths = np.diff(matrix.indptr)
    stored = np.arange(max(1, lengths.max())) < lengths[:, None]
    if stored.all():
        indices, distances = matrix.indices.reshape(stored.shape), matrix.data.reshape(stored.shape)
    else:
        indices, distances = np.zeros(stored.shape, np.int64), np.zeros(stored.shape)
        indices[stored], distances[stored] = matrix.indices, matrix.data
    _check_indices(indices, matrix.shape[1])
    left_out = ~stored | (indices == rows[:, None])
    counts = (~left_out).sum(axis=1)
    if counts.min() == 0:
        raise InputError(
            f"Row {counts.argmin()} of the neighbour graph has no neighbours. "
            "If cells were removed after it was built, compute it again."
        )
    return _nearest_first(indices, _checked(distances), left_out, min(k or counts.min(), counts.min()))


@kernel
def _join(indices: np.ndarray, roots: np.ndarray) -> None:
    """Union-find: afterwards each row holds the lowest row of its component."""
    for row in range(len(indices)):
        for column in range(indices.shape[1]):
            a, b = _root(roots, row), _root(roots, np.int64(indices[row, column]))
            roots[max(a, b)] = min(a, b)
    for row in range(len(roots)):
        roots[row] = roots[roots[row]]


@inline
def _root(roots: np.ndarray, row: int) -> int:
    while roots[row] != row:
        roots[row] = roots[roots[row]]
        row = roots[row]
    return row
