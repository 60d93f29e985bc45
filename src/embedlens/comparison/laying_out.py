"""The shared search, and every seed of every recipe over it."""

from functools import partial
from typing import Any

import numpy as np

from embedlens.comparison.stages import Stages
from embedlens.engine.graphs import candidates_needed
from embedlens.neighbors import Neighbors
from embedlens.numerics.progress import Progress, silent
from embedlens.recipes import Recipe, SharedInput
from embedlens.results import Graph, Layout, digest

STORED_K = 15  # what the report and the claim checks read


def neighbors_needed(recipe: Recipe, n_cells: int) -> int:
    return candidates_needed(recipe.for_size(n_cells).graph, n_cells) if recipe.is_random else 0


def shared_search(shared: SharedInput, progress: Progress = silent) -> Neighbors:
    """The search among distinct cells that the layouts draw on, as `Cells.adopt` takes it back."""
    return shared.cells.neighbors(min(shared.k, len(shared.cells) - 1), progress)


def graph_summary(shared: SharedInput) -> Graph:
    nearest = shared.neighbors.trim(min(STORED_K, shared.neighbors.k))
    sizes = sorted(np.bincount(nearest.components()).tolist(), reverse=True)
    return Graph(nearest.indices, nearest.recall, nearest.exact, tuple(sizes), shared.n_copies)


def lay_out_seeds(
    shared: SharedInput, recipe: Recipe, seeds: tuple[int, ...], stages: Stages, fingerprint: str
) -> Layout:
    used = seeds if recipe.is_random else seeds[:1]
    layouts = [
        stages.run(
            f"Laying out {recipe.name}",
            partial(lay_out, shared, recipe, seed),
            key=recipe_key(recipe, fingerprint, seed),
            part=part,
            n_parts=len(used),
        )
        for part, seed in enumerate(used)
    ]
    return joined(layouts)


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
