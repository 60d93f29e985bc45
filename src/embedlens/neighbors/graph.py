"""The neighbour graph that every method and measure shares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse

from embedlens.errors import InputError, check_number
from embedlens.neighbors.precomputed import checked_distances, checked_square, mirrored_sparse, real_table
from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.random import generator
from embedlens.numerics.threads import map_tiles


@dataclass(frozen=True)
class Neighbors:
    """Each row's nearest others, by distance and then by index. A copy of a row is a neighbour at 0."""

    indices: np.ndarray  # n × k, int32
    distances: np.ndarray  # n × k, float32
    recall: float = 1.0  # share of a sample's true neighbours that were found; NaN if not measured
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

    @staticmethod
    def joined(parts: Sequence["Neighbors"]) -> "Neighbors":
        """The results for several batches of queries as one."""
        indices, distances = zip(*((part.indices, part.distances) for part in parts), strict=True)
        return replace(parts[0], indices=np.concatenate(indices), distances=np.concatenate(distances))

    @classmethod
    def from_arrays(cls, indices: Any, distances: Any) -> "Neighbors":
        """From n × k tables made elsewhere, in any order within a row, with or without the row itself."""
        indices, distances = np.asarray(indices), np.asarray(distances)
        if indices.ndim != 2 or indices.shape != distances.shape or indices.dtype.kind not in "iu":
            raise InputError(
                "A neighbour graph is a table of integer indices and one of distances, both cells × k; "
                f"got {indices.dtype} {indices.shape} and {distances.shape}."
            )
        _check_indices(indices, len(indices))
        own = indices == np.arange(len(indices))[:, None]
        return _nearest_first(indices, real_table(distances), own, None)

    @classmethod
    def from_distances(cls, matrix: Any, k: int | None = None, *, new_rows: bool = False) -> "Neighbors":
        """The nearest k in a dense distance matrix, or among a sparse one's stored entries.

        Infinity is no edge. Rows with fewer edges give as many as all rows have. One triangle is enough. The
        diagonal is left out, unless the rows are `new_rows`, measured against the cells in the columns.
        """
        is_sparse = scipy.sparse.issparse(matrix)
        matrix = matrix if is_sparse else real_table(matrix)
        n, n_columns = matrix.shape
        if n != n_columns and not new_rows:
            raise InputError(f"A distance matrix must be square; this one is {n:,} × {n_columns:,}.")
        if k is not None:
            check_number("k", k, 1, whole=True)
        own = np.full(n, -1) if new_rows else np.arange(n)
        if is_sparse:
            matrix = matrix.tocsr()
            return _from_sparse(matrix if new_rows else mirrored_sparse(matrix), own, k)
        return _from_dense(checked_distances(matrix) if new_rows else checked_square(matrix), own, k)


def smallest(table: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The columns and values of each row's k smallest, in order, with ties by column."""
    bounds = np.partition(table, k - 1, axis=1)[:, k - 1]
    columns = np.empty((len(table), k), np.int32)
    for row, (values, bound) in enumerate(zip(table, bounds, strict=True)):
        close = np.flatnonzero(values <= bound)
        columns[row] = close[np.argsort(values[close], kind="stable")[:k]]
    return columns, np.take_along_axis(table, columns, 1)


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


def _nearest_first(
    indices: np.ndarray, distances: np.ndarray, left_out: np.ndarray, k: int | None
) -> Neighbors:
    """As many as every row has, up to k. Ties keep the order that they came in."""
    distances = checked_distances(distances)
    left_out = left_out | (distances > np.finfo(np.float32).max)  # infinity, or a filler that stands for it
    counts = (~left_out).sum(axis=1)
    if counts.min() == 0:
        raise InputError(
            f"Row {counts.argmin()} of the neighbour graph has no neighbours at a finite distance. "
            "Leave that cell out; if cells were removed after the graph was built, compute it again."
        )
    k = min(k or counts.min(), counts.min())
    first = int(left_out[:, :1].all())
    if left_out[:, first:].any() or (distances[:, first + 1 :] < distances[:, first:-1]).any():
        order = np.argsort(np.where(left_out, np.inf, distances), axis=1, kind="stable")[:, :k]
        indices, distances = np.take_along_axis(indices, order, 1), np.take_along_axis(distances, order, 1)
    else:  # already in order, as searches return them
        indices, distances = indices[:, first : first + k], distances[:, first : first + k]
    return Neighbors(indices.astype(np.int32, "C"), distances.astype(np.float32, "C"), np.nan, exact=False)


def _from_dense(matrix: np.ndarray, own: np.ndarray, k: int | None) -> Neighbors:
    n_columns = matrix.shape[1]
    # Ties among cells go by a fixed shuffle: by column, rows sorted by label would all pick the first label.
    order = generator("tied distances").permutation(n_columns) if own[0] >= 0 else np.arange(n_columns)

    def nearest(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        block = np.where(order == own[start:stop, None], np.inf, matrix[start:stop].take(order, axis=1))
        columns, distances = smallest(block, min(k or n_columns, n_columns))
        return order[columns], distances

    indices, distances = map(np.concatenate, zip(*map_tiles(nearest, len(matrix), 128), strict=True))
    found = _nearest_first(indices, distances, np.zeros(indices.shape, bool), k)
    return replace(found, recall=1.0, exact=True)


def _from_sparse(matrix: Any, own: np.ndarray, k: int | None) -> Neighbors:
    lengths = np.diff(matrix.indptr)
    stored = np.arange(max(1, lengths.max())) < lengths[:, None]
    if stored.all():
        indices, distances = matrix.indices.reshape(stored.shape), matrix.data.reshape(stored.shape)
    else:
        indices, distances = np.zeros(stored.shape, np.int64), np.zeros(stored.shape)
        indices[stored], distances[stored] = matrix.indices, matrix.data
    _check_indices(indices, matrix.shape[1])
    return _nearest_first(indices, real_table(distances), ~stored | (indices == own[:, None]), k)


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
