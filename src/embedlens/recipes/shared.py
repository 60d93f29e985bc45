"""One input, laid out by any number of recipes and seeds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from embedlens.engine import EdgeSGD, Problem, optimize
from embedlens.engine.starts import principal_start, stress_start
from embedlens.errors import InputError
from embedlens.neighbors import Neighbors, Searcher
from embedlens.neighbors.copies import with_copies
from embedlens.numerics.distinct import Distinct, distinct_rows
from embedlens.numerics.pca import PCA, pca
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.random import Seed, as_seed, generator
from embedlens.numerics.space import Space
from embedlens.numerics.threads import use_threads
from embedlens.recipes import catalog
from embedlens.recipes.cells import Arrangement, Cells
from embedlens.recipes.definition import Recipe
from embedlens.recipes.objective import objective

SHARED_K = 90  # t-SNE's need at its default perplexity, the widest of the default methods


@dataclass(frozen=True)
class Embedding:
    coordinates: np.ndarray  # float32, rows in input order
    recipe: Recipe  # as really used
    seed: int

    @property
    def settings(self) -> dict[str, Any]:
        return self.recipe.to_dict()


def embed(
    X: Any,
    method: str | Recipe = "umap",
    *,
    rng: Seed = 0,
    n_jobs: int | None = -1,
    metric: str = "euclidean",
    neighbors: Neighbors | None = None,
    **settings: Any,
) -> np.ndarray:
    """Lay the rows of X out, as they are given. `settings` change the method's recipe.

    With `neighbors`, no search is made, and X may be None. With metric="precomputed", X holds distances.

    >>> embed(np.random.default_rng(0).random((50, 4)), "umap", min_dist=0.3).shape
    (50, 2)
    """
    recipe, seed = catalog.recipe(method, **settings), as_seed(rng)
    with use_threads(n_jobs):
        return SharedInput(X, metric, k=0, neighbors=neighbors).lay_out(recipe, seed).coordinates


class SharedInput:
    """A matrix, a neighbour graph, or both. `k` is the width of the one search that its layouts share."""

    def __init__(
        self,
        X: Any,
        metric: str = "euclidean",
        *,
        k: int = SHARED_K,
        neighbors: Neighbors | None = None,
        progress: Progress = silent,
    ) -> None:
        if metric == "precomputed":
            X, neighbors = None, Neighbors.from_distances(X)
        if X is None and neighbors is None:
            raise InputError("There is nothing to lay out: give a matrix, a neighbour graph, or both.")
        self.space = None if X is None else Space.of(X, metric)
        self.k, self.given, self.progress = k, neighbors, progress
        if self.space is not None and neighbors is not None and len(neighbors) != len(self.space):
            raise InputError(
                f"The neighbour graph has {len(neighbors):,} cells, but the matrix has {len(self.space):,}."
            )
        self._reductions: dict[int, tuple[PCA, SharedInput]] = {}

    def __len__(self) -> int:
        return len(self.distinct.inverse)

    @cached_property
    def distinct(self) -> Distinct:
        if self.space is None:
            assert self.given is not None
            return Distinct(*[np.arange(len(self.given))] * 2)
        return distinct_rows(self.space.exact)

    @property
    def n_copies(self) -> int:
        """Rows that repeat an earlier row."""
        return self.distinct.n_copies

    @cached_property
    def rows(self) -> np.ndarray:
        """The rows that are laid out: the distinct ones, or all that a given graph ties together."""
        return self.distinct.first if self.given is None else np.arange(len(self))

    @cached_property
    def cells(self) -> Cells:
        if len(self.distinct.first) < 2:
            what = (
                "There is only one cell"
                if len(self) == 1
                else f"All {len(self):,} cells have the same values"
            )
            raise InputError(f"{what}, so there is nothing to lay out. At least 2 distinct cells are needed.")
        if self.space is None:
            return Cells(None, self.given, self.k)
        space = self.space if len(self.rows) == len(self) else self.space.take(self.rows)
        return Cells(Searcher(space), self.given, self.k)

    @cached_property
    def neighbors(self) -> Neighbors:
        """The shared graph, for all rows."""
        if self.given is not None:
            return self.given
        assert self.space is not None
        found = self.cells.neighbors(min(self.k, len(self.cells) - 1), self.progress)
        if not self.n_copies:
            return found
        return with_copies(found, self.space.exact, self.distinct, None, min(self.k, len(self) - 1))

    def reduction(self, recipe: Recipe) -> "tuple[PCA, SharedInput] | None":
        """The PCA of `space.fast` and its scores, if the recipe cuts this input's columns."""
        columns = recipe.max_columns
        if (
            self.space is None
            or self.given is not None
            or columns is None
            or self.space.n_features <= columns
        ):
            return None
        if columns not in self._reductions:
            fitted = pca(self.space.fast, columns)
            self._reductions[columns] = fitted, SharedInput(fitted.scores, k=self.k)
        return self._reductions[columns]

    def lay_out(
        self,
        recipe: Recipe,
        seed: int,
        progress: Progress = silent,
        *,
        classes: np.ndarray | None = None,
        target_weight: float = 0.5,
    ) -> Embedding:
        """With `classes` (integers, −1 for unknown), edges between classes are weakened."""
        if self.space is None and recipe.needs_features:
            raise InputError(f"{recipe.name} needs features, and this input is only a neighbour graph.")
        with use_threads():
            cells = self.cells
            if recipe.forces is None:
                return Embedding(self._principal_components(recipe.n_components), recipe, seed)
            if reduction := self.reduction(recipe):
                inner = reduction[1].lay_out(
                    recipe.after_cut(), seed, progress, classes=classes, target_weight=target_weight
                )
                return replace(inner, recipe=replace(inner.recipe, max_columns=recipe.max_columns))
            recipe = replace(recipe.for_size(len(cells)), max_columns=None)
            arrangement = cells.arranged(recipe.graph, progress)
            if classes is not None:
                arrangement = arrangement.supervised(classes[self.rows], target_weight)
            recipe = self._with_possible_start(recipe, arrangement)
            positions = self._optimize(recipe, arrangement, seed, progress)
            return Embedding(self._in_input_order(positions, arrangement.order), recipe, seed)

    def _principal_components(self, count: int) -> np.ndarray:
        assert self.space is not None
        scores = pca(self.space.exact, count).scores
        return np.pad(scores, ((0, 0), (0, count - scores.shape[1])))

    def _with_possible_start(self, recipe: Recipe, arrangement: Arrangement) -> Recipe:
        """A graph alone has no PCA, and a graph in pieces says nothing of where the pieces lie."""
        if self.space is None:
            init = "spectral" if recipe.start.kind in ("pca", "mds") else recipe.start.init
            drawn_from = "start" if recipe.mid_near_ratio else recipe.mid_near_from
            return recipe.with_settings(init=init, mid_near_from=drawn_from)
        if recipe.start.kind == "spectral" and arrangement.components.any():
            return recipe.with_settings(init="pca")
        return recipe

    def _optimize(
        self, recipe: Recipe, arrangement: Arrangement, seed: int, progress: Progress
    ) -> np.ndarray:
        assert recipe.n_epochs is not None
        start = recipe.start.jittered(recipe.start.scaled(self._raw_start(recipe, arrangement, seed)), seed)
        searcher = self.cells.searcher
        features = None if searcher is None else lambda: searcher.space.fast.take(arrangement.order, axis=0)
        problem = Problem(arrangement.attachments, start, recipe.n_epochs, seed, features)
        terms = objective(recipe, problem)
        if isinstance(recipe.optimizer, EdgeSGD):
            positions = recipe.optimizer.run(problem, terms, progress)
        else:
            positions = optimize(problem, terms, recipe.optimizer, progress)
        if not np.isfinite(positions).all():
            raise InputError(
                f"{recipe.name} diverged with these settings. Lower its learning_rate or its weights."
            )
        return positions

    def _raw_start(self, recipe: Recipe, arrangement: Arrangement, seed: int) -> np.ndarray:
        init, count, order = recipe.start.init, recipe.n_components, arrangement.order
        if not isinstance(init, str):
            if init.shape != (len(self), count):
                raise InputError(
                    f"The start must be {len(self):,} × {count}, a row for each cell, not {init.shape}."
                )
            return init[self.rows[order]]
        if init == "random":
            return generator("random start", seed).standard_normal((len(order), count))
        if init == "spectral":
            return arrangement.spectral_start(count)
        assert self.cells.searcher is not None
        from_features = principal_start if init == "pca" else stress_start
        return from_features(self.cells.searcher.space.fast, count).take(order, axis=0)

    def _in_input_order(self, positions: np.ndarray, order: np.ndarray) -> np.ndarray:
        """Copies take the place of their first appearance."""
        position_of = np.empty(len(self), np.int64)
        position_of[self.rows[order]] = np.arange(len(order))
        return positions.take(position_of[self.distinct.first[self.distinct.inverse]], axis=0)
