"""Checking a caller's matrix without altering it."""

import math
from typing import Any

import numpy as np
import scipy.sparse

from embedlens.errors import InputError
from embedlens.numerics.memory import require_memory
from embedlens.numerics.threads import map_tiles


def as_matrix(data: Any, name: str = "The data") -> np.ndarray:
    """A finite, dense, C-ordered float matrix with exactly the values given. It may be the caller's own."""
    if scipy.sparse.issparse(data):
        needed = 2 * math.prod(data.shape) * max(4, data.dtype.itemsize)
        require_memory(
            needed, "A dense copy of this sparse matrix", "Reduce it by PCA first, as el.compare does."
        )
    try:
        array = np.asarray(data.toarray() if scipy.sparse.issparse(data) else data)
        if array.dtype.kind not in "biuf":
            array = array.astype(object).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a matrix of real numbers ({error}).") from None
    if array.ndim != 2 or 0 in array.shape:
        raise InputError(
            f"{name} must have cells in rows and features in columns; its shape is {array.shape}."
        )
    array = np.ascontiguousarray(array, np.float32 if np.can_cast(array.dtype, np.float32) else np.float64)
    check_finite(array, name)
    return array


def value_range(values: np.ndarray) -> tuple[float, float]:
    """The least and the greatest value, or NaN if there is one. A tile is read from memory only once."""

    def extremes(start: int, stop: int) -> tuple[float, float]:
        return values[start:stop].min(), values[start:stop].max()

    least, greatest = np.transpose(
        map_tiles(extremes, len(values), max(1, 2**18 * len(values) // values.size))
    )
    return float(least.min()), float(greatest.max())


def check_finite(matrix: Any, name: str) -> None:
    """Refuse NaN and infinity in a dense or CSR matrix, naming the first and counting all."""
    is_sparse = scipy.sparse.issparse(matrix)
    values = matrix.data if is_sparse else matrix
    if values.size == 0 or np.isfinite(value_range(values)).all():
        return
    bad = ~np.isfinite(values)
    first = bad.argmax()
    row, column = (
        (axis[first] for axis in matrix.tocoo().coords) if is_sparse else np.unravel_index(first, bad.shape)
    )
    raise InputError(
        f"{name} has {bad.sum():,} NaN or infinite value(s), the first at row {row}, column {column}. "
        "Fill them in, or drop those cells or features."
    )
