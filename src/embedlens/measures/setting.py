"""What all measures share, each part computed when it is first needed."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from embedlens.errors import InputError
from embedlens.measures.ranks import Ranker
from embedlens.measures.sampling import draw_triplets, squared_between
from embedlens.measures.scores import RANK_ALL_UP_TO, SAMPLED_CELLS, SCORE_ALL_UP_TO, ScoringOptions
from embedlens.neighbors import Neighbors, search
from embedlens.numerics.matrix import as_matrix
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.random import generator
from embedlens.numerics.space import Space

MIN_CELLS = 3
TRIPLETS = 20  # a cell
GEODESIC_K = 30
FROM_FAR_RANKS = ("trustworthiness", "continuity", "mrre_false", "mrre_missing", "rnx_auc")

_RANKED_DISTANCES = 25 * 10**8  # a pass of a few seconds


class Setting:
    """The reference, its labels, and the cells to score."""

    def __init__(
        self,
        space: Space | None,
        graph: Neighbors | None,
        labels: Any,
        options: ScoringOptions,
        progress: Progress = silent,
        n_seeds: int = 1,
    ) -> None:
        self._space, self.graph, self.options, self.progress = space, graph, options, progress
        self.has_features = space is not None
        self.n = len(space or graph or ())
        if self.n < MIN_CELLS:
            raise InputError(f"Scoring needs at least {MIN_CELLS} cells, and there are {self.n}.")
        options.check(self.n, has_labels=labels is not None)
        self.codes, self.label_names = _encode(labels, self.n)
        self.notes: list[str] = []
        self.largest_k = min(self.n - 2, graph.k if graph and not space else self.n)
        self.ks = self._possible_ks()
        self.cells = self._draw_cells()
        self.share = len(self.cells) / self.n
        self.ranked = self._draw_ranked(n_seeds)  # positions in `cells`
        self.ranked_cells = self.cells[self.ranked]
        self.samples = {"cells": self.cells, "ranked_cells": self.ranked_cells}

    @property
    def space(self) -> Space:
        assert self._space is not None
        return self._space

    def wants(self, *measures: str) -> bool:
        return any(measure in self.options.measures for measure in measures)

    def rng(self, purpose: str) -> np.random.Generator:
        return generator(f"scoring {purpose}", self.options.sample_seed)

    @cached_property
    def nearest(self) -> Neighbors:
        """The true neighbours of the scored cells."""
        k, graph = self.ks[-1], self.graph
        if self.share == 1 and self.wants("geodesic_correlation"):
            k = max(k, min(GEODESIC_K, self.n - 1))
        if graph and (not self.has_features or (graph.exact and graph.k >= k)):
            return Neighbors(graph.indices[self.cells, :k], graph.distances[self.cells, :k])
        return self.search(self.space, k, self.progress)

    def search(self, space: Space, k: int, progress: Progress = silent) -> Neighbors:
        return search(space, k, exact=True, rows=self.cells if self.share < 1 else None, progress=progress)

    @cached_property
    def ranker(self) -> Ranker:
        return Ranker(self.space, len(self.ranked_cells))

    @cached_property
    def partners(self) -> np.ndarray:
        """The other two cells of each scored cell's triplets."""
        return draw_triplets(self.cells, self.n, TRIPLETS, self.rng("triplets"))

    @cached_property
    def to_partners(self) -> np.ndarray:
        return squared_between(self.space, self.cells, self.partners)

    @cached_property
    def cells_by_label(self) -> list[np.ndarray]:
        return self.by_label(self.codes[self.cells])

    def by_label(self, codes: np.ndarray) -> list[np.ndarray]:
        """The positions that hold each label's code."""
        counts = np.bincount(codes + 1, minlength=len(self.label_names) + 1)
        order = np.argsort((codes + 1).astype(np.min_scalar_type(len(counts))), kind="stable")  # a radix sort
        return np.split(order, np.cumsum(counts)[:-1])[1:]

    def _possible_ks(self) -> list[int]:
        if too_large := ", ".join(str(k) for k in self.options.k if k > self.largest_k):
            cause = f"{self.n:,} cells allow" if self.largest_k == self.n - 2 else "the given graph holds"
            self.notes.append(f"k = {too_large} was lowered to {self.largest_k}, the most that {cause}.")
        return sorted({min(k, self.largest_k) for k in self.options.k})

    def _draw_cells(self) -> np.ndarray:
        size = self.options.sample or (self.n if self.n <= SCORE_ALL_UP_TO else SAMPLED_CELLS)
        if size >= self.n:
            return np.arange(self.n)
        self.notes.append(
            f"Scores come from a fixed sample of {size:,} cells, each ranked exactly against all {self.n:,}."
        )
        return np.sort(self.rng("cells").choice(self.n, size, replace=False))

    def _draw_ranked(self, n_seeds: int) -> np.ndarray | slice:
        size = int(np.clip(_RANKED_DISTANCES // self.n, SAMPLED_CELLS // 4, SAMPLED_CELLS))
        is_cheap = len(self.cells) <= size or self.n * n_seeds <= RANK_ALL_UP_TO
        if is_cheap or self.options.sample or not self.wants(*FROM_FAR_RANKS):
            return slice(None)
        self.notes.append(
            f"Trustworthiness, continuity, MRRE and R_NX come from a fixed sample of {size:,} cells, each "
            f"ranked exactly against all {self.n:,}. Ask for a sample of {self.n} to rank every cell."
        )
        return np.sort(self.rng("ranked cells").choice(len(self.cells), size, replace=False))


def _encode(labels: Any, n: int) -> tuple[np.ndarray, list[str]]:
    """Each cell's label number, −1 where it has none, and the labels' names."""
    if labels is None:
        return np.full(n, -1, np.int32), []
    if np.ndim(labels) != 1 or len(labels) != n:
        raise InputError(f"Give one label for each of the {n:,} cells; got shape {np.shape(labels)}.")
    categories = pd.Categorical(labels).remove_unused_categories()
    return categories.codes.astype(np.int32), [str(name) for name in categories.categories]


class Picture:
    """One seed of one layout. The first seed is the one shown, so it is also scored by cell and by label."""

    def __init__(self, setting: Setting, name: str, seed: int | None, rows: Any, is_first: bool) -> None:
        self.setting, self.name, self.seed, self.is_first = setting, name, seed, is_first
        self.space = Space.of(as_matrix(rows, f"Layout {name!r}"))
        if len(self.space) != setting.n:
            raise InputError(
                f"Layout {name!r} has {len(self.space):,} rows, but the reference has {setting.n:,} cells. "
                "Give one row for each cell, in the same order."
            )
        self._nearest: tuple[np.ndarray, dict[int, np.ndarray]] | None = None
        self._ranker: Ranker | None = None
        self._ranks_of_true: np.ndarray | None = None

    # These are not cached properties, which before Python 3.12 would let only one picture compute at a time.

    def nearest(self) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        """The drawn neighbours of the scored cells, and the distance to the k-th at each k."""
        if self._nearest is None:
            found = self.setting.search(self.space, self.setting.ks[-1])
            self._nearest = found.indices, {k: found.distances[:, k - 1].copy() for k in self.setting.ks}
        return self._nearest

    def ranker(self) -> Ranker:
        self._ranker = self._ranker or Ranker(self.space, len(self.setting.ranked_cells))
        return self._ranker

    def ranks_of_true(self) -> np.ndarray:
        """Where the true neighbours rank in the layout."""
        if self._ranks_of_true is None:
            true = self.setting.nearest.indices[self.setting.ranked, : self.setting.ks[-1]]
            [self._ranks_of_true] = self.ranker().ranks(self.setting.ranked_cells, [true])
        return self._ranks_of_true
