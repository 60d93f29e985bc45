"""Where scanpy keeps things in an AnnData, and what a file can hold."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from embedlens import io
from embedlens.errors import InputError, check_choice, check_number
from embedlens.reference import ReferenceOptions, freeze

if TYPE_CHECKING:
    from anndata import AnnData

PCA = "X_pca"
NEIGHBORS = "neighbors"

_SCANPY_PCS = 50  # scanpy takes X itself if it has no more columns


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
        adata._init_as_actual(adata.copy())
    return adata


def representation_key(adata: AnnData, use_rep: str | None, n_pcs: int | None) -> str:
    """scanpy's choice of "X" or a key of obsm."""
    if use_rep is not None:
        return use_rep
    is_narrow = adata.n_vars <= _SCANPY_PCS and adata.X is not None
    return "X" if n_pcs == 0 or is_narrow else PCA


def representation(adata: AnnData, use_rep: str | None, n_pcs: int | None) -> Any:
    """The matrix that scanpy would take. If that is a PCA that is missing, it is computed and stored."""
    if n_pcs is not None:
        check_number("n_pcs", n_pcs, 0, whole=True)
    key = representation_key(adata, use_rep, n_pcs)
    if use_rep is None and key == PCA and PCA not in adata.obsm:
        _add_pca(adata, n_pcs or _SCANPY_PCS)
        return adata.obsm[PCA]
    check_choice("representation", key, [*adata.obsm, *["X"] * (key != "X" or adata.X is not None)])
    if key == "X":
        return io.in_memory(io.read(adata).X) if adata.isbacked else io.in_memory(adata.X)
    matrix = adata.obsm[key]
    matrix = matrix.to_numpy() if isinstance(matrix, pd.DataFrame) else io.in_memory(matrix)
    if n_pcs and n_pcs > matrix.shape[1]:
        raise InputError(f"n_pcs is {n_pcs}, but obsm[{key!r}] has {matrix.shape[1]} columns. Ask for fewer.")
    return matrix[:, :n_pcs] if n_pcs else matrix


def _add_pca(adata: AnnData, count: int) -> None:
    """By the rule of a comparison, so that raw counts are normalised first and X is left as it is."""
    reference = freeze(io.read(adata), ReferenceOptions(use_rep="X", pcs=count))
    adata.obsm[PCA] = np.array(reference.X)
    adata.uns["pca"] = {"params": {"made_from": reference.summary}}


def storable(params: Mapping[str, Any]) -> dict[str, Any]:
    """Parameters as values that come back from an h5ad file as they went in."""
    return {key: _plain(value) for key, value in params.items() if _plain(value) is not None}


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return storable(value) or None
    if isinstance(value, list | tuple):
        return np.array(value) if value else None
    return getattr(value, "__name__", type(value).__name__) if callable(value) else value
