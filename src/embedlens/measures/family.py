"""How a family of measures hands over its results."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pandas as pd

from embedlens.measures.estimates import Estimate, is_constant
from embedlens.measures.setting import Picture, Setting
from embedlens.numerics.threads import map_tiles

MIN_FOR_CORRELATION = 10  # observations in a label


class UnavailableError(Exception):
    """This data cannot give a family of measures. The message says why."""


@dataclass(frozen=True)
class ByLabel:
    values: np.ndarray
    counts: np.ndarray
    in_reference: np.ndarray | float = np.nan


@dataclass(frozen=True)
class Result:
    """One measure of one picture."""

    measure: str
    k: int | None
    estimate: Estimate
    chance: float
    n_scored: int
    pairs: str
    ties: str = "by row order"
    in_reference: float = np.nan
    by_cell: dict[str, Any] = field(default_factory=dict)
    by_label: Callable[[], ByLabel] | None = None
    curve: pd.DataFrame | None = None


class Family(Protocol):
    """Measures that share their preparation.

    A family names its `measures` and is built from the setting and all pictures. Its constructor does the
    heavy work on every thread, and may raise UnavailableError. Pictures are then scored side by side.
    """

    def score(self, picture: Picture) -> Iterator[Result]: ...


def label_means(setting: Setting, values: np.ndarray) -> ByLabel:
    """The mean of the scored cells' values in each label, leaving out NaN."""
    bins, size = np.where(np.isnan(values), 0, setting.codes[setting.cells] + 1), len(setting.label_names) + 1
    counts = np.bincount(bins, minlength=size)[1:]
    return ByLabel(np.bincount(bins, values, size)[1:] / np.maximum(counts, 1), counts)


def label_statistics(
    groups: list[np.ndarray], statistic: Callable[..., float], x: np.ndarray, y: np.ndarray
) -> ByLabel:
    """statistic(x, y) among each label's observations; NaN where they are too few."""

    def of_group(x: np.ndarray, y: np.ndarray) -> float:
        return statistic(x, y) if len(x) >= MIN_FOR_CORRELATION and not is_constant(x) else np.nan

    values = [of_group(x[rows], y[rows]) for rows in groups]
    return ByLabel(np.array(values), np.array([len(rows) for rows in groups]))


def by_tiles(function: Callable[..., np.ndarray], *tables: np.ndarray, width: int = 1) -> np.ndarray:
    """function(*tables), a few rows at a time so that its temporaries, `width` wide, stay in cache."""
    tile = 1 + 2**17 // max(width, *(table[0].size for table in tables))
    return np.concatenate(
        map_tiles(
            lambda start, stop: function(*(table[start:stop] for table in tables)), len(tables[0]), tile
        )
    )
