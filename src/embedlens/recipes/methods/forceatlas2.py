"""ForceAtlas2 on UMAP's graph with Gephi's defaults, as in scanpy's `draw_graph`."""

from embedlens.engine import FuzzyGraph, Start
from embedlens.engine.optimizers.adaptive_speed import AdaptiveSpeed
from embedlens.recipes.definition import Recipe
from embedlens.recipes.forces.forceatlas2 import ForceAtlas2Forces

FORCEATLAS2 = Recipe(
    "forceatlas2",
    FuzzyGraph(),
    Start("spectral", init_size=100.0),
    ForceAtlas2Forces(),
    AdaptiveSpeed(),
    n_epochs=500,
)
