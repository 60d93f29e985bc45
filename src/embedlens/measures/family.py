"""How a family of measures hands over its results."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

import numpy as np
import pandas as pd

from embedlens.measures.catalog import Measure
from embedlens.measures.estimates import Estimate, is_constant, mean, over_cells, without_interval
from embedlens.measures.sampling import Categories, CellSample
from embedlens.measures.sides import LayoutSide, ReferenceSide
from embedlens.numerics.threads import map_tiles

MIN_FOR_CORRELATION = 10  # observations in a label
NEIGHBOURS = "k nearest others"
SHUFFLED = "by a fixed shuffle"


class UnavailableError(Exception):
    """This data cannot give a family of measures. The message says why."""


class IrrelevantError(UnavailableError):
    """The family is about something that this data does not have. Only a user who asked for it is told."""


@dataclass(frozen=True)
class ByLabel:
    values: np.ndarray
    counts: np.ndarray
    in_reference: np.ndarray | float = np.nan


@dataclass(frozen=True)
class Measurement:
    """One measure of one seed of one layout: a row of the score table, and its breakdowns."""

    measure: str
    k: int | None
    estimate: Estimate
    chance: float
    n_scored: int
    pairs: str
    ties: str = SHUFFLED
    in_reference: float = np.nan
    groups_only: float = np.nan
    by_cell: dict[str, Any] = field(default_factory=dict)  # for the reference's `cells`, or its `ranked`
    by_label: Callable[[], ByLabel] | None = None
    curve: pd.DataFrame | None = None


class Family(Protocol):
    """Measures that share their preparation.

    The constructor does the reference's share of the work, on every thread, and may raise UnavailableError.
    Layouts are then scored side by side, a thread each.
    """

    measures: Mapping[str, Measure]

    def __init__(self, reference: ReferenceSide, layouts: list[LayoutSide]) -> None: ...

    def score(self, layout: LayoutSide) -> Iterator[Measurement]: ...


def mean_over_cells(
    reference: ReferenceSide,
    sample: CellSample,
    measure: str,
    k: int | None,
    values: np.ndarray,
    *,
    chance: float,
    pairs: str = NEIGHBOURS,
    ties: str = SHUFFLED,
    keep_by_cell: bool = True,
) -> Measurement:
    """A measure that has a value for each cell of the sample. Cells with NaN are left out."""
    counted = values[sample.is_uniform & ~np.isnan(values)]
    estimate = over_cells(mean(counted), sample.share) if len(counted) else without_interval(np.nan)
    column = measure if k is None else f"{measure}_{k}"
    return Measurement(
        measure,
        k,
        estimate,
        chance,
        len(counted),
        pairs,
        ties,
        by_cell={column: values} if keep_by_cell else {},
        by_label=partial(category_means, reference.labels, sample.rows, values),
    )


def category_means(categories: Categories, rows: np.ndarray, values: np.ndarray) -> ByLabel:
    """The mean of these rows' values in each category, leaving out NaN."""
    bins, size = np.where(np.isnan(values), 0, categories.codes[rows] + 1), len(categories) + 1
    counts = np.bincount(bins, minlength=size)[1:]
    return ByLabel(np.bincount(bins, values, size)[1:] / np.maximum(counts, 1), counts)


def label_statistics(
    positions: list[np.ndarray], statistic: Callable[..., float], x: np.ndarray, y: np.ndarray
) -> ByLabel:
    """statistic(x, y) among each label's observations; NaN where they are too few."""

    def of_label(x: np.ndarray, y: np.ndarray) -> float:
        return statistic(x, y) if len(x) >= MIN_FOR_CORRELATION and not is_constant(x) else np.nan

    values = [of_label(x[rows], y[rows]) for rows in positions]
    return ByLabel(np.array(values), np.array([len(rows) for rows in positions]))


def by_tiles(function: Callable[..., np.ndarray], *tables: np.ndarray, width: int = 1) -> np.ndarray:
    """function(*tables), a few rows at a time so that its temporaries, `width` wide, stay in cache."""

    def on_tile(start: int, stop: int) -> np.ndarray:
        return function(*(table[start:stop] for table in tables))

    tile = 1 + 2**17 // max(width, *(table[0].size for table in tables))
    return np.concatenate(map_tiles(on_tile, len(tables[0]), tile))
