"""From points to neighbours to a layout. Each stage is a function of values, and none keeps a cache."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from embedlens.engine import Affinities
from embedlens.errors import InputError
from embedlens.neighbors import Neighbors, search
from embedlens.neighbors.copies import with_copies
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.threads import use_threads
from embedlens.recipes.definition import Recipe
from embedlens.recipes.method import Method
from embedlens.recipes.points import Points


@dataclass(frozen=True)
class Embedding:
    coordinates: np.ndarray  # float32, rows in input order
    recipe: Any  # the `Method`, with its settings as they were used
    seed: int

    @property
    def settings(self) -> dict[str, Any]:
        return self.recipe.to_dict()


def find_neighbors(points: Points, k: int, progress: Progress = silent) -> Neighbors:
    """The graph that layouts are made from: k neighbours among the distinct rows, or as many as there are."""
    points.check_enough()
    if points.distinct_space is None:
        raise InputError("There is nothing to lay out: give a matrix, a neighbour graph, or both.")
    with use_threads():
        return search(
            points.distinct_space, min(k, points.n_distinct - 1), for_layout=True, progress=progress
        )


def all_rows(points: Points, neighbors: Neighbors, k: int) -> Neighbors:
    """The k nearest others of every row, copies included, from the result of `find_neighbors`."""
    k = min(k, len(points) - 1)
    if points.space is None or len(neighbors) == len(points):
        return neighbors.trim(k)
    return with_copies(neighbors.trim(min(k, neighbors.k)), points.space.exact, points.distinct, None, k)


def lay_out(
    points: Points,
    neighbors: Neighbors | None,
    method: Method,
    seed: int,
    progress: Progress = silent,
    *,
    affinities: Affinities | None = None,
    classes: np.ndarray | None = None,
    target_weight: float = 0.5,
) -> Embedding:
    """One layout. Stages that are not given are computed: the column cut, the search and the affinities.

    `neighbors` and `affinities` may join the distinct rows or all rows, and are used with the points as they
    are given. With `classes` (an integer for each row, −1 for unknown), edges between classes are weakened.
    """
    if points.space is None and method.needs_features:
        raise InputError(f"{method.name} needs features, and this input is only a neighbour graph.")
    points.check_enough()
    with use_threads():
        if neighbors is None and affinities is None and method.neighbors_needed(points.n_distinct):
            points = points.cut(method.max_columns)
            neighbors = find_neighbors(points, method.neighbors_needed(points.n_distinct), progress)
        if affinities is None and classes is None:
            positions, used = method.fit(points, neighbors, seed, progress)
        else:
            if not isinstance(method, Recipe):
                raise InputError(
                    f"{method.name} is not a force layout, so it takes no affinities or classes."
                )
            if affinities is None:
                assert neighbors is not None
                affinities = Affinities.of(neighbors, method.for_size(len(neighbors)).graph)
            if classes is not None:
                affinities = affinities.supervised(
                    points.to_graph_rows(classes, len(affinities)), target_weight
                )
            positions, used = method.fit_affinities(points, affinities, seed, progress)
    if used.max_columns is not None:
        used = replace(used, max_columns=points.n_pcs)
    return Embedding(points.to_all_rows(positions), used, seed)
