"""PaCMAP and LocalMAP."""

from embedlens.engine import Adam, BinaryGraph, Start
from embedlens.engine.terms.mid_near import MidNearRegularizer
from embedlens.recipes.definition import Recipe
from embedlens.recipes.forces import PacmapForces

PACMAP = Recipe(
    "pacmap",
    BinaryGraph(scaled_neighbors=True, mutual_twice=True),
    # The original leaves wide input in its own units, which for images makes the start far larger.
    Start("pca", init_size=0.01, init_gain_if_cut=300.0, init_jitter=0.003),
    PacmapForces(phased=True),
    Adam(beta1=0.9, beta2=0.999, decay=0.0),
    n_epochs=450,
    max_columns=100,
    regularizers=(MidNearRegularizer(0.5),),
)

LOCALMAP = PACMAP.with_settings(name="localmap", local_radius=10.0)
