"""The R_NX curve, and its area over every k from 1 to n − 2.

A pair with reference rank r and layout rank s is a lost neighbour at each k with r ≤ k < s. The true
neighbours up to the largest k of the options are known for every ranked cell. Farther ones are drawn, for a
sample of cells, from bands of ranks that widen geometrically. Each is ranked exactly and stands for its band.
"""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
import pandas as pd

from embedlens.measures.catalog import Measure
from embedlens.measures.estimates import Estimate, mean, over_cells
from embedlens.measures.family import Measurement, by_tiles
from embedlens.measures.sides import LayoutSide, ReferenceSide
from embedlens.numerics.threads import map_tiles

COMPLETE_UP_TO = 1000  # cells; nothing is drawn up to here
_BANDS = 200
_CURVE_POINTS = 120
_SORTED_DISTANCES = 5 * 10**6  # sets the number of sampled cells, between these:
_FEWEST_CELLS, _MOST_CELLS = 64, 500


class RnxCurve:
    measures: ClassVar = {
        "rnx_auc": Measure(
            "Area under the R_NX curve",
            "local",
            True,
            "Overlap above chance at every k at once, with each doubling of k counting equally.",
            "One area hides the scale at which a layout is good: read the curve.",
        ),
    }

    def __init__(self, reference: ReferenceSide, layouts: list[LayoutSide]) -> None:
        self._reference, n = reference, reference.n
        self._is_complete = n <= COMPLETE_UP_TO
        self._cells, self._others, widths = (
            _every_pair(n) if self._is_complete else _draw_far_pairs(reference)
        )
        reference.samples["curve_cells"] = self._cells
        reference.nearest(reference.ks[-1])
        [self._true_ranks] = reference.shuffled.ranks(self._cells, [self._others])
        self._weights = widths * (self._true_ranks > reference.ks[-1])
        self._near_ranks = np.arange(1, reference.ks[-1] + 1)

        k = np.arange(1.0, n - 1)
        self._per_loss = (n - 1) / (k * (n - 1 - k))  # what one lost neighbour takes from R_NX(k)
        per_loss_in_area = self._per_loss / k / (1 / k).sum()
        self._area_before = np.concatenate([[0, 0], np.cumsum(per_loss_in_area)])  # by rank
        last = n - 2 if self._is_complete else 3 * n // 4  # beyond, few drawn pairs would decide the curve
        self._ks = np.union1d(np.geomspace(1, last, _CURVE_POINTS).round().astype(int), reference.ks)

    def score(self, layout: LayoutSide) -> Iterator[Measurement]:
        reference, area = self._reference, self._area_before
        near = np.maximum(
            layout.ranks_of_true()[reference.ranked.is_uniform], self._near_ranks, dtype=np.int32
        )
        far = np.maximum(layout.shuffled.ranks(self._cells, [self._others])[0], self._true_ranks)
        near_loss = by_tiles(lambda ranks: (area[ranks] - area[self._near_ranks]).sum(axis=1), near)
        far_loss = ((area[far] - area[self._true_ranks]) * self._weights).sum(axis=1)
        parts = (
            over_cells(mean(near_loss), reference.ranked.share),
            over_cells(mean(far_loss), share=1 if self._is_complete else 0),
        )
        estimate = Estimate(
            1 - parts[0].value - parts[1].value,
            -np.nansum([part.deviations for part in parts], axis=0),
            float(np.hypot(parts[0].error, parts[1].error)),
        )
        drawn = f"ranks above {reference.ks[-1]} drawn for {len(self._cells):,} cells"
        pairs = "all pairs" if self._is_complete else drawn
        yield Measurement("rnx_auc", None, estimate, 0.0, len(near), pairs, curve=self._curve(near, far))

    def _curve(self, near: np.ndarray, far: np.ndarray) -> pd.DataFrame:
        n, weights = self._reference.n, self._weights.ravel() / len(far)
        entered = np.bincount(self._true_ranks.ravel(), weights, n)
        entered[self._near_ranks] += 1
        regained = np.bincount(far.ravel(), weights, n) + np.bincount(near.ravel(), minlength=n) / len(near)
        lost = np.cumsum(entered - regained)[self._ks]
        return pd.DataFrame({"k": self._ks, "rnx": 1 - lost * self._per_loss[self._ks - 1]})


def _every_pair(n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    cells = np.arange(n)
    return cells, (cells[:, None] + np.arange(1, n)) % n, np.ones(n - 1)


def _draw_far_pairs(reference: ReferenceSide) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cells, one other from each band of each, and the bands' widths.

    A rough order is enough to cut the bands: it affects the variance of the result, not its mean.
    """
    n, rng, points = reference.n, reference.rng("curves"), reference.shuffled.space.fast
    cells = rng.integers(n, size=np.clip(_SORTED_DISTANCES // n, _FEWEST_CELLS, _MOST_CELLS))
    edges = np.union1d([0], np.geomspace(reference.ks[-1], n - 1, _BANDS).round().astype(int))
    places = rng.integers(edges[:-1], edges[1:], (len(cells), len(edges) - 1))
    order = reference.tie_order
    half_norms = np.einsum("ij,ij->i", points, points) / 2

    def pick(start: int, stop: int) -> list[np.ndarray]:
        own = order.place_of[cells[start:stop]]
        keys = half_norms - points[own] @ points.T
        keys[np.arange(stop - start), own] = np.inf
        return [np.argsort(row)[wanted] for row, wanted in zip(keys, places[start:stop], strict=True)]

    return cells, order.row_at[np.concatenate(map_tiles(pick, len(cells), 16))], np.diff(edges)
