"""scDEED's reliability score of each cell, flagged against data with no structure.

List a cell's layout distances to the nearer half of the data, in their true order, and correlate them with
its smallest layout distances in rising order. A fixed sample of landmarks stands for the data.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd

from embedlens.measures.catalog import Measure
from embedlens.measures.estimates import without_interval
from embedlens.measures.family import Measurement, UnavailableError, by_tiles, mean_over_cells
from embedlens.measures.sides import LayoutSide, ReferenceSide
from embedlens.neighbors.panels import all_distances, pack
from embedlens.numerics.jit import kernel
from embedlens.numerics.pca import pca
from embedlens.numerics.space import Space

LANDMARKS = 256
NULL_CELLS = 1000
NULL_QUANTILES = (0.05, 0.95)
FLAGS = ("dubious", "unclear", "trustworthy")
_FEWEST_CELLS = 8


class Reliability:
    measures: ClassVar = {
        "reliability": Measure(
            "Reliability",
            "global",
            True,
            "Whether the nearer half of the data lies around each cell in its true order, as scDEED asks.",
            "It does not see a cell's closest neighbours.",
        ),
    }

    def __init__(self, reference: ReferenceSide, layouts: list[LayoutSide]) -> None:
        if reference.n < _FEWEST_CELLS:
            raise UnavailableError(f"it needs at least {_FEWEST_CELLS} cells")
        self._reference, rng = reference, reference.rng("reliability")
        landmarks = _draw_landmarks(reference.n, rng)
        reference.samples["landmarks"] = landmarks
        in_tie_order = landmarks[np.argsort(reference.tie_order.place_of[landmarks])]
        self._scorer = _Scorer(reference.space, reference.cells.rows, in_tie_order)
        self._bounds = _null_bounds(reference.space, rng)
        if self._bounds is None:
            reference.notes.append("Cells get no reliability flag: its null needs at least 3 features.")

    def score(self, layout: LayoutSide) -> Iterator[Measurement]:
        reference, values = self._reference, self._scorer.score(layout.space)
        n_landmarks = len(self._scorer.landmarks)
        is_complete = n_landmarks == reference.n
        pairs = "nearer half of all cells" if is_complete else f"nearer half of {n_landmarks} landmarks"
        result = mean_over_cells(
            reference, reference.cells, "reliability", None, values, chance=0.0, pairs=pairs
        )
        if self._bounds is not None:
            codes = np.searchsorted(self._bounds, values)
            result.by_cell["reliability_flag"] = pd.Categorical.from_codes(codes, FLAGS)
        # All cells share the landmarks, so resampling cells would understate the error.
        yield result if is_complete else replace(result, estimate=without_interval(result.estimate.value))


def _draw_landmarks(n: int, rng: np.random.Generator) -> np.ndarray:
    return np.sort(rng.choice(n, min(n, LANDMARKS), replace=False))


class _Scorer:
    """Scores some cells in any layout. Of two landmarks at one distance, the one listed first is nearer."""

    def __init__(self, space: Space, cells: np.ndarray, landmarks: np.ndarray) -> None:
        self.landmarks = landmarks
        self._cells, self._half = cells, len(self.landmarks) // 2
        self._own = np.full(len(space), len(self.landmarks))
        self._own[self.landmarks] = np.arange(len(self.landmarks))
        self._order = self._by_tiles(space, self._nearer_half)

    def score(self, layout: Space) -> np.ndarray:
        return np.clip(self._by_tiles(layout, self._correlate, self._order), -1, 1)

    def _by_tiles(self, space: Space, function: Callable[..., np.ndarray], *tables: np.ndarray) -> np.ndarray:
        panels = pack(space.fast, self.landmarks)

        def on_tile(cells: np.ndarray, *parts: np.ndarray) -> np.ndarray:
            squared = all_distances(space.fast[cells], panels)[:, : len(self.landmarks)]
            is_landmark = np.flatnonzero(self._own[cells] < len(self.landmarks))
            squared[is_landmark, self._own[cells[is_landmark]]] = np.inf
            return function(squared, *parts)

        return by_tiles(on_tile, self._cells, *tables, width=LANDMARKS)

    def _nearer_half(self, squared: np.ndarray) -> np.ndarray:
        # The landmark's number rides in the low bits, so a plain sort breaks ties.
        keys = squared.view(np.uint32).astype(np.uint64) << np.uint64(8) | np.arange(
            squared.shape[1], dtype=np.uint64
        )
        return np.sort(keys)[:, : self._half].astype(np.uint8)

    def _correlate(self, squared: np.ndarray, order: np.ndarray) -> np.ndarray:
        squared, values = np.ascontiguousarray(squared), np.empty(len(squared))
        _fill_correlations(squared, order, np.sort(squared), values)
        return values


@kernel
def _fill_correlations(squared: np.ndarray, order: np.ndarray, rising: np.ndarray, out: np.ndarray) -> None:
    """Pearson's r of the distances listed in `order` with the smallest ones. 1 where they are the same."""
    count = order.shape[1]
    for line in range(len(out)):
        origin = np.float64(np.sqrt(rising[line, 0]))  # sums about a typical value keep their precision
        sum_x = sum_y = sum_xx = sum_yy = sum_xy = sum_gaps = 0.0
        for place in range(count):
            x = np.sqrt(squared[line, order[line, place]]) - origin
            y = np.sqrt(rising[line, place]) - origin
            sum_x, sum_y, sum_gaps = sum_x + x, sum_y + y, sum_gaps + abs(x - y)
            sum_xx, sum_yy, sum_xy = sum_xx + x * x, sum_yy + y * y, sum_xy + x * y
        variances = (sum_xx - sum_x * sum_x / count) * (sum_yy - sum_y * sum_y / count)
        if sum_gaps == 0:
            out[line] = 1.0
        elif variances > 0:
            out[line] = (sum_xy - sum_x * sum_y / count) / np.sqrt(variances)
        else:
            out[line] = 0.0


def _null_bounds(space: Space, rng: np.random.Generator) -> np.ndarray | None:
    """Quantiles of the score for features that are standardised, shuffled one by one, and laid out by PCA."""
    rows = space.fast[rng.choice(len(space), min(len(space), NULL_CELLS), replace=False)].astype(np.float64)
    rows = rows[:, np.ptp(rows, axis=0) > 0]
    if rows.shape[1] < 3:
        return None
    null = Space.of(rng.permuted(rows / rows.std(axis=0), axis=0).astype(np.float32))
    scorer = _Scorer(null, np.arange(len(null)), _draw_landmarks(len(null), rng))
    values = scorer.score(Space.of(pca(null.exact, 2).scores))
    return np.quantile(values, NULL_QUANTILES)
