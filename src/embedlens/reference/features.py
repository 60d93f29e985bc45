"""The matrix before PCA, computed a chunk at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy.sparse

from embedlens.io.matrices import stack, stored_values
from embedlens.numerics.memory import require_memory
from embedlens.reference.chunks import Chunks
from embedlens.reference.sources import Source
from embedlens.reference.transform import Survey, Transform


@dataclass(frozen=True)
class Features:
    source: Source
    survey: Survey  # of the values as stored
    transform: Transform = field(default_factory=Transform)

    def then(self, **changes: Any) -> "Features":
        """With one more part of the transform settled."""
        return replace(self, transform=replace(self.transform, **changes))

    @property
    def chunks(self) -> Chunks:
        return self.source.chunks

    @property
    def names(self) -> np.ndarray:
        columns = self.transform.columns
        return self.source.names if columns is None else self.source.names[columns]

    @property
    def depth(self) -> np.ndarray:
        """Each cell's total, if the values are counts."""
        return np.concatenate(self.survey.totals)

    @property
    def shape(self) -> tuple[int, int]:
        return self.chunks.shape[0], len(self.names)

    def map(self, function: Callable[[Any], Any]) -> Iterator[Any]:
        if self.chunks.is_held:
            return map(function, self._held)
        return self.chunks.map(partial(_after, self.transform, function), "Principal components")

    @cached_property
    def _held(self) -> list[Any]:
        return list(self.chunks.map(self.transform, "Preprocessing"))

    def whole(self, what: str, advice: str) -> Any:
        """In memory, and sparse if it is."""
        first = self.transform(self.chunks.sample())
        n_bytes = stored_values(first).nbytes * self.shape[0] / first.shape[0]
        if scipy.sparse.issparse(first):
            n_bytes *= 2  # the indices
        require_memory(2 * n_bytes, what, advice)  # the chunks, and their stack
        return stack(list(self.map(Transform())))

    def dense(self, what: str, advice: str) -> np.ndarray:
        """A new array: float32, or float64 if float32 would round the values."""
        first = self.transform(self.chunks.take(np.array([0])))
        dtype = np.dtype(np.float32 if np.can_cast(first.dtype, np.float32) else np.float64)
        n, columns = self.shape
        require_memory(n * columns * dtype.itemsize, f"{what} ({n:,} × {columns:,})", advice)
        matrix = np.empty(self.shape, dtype)
        for (start, stop), chunk in zip(self.chunks.bounds, self.map(Transform()), strict=True):
            if scipy.sparse.issparse(chunk):
                chunk.astype(dtype).toarray(out=matrix[start:stop])
            else:
                matrix[start:stop] = chunk
        if self.transform.mean is not None and scipy.sparse.issparse(first):
            matrix += self.transform.scaled_zero
        return matrix


def _after(transform: Transform, function: Callable[[Any], Any], chunk: Any) -> Any:
    return function(transform(chunk))
