"""Matrices in memory and on disk behind one way of taking rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import scipy.sparse

from embedlens.errors import InputError
from embedlens.io.dataset import reading
from embedlens.io.stores import open_store, read_range
from embedlens.numerics.memory import require_memory

_BYTES_PER_ENTRY = 12  # of a sparse matrix: an index and a value of up to eight bytes
_BLOCK_BYTES = 2**26  # read at once when only some of the rows are wanted


@dataclass(frozen=True)
class StoredMatrix:
    """A matrix in an HDF5 file or a zarr store. It holds no open file, so it can be sent to a worker."""

    path: Path
    key: str
    layout: Literal["dense", "transposed", "csr", "csc"]
    stored_shape: tuple[int, int]  # cells first, whatever the layout
    stored_bytes: int
    columns: np.ndarray | None = None  # the only ones to use
    cells: np.ndarray | None = None  # likewise the rows, in ascending order

    @classmethod
    def at(cls, path: Path, node: Any, layout: Any, shape: Any) -> "StoredMatrix":
        n, columns = map(int, shape)
        is_sparse = layout in ("csr", "csc")
        nbytes = node["data"].shape[0] * _BYTES_PER_ENTRY if is_sparse else n * columns * node.dtype.itemsize
        return cls(path, node.name.lstrip("/"), layout, (n, columns), nbytes)

    @property
    def shape(self) -> tuple[int, int]:
        n, columns = self.stored_shape
        return n if self.cells is None else len(self.cells), columns if self.columns is None else len(
            self.columns
        )

    @property
    def nbytes(self) -> int:
        """Of the chosen rows, before columns are chosen."""
        return self.stored_bytes * self.shape[0] // max(1, self.stored_shape[0])

    @cached_property
    def whole(self) -> Any:
        name = f"{self.key} in {self.path.name}"
        if self.layout != "csc":
            require_memory(2 * self.nbytes, name, "Use fewer cells.")
            return self.rows([(0, self.shape[0])])
        advice = "Save it by rows, which is read in pieces: adata.X = adata.X.tocsr()."
        require_memory(2 * self.stored_bytes, name, advice)
        with self._node() as node:
            matrix = self._compressed(node, 0, self.stored_shape[1]).T.tocsr()
        return self._select(matrix if self.cells is None else matrix[self.cells])

    def rows(self, ranges: list[tuple[int, int]]) -> Any:
        """The rows of each (start, stop), one after another."""
        with self._node() as node:
            if self.cells is None:
                blocks = [self._range(node, start, stop) for start, stop in ranges]
            else:
                blocks = [
                    block for start, stop in ranges for block in self._scattered(node, self.cells[start:stop])
                ]
        return self._select(stack(blocks))

    def _scattered(self, node: Any, rows: np.ndarray) -> Iterator[Any]:
        """Reading a block and dropping rows is much faster than reading rows one by one."""
        height = max(1, _BLOCK_BYTES * self.stored_shape[0] // max(1, self.stored_bytes))
        for wanted in np.split(rows, np.flatnonzero(np.diff(rows // height)) + 1):
            yield self._range(node, int(wanted[0]), int(wanted[-1]) + 1)[wanted - wanted[0]]

    @contextmanager
    def _node(self) -> Iterator[Any]:
        with reading(self.path), open_store(self.path) as store:
            yield store[self.key.removeprefix(store.name.lstrip("/")).lstrip("/")]  # a zip may nest the root

    def _select(self, rows: Any) -> Any:
        return rows if self.columns is None else take_columns(rows, self.columns)

    def _range(self, node: Any, start: int, stop: int) -> Any:
        if self.layout == "csr":
            return self._compressed(node, start, stop)
        return node[start:stop] if self.layout == "dense" else np.ascontiguousarray(node[:, start:stop].T)

    def _compressed(self, node: Any, start: int, stop: int) -> scipy.sparse.csr_array:
        major, minor = self.stored_shape if self.layout == "csr" else self.stored_shape[::-1]
        name = f"{self.key} in {self.path.name}"
        data, indices, all_offsets = node["data"], node["indices"], node["indptr"]
        offsets, n_entries = all_offsets[start : stop + 1].astype(np.int64), data.shape[0]
        lengths_agree = all_offsets.shape == (major + 1,) and indices.shape == (n_entries,)
        ends_agree = (
            lengths_agree and (start > 0 or offsets[0] == 0) and (stop < major or offsets[-1] == n_entries)
        )
        if not ends_agree or not 0 <= offsets[0] <= offsets[-1] <= n_entries:
            raise _damaged(name)
        data, indices = (read_range(part, offsets[0], offsets[-1]) for part in (data, indices))
        return checked_csr(data, indices, offsets - offsets[0], (stop - start, minor), name)


def checked_csr(
    data: np.ndarray, indices: np.ndarray, offsets: np.ndarray, shape: tuple[int, int], name: str
) -> scipy.sparse.csr_array:
    """A CSR matrix with sorted, distinct indices. SciPy's own routines crash on indices out of range."""
    is_sound = (
        len(offsets) == shape[0] + 1
        and offsets[0] == 0
        and offsets[-1] == len(data) == len(indices)
        and (offsets[1:] >= offsets[:-1]).all()
        and _are_below(indices, shape[1])
    )
    if not is_sound:
        raise _damaged(name)
    index = np.int32 if max(len(data), *shape) < 2**31 else np.int64
    data = data.astype(np.float32) if data.dtype == np.float16 else data
    parts = (data, indices.astype(index, copy=False), offsets.astype(index, copy=False))
    matrix = scipy.sparse.csr_array(parts, shape)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()  # the arrays may be the caller's
        matrix.sum_duplicates()
    return matrix


