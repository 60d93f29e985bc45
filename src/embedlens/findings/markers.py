"""Marker genes. They describe a difference; they are no test of it, since the same cells chose the sides."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from embedlens.findings.thresholds import MARKER_T

MAX_MARKERS = 10


class GeneSummary(NamedTuple):
    """Each gene in a sample of cells."""

    n_cells: int
    mean: np.ndarray  # on the linear scale
    mean_square: np.ndarray
    mean_log: np.ndarray
    detected: np.ndarray  # share of the cells

    @property
    def variance(self) -> np.ndarray:
        return np.maximum(self.mean_square - self.mean**2, 0)


def markers(own: GeneSummary, other: GeneSummary) -> np.ndarray:
    """The genes that are higher in `own`, those that are both strong and specific first."""
    difference = own.mean - other.mean
    t = difference / np.sqrt(own.variance / own.n_cells + other.variance / other.n_cells + 1e-6)
    specificity = difference / (own.mean + other.mean + 1e-6)
    score = (own.mean_log - other.mean_log) * specificity**2
    passing = np.flatnonzero((t >= MARKER_T) & (score > 0))
    return passing[np.argsort(-score[passing], kind="stable")[:MAX_MARKERS]]


def markers_of_each(summaries: Sequence[GeneSummary], sizes: np.ndarray) -> list[np.ndarray]:
    """Each group's markers against all the other groups' cells together."""
    if len(summaries) < 2:
        return [np.empty(0, int) for _ in summaries]
    weighted = [
        size * np.array(summary[1:], np.float64) for size, summary in zip(sizes, summaries, strict=True)
    ]
    total, n_sampled = sum(weighted), sum(summary.n_cells for summary in summaries)
    return [
        markers(own, GeneSummary(n_sampled - own.n_cells, *(total - part) / (sizes.sum() - size)))
        for own, part, size in zip(summaries, weighted, sizes, strict=True)
    ]
