"""Whether a method's neighbours are also neighbours in genes that it never saw."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from scipy.special import ndtri

from embedlens.measures.catalog import Measure
from embedlens.measures.estimates import Ranked, mean, over_cells
from embedlens.measures.family import Measurement, UnavailableError
from embedlens.measures.local import shared_neighbors
from embedlens.measures.sides import LayoutSide, ReferenceSide
from embedlens.measures.ties import ShuffledSpace, TieOrder
from embedlens.numerics.space import Space

_FEWEST_FOR_TREND = 20  # cells in a group


class HeldOutOverlap:
    """It judges a method rather than one picture, so it stands in the row of the method's first seed."""

    measures: ClassVar = {
        "held_out_overlap": Measure(
            "Neighbour overlap on held-out genes",
            "local",
            True,
            "The share of a cell's k neighbours in one half of the genes that are drawn as its neighbours "
            "when the method lays out the other half. What depth explains is taken out first.",
            "It is low for every method, as most near neighbours are noise: compare the groups-only level.",
        )
    }

    def __init__(self, reference: ReferenceSide, layouts: list[LayoutSide]) -> None:
        if reference.held_out is None:
            raise UnavailableError("it needs genes, and a method to lay out half of them")
        self._held_out, self._n_cells = reference.held_out, reference.n
        rows, other_half = self._held_out.rows, self._held_out.other_half
        if reference.depth is not None:
            other_half = _without_depth(
                other_half, np.asarray(reference.depth)[rows], reference.groups.codes[rows]
            )
        space = Space.of(other_half, self._held_out.metric)
        self._order, self._everything = TieOrder.of(space.exact), np.arange(len(space))
        self._ks = [k for k in reference.ks if k <= len(space) - 2]
        if not self._ks:
            raise UnavailableError(f"k must be below the {len(space):,} cells that it lays out")
        self._true = self._neighbors(space)
        codes = reference.groups.codes[rows]
        self._groups_only = {k: _groups_only(self._true[:, :k], codes) for k in self._ks}

    def score(self, layout: LayoutSide) -> Iterator[Measurement]:
        if not layout.is_first or layout.name not in self._held_out.layouts:
            return
        drawn, n = self._neighbors(Space.of(self._held_out.layouts[layout.name])), len(self._everything)
        for k in self._ks:
            overlap = shared_neighbors(self._true[:, :k], drawn[:, :k]) / k
            yield Measurement(
                "held_out_overlap",
                k,
                over_cells(mean(overlap), n / self._n_cells),
                k / (n - 1),
                n,
                f"k nearest others among {n:,} cells, in the other half of the genes",
                groups_only=self._groups_only[k],
            )

    def _neighbors(self, space: Space) -> np.ndarray:
        return ShuffledSpace(space, self._order).nearest(self._everything, self._ks[-1]).indices


def _without_depth(points: np.ndarray, depth: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each group's cells, less the trend of their position and of their spread with depth.

    Both halves of the genes share a cell's depth. It shifts the cell, and deep cells lie near their group's
    centre as hubs, so a layout that sorted cells by depth would score with nothing else to show.
    """
    points = points.astype(np.float64)
    for code in np.unique(codes):
        rows = np.flatnonzero(codes == code)
        if len(rows) < _FEWEST_FOR_TREND:
            continue
        powers = np.vander(ndtri(Ranked(depth[rows]).ranks / (len(rows) + 1)), 3)
        fit = np.linalg.pinv(powers)
        offsets = points[rows] - powers @ (fit @ points[rows])
        log_radius = np.log(np.linalg.norm(offsets, axis=1) + np.finfo(float).tiny)
        spread = np.exp(powers @ (fit @ log_radius) - log_radius.mean())
        points[rows] = points[rows].mean(axis=0) + offsets / spread[:, None]
    return points.astype(np.float32)


def _groups_only(true: np.ndarray, codes: np.ndarray) -> float:
    """The expected overlap when each cell's k neighbours are drawn at random from its own group.

    Cells that are in no group count as one more group.
    """
    n_others = np.bincount(codes + 1)[codes + 1] - 1
    in_own_group = np.count_nonzero(codes[true] == codes[:, None], axis=1)
    return float(np.mean(in_own_group / np.maximum(n_others, true.shape[1])))
