"""Checking a caller's matrix without altering it."""

import math
from typing import Any

import numpy as np
import scipy.sparse

from embedlens.errors import InputError
from embedlens.numerics.memory import require_memory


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


def check_finite(matrix: Any, name: str) -> None:
    """Refuse NaN and infinity in a dense or CSR matrix, naming the first and counting all."""
    is_sparse = scipy.sparse.issparse(matrix)
    values = matrix.data if is_sparse else matrix
    if np.isfinite(values.min(initial=0)) and np.isfinite(values.max(initial=0)):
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
