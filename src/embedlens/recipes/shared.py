"""The two fronts of the stages: one layout of a matrix, and many layouts from one search."""

from dataclasses import fields
from typing import Any

import numpy as np

from embedlens.engine import Affinities
from embedlens.errors import InputError
from embedlens.neighbors import SHARED_K, Neighbors
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.random import Seed, as_seed
from embedlens.numerics.threads import use_threads
from embedlens.recipes import catalog
from embedlens.recipes.method import Method
from embedlens.recipes.points import Points
from embedlens.recipes.stages import Embedding, find_neighbors, lay_out


def embed(
    X: Any,
    method: str | Method = "umap",
    *,
    rng: Seed = 0,
    n_jobs: int | None = -1,
    metric: str = "euclidean",
    neighbors: Neighbors | None = None,
    affinities: Any = None,
    **settings: Any,
) -> np.ndarray:
    """Lay the rows of X out, as they are given. `settings` change the method's recipe.

    With `neighbors`, no search is made. With `affinities`, a square matrix of edge weights such as scanpy's
    `connectivities`, no graph is built either. With either, X may be None. With metric="precomputed", X holds
    distances.

    >>> embed(np.random.default_rng(0).random((50, 4)), "umap", min_dist=0.3).shape
    (50, 2)
    """
    chosen, seed = catalog.recipe(method, **settings), as_seed(rng)
    with use_threads(n_jobs):
        if metric == "precomputed":
            X, neighbors = None, Neighbors.from_distances(X)
        if affinities is not None and not isinstance(affinities, Affinities):
            affinities = Affinities.from_matrix(affinities, neighbors)
        if neighbors is not None or affinities is not None:
            _refuse_settings_of_skipped_stages(chosen, settings, has_affinities=affinities is not None)
        points = _points(X, metric, neighbors if affinities is None else affinities)
        return lay_out(points, neighbors, chosen, seed, affinities=affinities).coordinates


class SharedInput:
    """A matrix, a neighbour graph, or both, for any number of layouts from one search."""

    def __init__(self, X: Any, metric: str = "euclidean", *, neighbors: Neighbors | None = None) -> None:
        if metric == "precomputed":
            X, neighbors = None, Neighbors.from_distances(X)
        self.points, self._given = _points(X, metric, neighbors), neighbors
        self._searches: dict[int | None, tuple[Points, Neighbors]] = {}  # by `max_columns`

    def lay_out(self, recipe: Method, seed: int, progress: Progress = silent) -> Embedding:
        """The same bits as `embed` gives."""
        points, neighbors = self.points, self._given
        if neighbors is None and 0 < recipe.neighbors_needed(points.n_distinct) <= SHARED_K:
            points, neighbors = self._search(recipe.max_columns, progress)
        return lay_out(points, neighbors, recipe, seed, progress)

    def _search(self, max_columns: int | None, progress: Progress) -> tuple[Points, Neighbors]:
        if self.points.space is not None and self.points.space.n_features <= (max_columns or 0):
            max_columns = None
        if max_columns not in self._searches:
            with use_threads():
                points = self.points.cut(max_columns)
            self._searches[max_columns] = points, find_neighbors(points, SHARED_K, progress)
        return self._searches[max_columns]


def _points(X: Any, metric: str, graph: Neighbors | Affinities | None) -> Points:
    if X is None:
        if graph is None:
            raise InputError("There is nothing to lay out: give a matrix, a neighbour graph, or both.")
        return Points.without_features(len(graph))
    points = Points.of(X, metric)
    if graph is not None and len(graph) != len(points):
        raise InputError(f"The neighbour graph has {len(graph):,} cells, but the matrix has {len(points):,}.")
    return points


def _refuse_settings_of_skipped_stages(
    method: Method, settings: dict[str, Any], has_affinities: bool
) -> None:
    skipped = ["max_columns"]
    if has_affinities and (graph := getattr(method, "graph", None)):
        skipped += ["weights", *(item.name for item in fields(graph))]
    for key in skipped:
        if settings.get(key) is not None:
            raise InputError(f"{key} would have no effect, as the graph is given. Leave it out.")
