"""Layouts of an AnnData, from its stored graph where that serves."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from embedlens.engine import FuzzyGraph
from embedlens.engine.starts import KINDS
from embedlens.errors import InputError, check_choice
from embedlens.estimators.tsne import engine_rate
from embedlens.estimators.umap import with_rate_times
from embedlens.numerics.random import Seed, as_seed
from embedlens.numerics.threads import use_threads
from embedlens.recipes import Embedding, Recipe, UmapForces, recipe
from embedlens.tl import slots
from embedlens.tl.source import Source

if TYPE_CHECKING:
    from anndata import AnnData

_SCANPY_UMAP_NAMES = {"maxiter": "n_epochs", "gamma": "repulsion_strength", "init_pos": "init"}


def embed(
    adata: AnnData,
    method: str | Recipe,
    *,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    metric: str | Callable | None = None,
    neighbors_key: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
    rng: Seed = 0,
    n_jobs: int | None = -1,
    **settings: Any,
) -> AnnData | None:
    """Lay the cells out with any method, into obsm["X_NAME"] and uns["NAME"], or both at `key_added`.

    The stored graph is used unless `use_rep`, `n_pcs` or `metric` ask for another. `settings` change the
    method's recipe, and `init` may be a key of obsm. `random_state` is another name for `rng`.
    """
    adata, seed = slots.target(adata, copy), as_seed(settings.pop("random_state", rng))
    source = Source(adata, use_rep, n_pcs, metric).with_stored_graph(neighbors_key)
    method = _with_stored_width(recipe(method), source).with_settings(**_with_start(adata, settings))
    if method.forces is None:
        raise InputError("el.tl leaves PCA to sc.pp.pca, as other layouts are made from obsm['X_pca'].")
    with use_threads(n_jobs):
        # As in scanpy, UMAP is a picture of the stored graph, the one that clusters come from.
        may_search = neighbors_key is None and not isinstance(method.graph, FuzzyGraph)
        index, provenance = source.index_for(method, may_search=may_search)
        embedding = index.lay_out(method, seed)
    adata.obsm[key_added or f"X_{method.name}"] = embedding.coordinates
    adata.uns[key_added or method.name] = {"params": slots.storable(_params(embedding) | provenance)}
    return adata if copy else None


def umap(adata: AnnData, *, alpha: float = 1.0, method: str = "umap", **options: Any) -> AnnData | None:
    """In place of `sc.tl.umap`, with its `maxiter`, `alpha`, `gamma` and `init_pos`, and `embed`'s options.

    `n_neighbors` is the stored graph's, unless it is given.
    """
    check_choice("method of UMAP", method, ["umap"])
    for theirs, ours in _SCANPY_UMAP_NAMES.items():
        if (value := options.pop(theirs, None)) is not None:
            options[ours] = value
    return embed(adata, with_rate_times(recipe("umap"), alpha), **options)


def tsne(adata: AnnData, *, learning_rate: float | str = "auto", **options: Any) -> AnnData | None:
    """In place of `sc.tl.tsne`, with `embed`'s options. `learning_rate` is in scikit-learn's units."""
    rate = engine_rate(learning_rate, max(len(adata), 1))
    return embed(adata, "tsne" if rate is None else recipe("tsne", learning_rate=rate), **options)


def pacmap(adata: AnnData, **options: Any) -> AnnData | None:
    """PaCMAP into obsm["X_pacmap"], with `embed`'s options."""
    return embed(adata, "pacmap", **options)


def balanced(adata: AnnData, **options: Any) -> AnnData | None:
    """t-SNE held to its start, into obsm["X_balanced"], with `embed`'s options."""
    return embed(adata, "balanced", **options)


def _with_stored_width(method: Recipe, source: Source) -> Recipe:
    """UMAP's default graph takes the width that the stored one was built for."""
    width = source.stored.params.get("n_neighbors") if source.stored else None
    is_default = method.forces is not None and method.graph == recipe("umap").graph
    return method.with_settings(n_neighbors=int(width)) if width and is_default else method


def _with_start(adata: AnnData, settings: dict[str, Any]) -> dict[str, Any]:
    init = settings.get("init")
    if not isinstance(init, str) or init in KINDS:
        return settings
    check_choice("start", init, [*KINDS, "paga", *adata.obsm])
    return settings | {"init": np.asarray(adata.obsm[init]) if init in adata.obsm else _paga_start(adata)}


def _paga_start(adata: AnnData) -> np.ndarray:
    """Each cell at its group's place in the drawn PAGA graph; the start's jitter parts them."""
    paga = adata.uns.get("paga", {})
    if "pos" not in paga:
        raise InputError("A start from PAGA needs uns['paga']['pos']. Run sc.tl.paga and sc.pl.paga first.")
    return np.asarray(paga["pos"])[adata.obs[paga["groups"]].cat.codes]


def _params(embedding: Embedding) -> dict[str, Any]:
    params = embedding.settings | {"random_state": embedding.seed}
    if isinstance(embedding.recipe.forces, UmapForces):
        params["a"], params["b"] = embedding.recipe.forces.kernel  # scanpy stores and reads these two
    return params
