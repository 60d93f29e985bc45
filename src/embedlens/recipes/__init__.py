"""Methods as recipes over the engine, and the stages that lay an input out with them."""

from embedlens.recipes.catalog import DEFAULT_METHODS, METHODS, changed_settings, parse_settings, recipe
from embedlens.recipes.definition import Recipe
from embedlens.recipes.forces import Forces, PacmapForces, TrimapForces, TsneForces, UmapForces
from embedlens.recipes.method import Method
from embedlens.recipes.placing import PLACING_K, place_by_neighbors
from embedlens.recipes.points import Points
from embedlens.recipes.shared import SHARED_K, SharedInput, embed
from embedlens.recipes.stages import Embedding, all_rows, find_neighbors, lay_out

__all__ = [
    "DEFAULT_METHODS",
    "METHODS",
    "PLACING_K",
    "SHARED_K",
    "Embedding",
    "Forces",
    "Method",
    "PacmapForces",
    "Points",
    "Recipe",
    "SharedInput",
    "TrimapForces",
    "TsneForces",
    "UmapForces",
    "all_rows",
    "changed_settings",
    "embed",
    "find_neighbors",
    "lay_out",
    "parse_settings",
    "place_by_neighbors",
    "recipe",
]
