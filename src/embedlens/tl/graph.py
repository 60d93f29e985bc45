"""A neighbour graph in scanpy's slots."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from scipy.sparse import csr_matrix

from embedlens.errors import InputError
from embedlens.estimators.indexes import index_of
from embedlens.numerics.random import Seed
from embedlens.numerics.threads import use_threads
from embedlens.recipes import recipe
from embedlens.tl import slots

if TYPE_CHECKING:
    from anndata import AnnData


def neighbors(
    adata: AnnData,
    n_neighbors: int = recipe("umap").to_dict()["n_neighbors"],
    *,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    metric: str | Callable = "euclidean",
    metric_kwds: Mapping[str, Any] | None = None,
    method: str = "umap",
    knn: bool = True,
    key_added: str | None = None,
    copy: bool = False,
    rng: Seed = 0,
    random_state: Seed = None,
    n_jobs: int | None = -1,
) -> AnnData | None:
    """In place of `sc.pp.neighbors`: fills obsp["distances"], obsp["connectivities"] and uns["neighbors"].

    `n_neighbors` counts the cell itself. The graph is the same for every `rng` or `random_state`.
    """
    if method != "umap" or not knn:
        lacking = f"method={method!r}" if knn else "knn=False"
        raise InputError(
            f"el.tl.neighbors does not offer {lacking}. "
            "For other weights, use sc.pp.neighbors(..., transformer=el.KNeighborsTransformer())."
        )
    adata = slots.target(adata, copy)
    graph = recipe("umap", n_neighbors=n_neighbors).for_size(adata.n_obs).graph
    with use_threads(n_jobs):
        rows = slots.representation(adata, use_rep, n_pcs)
        near = index_of(rows, metric, dict(metric_kwds or {})).neighbors(graph.n_others)
        connectivities = csr_matrix(graph.edges(near))
    prefix = "" if key_added is None else f"{key_added}_"
    adata.obsp[f"{prefix}distances"] = near.to_sparse()
    adata.obsp[f"{prefix}connectivities"] = connectivities
    params = {"n_neighbors": near.k + 1, "method": method, "metric": metric, "metric_kwds": metric_kwds}
    adata.uns[key_added or slots.NEIGHBORS] = {
        "connectivities_key": f"{prefix}connectivities",
        "distances_key": f"{prefix}distances",
        "params": slots.storable(params | {"use_rep": use_rep, "n_pcs": n_pcs, "recall": near.recall}),
    }
    return adata if copy else None
