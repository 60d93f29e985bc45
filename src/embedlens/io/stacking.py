"""Matrices one below another. Those that are on disk stay there."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from embedlens.io.matrices import StoredMatrix, as_rows, in_memory, row_range, stack, take_columns
from embedlens.numerics.memory import require_memory


@dataclass(frozen=True)
class StackedMatrix(StoredMatrix):
    """Reads its rows from its parts, of which some may be in memory."""

    parts: tuple[Any, ...] = ()

    @contextmanager
    def _node(self) -> Iterator[None]:
        yield None  # each part opens its own file

    def _range(self, node: None, start: int, stop: int) -> Any:
        blocks, offset = [], 0
        for part in self.parts:
            first, last = max(start - offset, 0), min(stop - offset, part.shape[0])
            if first < last:
                blocks.append(_rows(part, first, last))
            offset += part.shape[0]
        rows = stack(blocks)
        return scipy.sparse.csr_array(rows) if self.layout == "csr" else rows


def stack_columns(matrices: list[Any], columns: list[np.ndarray]) -> Any:
    """The given columns of each matrix, in that order."""
    parts = [_with_columns(_by_rows(matrix), at) for matrix, at in zip(matrices, columns, strict=True)]
    n_bytes = sum(map(_size, parts))
    if not any(isinstance(part, StoredMatrix) for part in parts):
        require_memory(n_bytes, "Combining the inputs", "Convert them to h5ad, which is read in pieces.")
        return stack(parts)
    is_sparse = any(scipy.sparse.issparse(part) or getattr(part, "layout", "") == "csr" for part in parts)
    shape = (sum(part.shape[0] for part in parts), len(columns[0]))
    return StackedMatrix(
        Path("the inputs"), "X", "csr" if is_sparse else "dense", shape, n_bytes, parts=tuple(parts)
    )


def first_rows(matrix: Any, count: int) -> Any:
    return _rows(_by_rows(matrix), 0, min(count, matrix.shape[0]))


def _by_rows(matrix: Any) -> Any:
    """In a form that gives any of its rows cheaply."""
    if isinstance(matrix, StoredMatrix) and matrix.layout != "csc":
        return matrix
    return as_rows(in_memory(matrix), "the matrix")


def _with_columns(matrix: Any, columns: np.ndarray) -> Any:
    return matrix if np.array_equal(columns, np.arange(matrix.shape[1])) else take_columns(matrix, columns)


def _rows(matrix: Any, start: int, stop: int) -> Any:
    return (
        matrix.rows([(start, stop)]) if isinstance(matrix, StoredMatrix) else row_range(matrix, start, stop)
    )


def _size(matrix: Any) -> int:
    return matrix.data.nbytes + matrix.indices.nbytes if scipy.sparse.issparse(matrix) else matrix.nbytes
