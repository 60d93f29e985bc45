"""AnnData in memory, in h5ad files and in zarr stores."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from embedlens.errors import InputError
from embedlens.io import encodings
from embedlens.io.dataset import Dataset, axis
from embedlens.io.encodings import encoding, read_element, read_matrices, read_matrix
from embedlens.io.matrices import as_rows
from embedlens.io.stores import is_zarr, open_store

MATRIX_SLOTS = ("obsm", "obsp", "varm", "layers")
_SETTINGS = ("params", "distances_key", "connectivities_key", "variance", "variance_ratio")


def from_anndata(adata: Any) -> Dataset:
    """Shares the caller's matrices, and never writes to them."""
    path = Path(adata.filename) if adata.isbacked and not adata.is_view else None
    if path is not None:
        X, raw = (read_matrix(path, adata.file[key]) if key in adata.file else None for key in ("X", "raw/X"))
    else:
        X, raw = as_rows(adata.X, "X"), None if adata.raw is None else adata.raw.X
    obs = as_axis(adata.obs)
    slots: dict[str, Any] = {
        slot: {key: value for key, value in getattr(adata, slot).items() if key is not None}
        for slot in MATRIX_SLOTS
    }
    return Dataset(
        X,
        obs,
        as_axis(adata.var),
        "anndata",
        "AnnData" if path is None else path.name,
        uns=dict(adata.uns),
        raw=None if raw is None else Dataset(raw, obs, as_axis(adata.raw.var), "anndata"),
        paths=() if path is None else (path,),
        store=path,
        **slots,
    )


def read_anndata(path: Path, store: Any) -> Dataset:
    if "obs" not in store or "var" not in store:
        raise InputError(f"{path.name} is not an AnnData store: it has no obs and var.")
    is_old = encoding(store) == ("", "")
    return replace(from_anndata(load_whole(path)) if is_old else from_group(path, store), store=path)


def load_whole(path: Path) -> Any:
    import anndata

    with open_store(path) as store, encodings.decoding(store):
        return anndata.read_zarr(store) if is_zarr(path) else anndata.read_h5ad(path)


def from_group(path: Path, group: Any) -> Dataset:
    """A group that encodes an AnnData. Its matrices stay on disk."""
    if encoding(group) != encodings.ANNDATA:
        raise encodings.unknown_encoding(group)
    obs, var = as_axis(read_element(group["obs"])), as_axis(read_element(group["var"]))
    X = read_matrix(path, group["X"]) if "X" in group else None
    if X is not None and X.shape != (len(obs), len(var)):
        raise InputError(
            f"{path.name} is inconsistent: X has shape {X.shape}, but there are {len(obs):,} cells "
            f"and {len(var):,} features. Export it again."
        )
    slots: dict[str, Any] = {slot: read_matrices(path, group.get(slot)) for slot in MATRIX_SLOTS}
    raw = _read_raw(path, group.get("raw"), obs)
    return Dataset(X, obs, var, "anndata", uns=_read_settings(group.get("uns")), raw=raw, **slots)


def _read_raw(path: Path, group: Any, obs: pd.DataFrame) -> Dataset | None:
    if encoding(group)[0] != "raw":
        return None
    if encoding(group) != encodings.RAW:
        raise encodings.unknown_encoding(group)
    return Dataset(read_matrix(path, group["X"]), obs, as_axis(read_element(group["var"])), "anndata")


def _read_settings(uns: Any) -> Mapping[str, Any]:
    """The part of `uns` that says how the data was processed. The rest can be images and whole tables."""
    if uns is None:
        return {}
    if not encodings.is_plain_dict(uns):
        return read_element(uns)
    settings = {}
    for key, node in encodings.members(uns):
        is_newer_dict = encoding(node)[0] == "dict" and encoding(node) != encodings.PLAIN_DICT
        if key in ("log1p", "pca") or key.endswith("_colors") or is_newer_dict:
            settings[key] = read_element(node)
        elif encoding(node) == encodings.PLAIN_DICT and "params" in node:
            settings[key] = {part: read_element(node[part]) for part in _SETTINGS if part in node}
    return settings


def as_axis(frame: Any) -> pd.DataFrame:
    frame = frame if isinstance(frame, pd.DataFrame) else frame.to_memory()  # anndata's lazy table
    return axis(frame.index, frame)
