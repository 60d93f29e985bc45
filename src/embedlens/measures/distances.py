"""Measures of the arrangement as a whole, from random triplets and pairs."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np

from embedlens.measures.catalog import Measure
from embedlens.measures.estimates import (
    Ranked,
    is_constant,
    mean,
    over_cells,
    pearson,
    rank_correlation,
    spearman,
    stress,
    without_interval,
)
from embedlens.measures.family import (
    ByLabel,
    Measurement,
    UnavailableError,
    label_statistics,
    mean_over_cells,
)
from embedlens.measures.sampling import CellPairs, LabelPairs, PairPool, squared_between
from embedlens.measures.sides import TRIPLETS, LayoutSide, ReferenceSide

DRAWN_CELLS = 20_000  # each brings five pairs

_SELECTIONS = {"all": "pairs", "within": "pairs within labels", "between": "pairs between labels"}


class TripletAccuracy:
    measures: ClassVar = {
        "triplet_accuracy": Measure(
            "Triplet accuracy",
            "global",
            True,
            "How often the nearer of two random cells in the reference is also the nearer in the layout.",
            "It does not see neighbourhoods, and it rewards staying close to the PCA layout.",
        ),
    }

    def __init__(self, reference: ReferenceSide, layouts: list[LayoutSide]) -> None:
        self._reference = reference
        self._true = _first_is_nearer(reference.to_partners)

    def score(self, layout: LayoutSide) -> Iterator[Measurement]:
        reference, sample = self._reference, self._reference.ranked
        drawn = _first_is_nearer(squared_between(layout.space, sample.rows, reference.partners))
        kept = np.count_nonzero(drawn == self._true, axis=1) / TRIPLETS
        pairs = f"{TRIPLETS} drawn triplets a cell"
        measurement = mean_over_cells(
            reference, sample, "triplet_accuracy", None, kept, chance=0.5, pairs=pairs
        )
        # Even when every cell is scored, its triplets are a sample.
        kept = kept[sample.is_uniform]
        within_cells = float((kept * (1 - kept)).mean()) / (TRIPLETS - 1) / len(kept)
        yield replace(measurement, estimate=over_cells(mean(kept), sample.share, within_cells))


def _first_is_nearer(squared: np.ndarray) -> np.ndarray:
    return squared[:, :TRIPLETS] <= squared[:, TRIPLETS:]  # the first is the one that wins a tie


class PairDistances:
    """Chance is what the layout's own distances score when they are dealt to the pairs at random."""

    measures: ClassVar = {
        "spearman": Measure(
            "Distance rank correlation (Spearman)",
            "global",
            True,
            "Whether pairs of cells keep their order from near to far.",
            "Most random pairs are far apart, so it says little of neighbours or rare groups.",
            margin=0.03,
        ),
        "pearson": Measure(
            "Distance correlation (Pearson)",
            "global",
            True,
            "Whether layout distances rise in a straight line with reference distances.",
            "A few outlying cells can decide it.",
            margin=0.03,
        ),
        "stress": Measure(
            "Scale-normalised stress",
            "global",
            False,
            "The relative error of the layout's distances after the best uniform rescaling.",
            "Long distances dominate it, and even a random layout scores far below 1.",
            chance_by_layout=True,
        ),
        "emd": Measure(
            "Earth mover's distance",
            "global",
            False,
            "How much the histogram of layout distances differs from that of the reference.",
            "It cannot see which cell is which, so it never decides a verdict.",
            chance_by_layout=True,
        ),
    }

    def __init__(self, reference: ReferenceSide, layouts: list[LayoutSide]) -> None:
        self._reference = reference
        self._pairs, self._label_pairs, self._description = _select_pairs(reference)
        if len(self._pairs) < 3:
            raise UnavailableError(
                f"there are only {len(self._pairs)} {_SELECTIONS[reference.options.pairs]}"
            )
        self._true = self._pairs.distances(reference.space)
        if is_constant(self._true):
            raise UnavailableError("all pairs of cells are equally far apart in the reference")
        reference.samples["pairs"] = np.column_stack([self._pairs.left, self._pairs.right])
        reference.samples["pair_distances"] = self._true
        self._true_by_label = self._label_pairs.pairs.distances(reference.space)
        self._power = 2 if reference.options.conventions == "published" else 1
        self._ranked, self._profile = Ranked(self._true), _profile(self._true**self._power)

    def score(self, layout: LayoutSide) -> Iterator[Measurement]:
        pairs, true, power = self._pairs, self._true, self._power
        drawn = pairs.distances(layout.space)
        result = partial(Measurement, k=None, n_scored=len(pairs), pairs=self._description, ties="not ranked")
        if self._reference.wants("spearman"):
            yield result(
                "spearman",
                estimate=pairs.estimate(spearman(self._ranked, Ranked(drawn))),
                chance=0.0,
                ties="mean rank",
                by_label=partial(self._by_label, layout, rank_correlation),
            )
        if self._reference.wants("stress"):
            yield result(
                "stress",
                estimate=pairs.estimate(stress(true, drawn)),
                chance=_chance_stress(true, drawn),
                by_cell={"stress": self._cell_stress(layout, drawn)},
                by_label=partial(self._by_label, layout, lambda x, y: stress(x, y).value),
            )
        if power == 2:
            result = partial(result, pairs=f"{self._description}, distances squared")
            true, drawn = true**2, drawn**2
        yield result(
            "pearson",
            estimate=pairs.estimate(pearson(true, drawn)),
            chance=0.0,
            by_label=partial(self._by_label, layout, lambda x, y: pearson(x**power, y**power).value),
        )
        # EMD depends on the sample's extremes, for which resampling gives no honest interval.
        emd = float(np.abs(self._profile - _profile(drawn)).mean())
        yield result("emd", estimate=without_interval(emd, np.nan if pairs.per_draw else 0.0), chance=emd)

    def _by_label(self, layout: LayoutSide, statistic: Callable[..., float]) -> ByLabel:
        drawn = self._label_pairs.pairs.distances(layout.space)
        return label_statistics(self._label_pairs.positions, statistic, self._true_by_label, drawn)

    def _cell_stress(self, layout: LayoutSide, of_pairs: np.ndarray) -> np.ndarray:
        """Each ranked cell's stress towards its triplets' cells, at the scale that suits the whole layout."""
        reference = self._reference
        true = reference.space.to_metric(reference.to_partners)
        drawn = np.sqrt(squared_between(layout.space, reference.ranked.rows, reference.partners))
        errors = true - drawn * (self._true @ of_pairs / (of_pairs @ of_pairs or 1))
        total = np.einsum("ij,ij->i", true, true)
        return np.sqrt(np.einsum("ij,ij->i", errors, errors) / np.where(total, total, np.inf))


