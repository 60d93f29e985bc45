"""The earlier `SharedInput` over the stages, until its users have moved."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from embedlens.neighbors import Neighbors, Searcher
from embedlens.numerics.progress import silent
from embedlens.numerics.threads import use_threads
from embedlens.recipes.placing import PLACING_K, place_by_neighbors
from embedlens.recipes.shared import SHARED_K, _points
from embedlens.recipes.stages import Embedding, all_rows, find_neighbors, lay_out


class Cells:
    def __init__(self, points: Any, given: Any, k: int) -> None:
        points.check_enough()
        self.points, self.given, self.k = points, given, k
        self.found: Any = {}

    def __len__(self) -> int:
        return len(self.points) if self.given is not None else self.points.n_distinct

    def neighbors(self, k: int, progress: Any) -> Neighbors:
        if self.given is not None:
            return self.given.trim(k)
        width = min(max(k, self.k), len(self) - 1)
        if width not in self.found:
            self.found[width] = find_neighbors(self.points, width, progress)
        return self.found[width].trim(k)

    def adopt(self, found: Neighbors) -> None:
        self.found[found.k] = found

    @cached_property
    def searcher(self) -> Searcher:
        return Searcher(self.points.space_for(len(self)))


class SharedInput:
    def __init__(
        self,
        X: Any,
        metric: str = "euclidean",
        *,
        k: int = SHARED_K,
        neighbors: Any = None,
        progress: Any = silent,
        points: Any = None,
    ) -> None:
        if metric == "precomputed":
            X, neighbors = None, Neighbors.from_distances(X)
        self.points = _points(X, metric, neighbors) if points is None else points
        self.space, self.distinct, self.n_copies = (
            self.points.space,
            self.points.distinct,
            self.points.n_copies,
        )
        self.k, self.given, self.progress = k, neighbors, progress
        self._reductions: Any = {}

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def cells(self) -> Cells:
        return Cells(self.points, self.given, self.k)

    @cached_property
    def neighbors(self) -> Neighbors:
        if self.given is not None:
            return self.given
        return all_rows(
            self.points, self.cells.neighbors(min(self.k, len(self.cells) - 1), self.progress), self.k
        )

    def reduction(self, recipe: Any) -> Any:
        if recipe.max_columns not in self._reductions:
            cut = self.points if self.given is not None else self.points.cut(recipe.max_columns)
            self._reductions[recipe.max_columns] = (
                None if cut is self.points else (cut.cut_from[1], SharedInput(None, k=self.k, points=cut))
            )
        return self._reductions[recipe.max_columns]

    def lay_out(self, recipe: Any, seed: int, progress: Any = silent, **options: Any) -> Embedding:
        with use_threads():
            own = reduction[1] if (reduction := self.reduction(recipe)) else self
            k = recipe.neighbors_needed(len(own.cells))
            return lay_out(
                own.points, own.cells.neighbors(k, progress) if k else None, recipe, seed, progress, **options
            )


def place(shared: SharedInput, embedding: Embedding, X: Any) -> np.ndarray:
    with use_threads():
        own = reduction[1] if (reduction := shared.reduction(embedding.recipe)) else shared
        near = own.cells.searcher.query(own.points.project(X), min(PLACING_K, len(own.cells)))
        frozen = own.points.to_graph_rows(embedding.coordinates, len(own.cells))
        return place_by_neighbors(replace(embedding, coordinates=frozen), near)
