"""How well batches mix: links between batches, over those expected by chance (1 − assortativity)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from embedlens.measures.catalog import Measure
from embedlens.measures.estimates import Statistic, over_cells
from embedlens.measures.family import NEIGHBOURS, ByLabel, IrrelevantError, Measurement, UnavailableError
from embedlens.measures.sides import LayoutSide, ReferenceSide


@dataclass(frozen=True)
class Mixing:
    """For each group: 0 if its batches lie apart, 1 if they are fully mixed."""

    value: np.ndarray  # NaN where the group has one batch
    n_cells: np.ndarray  # the effective number behind the value: few, if one batch has nearly all the cells


def mixing_by_group(
    groups: np.ndarray, batches: np.ndarray, indices: np.ndarray, rows: np.ndarray | None = None
) -> Mixing:
    """From each cell's codes (−1 for none) and the neighbours of `rows`, or of every cell."""
    rows = np.arange(len(groups)) if rows is None else rows
    observed, expected = (
        np.bincount(groups[rows] + 1, links, groups.max() + 2)[1:]
        for links in _links_between_batches(groups, batches, indices, rows)
    )
    value = np.divide(observed, expected, out=np.full(len(expected), np.nan), where=expected > 0)
    return Mixing(value, 2 * expected / indices.shape[1])


def _links_between_batches(
    groups: np.ndarray, batches: np.ndarray, indices: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's neighbours from its own group but another batch, and the number expected by chance.

    Chance follows the batches at the links' far ends, so that a few popular neighbours do not skew it.
    """
    n_batches = max(1, batches.max() + 1)
    groups = np.where(batches < 0, -1, groups)
    is_inside = (groups.take(indices) == groups[rows, None]) & (groups[rows, None] >= 0)
    n_inside = np.count_nonzero(is_inside, axis=1)
    observed = np.count_nonzero(is_inside & (batches.take(indices) != batches[rows, None]), axis=1)
    # Number only the combinations of group and batch that occur: both columns may have many values.
    combination = np.unique(groups.astype(np.int64) * n_batches + batches, return_inverse=True)[1]
    far_ends = indices[is_inside]
    in_batch = np.bincount(combination[far_ends], minlength=combination.max() + 1)[combination[rows]]
    in_group = np.bincount(groups[far_ends] + 1, minlength=groups.max() + 2)[groups[rows] + 1]
    return observed, n_inside * (1 - in_batch / np.maximum(in_group, 1))


class BatchMixing:
    """Within labels, so that a type which only one batch has costs nothing.

    Without labels all cells are one group: found clusters would follow the batch effect, and hide it.
    """

    measures: ClassVar = {
        "batch_mixing": Measure(
            "Batch mixing",
            "batches",
            True,
            "How often a cell's neighbours come from another batch: 0 is apart, 1 is as often as by chance.",
            "A layout that mixes better than the reference hides a batch effect; it does not remove it.",
            needs_features=False,
            margin=0.05,
        )
    }

    def __init__(self, reference: ReferenceSide, layouts: list[LayoutSide]) -> None:
        if not reference.batches:
            raise IrrelevantError("no batch was given")
        if len(reference.batches) < 2:
            raise UnavailableError("it needs at least 2 batches")
        self._reference, self._k, self._sample = reference, reference.ks[0], reference.cells
        self._groups = reference.labels.codes if reference.labels else np.zeros(reference.n, np.int32)
        self._true = reference.nearest(self._k).indices[:, : self._k]
        pairs = np.unique(np.stack([self._groups, reference.batches.codes]), axis=1)
        in_both = pairs[0, (pairs >= 0).all(axis=0)]
        if len(np.unique(in_both)) == len(in_both):
            raise UnavailableError("no label has cells of more than one batch")
        self._in_reference = self._pooled(self._true).value

    def score(self, layout: LayoutSide) -> Iterator[Measurement]:
        drawn = layout.neighbors(self._k)
        yield Measurement(
            "batch_mixing",
            self._k,
            over_cells(self._pooled(drawn), self._sample.share),
            1.0,
            self._sample.n_uniform,
            f"{NEIGHBOURS} of the same label" if self._reference.labels else NEIGHBOURS,
            in_reference=self._in_reference,
            by_label=partial(self._by_label, drawn),
        )

    def _pooled(self, indices: np.ndarray) -> Statistic:
        sample, batches = self._sample, self._reference.batches.codes
        observed, expected = _links_between_batches(
            self._groups, batches, indices[sample.is_uniform], sample.rows[sample.is_uniform]
        )
        total = expected.sum() or 1.0
        value = float(observed.sum() / total)
        return Statistic(value, (observed - value * expected) / total)

    def _by_label(self, drawn: np.ndarray) -> ByLabel:
        rows, batches = self._sample.rows, self._reference.batches.codes
        in_layout, in_reference = (
            mixing_by_group(self._groups, batches, indices, rows).value for indices in (drawn, self._true)
        )
        counts = np.bincount(self._groups[rows] + 1, minlength=len(in_layout) + 1)[1:]
        return ByLabel(in_layout, counts, in_reference)
