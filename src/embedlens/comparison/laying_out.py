"""The shared search, and every seed of every recipe over it."""

from copy import copy
from functools import partial
from typing import Any

import numpy as np

from embedlens.comparison.stages import Stages
from embedlens.engine.graphs import candidates_needed
from embedlens.neighbors import Neighbors
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.threads import parallel_map
from embedlens.recipes import Recipe, SharedInput
from embedlens.results import Graph, Layout, digest

STORED_K = 15  # what the report and the claim checks read
SMALL = 20_000  # cells; up to here a thread a layout beats all threads on one layout


def neighbors_needed(recipe: Recipe, n_cells: int) -> int:
    return candidates_needed(recipe.for_size(n_cells).graph, n_cells) if recipe.is_random else 0


def shared_search(shared: SharedInput, progress: Progress = silent) -> Neighbors:
    """The search among distinct cells that the layouts draw on, as `Cells.adopt` takes it back."""
    return shared.cells.neighbors(min(shared.k, len(shared.cells) - 1), progress)


def graph_summary(shared: SharedInput) -> Graph:
    nearest = shared.neighbors.trim(min(STORED_K, shared.neighbors.k))
    sizes = sorted(np.bincount(nearest.components()).tolist(), reverse=True)
    return Graph(nearest.indices, nearest.recall, nearest.exact, tuple(sizes), shared.n_copies)


def lay_out_all(
    shared: SharedInput, recipes: dict[str, Recipe], seeds: tuple[int, ...], stages: Stages, fingerprint: str
) -> dict[str, Layout]:
    """Several seeds of small data run side by side, a thread each. The bits are the same either way."""
    used = {name: seeds if recipe.is_random else seeds[:1] for name, recipe in recipes.items()}
    runs = [(name, part) for name in recipes for part in range(len(used[name]))]

    def run(name: str, part: int, source: SharedInput) -> Layout:
        recipe, seed = recipes[name], seeds[part]
        compute, key = partial(lay_out, source, recipe, seed), recipe_key(recipe, fingerprint, seed)
        return stages.run(f"Laying out {name}", compute, key=key, part=part, n_parts=len(used[name]))

    done: dict[tuple[str, int], Layout] = {}
    if len(seeds) > 1 and len(shared) <= SMALL and shared.given is None:
        found = shared_search(shared)
        served = [(name, part) for name, part in runs if _is_served(recipes[name], shared)]
        layouts = parallel_map(lambda each: run(*each, private_copy(shared, found)), served)
        done = dict(zip(served, layouts, strict=True))
    done |= {each: run(*each, shared) for each in runs if each not in done}
    return {name: joined([done[name, part] for part in range(len(used[name]))]) for name in recipes}


def _is_served(recipe: Recipe, shared: SharedInput) -> bool:
    """Whether the shared search is all that it needs."""
    return neighbors_needed(recipe, len(shared.cells)) <= shared.k and shared.reduction(recipe) is None


def private_copy(shared: SharedInput, found: Neighbors) -> SharedInput:
    """With caches of its own, for a layout that runs beside others."""
    own = copy(shared)
    own.cells = copy(shared.cells)
    own.cells.adopt(found)
    return own


def lay_out(shared: SharedInput, recipe: Recipe, seed: int, progress: Progress = silent) -> Layout:
    embedding = shared.lay_out(recipe, seed, progress)
    return Layout(embedding.coordinates[None], (seed,) * recipe.is_random, recipe.name, embedding.settings)


def joined(seeds: list[Layout]) -> Layout:
    coordinates = np.concatenate([layout.coordinates for layout in seeds])
    numbers = tuple(number for layout in seeds for number in layout.seeds)
    return Layout(coordinates, numbers, seeds[0].method, seeds[0].settings)


def recipe_key(recipe: Recipe, *more: Any) -> str | None:
    """None for a recipe with terms of the user's own, whose code no key can capture."""
    return None if recipe.extra_terms else digest(recipe.to_dict(), recipe.start.init, *more)
