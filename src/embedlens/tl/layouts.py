"""Layouts of an AnnData, from its stored graph where that serves."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from embedlens.engine import STARTS
from embedlens.errors import InputError, check_choice
from embedlens.estimators.tsne import engine_rate
from embedlens.estimators.umap import with_rate_times
from embedlens.numerics.random import Seed, as_seed
from embedlens.numerics.threads import use_threads
from embedlens.recipes import Embedding, Method, UmapForces, recipe
from embedlens.reference.representations import layout_keys
from embedlens.tl import slots
from embedlens.tl.inputs import LayoutInput

if TYPE_CHECKING:
    from anndata import AnnData

_SCANPY_UMAP_NAMES = {"maxiter": "n_epochs", "gamma": "repulsion_strength", "init_pos": "init"}

_log = logging.getLogger("embedlens")


def embed(
    adata: AnnData,
    method: str | Method,
    *,
    use_rep: Any = None,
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
    method = recipe(method)
    if method.is_linear:
        raise InputError("el.tl leaves PCA to sc.pp.pca, as other layouts are made from obsm['X_pca'].")
    with use_threads(n_jobs):
        source = LayoutInput.of(adata, use_rep, n_pcs, metric, neighbors_key)
        method = source.with_stored_width(method).with_settings(**_with_start(adata, settings))
        drawn = source.draw(method, seed)
    if drawn.note is not None:
        _log.warning(drawn.note)
    for key in [key_added] if key_added else layout_keys(adata.obsm, method.name):
        adata.obsm[key] = drawn.embedding.coordinates.copy()
    params = _params(drawn.embedding) | drawn.provenance | {"note": drawn.note}
    adata.uns[key_added or method.name] = {"params": slots.storable(params)}
    return adata if copy else None


def umap(adata: AnnData, *, alpha: float = 1.0, method: str = "umap", **options: Any) -> AnnData | None:
    """In place of `sc.tl.umap`, with its `maxiter`, `alpha`, `gamma` and `init_pos`, and `embed`'s options.

    It draws the stored connectivities, unless `n_neighbors` asks for another graph.
    """
    check_choice("method of UMAP", method, ["umap"])
    for theirs, ours in _SCANPY_UMAP_NAMES.items():
        if (value := options.pop(theirs, None)) is not None:
            options[ours] = value
    return embed(adata, with_rate_times(recipe("umap"), alpha), **options)


def tsne(
    adata: AnnData,
    n_pcs: int | None = None,
    *,
    learning_rate: float | str = "auto",
    use_fast_tsne: bool = False,
    **options: Any,
) -> AnnData | None:
    """In place of `sc.tl.tsne`, with `embed`'s options. `learning_rate` is in scikit-learn's units.

    `use_fast_tsne` chooses among scanpy's implementations, and there is only one here.
    """
    rate = engine_rate(learning_rate, max(len(adata), 1))
    return embed(
        adata, "tsne" if rate is None else recipe("tsne", learning_rate=rate), n_pcs=n_pcs, **options
    )


def pacmap(adata: AnnData, **options: Any) -> AnnData | None:
    """PaCMAP into obsm["X_pacmap"], with `embed`'s options."""
    return embed(adata, "pacmap", **options)


def balanced(adata: AnnData, **options: Any) -> AnnData | None:
    """The balanced layout into obsm["X_balanced"], with `embed`'s options."""
    return embed(adata, "balanced", **options)


def phate(adata: AnnData, **options: Any) -> AnnData | None:
    """PHATE into obsm["X_phate"], with `embed`'s options."""
    return embed(adata, "phate", **options)


def forceatlas2(adata: AnnData, **options: Any) -> AnnData | None:
    """ForceAtlas2 into obsm["X_forceatlas2"], with `embed`'s options."""
    return embed(adata, "forceatlas2", **options)


def _with_start(adata: AnnData, settings: dict[str, Any]) -> dict[str, Any]:
    init = settings.get("init")
    if not isinstance(init, str) or init in STARTS:
        return settings
    check_choice("start", init, [*STARTS, "paga", *adata.obsm])
    return settings | {"init": np.asarray(adata.obsm[init]) if init in adata.obsm else _paga_start(adata)}


def _paga_start(adata: AnnData) -> np.ndarray:
    """Each cell at its group's place in the drawn PAGA graph; the start's jitter parts them."""
    paga = adata.uns.get("paga", {})
    if "pos" not in paga:
        raise InputError("A start from PAGA needs uns['paga']['pos']. Run sc.tl.paga and sc.pl.paga first.")
    return np.asarray(paga["pos"])[adata.obs[paga["groups"]].cat.codes]


def _params(embedding: Embedding) -> dict[str, Any]:
    params = embedding.settings | {"random_state": embedding.seed}
    forces = getattr(embedding.recipe, "forces", None)
    if isinstance(forces, UmapForces):
        params["a"], params["b"] = forces.kernel  # scanpy stores and reads these two
    return params
