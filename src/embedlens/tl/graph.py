"""A neighbour graph in scanpy's slots."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from scipy.sparse import csr_matrix

from embedlens.errors import InputError
from embedlens.neighbors import search
from embedlens.numerics.random import Seed
from embedlens.numerics.threads import use_threads
from embedlens.recipes import recipe
from embedlens.reference.representations import Representation
from embedlens.reference.stored import SCANPY_PCS, scanpys_choice
from embedlens.reference.stored_graph import NEIGHBORS
from embedlens.tl import slots

if TYPE_CHECKING:
    from anndata import AnnData


def neighbors(
    adata: AnnData,
    n_neighbors: int = recipe("umap").to_dict()["n_neighbors"],
    n_pcs: int | None = None,
    *,
    use_rep: Any = None,
    distances: Any = None,
    metric: str | Callable | None = None,
    metric_kwds: Mapping[str, Any] | None = None,
    method: str = "umap",
    knn: bool = True,
    transformer: Any = None,
    key_added: str | None = None,
    copy: bool = False,
    rng: Seed = 0,
    random_state: Seed = None,
    n_jobs: int | None = -1,
) -> AnnData | None:
    """In place of `sc.pp.neighbors`: fills obsp["distances"], obsp["connectivities"] and uns["neighbors"].

    `n_neighbors` counts the cell itself. `distances`, cells × cells, replace the search of a representation.
    The graph is the same for every `rng` or `random_state`.
    """
    _refuse_other_graphs(method, knn, transformer)
    adata, use_rep = slots.target(adata, copy), slots.scanpy_use_rep(use_rep, n_pcs)
    graph = recipe("umap", n_neighbors=n_neighbors).for_size(adata.n_obs).graph
    with use_threads(n_jobs):
        if distances is None:
            rows, params = _rows_to_search(adata, use_rep, n_pcs)
            near = search(
                rows, graph.n_others, metric=metric or "euclidean", metric_params=metric_kwds, for_layout=True
            )
        else:
            _check_distances(adata, distances, use_rep, n_pcs)
            near, params = search(distances, graph.n_others, metric="precomputed"), {}
        connectivities = csr_matrix(graph.edges(near))
    prefix = "" if key_added is None else f"{key_added}_"
    adata.obsp[f"{prefix}distances"] = near.to_sparse()
    adata.obsp[f"{prefix}connectivities"] = connectivities
    params |= {"n_neighbors": near.k + 1, "method": method, "recall": near.recall}
    adata.uns[key_added or NEIGHBORS] = {
        "connectivities_key": f"{prefix}connectivities",
        "distances_key": f"{prefix}distances",
        "params": slots.storable(params | {"metric": metric or "euclidean", "metric_kwds": metric_kwds}),
    }
    return adata if copy else None


def _refuse_other_graphs(method: str, knn: bool, transformer: Any) -> None:
    if transformer is not None:
        raise InputError(
            "el.tl.neighbors is a search of its own, so it takes no transformer. "
            "Leave it out, or give it to sc.pp.neighbors."
        )
    if method != "umap" or not knn:
        lacking = f"method={method!r}" if knn else "knn=False"
        raise InputError(
            f"el.tl.neighbors does not offer {lacking}. "
            "For other weights, use sc.pp.neighbors(..., transformer=el.KNeighborsTransformer())."
        )


def _check_distances(adata: AnnData, distances: Any, use_rep: str | None, n_pcs: int | None) -> None:
    if use_rep is not None or n_pcs is not None:
        raise InputError("With distances, no representation is searched. Leave out use_rep and n_pcs.")
    if (shape := getattr(distances, "shape", None)) != (adata.n_obs, adata.n_obs):
        raise InputError(
            f"distances must be a matrix of {adata.n_obs:,} × {adata.n_obs:,} cells, not {shape}."
        )


def _rows_to_search(adata: AnnData, use_rep: str | None, n_pcs: int | None) -> tuple[Any, dict[str, Any]]:
    """scanpy's choice of a matrix, and the parameters that lead every version of it back to that matrix."""
    dataset = slots.as_dataset(adata)
    if use_rep is not None:
        Representation.asked_for(use_rep, dataset)
    chosen = scanpys_choice(dataset, use_rep, n_pcs)
    if chosen is None:
        rows, chosen = slots.default_matrix(adata, n_pcs or SCANPY_PCS)
        if chosen is None:
            raise InputError(f"n_pcs is {n_pcs}, and X has no more columns. Ask for fewer, or use_rep='X'.")
        return rows, {"n_pcs": n_pcs and rows.shape[1]}
    slots.check_n_pcs(chosen, n_pcs, dataset)
    if chosen.slot == "layers":
        return chosen.load(dataset), {"layer": chosen.key}
    is_scanpys_default = use_rep is None and chosen.key in ("X", slots.PCA.key)
    return chosen.load(dataset), {"use_rep": None if is_scanpys_default else chosen.key, "n_pcs": n_pcs}
