"""What a reader sees of the groups: whether each is drawn clean, and beside the right relatives.

The groups are the labels, or else the found clusters.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np
from scipy.spatial.distance import cdist

from embedlens.measures.catalog import Measure
from embedlens.measures.estimates import Estimate, Statistic, over_cells, without_interval
from embedlens.measures.family import ByLabel, Measurement, UnavailableError, category_means
from embedlens.measures.sampling import Categories
from embedlens.measures.sides import LayoutSide, ReferenceSide
from embedlens.numerics.space import Space

LARGE_GROUP = 100  # cells; the purity of smaller groups swings with the seed, and would decide the mean
FEWEST_FOR_MEDIAN = 20
MOST_GROUPS = 200  # reversals compare every triple of groups
CLEARLY_NEARER = 1.3  # a ratio of distances that a reader would notice

_MEDIAN_SAMPLE = 2000


class GroupPurity:
    measures: ClassVar = {
        "group_purity": Measure(
            "Group purity",
            "labels",
            True,
            "The share of a cell's k drawn neighbours from its own group, with groups counting equally.",
            "It does not show that a group is in one piece. Above the reference's own purity, groups look "
            "cleaner than they are.",
            needs_features=False,
        )
    }

    def __init__(self, reference: ReferenceSide, layouts: list[LayoutSide]) -> None:
        self._reference, self._groups = reference, reference.groups
        sizes = self._groups.sizes
        self._is_counted = sizes >= (LARGE_GROUP if np.count_nonzero(sizes >= LARGE_GROUP) >= 2 else 2)
        _require_groups(self._groups, self._is_counted, 2, "2 cells")
        self._chance = float(np.mean((sizes[self._is_counted] - 1) / (sizes.sum() - 1)))
        self._true = {k: self._purity(reference.nearest(k).indices[:, :k], k) for k in reference.ks}

    def score(self, layout: LayoutSide) -> Iterator[Measurement]:
        reference = self._reference
        kind = "labels" if reference.labels else "found clusters"
        for k, true in self._true.items():
            purity, rows = self._purity(layout.neighbors(k), k), reference.sample_at(k).rows
            in_reference = category_means(self._groups, rows, true).values
            by_group = replace(category_means(self._groups, rows, purity), in_reference=in_reference)
            is_counted = self._is_counted & (by_group.counts > 0)
            if is_counted.any():
                yield Measurement(
                    "group_purity",
                    k,
                    self._mean_over_groups(purity, by_group, is_counted, rows),
                    self._chance,
                    int(by_group.counts[is_counted].sum()),
                    f"k nearest others, averaged over {is_counted.sum():,} {kind}",
                    in_reference=float(in_reference[is_counted].mean()),
                    by_label=lambda by_group=by_group: by_group,  # type: ignore[misc]
                )

    def _purity(self, neighbors: np.ndarray, k: int) -> np.ndarray:
        """Of each sampled cell. A small group cannot fill k places, so only its size − 1 nearest count."""
        codes = self._groups.codes
        own, theirs = codes[self._reference.sample_at(k).rows], codes.take(neighbors)
        counts = (theirs >= 0) & (np.arange(k) < self._groups.sizes[own, None] - 1)
        n_own = np.count_nonzero(counts & (theirs == own[:, None]), axis=1)
        return np.where(own >= 0, n_own / np.maximum(np.count_nonzero(counts, axis=1), 1), np.nan)

    def _mean_over_groups(
        self, purity: np.ndarray, by_group: ByLabel, is_counted: np.ndarray, rows: np.ndarray
    ) -> Estimate:
        """A stratified estimate: a group whose cells were all scored adds no sampling error."""
        codes = self._groups.codes[rows]
        kept = np.flatnonzero((codes >= 0) & is_counted[codes])
        codes, value = codes[kept], float(by_group.values[is_counted].mean())
        influence = (purity[kept] - by_group.values[codes]) / (by_group.counts[codes] * is_counted.sum())
        unsampled = 1 - by_group.counts[codes] / self._groups.sizes[codes]
        error = over_cells(Statistic(value, influence * np.sqrt(unsampled)), share=0).error
        return replace(over_cells(Statistic(value, influence), share=0), error=error)


class GroupReversals:
    measures: ClassVar = {
        "group_reversals": Measure(
            "Group reversals",
            "labels",
            False,
            "Where a group is clearly nearer to one group than to another, how often it is drawn clearly "
            "nearer to the wrong one.",
            "It judges the groups' medians alone, and with few groups it moves in large steps.",
            chance_by_layout=True,
        )
    }

    def __init__(self, reference: ReferenceSide, layouts: list[LayoutSide]) -> None:
        self._groups, self._has_labels = reference.groups, bool(reference.labels)
        sizes = self._groups.sizes
        _require_groups(self._groups, sizes >= FEWEST_FOR_MEDIAN, 3, f"{FEWEST_FOR_MEDIAN} cells")
        largest = np.argsort(-sizes, kind="stable")[:MOST_GROUPS]
        self._codes = np.sort(largest[sizes[largest] >= FEWEST_FOR_MEDIAN])
        order = reference.tie_order  # a shuffle, so its first cells are a fair sample
        self._members = [
            order.row_at[np.sort(order.place_of[self._groups.members[code]])[:_MEDIAN_SAMPLE]]
            for code in self._codes
        ]
        self._true = self._clearly_farther(reference.space)
        if not self._true.any():
            raise UnavailableError("no group is clearly nearer to one group than to another")

    def score(self, layout: LayoutSide) -> Iterator[Measurement]:
        drawn, count = self._clearly_farther(layout.space), len(self._codes)
        n_reversed = np.count_nonzero(self._true & drawn.transpose(0, 2, 1), axis=(1, 2))
        n_clear = np.count_nonzero(self._true, axis=(1, 2))
        by_group = np.full(len(self._groups), np.nan)
        by_group[self._codes] = n_reversed / np.where(n_clear, n_clear, np.nan)
        yield Measurement(
            "group_reversals",
            None,
            without_interval(float(n_reversed.sum() / n_clear.sum()), 0.0),
            np.count_nonzero(drawn) / (count * (count - 1) * (count - 2)),  # the medians dealt out at random
            int(n_clear.sum()),
            f"clear triples of {count:,} {'labels' if self._has_labels else 'found clusters'}",
            ties="not ranked",
            by_label=lambda: ByLabel(by_group, self._groups.sizes),
        )

    def _clearly_farther(self, space: Space) -> np.ndarray:
        """[a, b, c]: whether group b's median is clearly farther from a's than c's is."""
        medians = [np.median(space.exact[rows].astype(np.float64), axis=0) for rows in self._members]
        distances = cdist(medians, medians)
        np.fill_diagonal(distances, np.nan)
        return distances[:, :, None] > CLEARLY_NEARER * distances[:, None, :]


def _require_groups(groups: Categories, is_counted: np.ndarray, fewest: int, size: str) -> None:
    if not groups:
        raise UnavailableError("there are no labels")
    if np.count_nonzero(is_counted) < fewest:
        raise UnavailableError(f"it needs {fewest} groups of at least {size}")
