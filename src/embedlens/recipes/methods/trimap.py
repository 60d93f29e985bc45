"""TriMap."""

from embedlens.engine import BinaryGraph, Momentum, Start
from embedlens.recipes.definition import Recipe
from embedlens.recipes.forces import TrimapForces

TRIMAP = Recipe(
    "trimap",
    BinaryGraph(n_neighbors=12, scaled_neighbors=True),
    Start("pca", init_size=0.01),
    TrimapForces(),
    Momentum(learning_rate=0.1, max_step=100.0),
    n_epochs=400,
    max_columns=100,
)
