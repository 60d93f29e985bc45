"""UMAP and densMAP."""

from embedlens.engine import Adam, FuzzyGraph, Start
from embedlens.recipes.definition import Recipe
from embedlens.recipes.forces import UmapForces

# Long early steps untangle the layout as per-edge SGD's do; the cubic decay then lets it settle.
UMAP = Recipe(
    "umap", FuzzyGraph(), Start("pca", "range", 15.0), UmapForces(), Adam(learning_rate=6.0, decay=3.0)
)

DENSMAP = UMAP.with_settings(name="densmap", dens_lambda=2.0)
