"""Measures of each cell's neighbourhood: overlap, trustworthiness, continuity and rank errors."""

from collections.abc import Iterator
from functools import partial
from typing import ClassVar

import numpy as np

from embedlens.measures.catalog import Measure
from embedlens.measures.family import Measurement, by_tiles, mean_over_cells
from embedlens.measures.sides import LayoutSide, ReferenceSide
from embedlens.numerics.threads import parallel_map


def shared_neighbors(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """How many entries each row of one table has in common with the same row of the other."""

    def count(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        both = np.sort(np.hstack([left, right]))
        return np.count_nonzero(both[:, 1:] == both[:, :-1], axis=1)

    return by_tiles(count, left, right)


class Overlap:
    measures: ClassVar = {
        "overlap": Measure(
            "Neighbour overlap",
            "local",
            True,
            "The share of each cell's k true neighbours that are also its k nearest in the layout.",
            "It does not show where the lost neighbours went, or how groups are arranged.",
            needs_features=False,
        ),
        "lcmc": Measure(
            "LCMC",
            "local",
            True,
            "Neighbour overlap less the overlap of a random layout.",
            "It orders layouts exactly as overlap does.",
            needs_features=False,
        ),
    }

    def __init__(self, reference: ReferenceSide, layouts: list[LayoutSide]) -> None:
        self._reference = reference
        self._true = {k: reference.nearest(k).indices[:, :k] for k in reference.ks}

    def score(self, layout: LayoutSide) -> Iterator[Measurement]:
        reference, n = self._reference, self._reference.n
        for k, true in self._true.items():
            drawn, of_cells = layout.neighbors(k), partial(mean_over_cells, reference, reference.sample_at(k))
            overlap, chance = shared_neighbors(true, drawn) / k, k / (n - 1)
            yield of_cells("lcmc", k, overlap - chance, chance=0.0, keep_by_cell=False)
            if reference.options.conventions == "published":  # a cell is its own first neighbour
                overlap = (1 + shared_neighbors(true[:, :-1], drawn[:, :-1])) / k
                chance = (1 + (k - 1) ** 2 / (n - 1)) / k
                yield of_cells("overlap", k, overlap, chance=chance, pairs="k nearest, itself included")
            else:
                yield of_cells("overlap", k, overlap, chance=chance)


class Trustworthiness:
    """From the reference ranks of the drawn neighbours. One pass over the reference serves all layouts."""

    measures: ClassVar = {
        "trustworthiness": Measure(
            "Trustworthiness",
            "local",
            True,
            "Whether cells drawn as neighbours are near in the reference; an intruder costs its excess rank.",
            "It flatters: a layout that keeps few true neighbours can still score above 0.85.",
            margin=0.01,
        ),
        "mrre_false": Measure(
            "Rank error of drawn neighbours (MRRE)",
            "local",
            False,
            "How far the k drawn neighbours' ranks are from their true ranks, the nearest counting most.",
            "It does not see true neighbours that were torn away.",
            margin=0.01,
        ),
    }

    def __init__(self, reference: ReferenceSide, layouts: list[LayoutSide]) -> None:
        drawn = parallel_map(lambda layout: reference.of_ranked(layout.neighbors(reference.ks[-1])), layouts)
        ranks = reference.shuffled.ranks(reference.ranked.rows, drawn, reference.progress)
        self._ranks = dict(zip(layouts, ranks, strict=True))

    def score(self, layout: LayoutSide) -> Iterator[Measurement]:
        return _from_ranks(layout.reference, self._ranks.pop(layout), *self.measures)


class Continuity:
    """From the layout ranks of the true neighbours."""

    measures: ClassVar = {
        "continuity": Measure(
            "Continuity",
            "local",
            True,
            "Whether true neighbours stay near in the layout; one that is torn away costs its excess rank.",
            "It does not see unrelated cells piled on each other, and it flatters as trustworthiness does.",
            needs_features=False,
            margin=0.01,
        ),
        "mrre_missing": Measure(
            "Rank error of true neighbours (MRRE)",
            "local",
            False,
            "How far the ranks of the k true neighbours moved in the layout, the nearest counting most.",
            "It does not see intruders.",
            needs_features=False,
            margin=0.01,
        ),
    }

    def __init__(self, reference: ReferenceSide, layouts: list[LayoutSide]) -> None:
        reference.nearest(reference.ks[-1])

    def score(self, layout: LayoutSide) -> Iterator[Measurement]:
        return _from_ranks(layout.reference, layout.ranks_of_true(), *self.measures)


def _from_ranks(
    reference: ReferenceSide, ranks: np.ndarray, fidelity: str, error: str
) -> Iterator[Measurement]:
    n, of_cells = reference.n, partial(mean_over_cells, reference, reference.ranked)
    for k in reference.ks:
        values = by_tiles(partial(rank_fidelity, n=n), ranks[:, :k])
        yield of_cells(fidelity, k, values, chance=_chance_fidelity(n, k))
        values = by_tiles(partial(rank_error, n=n), ranks[:, :k])
        yield of_cells(error, k, values, chance=_chance_error(n, k), keep_by_cell=k == reference.ks[0])


def worst_penalty(n: int, k: int) -> float:
    """The greatest sum of excess ranks of one cell. Above n/2, fewer than k others lie outside its k."""
    return k * (2 * n - 3 * k - 1) / 2 if 2 * k <= n else (n - k) * (n - k - 1) / 2


def rank_fidelity(ranks: np.ndarray, n: int) -> np.ndarray:
    """Each cell's trustworthiness or continuity, from the ranks of its k neighbours in the other space."""
    k = ranks.shape[1]
    return 1 - (np.maximum(ranks, k).sum(axis=1) - k * k) / worst_penalty(n, k)


def rank_error(ranks: np.ndarray, n: int) -> np.ndarray:
    """Each cell's mean relative rank error (MRRE)."""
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