def _select_pairs(reference: ReferenceSide) -> tuple[CellPairs, LabelPairs, str]:
    """The pairs of the whole data, those of each label, and what to call them."""
    selection, labels = reference.options.pairs, reference.labels
    if not isinstance(selection, str):
        left, right = np.asarray(selection, np.int32).T
        pairs = CellPairs(left, right, reference.n)
        return pairs, LabelPairs.among(pairs, labels), f"{len(left):,} given pairs"
    groups = np.zeros(reference.n, np.int32) if selection == "all" else labels.codes
    pool = PairPool(groups, between=selection == "between")
    pairs = pool.draw(DRAWN_CELLS, reference.rng("pairs"))
    if pairs.per_draw:
        by_label = LabelPairs.from_ends(*pool.draw_by_label(labels, reference.rng("label pairs")), labels)
    else:
        by_label = LabelPairs.among(pairs, labels)
    return pairs, by_label, pairs.describe(_SELECTIONS[selection])


def _profile(distances: np.ndarray) -> np.ndarray:
    """Sorted, and mapped to [0, 1]."""
    ordered = np.sort(distances)
    return (ordered - ordered[0]) / (ordered[-1] - ordered[0] or 1)


def _chance_stress(true: np.ndarray, drawn: np.ndarray) -> float:
    evenness = [values.mean() ** 2 / (np.mean(values**2) or 1) for values in (true, drawn)]
    return float(np.sqrt(max(0, 1 - evenness[0] * evenness[1])))
