"""Measures of each cell's neighbourhood."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from embedlens.measures.estimates import Ranked, is_constant, mean, over_cells, rank_correlation, spearman
from embedlens.measures.family import (
    Result,
    UnavailableError,
    by_tiles,
    label_means,
    label_statistics,
)
from embedlens.measures.setting import Picture, Setting

NEIGHBOURS = "k nearest others"
_SHOWN_AT_EVERY_K = ("overlap", "trustworthiness", "continuity")


def shared_neighbors(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """How many entries each row of one table has in common with the same row of the other."""

    def count(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        both = np.sort(np.hstack([left, right]))
        return np.count_nonzero(both[:, 1:] == both[:, :-1], axis=1)

    return by_tiles(count, left, right)


def worst_penalty(n: int, k: int) -> float:
    """The greatest sum of excess ranks of one cell. Above n/2, fewer than k others lie outside its k."""
    return k * (2 * n - 3 * k - 1) / 2 if 2 * k <= n else (n - k) * (n - k - 1) / 2


def rank_fidelity(ranks: np.ndarray, n: int) -> np.ndarray:
    """Each cell's trustworthiness or continuity, from the ranks of its k neighbours in the other space."""
    k = ranks.shape[1]
    return 1 - (np.maximum(ranks, k).sum(axis=1) - k * k) / worst_penalty(n, k)


def rank_error(ranks: np.ndarray, n: int) -> np.ndarray:
    """Each cell's mean relative rank error."""
    own = np.arange(1, ranks.shape[1] + 1, dtype=np.int32)
    return np.abs(ranks - own) @ (1 / own) / _worst_error(n, own)


def _worst_error(n: int, own: np.ndarray) -> float:
    return float((np.abs(n - 2 * own + 1) / own).sum())


def _chance_fidelity(n: int, k: int) -> float:
    return 1 - k * (n - 1 - k) * (n - k) / (2 * (n - 1) * worst_penalty(n, k))


def _chance_error(n: int, k: int) -> float:
    own = np.arange(1.0, k + 1)
    expected = (own * (own - 1) + (n - 1 - own) * (n - own)) / (2 * (n - 1))
    return float((expected / own).sum() / _worst_error(n, own))


def _cell_mean(setting: Setting, measure: str, k: int, values: np.ndarray, chance: float) -> Result:
    """`values` are those of all scored cells, or of the ranked ones."""
    estimate, count = over_cells(mean(values), len(values) / setting.n), len(values)
    by_cell = np.full(len(setting.cells), np.nan)
    by_cell[setting.ranked if count < len(by_cell) else ...] = values
    is_shown = measure in _SHOWN_AT_EVERY_K or (k == setting.ks[0] and measure != "lcmc")
    return Result(
        measure,
        k,
        estimate,
        chance,
        count,
        NEIGHBOURS,
        by_cell={f"{measure}_{k}": by_cell} if is_shown else {},
        by_label=partial(label_means, setting, by_cell),
    )


class Overlap:
    measures = ("overlap", "lcmc")

    def __init__(self, setting: Setting, pictures: list[Picture]) -> None:
        self._setting, self._true = setting, setting.nearest.indices
        self._own = int(setting.options.conventions == "published")
        self._has_ranks = setting.wants(*Tears.measures) and len(setting.ranked_cells) == len(setting.cells)

    def score(self, picture: Picture) -> Iterator[Result]:
        setting, own = self._setting, self._own
        for k in setting.ks:
            overlap, chance = self._kept(picture, k) / k, k / (setting.n - 1)
            yield _cell_mean(setting, "lcmc", k, overlap - chance, 0.0)
            if own:
                overlap, chance = (
                    (1 + self._kept(picture, k - 1)) / k,
                    (1 + (k - 1) ** 2 / (setting.n - 1)) / k,
                )
            result = _cell_mean(setting, "overlap", k, overlap, chance)
            yield replace(result, pairs="k nearest, itself included") if own else result

    def _kept(self, picture: Picture, k: int) -> np.ndarray:
        if self._has_ranks:
            return np.count_nonzero(picture.ranks_of_true()[:, :k] <= k, axis=1)
        return shared_neighbors(self._true[:, :k], picture.nearest()[0][:, :k])


def _from_ranks(setting: Setting, ranks: np.ndarray, fidelity: str, error: str) -> Iterator[Result]:
    n = setting.n
    for k in setting.ks:
        values = by_tiles(partial(rank_fidelity, n=n), ranks[:, :k])
        yield _cell_mean(setting, fidelity, k, values, _chance_fidelity(n, k))
        values = by_tiles(partial(rank_error, n=n), ranks[:, :k])
        yield _cell_mean(setting, error, k, values, _chance_error(n, k))


class Intruders:
    """From the reference ranks of the drawn neighbours."""

    measures = ("trustworthiness", "mrre_false")

    def __init__(self, setting: Setting, pictures: list[Picture]) -> None:
        self._setting = setting
        drawn = []
        for picture in pictures:
            drawn.append(picture.nearest()[0][setting.ranked])
            setting.progress("layout neighbours", len(drawn), len(pictures))
        self._ranks = dict(
            zip(pictures, setting.ranker.ranks(setting.ranked_cells, drawn, setting.progress), strict=True)
        )

    def score(self, picture: Picture) -> Iterator[Result]:
        return _from_ranks(self._setting, self._ranks.pop(picture), *self.measures)


class Tears:
    """From the layout ranks of the true neighbours."""

    measures = ("continuity", "mrre_missing")

    def __init__(self, setting: Setting, pictures: list[Picture]) -> None:
        self._setting = setting
        for done, picture in enumerate(pictures, 1):
            picture.ranks_of_true()
            setting.progress("layout ranks", done, len(pictures))

    def score(self, picture: Picture) -> Iterator[Result]:
        return _from_ranks(self._setting, picture.ranks_of_true(), *self.measures)


class Density:
    """The rank correlation of the distances to the k-th neighbour, each space with its own neighbours."""

    measures = ("density_correlation",)

    def __init__(self, setting: Setting, pictures: list[Picture]) -> None:
        self._setting = setting
        radii = {k: setting.nearest.distances[:, k - 1] for k in setting.ks}
        self._radii = {k: Ranked(radius) for k, radius in radii.items() if not is_constant(radius)}
        if not self._radii:
            raise UnavailableError("every cell is equally far from its k-th neighbour in the reference")

    def score(self, picture: Picture) -> Iterator[Result]:
        setting = self._setting
        for k, true in self._radii.items():
            drawn = Ranked(picture.nearest()[1][k])
            shift = (drawn.ranks - true.ranks) / len(setting.cells)
            yield Result(
                "density_correlation",
                k,
                over_cells(spearman(true, drawn), setting.share),
                0.0,
                len(shift),
                "k-th nearest other",
                ties="mean rank",
                by_cell={f"density_shift_{k}": shift} if k == setting.ks[0] else {},
                by_label=partial(
                    label_statistics, setting.cells_by_label, rank_correlation, true.ranks, drawn.ranks
                ),
            )
