"""Coordinates for the page's small SVG charts. templates/charts.html.j2 draws them."""

import math
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd

from embedlens.report.summaries import DENSITY_BINS, DistanceDensity

_SHADES = 12


@dataclass(frozen=True)
class Axis:
    """Maps values to a share of the chart's width or height."""

    low: float
    high: float
    is_log: bool = False
    format: str = "g"

    def share(self, values: np.ndarray | float) -> np.ndarray:
        scale = np.log if self.is_log else np.asarray
        return (scale(values) - scale(self.low)) / (scale(self.high) - scale(self.low))

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Round values, as (share, text)."""
        if self.is_log:
            factors = (1,) if self.high > 100 else (1, 2, 5)
            values = [factor * 10.0**power for power in range(10) for factor in factors]
        else:
            wanted = (self.high - self.low) / 5
            power = 10.0 ** math.floor(math.log10(wanted))
            step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= wanted)
            values = [
                number * step for number in range(math.ceil(self.low / step), int(self.high / step) + 2)
            ]
        shown = [value for value in values if self.low <= value <= self.high * (1 + 1e-9)]
        return [(float(self.share(value)), format(value, self.format).replace("-", "−")) for value in shown]


@dataclass(frozen=True)
class Curves:
    x: Axis
    y: Axis
    lines: dict[str, list[list[float]]]  # by layout: points, as shares of the axes


def rnx_curves(curves: pd.DataFrame) -> Curves | None:
    if curves["k"].nunique() < 2:
        return None
    x = Axis(1, curves["k"].max(), is_log=True, format=",.0f")
    y = Axis(min(0.0, curves["rnx"].min()), 1.0)
    lines = {
        str(name): np.column_stack(
            [x.share(rows["k"].to_numpy(float)), y.share(rows["rnx"].to_numpy())]
        ).tolist()
        for name, rows in curves.groupby("layout", sort=False, observed=True)
    }
    return Curves(x, y, lines)


def shaded_paths(density: DistanceDensity) -> list[tuple[float, str]]:
    """An opacity and an SVG path for each shade, in a square of DENSITY_BINS with y downward."""
    shades = np.ceil(_SHADES * np.sqrt(density.counts / max(1, density.counts.max()))).astype(int)
    paths = [""] * (_SHADES + 1)
    for y, row in enumerate(shades.tolist()):
        x = 0
        for shade, run in groupby(row):
            width = len(list(run))
            paths[shade] += f"M{x} {DENSITY_BINS - 1 - y}h{width}v1h-{width}z"
            x += width
    return [(round(shade / _SHADES, 2), path) for shade, path in enumerate(paths) if shade and path]
