"""t-SNE with openTSNE's defaults, and with two perplexities (Kobak and Berens 2019)."""

from embedlens.engine import Exaggeration, Momentum, PerplexityGraph, Start
from embedlens.recipes.definition import Recipe
from embedlens.recipes.forces import TsneForces

TSNE = Recipe(
    "tsne",
    PerplexityGraph(),
    Start("pca", init_size=1e-4),
    TsneForces(),
    Momentum(momentum=0.85),
    Exaggeration(early_exaggeration=12.0),
    n_epochs=450,
)

MULTISCALE = TSNE.with_settings(name="multiscale", perplexity=(30.0, 300.0))
