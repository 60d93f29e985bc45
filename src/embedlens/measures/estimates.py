"""Means and correlations with their sampling errors.

Each statistic also gives every observation's influence: what it adds to the value. Influences are summed
within random folds of cells, never of pairs, and the scatter of those sums is a grouped jackknife.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from embedlens.numerics.random import generator

FOLDS = 100
CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    value: float
    deviations: np.ndarray  # one a fold; NaN for folds with no cell
    error: float  # half the interval around the value that holds the exact score


class Statistic(NamedTuple):
    value: float
    influence: np.ndarray


@lru_cache(8)
def folds_of(n_cells: int) -> np.ndarray:
    """Random, because regular folds of sorted cells would look more alike than samples do."""
    return generator("folds").permutation(n_cells) % FOLDS


def fold_sums(folds: np.ndarray, influence: np.ndarray) -> np.ndarray:
    return np.where(np.bincount(folds, minlength=FOLDS), np.bincount(folds, influence, FOLDS), np.nan)


def half_width(deviations: np.ndarray) -> float:
    """Half of the 95% interval under resampling of cells."""
    used = deviations[~np.isnan(deviations)]
    if len(used) < 2:
        return np.nan
    return float(stdtrit(len(used) - 1, (1 + CONFIDENCE) / 2) * np.sqrt(len(used) * used.var(ddof=1)))


def over_cells(statistic: Statistic, share: float, within: float = 0.0) -> Estimate:
    """A statistic of distinct cells that are `share` of all. `within`: variance of draws within cells."""
    deviations = fold_sums(folds_of(len(statistic.influence)), statistic.influence)
    between = (1 - share) * half_width(deviations) ** 2 if share < 1 else 0.0
    normal = stdtrit(np.inf, (1 + CONFIDENCE) / 2)
    return Estimate(statistic.value, deviations, float(np.sqrt(between + share * normal**2 * within)))


def without_interval(value: float, error: float = np.nan) -> Estimate:
    return Estimate(value, np.full(FOLDS, np.nan), error)


def mean(values: np.ndarray) -> Statistic:
    value = float(values.mean(dtype=np.float64))
    return Statistic(value, (values - value) / len(values))


def is_constant(values: np.ndarray) -> bool:
    return bool(values.min() == values.max())


def pearson(x: np.ndarray, y: np.ndarray) -> Statistic:
    """0 if either side is constant."""
    x, y = _unit(x), _unit(y)
    value = float(np.clip(x @ y, -1, 1))
    return Statistic(value, x * y - value / 2 * (x * x + y * y))


class Ranked:
    """Values replaced by their ranks, ties sharing the mean rank."""

    def __init__(self, values: np.ndarray) -> None:
        _, self._level, counts = np.unique(values, return_inverse=True, return_counts=True)
        self.ranks = (np.cumsum(counts) - (counts - 1) / 2)[self._level]
        self.unit = _unit(self.ranks)
        self._length = np.sqrt(len(values)) * self.ranks.std() or 1.0

    def pushed(self, gradient: np.ndarray) -> np.ndarray:
        """What each observation adds to gradient · unit by raising the ranks of those above it."""
        at_level = np.bincount(self._level, gradient)
        pushed = (at_level / 2 - np.cumsum(at_level))[self._level] / self._length
        return pushed - pushed.mean()


def spearman(x: Ranked, y: Ranked) -> Statistic:
    value, influence = pearson(x.ranks, y.ranks)
    return Statistic(value, influence + x.pushed(y.unit - value * x.unit) + y.pushed(x.unit - value * y.unit))


def rank_correlation(x: np.ndarray, y: np.ndarray) -> float:
    return pearson(Ranked(x).ranks, Ranked(y).ranks).value


def stress(x: np.ndarray, y: np.ndarray) -> Statistic:
    """√(Σ(x − s·y)² / Σx²) at the best s."""
    x, y = _unit(x, centre=False), _unit(y, centre=False)
    squared_errors = (x - (x @ y) * y) ** 2
    value = float(np.sqrt(squared_errors.sum()))
    return Statistic(value, (squared_errors - value**2 * x * x) / (2 * value or 1))


def _unit(values: np.ndarray, centre: bool = True) -> np.ndarray:
    """Length 1, or all zeros."""
    values = values.astype(np.float64)
    if centre:
        values -= values[0]  # makes constant values exactly zero, which the mean alone may not
        values -= values.mean()
    values /= max(values.max(), -values.min()) or 1
    return values / (np.sqrt(values @ values) or 1)
