"""The built-in methods."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from embedlens.engine import Adam, BinaryGraph, FuzzyGraph, Momentum, PerplexityGraph, Start
from embedlens.errors import InputError, check_choice
from embedlens.recipes.definition import Recipe
from embedlens.recipes.forces import PacmapForces, TrimapForces, TsneForces, UmapForces

PCA = Recipe("pca", forces=None)

TSNE = Recipe(
    "tsne",
    PerplexityGraph(),
    Start("pca", init_size=1e-4),
    TsneForces(),
    Momentum(),
    n_epochs=750,
    early_exaggeration=12.0,
    early_epochs=250,
)

# Long early steps untangle the layout as per-edge SGD's do; the cubic decay then lets it settle.
UMAP = Recipe(
    "umap", FuzzyGraph(), Start("pca", "range", 15.0), UmapForces(), Adam(learning_rate=6.0, decay=3.0)
)

PACMAP = Recipe(
    "pacmap",
    BinaryGraph(scaled_neighbors=True, mutual_twice=True),
    # The original leaves wide input in its own units, which for images makes the start far larger.
    Start("pca", init_size=0.01, init_gain_if_cut=300.0, init_jitter=0.003),
    PacmapForces(phased=True),
    Adam(beta1=0.9, beta2=0.999, decay=0.0),
    n_epochs=450,
    max_columns=100,
    mid_near_ratio=0.5,
)

LOCALMAP = PACMAP.with_settings(name="localmap", local_radius=10.0)

DENSMAP = replace(UMAP, name="densmap", dens_lambda=2.0)

TRIMAP = Recipe(
    "trimap",
    BinaryGraph(n_neighbors=12, scaled_neighbors=True),
    Start("pca", init_size=0.01),
    TrimapForces(),
    Momentum(learning_rate=0.1, max_step=100.0),
    n_epochs=400,
    max_columns=100,
)

MULTISCALE = TSNE.with_settings(name="multiscale", perplexity=(30.0, 300.0))

# Our own: t-SNE held to the arrangement of a stress-fitted PCA. `anchor` runs from local (0) to global (1).
BALANCED = TSNE.with_settings(
    name="balanced", init="mds", anchor=0.11, exaggeration=0.85, n_epochs=600, early_epochs=100
)

METHODS = {
    method.name: method
    for method in (PCA, TSNE, UMAP, PACMAP, BALANCED, LOCALMAP, DENSMAP, TRIMAP, MULTISCALE)
}
DEFAULT_METHODS = ("pca", "tsne", "umap", "pacmap", "balanced")


def recipe(method: str | Recipe, /, **settings: Any) -> Recipe:
    """A built-in method by name ("t-SNE" and "tsne" alike) or a given recipe, with any settings changed."""
    if not isinstance(method, Recipe):
        name = str(method).strip().lower().replace("-", "")
        check_choice("method", name if name in METHODS else method, METHODS)
        method = METHODS[name]
    return method.with_settings(**settings) if settings else method


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """Read KEY=VALUE texts. Commas make a tuple.

    >>> parse_settings(["min-dist=.3", "init=PCA", "perplexity=10,50", "phased=False"])
    {'min_dist': 0.3, 'init': 'pca', 'perplexity': (10, 50), 'phased': False}
    """
    settings = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not (key.strip() and equals and text.strip()):
            raise InputError(f"A setting is written KEY=VALUE, such as min_dist=0.3, not {assignment!r}.")
        values = tuple(_parse_value(part.strip()) for part in text.split(","))
        settings[key.strip().lower().replace("-", "_")] = values if len(values) > 1 else values[0]
    return settings


def _parse_value(text: str) -> Any:
    for number in int, float:
        try:
            return number(text)
        except ValueError:
            continue
    return {"true": True, "false": False, "none": None}.get(text.lower(), text.lower())
