"""Methods as recipes over the engine, and laying an input out with them."""

from embedlens.recipes.catalog import DEFAULT_METHODS, METHODS, parse_settings, recipe
from embedlens.recipes.definition import Recipe
from embedlens.recipes.forces import PacmapForces, TrimapForces, TsneForces, UmapForces
from embedlens.recipes.placing import PLACING_K, place, place_by_neighbors
from embedlens.recipes.shared import SHARED_K, Embedding, SharedInput, embed

__all__ = [
    "DEFAULT_METHODS",
    "METHODS",
    "PLACING_K",
    "SHARED_K",
    "Embedding",
    "PacmapForces",
    "Recipe",
    "SharedInput",
    "TrimapForces",
    "TsneForces",
    "UmapForces",
    "embed",
    "parse_settings",
    "place",
    "place_by_neighbors",
    "recipe",
]
