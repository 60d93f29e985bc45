"""Measures of the arrangement as a whole, from random triplets and pairs."""

from collections.abc import Iterator
from functools import partial

import numpy as np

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
from embedlens.measures.family import Result, UnavailableError, label_means, label_statistics
from embedlens.measures.sampling import Pairs, draw_pairs, squared_between
from embedlens.measures.setting import TRIPLETS, Picture, Setting

DRAWN_CELLS = 20_000  # each brings five pairs

_PAIRS_A_LABEL = 5000
_SELECTIONS = {"all": "pairs", "within": "pairs within labels", "between": "pairs between labels"}


class Triplets:
    measures = ("triplet_accuracy",)

    def __init__(self, setting: Setting, pictures: list[Picture]) -> None:
        self._setting = setting
        self._true = _first_is_nearer(setting.to_partners)

    def score(self, picture: Picture) -> Iterator[Result]:
        setting = self._setting
        drawn = _first_is_nearer(squared_between(picture.space, setting.cells, setting.partners))
        kept = np.count_nonzero(drawn == self._true, axis=1) / TRIPLETS
        within = float((kept * (1 - kept)).mean()) / (TRIPLETS - 1) / len(kept)
        yield Result(
            "triplet_accuracy",
            None,
            over_cells(mean(kept), setting.share, within),
            0.5,
            len(kept),
            f"{TRIPLETS} drawn triplets a cell",
            by_cell={"triplet_accuracy": kept},
            by_label=partial(label_means, setting, kept),
        )


def _first_is_nearer(squared: np.ndarray) -> np.ndarray:
    return squared[:, :TRIPLETS] <= squared[:, TRIPLETS:]  # the first has the lower row, so it wins a tie


class Distances:
    """Chance is what the layout's distances score when they are dealt to the pairs at random."""

    measures = ("spearman", "pearson", "stress", "emd")

    def __init__(self, setting: Setting, pictures: list[Picture]) -> None:
        self._setting = setting
        self._pairs, self._description = _select_pairs(setting)
        if len(self._pairs) < 3:
            raise UnavailableError(f"there are only {len(self._pairs)} {_SELECTIONS[setting.options.pairs]}")
        self._true = self._pairs.distances(setting.space)
        if is_constant(self._true):
            raise UnavailableError("all pairs of cells are equally far apart in the reference")
        setting.samples["pairs"] = np.column_stack([self._pairs.left, self._pairs.right])
        setting.samples["pair_distances"] = self._true
        self._groups = pairs_by_label(setting, self._pairs)
        self._power = 2 if setting.options.conventions == "published" else 1
        self._ranked, self._profile = Ranked(self._true), _profile(self._true**self._power)

    def score(self, picture: Picture) -> Iterator[Result]:
        setting, pairs, true, power = self._setting, self._pairs, self._true, self._power
        drawn = pairs.distances(picture.space)
        result = partial(Result, k=None, n_scored=len(pairs), pairs=self._description, ties="not ranked")
        by_label = partial(label_statistics, self._groups)
        if setting.wants("spearman"):
            yield result(
                "spearman",
                estimate=pairs.estimate(spearman(self._ranked, Ranked(drawn))),
                chance=0.0,
                ties="mean rank",
                by_label=partial(by_label, rank_correlation, true, drawn),
            )
        if setting.wants("stress"):
            yield result(
                "stress",
                estimate=pairs.estimate(stress(true, drawn)),
                chance=_chance_stress(true, drawn),
                by_cell={"stress": self._cell_stress(picture, drawn)} if picture.is_first else {},
                by_label=partial(by_label, lambda x, y: stress(x, y).value, true, drawn),
            )
        result = partial(result, pairs=self._description + ", distances squared" * (power == 2))
        true, drawn = true**power, drawn**power
        yield result(
            "pearson",
            estimate=pairs.estimate(pearson(true, drawn)),
            chance=0.0,
            by_label=partial(by_label, lambda x, y: pearson(x, y).value, true, drawn),
        )
        # EMD hangs on the sample's extremes, for which resampling gives no honest interval.
        emd = float(np.abs(self._profile - _profile(drawn)).mean())
        yield result("emd", estimate=without_interval(emd, np.nan if pairs.per_draw else 0.0), chance=emd)

    def _cell_stress(self, picture: Picture, of_pairs: np.ndarray) -> np.ndarray:
        """Each cell's stress towards its triplets' cells, at the scale that suits the whole layout."""
        setting = self._setting
        true = setting.space.to_metric(setting.to_partners)
        scale = self._true @ of_pairs / (of_pairs @ of_pairs or 1)
        errors = true - scale * np.sqrt(squared_between(picture.space, setting.cells, setting.partners))
        total = np.einsum("ij,ij->i", true, true)
        return np.sqrt(np.einsum("ij,ij->i", errors, errors) / np.where(total, total, np.inf))


def pairs_by_label(setting: Setting, pairs: Pairs) -> list[np.ndarray]:
    """The pairs that have an end in each label. Drawn pairs are thinned evenly where they are plenty."""
    left, right = setting.codes[pairs.left], setting.codes[pairs.right]
    ends = np.column_stack([left, np.where(left == right, -1, right)]).ravel()
    groups = [positions // 2 for positions in setting.by_label(ends)]
    return [rows[:: 1 + len(rows) // _PAIRS_A_LABEL] for rows in groups] if pairs.per_draw else groups


def _select_pairs(setting: Setting) -> tuple[Pairs, str]:
    selection = setting.options.pairs
    if not isinstance(selection, str):
        left, right = np.asarray(selection, np.int32).T
        return Pairs(left, right, setting.n), f"{len(left):,} given pairs"
    groups = np.zeros(setting.n, np.int32) if selection == "all" else setting.codes
    pairs = draw_pairs(groups, DRAWN_CELLS, setting.rng("pairs"), between=selection == "between")
    return pairs, pairs.describe(_SELECTIONS[selection])


def _profile(distances: np.ndarray) -> np.ndarray:
    """Sorted, and mapped to [0, 1]."""
    ordered = np.sort(distances)
    return (ordered - ordered[0]) / (ordered[-1] - ordered[0] or 1)


def _chance_stress(true: np.ndarray, drawn: np.ndarray) -> float:
    evenness = [values.mean() ** 2 / (np.mean(values**2) or 1) for values in (true, drawn)]
    return float(np.sqrt(max(0, 1 - evenness[0] * evenness[1])))
