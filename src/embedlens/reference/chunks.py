"""A matrix as row chunks, whether it is in memory, on disk or in Dask.

Where a chunk ends depends on the matrix's shape alone, and results are combined in order, so all three give
the same bits.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy.sparse

from embedlens.errors import InputError
from embedlens.io.matrices import StoredMatrix, as_rows, is_dask, row_range, stack
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.threads import map_tiles, tiles

HELD_BYTES = 2**29  # a stored matrix up to this size is read once; a larger one in every pass
_SPARSE_CHUNK_CELLS, _DENSE_CHUNK_CELLS = 2**28, 2**25
_TILE_ROWS = 1024
_DASK_BATCH = 16  # chunks computed at once, which bounds the results that wait to be combined
_SAMPLE_ROWS = 512
_MOST_READS = 200  # for more scattered rows, it is quicker to read whole chunks


@dataclass(frozen=True)
class Chunks:
    matrix: Any
    progress: Progress = silent

    @classmethod
    def of(cls, matrix: Any, name: str, progress: Progress = silent) -> "Chunks":
        if isinstance(matrix, StoredMatrix) and (matrix.nbytes <= HELD_BYTES or matrix.layout == "csc"):
            matrix = matrix.whole
        else:
            matrix = as_rows(matrix, name)
        if len(matrix.shape) != 2 or matrix.shape[1] == 0:
            raise InputError(f"{name} has no features: its shape is {matrix.shape}.")
        if not isinstance(matrix, StoredMatrix) and matrix.dtype.kind not in "biuf":
            raise InputError(f"{name} must hold real numbers, not {matrix.dtype}.")
        return cls(matrix, progress)

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    @property
    def is_held(self) -> bool:
        return not (isinstance(self.matrix, StoredMatrix) or is_dask(self.matrix))

    @cached_property
    def bounds(self) -> list[tuple[int, int]]:
        if isinstance(self.matrix, StoredMatrix):
            is_sparse = self.matrix.layout == "csr"
        else:
            is_sparse = scipy.sparse.issparse(getattr(self.matrix, "_meta", self.matrix))
        cells = _SPARSE_CHUNK_CELLS if is_sparse else _DENSE_CHUNK_CELLS
        return tiles(self.shape[0], int(np.clip(cells // self.shape[1], 256, 2**14 if is_sparse else 2**17)))

    def map(self, function: Callable[[Any], Any], stage: str) -> Iterator[Any]:
        """The function's result for each chunk, in order."""
        if is_dask(self.matrix):
            results = _on_dask(self.matrix, function, self.bounds, _DASK_BATCH)
        else:
            results = (function(self._rows([bounds])) for bounds in self.bounds)
        self.progress(stage, 0, self.shape[0])
        for (_, stop), result in zip(self.bounds, results, strict=True):
            self.progress(stage, stop, self.shape[0])
            yield result

    def take(self, rows: np.ndarray) -> Any:
        """Some rows, which must be sorted and distinct."""
        if self.is_held:
            return self.matrix[rows]
        runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
        if len(runs) <= _MOST_READS:
            return self._rows([(int(run[0]), int(run[-1]) + 1) for run in runs])
        in_chunks = np.split(rows, np.searchsorted(rows, [start for start, _ in self.bounds[1:]]))
        return stack(
            [
                self._rows([(int(some[0]), int(some[-1]) + 1)])[some - some[0]]
                for some in in_chunks
                if len(some)
            ]
        )

    def sample(self) -> Any:
        """Rows to judge the values by: four runs, which are cheap to read from disk."""
        n = self.shape[0]
        starts = np.linspace(0, max(0, n - _SAMPLE_ROWS // 4), 4).astype(int)
        rows = np.unique(starts[:, None] + np.arange(min(n, _SAMPLE_ROWS // 4)))
        return self.take(rows)

    def _rows(self, ranges: list[tuple[int, int]]) -> Any:
        if isinstance(self.matrix, StoredMatrix):
            return self.matrix.rows(ranges)
        if is_dask(self.matrix):
            return stack(list(_on_dask(self.matrix, _unchanged, ranges, len(ranges))))
        return stack([row_range(self.matrix, start, stop) for start, stop in ranges])


def over_tiles(function: Callable[[Any], Any], chunk: Any) -> list[Any]:
    """Share a chunk's rows among the threads."""
    return map_tiles(lambda start, stop: function(row_range(chunk, start, stop)), chunk.shape[0], _TILE_ROWS)


def _unchanged(chunk: Any) -> Any:
    return chunk


def _on_dask(
    matrix: Any, function: Callable[[Any], Any], ranges: list[tuple[int, int]], batch: int
) -> Iterator[Any]:
    """One task for each range of rows, on whichever scheduler is current."""
    import dask

    matrix = matrix.rechunk({1: -1})
    blocks, edges = matrix.to_delayed()[:, 0], np.cumsum((0, *matrix.chunks[0]))

    def task(start: int, stop: int) -> Any:
        touched = np.flatnonzero((edges[:-1] < stop) & (edges[1:] > start))
        cuts = [(int(max(start - edges[i], 0)), int(min(stop, edges[i + 1]) - edges[i])) for i in touched]
        return dask.delayed(partial(_apply, function, cuts))(*blocks[touched])

    for first, last in tiles(len(ranges), batch):
        yield from dask.compute(*(task(*bounds) for bounds in ranges[first:last]))


def _apply(function: Callable[[Any], Any], cuts: list[tuple[int, int]], *blocks: Any) -> Any:
    parts = [
        row_range(as_rows(block, "the Dask array"), *cut) for block, cut in zip(blocks, cuts, strict=True)
    ]
    return function(stack(parts))