def _are_below(indices: np.ndarray, limit: int) -> bool:
    """Seen as unsigned, a negative index is a huge one, so one pass checks both ends."""
    largest = indices.view(indices.dtype.str.replace("i", "u")).max(initial=0)
    return len(indices) == 0 or largest <= min(limit - 1, np.iinfo(indices.dtype).max)


def _damaged(name: str) -> InputError:
    return InputError(
        f"The sparse indices of {name} are inconsistent: they run backwards or point outside the matrix. "
        "Indices wrap around when too small an integer type holds them; save it again with 64-bit indices."
    )


def as_rows(matrix: Any, name: str) -> Any:
    """A caller's matrix as an array or checked CSR; Dask arrays and stored matrices stay lazy."""
    if matrix is None or is_dask(matrix) or isinstance(matrix, StoredMatrix):
        return matrix
    if not scipy.sparse.issparse(matrix):
        return np.asarray(matrix.astype(float).filled(np.nan) if np.ma.is_masked(matrix) else matrix)
    if matrix.format == "csc":
        return as_rows(matrix.T, name).T.tocsr()
    matrix = matrix.tocsr()
    return checked_csr(matrix.data, matrix.indices, matrix.indptr, matrix.shape, name)


def is_dask(matrix: Any) -> bool:
    return hasattr(matrix, "__dask_graph__")


def in_memory(matrix: Any) -> Any:
    """Any of a Dataset's matrices as an array, a CSR matrix or, if it is one, a DataFrame."""
    if isinstance(matrix, StoredMatrix):
        return matrix.whole
    if is_dask(matrix):
        matrix = matrix.compute()
    return as_rows(matrix, "the matrix") if scipy.sparse.issparse(matrix) else matrix


def take_columns(matrix: Any, columns: np.ndarray) -> Any:
    """A stored matrix stays on disk."""
    if isinstance(matrix, StoredMatrix):
        return replace(matrix, columns=columns if matrix.columns is None else matrix.columns[columns])
    if isinstance(matrix, pd.DataFrame):
        return matrix.iloc[:, columns]
    taken = _indexable(matrix)[:, columns]
    if scipy.sparse.issparse(taken) and (np.diff(columns) < 0).any():
        taken.sort_indices()
    return taken


def take_rows(matrix: Any, rows: np.ndarray) -> Any:
    """`rows` must ascend. A stored matrix stays on disk."""
    if isinstance(matrix, StoredMatrix):
        return replace(matrix, cells=rows if matrix.cells is None else matrix.cells[rows])
    return matrix.iloc[rows] if isinstance(matrix, pd.DataFrame) else _indexable(matrix)[rows]


def _indexable(matrix: Any) -> Any:
    return as_rows(matrix, "the matrix") if scipy.sparse.issparse(matrix) else matrix


def row_range(matrix: Any, start: int, stop: int) -> Any:
    """Rows of an array or a canonical CSR matrix, sharing its memory."""
    if not scipy.sparse.issparse(matrix):
        return matrix[start:stop]
    first, last = matrix.indptr[start], matrix.indptr[stop]
    # The constructor would copy a small part of a large array.
    rows = scipy.sparse.csr_array((stop - start, matrix.shape[1]), dtype=matrix.dtype)
    rows.data, rows.indices = matrix.data[first:last], matrix.indices[first:last]
    rows.indptr = matrix.indptr[start : stop + 1] - first
    return rows


def stack(blocks: list[Any]) -> Any:
    if len(blocks) == 1:
        return blocks[0]
    if any(map(scipy.sparse.issparse, blocks)):
        return scipy.sparse.vstack([scipy.sparse.csr_array(block) for block in blocks], format="csr")
    return np.concatenate(blocks)


def dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if scipy.sparse.issparse(matrix) else np.asarray(matrix)


def stored_values(matrix: Any) -> np.ndarray:
    return matrix.data if scipy.sparse.issparse(matrix) else matrix
