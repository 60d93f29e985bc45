"""The functions that run on each chunk. They depend on nothing but their arguments, so any process can."""

import copy
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from embedlens.io.matrices import stack, stored_values
from embedlens.reference.chunks import over_tiles
from embedlens.reference.values import COUNTED

CLIP = 10  # standard deviations, as in Seurat and scanpy's tutorials
_MEAN_BINS = 20


@dataclass(frozen=True)
class Transform:
    """From the values as stored to the matrix before PCA, in the order of the fields."""

    cell_total: float | None = None  # each cell's counts are scaled to sum to it
    clr: bool = False  # or else divided by their geometric mean, as in Seurat's centred log ratio
    columns: np.ndarray | None = None
    log1p: bool = False
    cofactor: np.ndarray | None = None  # of arcsinh, for each column
    idf: np.ndarray | None = None  # a weight for each column, after which each row is scaled to unit length
    mean: np.ndarray | None = None  # with `deviation`, for scaling
    deviation: np.ndarray | None = None

    def __call__(self, chunk: Any) -> Any:
        is_identity = all(value is None or value is False for value in vars(self).values())
        return chunk if is_identity else stack(over_tiles(self._apply, chunk))

    def size_factors(self, rows: Any) -> np.ndarray | None:
        """What each cell's values are multiplied by. It takes every column to tell."""
        if self.clr:
            logged = with_values(rows, np.log1p(stored_values(rows), dtype=np.float64))
            return np.exp(-cell_totals(logged) / rows.shape[1])
        return None if self.cell_total is None else self.cell_total * reciprocal(cell_totals(rows))

    def _apply(self, rows: Any) -> Any:
        factors = self.size_factors(rows)
        return self.after_selection(rows if self.columns is None else rows[:, self.columns], factors)

    def after_selection(self, rows: Any, size_factors: np.ndarray | None) -> Any:
        """The transform of rows that hold only the chosen columns."""
        if self.log1p or self.idf is not None:
            rows = scipy.sparse.csr_array(rows.astype(np.float32, copy=False))
        is_sparse = scipy.sparse.issparse(rows)
        columns = rows.indices if is_sparse else slice(None)
        values = stored_values(rows).astype(np.result_type(rows.dtype, np.float32))
        if size_factors is not None:
            values *= np.repeat(size_factors.astype(np.float32), np.diff(rows.indptr))
        if self.log1p:
            np.log1p(values, out=values)
        if self.cofactor is not None:
            values = np.arcsinh(values / self.cofactor.astype(values.dtype)[columns])
        if self.idf is not None:
            values *= self.idf[columns]
            lengths = np.sqrt(cell_totals(with_values(rows, values**2)))
            values *= np.repeat(reciprocal(lengths).astype(np.float32), np.diff(rows.indptr))
        if self.mean is not None:
            values = self._scaled(values, columns).astype(values.dtype)
            if is_sparse:  # shifting a column changes no distance along it, and keeps its zeros
                values -= self.scaled_zero[columns]
        return with_values(rows, values)

    def scaling(self, moments: "Moments") -> "Transform":
        """Followed by scaling, given the moments of what it gives now."""
        deviation = np.sqrt(moments.variance)
        return replace(self, mean=moments.mean, deviation=np.where(deviation > 0, deviation, 1))

    def _scaled(self, values: Any, columns: Any) -> np.ndarray:
        assert self.mean is not None and self.deviation is not None  # noqa: PT018
        return ((values - self.mean[columns]) / self.deviation[columns]).clip(-CLIP, CLIP)

    @property
    def scaled_zero(self) -> np.ndarray:
        """What scaling makes of a zero in each column. Sparse chunks come out with it subtracted."""
        return self._scaled(0, slice(None))


@dataclass(frozen=True)
class Moments:
    """Of each column."""

    n: int
    mean: np.ndarray
    squares: np.ndarray  # about the mean

    @classmethod
    def of(cls, rows: Any, weights: np.ndarray | None = None) -> "Moments":
        """Of the rows, each multiplied by its weight."""
        n = rows.shape[0]
        weights = np.ones(n) if weights is None else weights
        if not scipy.sparse.issparse(rows):
            values = rows * weights[:, None]
            first = values[0].copy()  # so that a constant column has no variance at all
            values -= first
            return cls(n, first + values.mean(axis=0), values.var(axis=0) * n)
        values = rows.data.astype(np.float64)
        mean = _column_sums(rows, values, weights) / n
        squares = _column_sums(rows, np.square(values, out=values), weights**2)
        centred = squares - n * mean**2
        return cls(n, mean, np.where(centred > 1e-12 * squares, centred, 0))

    def __add__(self, other: "Moments") -> "Moments":
        n, step = self.n + other.n, other.mean - self.mean
        squares = self.squares + other.squares + step**2 * (self.n * other.n / n)
        return Moments(n, self.mean + step * (other.n / n), squares)

    @property
    def variance(self) -> np.ndarray:
        return self.squares / max(self.n - 1, 1)


