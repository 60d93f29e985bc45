"""A study's pieces of work. Each is a function of its arguments alone, so that any process can redo it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from embedlens.comparison.laying_out import joined, lay_out, private_copy, shared_search
from embedlens.measures import score_layouts
from embedlens.neighbors import Neighbors
from embedlens.numerics.space import Space
from embedlens.recipes import Recipe, SharedInput
from embedlens.results import Layout


@dataclass(frozen=True)
class Searched:
    """A matrix, cut to `columns` PCs if that is not None, with the one search that its layouts share."""

    shared: SharedInput
    found: Neighbors
    columns: int | None


def search(X: np.ndarray, metric: str, recipe: Recipe, k: int) -> Searched:
    """Of the input as `recipe` sees it."""
    whole = SharedInput(X, metric, k=k)
    reduction = whole.reduction(recipe)
    shared = whole if reduction is None else reduction[1]
    return Searched(shared, shared_search(shared), reduction and recipe.max_columns)


def lay_out_step(searched: Searched, recipe: Recipe, seed: int) -> Layout:
    shared = private_copy(searched.shared, searched.found)
    layout = lay_out(shared, recipe.after_cut() if searched.columns else recipe, seed)
    return replace(layout, settings=layout.settings | {"max_columns": searched.columns})


def score(
    X: np.ndarray, metric: str, steps: dict[str, list[Layout]], arguments: dict[str, Any]
) -> pd.DataFrame:
    layouts = {name: joined(seeds) for name, seeds in steps.items()}
    return score_layouts(
        Space.of(X, metric),
        {name: layout.coordinates for name, layout in layouts.items()},
        seeds={name: layout.seeds or (None,) for name, layout in layouts.items()},
        **arguments,
    ).table
