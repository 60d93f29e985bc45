"""UMAP and densMAP."""

from embedlens.engine import Adam, FuzzyGraph, Start
from embedlens.recipes.definition import Recipe
from embedlens.recipes.forces import UmapForces

# The start is smaller than a finished layout: a gap that a wide start opens in a trajectory never closes.
# The warm-up lets neighbours gather first. Long steps then untangle them, as per-edge SGD's do, and the steep
# decay lets the layout settle.
UMAP = Recipe(
    "umap",
    FuzzyGraph(),
    Start("pca", "range", 12.0, init_evening=0.3, init_smoothing=12),
    UmapForces(),
    Adam(learning_rate=5.0, decay=2.5, warmup=32),
)

DENSMAP = UMAP.with_settings(name="densmap", dens_lambda=2.0)