@dataclass(frozen=True)
class Survey:
    """What the first pass learns about some rows."""

    n_rows: int
    n_faults: int  # NaN and infinite values
    first_fault: tuple[int, int] | None
    lowest: float
    highest: float
    totals: list[np.ndarray]  # of each cell
    moments: Moments | None  # of the linear values, genes' counts being divided by their cell's total

    def __add__(self, other: "Survey") -> "Survey":
        later = other.first_fault and (self.n_rows + other.first_fault[0], other.first_fault[1])
        return Survey(
            self.n_rows + other.n_rows,
            self.n_faults + other.n_faults,
            self.first_fault or later,
            min(self.lowest, other.lowest),
            max(self.highest, other.highest),
            self.totals + other.totals,
            self.moments and other.moments and self.moments + other.moments,
        )


def survey(chunk: Any, kind: str, with_moments: bool, log_base: float | None) -> Survey:
    def survey_tile(rows: Any) -> Survey:
        values = stored_values(rows)
        lowest, highest = float(values.min(initial=0)), float(values.max(initial=0))
        if not np.isfinite(lowest) or not np.isfinite(highest):
            faults = np.column_stack(with_values(rows, ~np.isfinite(values)).nonzero())
            return Survey(rows.shape[0], len(faults), tuple(faults[0]), 0, 0, [], None)
        totals = [cell_totals(rows)] if kind in COUNTED else []
        moments = None
        if with_moments:
            moments = Moments.of(
                unlogged(rows, log_base), reciprocal(totals[0]) if kind == "counts" else None
            )
        return Survey(rows.shape[0], 0, None, lowest, highest, totals, moments)

    return reduce(add, over_tiles(survey_tile, chunk))


def transformed_moments(chunk: Any, transform: Transform) -> Moments:
    return reduce(add, over_tiles(Moments.of, transform(chunk)))


def normalised_dispersion(mean: np.ndarray, variance: np.ndarray) -> pd.Series:
    """Seurat's score, as scanpy has it: a z-score among genes of similar mean. NaN for a constant gene."""
    mean = np.where(mean == 0, 1e-12, mean)
    with np.errstate(divide="ignore", invalid="ignore"):
        dispersion = pd.Series(np.log(np.where(variance > 0, variance, np.nan) / mean))
    bins = dispersion.groupby(pd.cut(np.log1p(mean), _MEAN_BINS, labels=False))
    spread = bins.transform("std")
    return ((dispersion - bins.transform("mean")) / spread).mask(spread.isna() & dispersion.notna(), 1)


def variable_genes(mean: np.ndarray, variance: np.ndarray, count: int) -> np.ndarray:
    """Those of the highest normalised dispersion. Ties all stay."""
    score = normalised_dispersion(mean, variance)
    ranked = score.dropna().sort_values().to_numpy()
    return np.flatnonzero(score >= ranked[-min(count, len(ranked))]) if len(ranked) else np.arange(len(mean))


def cell_totals(rows: Any) -> np.ndarray:
    if not scipy.sparse.issparse(rows):
        return rows.sum(axis=1, dtype=np.float64)
    totals = np.zeros(rows.shape[0])
    filled = np.flatnonzero(np.diff(rows.indptr))
    totals[filled] = np.add.reduceat(rows.data, rows.indptr[filled], dtype=np.float64)
    return totals


def unlogged(rows: Any, log_base: float | None) -> Any:
    """The inverse of log1p. Without a base, the rows are not logged."""
    if log_base is None:
        return rows
    return with_values(rows, np.expm1(np.minimum(stored_values(rows) * np.log(log_base), 300)))


def reciprocal(totals: np.ndarray) -> np.ndarray:
    """A cell with no counts stays zero."""
    return np.divide(1, totals, out=np.zeros(len(totals)), where=totals > 0)


def with_values(rows: Any, values: np.ndarray) -> Any:
    """The same rows with other stored values."""
    if not scipy.sparse.issparse(rows):
        return values
    changed = copy.copy(rows)  # shares the indices
    changed.data = values
    return changed


def _column_sums(rows: Any, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return with_values(rows, values).T @ weights
