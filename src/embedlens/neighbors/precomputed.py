"""Distances that were computed elsewhere: what is a distance, what is a gap, and what is a mistake."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from embedlens.errors import InputError
from embedlens.numerics.random import generator

_ROUNDING = 1e-5  # of the largest distance: a float32 dot product leaves 1 − cos this far from 0
_SAMPLE = 200  # cells whose distances stand for the whole matrix
_LEAST_AGREEMENT = 0.2  # rank correlation of d(i, j) with d(j, i); directed distances have far more
_LEAST_PAIRS = 400  # fewer could disagree by chance


def real_table(values: Any) -> np.ndarray:
    """A two-dimensional float array, which may hold NaN and infinity."""
    try:
        table = np.asarray(values)
        if table.dtype.kind not in "biuf":
            table = table.astype(object).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"The table of distances must hold real numbers ({error}).") from None
    if table.ndim != 2 or 0 in table.shape:
        raise InputError(
            f"The table of distances must have a row for each cell; its shape is {table.shape}. "
            "For the result of pdist, call scipy.spatial.distance.squareform."
        )
    return table if table.dtype in (np.float32, np.float64) else table.astype(np.float64)


def checked_distances(table: np.ndarray) -> np.ndarray:
    """The distances, with those that were rounded to just below zero at zero. Infinity means "no edge"."""
    least = table.min()
    if np.isnan(least):
        missing = np.isnan(table)
        row, column = np.unravel_index(missing.argmax(), table.shape)
        raise InputError(
            f"The table of distances has {missing.sum():,} NaN value(s), the first at row {row}, column "
            f"{column}. Fill them in, or write inf where two cells have no edge."
        )
    if least >= 0:
        return table
    if least < -_ROUNDING * _largest_finite(table):
        raise InputError(
            f"Negative values in data: distances cannot be negative, but the least is {least:g}. "
            "If these are similarities, turn them into distances."
        )
    return np.maximum(table, 0)


def checked_square(matrix: np.ndarray) -> np.ndarray:
    """A full matrix of distances among cells. One that has only a triangle filled in is mirrored."""
    matrix = _mirrored(matrix)
    if np.isnan(matrix.diagonal()).any():  # the diagonal is never read
        matrix = matrix.copy()
        np.fill_diagonal(matrix, 0)
    matrix = checked_distances(matrix)
    rows = np.sort(generator("distance matrix").permutation(len(matrix))[:_SAMPLE])
    _check_zeros(matrix, rows)
    _check_diagonal(matrix, rows)
    _check_symmetry(matrix[np.ix_(rows, rows)])
    return matrix


def mirrored_sparse(matrix: csr_array) -> csr_array:
    """CSR distances with both triangles, if only one is stored. Stored zeros are kept."""
    rows, columns = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr)), matrix.indices
    if ((rows < columns).any() and (rows > columns).any()) or (columns < 0).any():
        return matrix
    coordinates = np.concatenate([rows, columns]), np.concatenate([columns, rows])
    return csr_array((np.tile(matrix.data, 2), coordinates), matrix.shape)


def _largest_finite(table: np.ndarray) -> float:
    return float(table.max(where=np.isfinite(table), initial=0))


def _mirrored(matrix: np.ndarray) -> np.ndarray:
    for lower in matrix, matrix.T:
        if _is_blank_above_diagonal(lower) and not _is_blank_above_diagonal(lower.T):
            return np.where(np.tri(len(lower), dtype=bool), lower, lower.T)
    return matrix


def _is_blank_above_diagonal(matrix: np.ndarray) -> bool:
    """Whether the upper triangle holds one filler throughout, be it 0, NaN or any other."""
    filler = matrix[0, -1]
    lines = (matrix[row, row + 1 :] for row in range(len(matrix)))
    return all((np.isnan(line) if np.isnan(filler) else line == filler).all() for line in lines)


def _check_zeros(matrix: np.ndarray, rows: np.ndarray) -> None:
    """Cells at distance 0 are copies, and so have their zeros in the same columns. Absent edges do not."""
    zeros = matrix[rows] == 0
    if zeros.mean() < 0.25:
        return
    others = zeros & (np.arange(len(matrix)) != rows[:, None])
    partners = matrix[others.argmax(axis=1)] == 0
    is_unlike_its_copy = others.any(axis=1) & (zeros != partners).any(axis=1)
    if is_unlike_its_copy.mean() > 0.5:
        raise InputError(
            f"{zeros.mean():.0%} of the distance matrix is 0, between cells that are no copies of each "
            "other. If 0 stands for no edge, pass scipy.sparse.csr_array(matrix), or write inf there."
        )


def _check_diagonal(matrix: np.ndarray, rows: np.ndarray) -> None:
    own, lines = matrix[rows, rows], matrix[rows]
    is_far_from_itself = np.isfinite(own) & (
        own > lines.min(axis=1) + 100 * _ROUNDING * _largest_finite(lines)
    )
    if is_far_from_itself.mean() > 0.5:
        row = rows[is_far_from_itself.argmax()]
        raise InputError(
            f"In the distance matrix, cell {row} is nearer to cell {matrix[row].argmin()} than to itself, "
            "and so are most. If it holds similarities, turn them into distances. Rows and columns must be "
            "in the same order, with 0 on the diagonal."
        )


def _check_symmetry(block: np.ndarray) -> None:
    """A directed distance is read by rows. Two triangles that hold different things are a mistake."""
    above = np.triu_indices(len(block), 1)
    there, back = block[above], block.T[above]
    both = np.isfinite(there) & np.isfinite(back)
    there, back = there[both], back[both]
    if len(there) < _LEAST_PAIRS or np.allclose(there, back, rtol=1e-3, atol=0):
        return
    from scipy.stats import spearmanr

    if not (np.ptp(there) and np.ptp(back) and spearmanr(there, back).statistic >= _LEAST_AGREEMENT):
        raise InputError(
            "The distance matrix is not symmetric, and its two triangles have little in common. "
            "Keep the one that holds the distances, with numpy.tril or numpy.triu."
        )
