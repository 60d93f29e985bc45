"""Where scanpy keeps things in an AnnData, and what a file can hold."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from embedlens import io
from embedlens.errors import InputError, check_number
from embedlens.io.dataset import Dataset
from embedlens.reference import Outcome, ReferenceOptions, compute
from embedlens.reference.representations import Representation, representation_name

if TYPE_CHECKING:
    from anndata import AnnData

PCA = Representation("obsm", "X_pca")


def target(adata: Any, copy: bool) -> AnnData:
    """The object to write to. As in scanpy, a view that is written to becomes an object of its own."""
    if not all(hasattr(adata, slot) for slot in ("obs", "obsm", "obsp", "uns")):
        raise InputError(
            f"el.tl works on an AnnData, not a {type(adata).__name__}. "
            "For a matrix, use el.embed or el.compare."
        )
    if adata.n_obs < 2:
        raise InputError(f"At least 2 cells are needed, and there are {adata.n_obs}.")
    if copy:
        return adata.to_memory(copy=True) if adata.isbacked else adata.copy()
    if adata.is_view:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that the view is being modified, which is the purpose
            adata.obs = adata.obs.copy()
    return adata


def as_dataset(adata: AnnData) -> Dataset:
    """For the reader of stored analyses. Unlike `io.read`, it makes no pass over X."""
    if adata.isbacked:
        return io.read(adata)
    slots: dict[str, Any] = {
        slot: {key: value for key, value in getattr(adata, slot).items() if key is not None}
        for slot in ("obsm", "obsp", "layers")
    }
    return Dataset(adata.X, adata.obs, adata.var, "anndata", "AnnData", uns=adata.uns, **slots)


def scanpy_use_rep(use_rep: Any, n_pcs: int | None) -> str | None:
    """To scanpy, `n_pcs=0` is another way to ask for X."""
    if n_pcs is not None:
        check_number("n_pcs", n_pcs, 0, whole=True)
    return "X" if use_rep is None and n_pcs == 0 else representation_name(use_rep)


def check_n_pcs(representation: Representation, n_pcs: int | None, dataset: Dataset) -> None:
    if n_pcs and representation.slot == "obsm" and n_pcs > (width := representation.width(dataset)):
        raise InputError(
            f"n_pcs is {n_pcs}, but obsm[{representation.key!r}] has {width} columns. Ask for fewer."
        )


def default_matrix(adata: AnnData, n_pcs: int | None) -> tuple[np.ndarray, Representation | None]:
    """What a comparison makes of X, which is left as it is. PCs are stored as by `sc.pp.pca`."""
    dataset = io.read(adata)
    outcome = compute(dataset, ReferenceOptions(use_rep="X", pcs=n_pcs), with_quality=False)
    matrix = np.array(outcome.reference.X)
    if outcome.reference.pca is None:
        return matrix, None
    adata.obsm[PCA.key] = matrix
    _store_loadings(adata, dataset, outcome)
    return matrix, PCA


def _store_loadings(adata: AnnData, dataset: Dataset, outcome: Outcome) -> None:
    reference, components = outcome.reference, outcome.reference.pca
    assert components is not None and outcome.transform is not None  # noqa: PT018
    genes = np.arange(adata.n_vars)
    if len(dataset.var) < adata.n_vars:  # reading left some out, such as antibodies
        genes = np.flatnonzero(adata.var_names.isin(dataset.var.index))[: len(dataset.var)]
    if outcome.transform.columns is not None:
        genes = genes[outcome.transform.columns]
    # With zeros for the genes that were not used, no mask is needed and `var` stays as it is.
    loadings = np.zeros((adata.n_vars, len(components.variance)), np.float32)
    loadings[genes] = components.loadings
    adata.varm["PCs"] = loadings
    adata.uns["pca"] = {
        "params": {
            "zero_center": True,
            "use_highly_variable": False,
            "mask_var": None,
            "made_from": reference.summary,
        },
        "variance": components.variance,
        "variance_ratio": components.variance / components.total_variance,
    }


def storable(params: Mapping[str, Any]) -> dict[str, Any]:
    """Parameters as values that come back from an h5ad file as they went in."""
    return {key: _plain(value) for key, value in params.items() if _plain(value) is not None}


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return storable(value) or None
    if isinstance(value, list | tuple):
        return np.array(value) if value else None
    return getattr(value, "__name__", type(value).__name__) if callable(value) else value
