"""Whether tight regions are drawn tight, and whether that is more than sequencing depth."""

from collections.abc import Iterator
from functools import partial
from typing import ClassVar

import numpy as np

from embedlens.measures.catalog import Measure
from embedlens.measures.estimates import Ranked, is_constant, over_cells, pearson, rank_correlation, spearman
from embedlens.measures.family import (
    ByLabel,
    IrrelevantError,
    Measurement,
    UnavailableError,
    label_statistics,
)
from embedlens.measures.sides import LayoutSide, ReferenceSide

_PAIRS = "k-th nearest other"
_DEPTH_DEGREE = 3  # of the polynomial in the rank of depth that is regressed out
_FEWEST_CELLS = 20  # for that regression


class DensityCorrelation:
    """The rank correlation of the distances to the k-th neighbour, each space with its own neighbours."""

    measures: ClassVar = {
        "density_correlation": Measure(
            "Density correlation",
            "density",
            True,
            "Whether cells in tight regions of the reference are also drawn in tight regions.",
            "It compares the order of densities, not their ratios or the areas of groups.",
            needs_features=False,
            margin=0.05,
        )
    }

    def __init__(self, reference: ReferenceSide, layouts: list[LayoutSide]) -> None:
        self._reference = reference
        self._true = {
            k: Ranked(_uniform_radii(reference, k))
            for k in reference.ks
            if not is_constant(_uniform_radii(reference, k))
        }
        if not self._true:
            raise UnavailableError("every cell is equally far from its k-th neighbour in the reference")

    def score(self, layout: LayoutSide) -> Iterator[Measurement]:
        for k, true in self._true.items():
            sample = self._reference.sample_at(k)
            drawn = Ranked(layout.radii(k)[sample.is_uniform])
            shift = np.full(len(sample), np.nan)
            shift[sample.is_uniform] = (drawn.ranks - true.ranks) / sample.n_uniform
            yield Measurement(
                "density_correlation",
                k,
                over_cells(spearman(true, drawn), sample.share),
                0.0,
                sample.n_uniform,
                _PAIRS,
                ties="mean rank",
                by_cell={f"density_shift_{k}": shift} if k == self._reference.ks[0] else {},
                by_label=partial(self._by_label, layout, k),
            )

    def _by_label(self, layout: LayoutSide, k: int) -> ByLabel:
        reference, labels = self._reference, self._reference.labels
        positions = labels.positions(labels.codes[reference.sample_at(k).rows])
        true = reference.nearest(k).distances[:, k - 1]
        return label_statistics(positions, rank_correlation, true, layout.radii(k))


class DensityAtEqualDepth:
    """The partial rank correlation given depth. Shallow cells are noisy, and so far from their neighbours."""

    measures: ClassVar = {
        "density_at_equal_depth": Measure(
            "Density correlation at equal depth",
            "density",
            True,
            "Density correlation after the trend with sequencing depth is taken out of both sides.",
            "Real differences in density that go along with depth are taken out too.",
            needs_features=False,
            margin=0.05,
        )
    }

    def __init__(self, reference: ReferenceSide, layouts: list[LayoutSide]) -> None:
        self._sample, self._k = reference.cells, reference.ks[0]
        depth = _uniform_depths(reference)
        if depth is None:
            raise IrrelevantError("it needs cells of known and differing depth")
        powers = np.vander(Ranked(depth).ranks / len(depth) - 0.5, _DEPTH_DEGREE + 1)
        self._powers, self._fit = powers, np.linalg.pinv(powers)
        self._true = self._residuals(_uniform_radii(reference, self._k))

    def score(self, layout: LayoutSide) -> Iterator[Measurement]:
        sample = self._sample
        drawn = self._residuals(layout.radii(self._k)[sample.is_uniform])
        estimate = over_cells(pearson(self._true, drawn), sample.share)
        yield Measurement("density_at_equal_depth", self._k, estimate, 0.0, len(drawn), _PAIRS, "mean rank")

    def _residuals(self, radii: np.ndarray) -> np.ndarray:
        ranks = Ranked(radii).unit
        return ranks - self._powers @ (self._fit @ ranks)


def depth_correlation(reference: ReferenceSide) -> float:
    """How closely the reference's own distances to the k-th neighbour follow depth (Spearman)."""
    depth = _uniform_depths(reference)
    if depth is None or not reference.wants(*DensityCorrelation.measures, *DensityAtEqualDepth.measures):
        return np.nan
    return rank_correlation(depth, _uniform_radii(reference, reference.ks[0]))


def _uniform_radii(reference: ReferenceSide, k: int) -> np.ndarray:
    return reference.nearest(k).distances[reference.sample_at(k).is_uniform, k - 1]


def _uniform_depths(reference: ReferenceSide) -> np.ndarray | None:
    """None if depth is unknown, or can explain nothing."""
    if reference.depth is None:
        return None
    depth = np.asarray(reference.depth, np.float64)[reference.cells.rows[reference.cells.is_uniform]]
    is_usable = len(depth) >= _FEWEST_CELLS and np.isfinite(depth).all() and not is_constant(depth)
    return depth if is_usable else None
