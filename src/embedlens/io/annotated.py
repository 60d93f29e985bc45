"""AnnData in memory, in h5ad files and in zarr stores.

The common elements of the current on-disk format are read here, because importing anndata takes longer than
reading most files and it would load every matrix. Everything else is left to anndata.
"""

import shutil
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
import scipy.sparse

from embedlens.errors import InputError
from embedlens.io.dataset import Dataset, axis
from embedlens.io.matrices import StoredMatrix, as_rows, in_memory
from embedlens.io.output import atomic_file
from embedlens.io.stores import is_zarr, open_store, read_array

_SETTINGS = ("params", "distances_key", "connectivities_key")
_MAPPINGS = ("obsm", "obsp", "varm", "layers")


def from_anndata(adata: Any) -> Dataset:
    """Shares the caller's matrices, and never writes to them."""
    is_on_disk = adata.isbacked and not adata.is_view
    if is_on_disk:
        path = Path(adata.filename)
        X, raw = (_matrix(path, adata.file[key]) if key in adata.file else None for key in ("X", "raw/X"))
    else:
        X, raw = as_rows(adata.X, "X"), None if adata.raw is None else adata.raw.X
    obs = _frame(adata.obs)
    slots: dict[str, Any] = {
        slot: {key: value for key, value in getattr(adata, slot).items() if key is not None}
        for slot in _MAPPINGS
    }
    return Dataset(
        X,
        obs,
        _frame(adata.var),
        "anndata",
        path.name if is_on_disk else "AnnData",
        uns=dict(adata.uns),
        raw=None if raw is None else Dataset(raw, obs, _frame(adata.raw.var), "anndata"),
        paths=(path,) if is_on_disk else (),
        **slots,
    )


def read_anndata(path: Path, store: Any) -> Dataset:
    if "obs" not in store or "var" not in store:
        raise InputError(f"{path.name} is not an AnnData store: it has no obs and var.")
    is_current = _encoding(store) == "anndata"
    return _from_store(path, store) if is_current else from_anndata(_read_with_anndata(path))


def _read_with_anndata(path: Path) -> Any:
    import anndata

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the age of the format, and repeated names
        if not is_zarr(path):
            return anndata.read_h5ad(path)
        with open_store(path) as store:
            return anndata.read_zarr(store)


def _from_store(path: Path, store: Any) -> Dataset:
    def matrices(slot: str) -> dict[str, Any]:
        return {key: _matrix(path, node) for key, node in _members(store.get(slot))}

    obs, var = _frame(_element(store["obs"])), _frame(_element(store["var"]))
    X = _matrix(path, store["X"]) if "X" in store else None
    if X is not None and X.shape != (len(obs), len(var)):
        raise InputError(
            f"{path.name} is inconsistent: X has shape {X.shape}, but there are {len(obs):,} cells "
            f"and {len(var):,} features. Export it again."
        )
    raw = None
    if _encoding(store.get("raw")) == "raw":
        raw = Dataset(_matrix(path, store["raw/X"]), obs, _frame(_element(store["raw/var"])), "anndata")
    uns = _settings(store.get("uns"))
    slots: dict[str, Any] = {slot: matrices(slot) for slot in _MAPPINGS}
    return Dataset(X, obs, var, "anndata", uns=uns, raw=raw, **slots)


def _settings(uns: Any) -> dict[str, Any]:
    """The part of `uns` that says how the data was processed. The rest can be images and whole tables."""
    settings = {}
    for key, node in _members(uns):
        if key in ("log1p", "pca") or key.endswith("_colors"):
            settings[key] = _element(node)
        elif _encoding(node) == "dict" and "params" in node:
            settings[key] = {part: _element(node[part]) for part in _SETTINGS if part in node}
    return settings


def _members(group: Any) -> list[tuple[str, Any]]:
    if group is None:
        return []
    return sorted(
        group.items() if isinstance(group, h5py.Group) else group.members(), key=lambda item: item[0]
    )


def _encoding(node: Any) -> str | None:
    encoding = None if node is None else node.attrs.get("encoding-type")
    return encoding.decode() if isinstance(encoding, bytes) else encoding


def _matrix(path: Path, node: Any) -> Any:
    encoding = _encoding(node)
    if encoding in ("csr_matrix", "csc_matrix"):
        return StoredMatrix.at(path, node, encoding[:3], node.attrs["shape"])
    if encoding in ("array", None) and getattr(node, "ndim", 0) == 2:
        return StoredMatrix.at(path, node, "dense", node.shape)
    return None if encoding == "awkward-array" else _element(node)


def _element(node: Any) -> Any:
    match _encoding(node):
        case "array" | "string-array" | "string" | "numeric-scalar":
            return read_array(node)
        case "dict":
            return {key: _element(member) for key, member in _members(node)}
        case "categorical":
            return pd.Categorical.from_codes(node["codes"][()], _element(node["categories"]))
        case "nullable-string-array":
            return np.where(node["mask"][()], None, read_array(node["values"]))
        case "dataframe" if node.attrs["encoding-version"] == "0.2.0":
            columns = {name: _element(node[name]) for name in node.attrs["column-order"]}
            return pd.DataFrame(columns, index=_element(node[node.attrs["_index"]]))
    from anndata.io import read_elem

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return read_elem(node)


def _frame(frame: Any) -> pd.DataFrame:
    frame = frame if isinstance(frame, pd.DataFrame) else frame.to_memory()  # anndata's lazy table
    return axis(frame.index, frame)


def write_annotated(
    dataset: Dataset,
    path: Path,
    *,
    obsm: Mapping[str, np.ndarray],
    uns: Mapping[str, Any],
    force: bool = False,
) -> None:
    """Write the data as h5ad with more entries. A current h5ad file is copied, so nothing in it is lost."""
    from anndata.io import write_elem

    with atomic_file(path, force=force, inputs=dataset.paths) as staging:
        _write_h5ad(dataset, staging)
        with h5py.File(staging, "r+") as file:
            for slot, entries in {"obsm": obsm, "uns": uns}.items():
                if slot not in file:
                    write_elem(file, slot, {})
                for key, value in entries.items():
                    write_elem(file[slot], key, value)


def _write_h5ad(dataset: Dataset, path: Path) -> None:
    import anndata

    with warnings.catch_warnings(), anndata.settings.override(allow_write_nullable_strings=True):
        warnings.simplefilter("ignore", UserWarning)  # repeated names, which stay as they are
        if dataset.origin != "anndata" or not dataset.paths:
            _to_anndata(dataset).write_h5ad(path)
            return
        source = dataset.paths[0]
        with open_store(source) as store:
            if _encoding(store) != "anndata":
                _read_with_anndata(source).write_h5ad(path)
            elif not is_zarr(source):
                shutil.copyfile(source, path)
            else:
                _convert_zarr(store, path)


def _convert_zarr(store: Any, path: Path) -> None:
    from anndata.io import read_elem, write_elem

    with h5py.File(path, "w") as file:
        file.attrs.update({key: store.attrs[key] for key in ("encoding-type", "encoding-version")})
        for key, node in _members(store):
            if (element := {} if key == "uns" else read_elem(node)) is not None:
                write_elem(file, key, element)
        for key, node in _members(store.get("uns")):
            with suppress(ValueError):  # a data type newer than the installed zarr
                write_elem(file["uns"], key, read_elem(node))


def _to_anndata(dataset: Dataset) -> Any:
    import anndata

    def load(matrix: Any) -> Any:
        matrix = in_memory(matrix)
        return scipy.sparse.csr_matrix(matrix) if scipy.sparse.issparse(matrix) else matrix

    def storable(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.rename(columns=lambda name: str(name).replace("/", "_"))  # HDF5's path separator

    slots: dict[str, Any] = {
        slot: {key: load(value) for key, value in getattr(dataset, slot).items()} for slot in _MAPPINGS
    }
    adata = anndata.AnnData(
        load(dataset.X), storable(dataset.obs), storable(dataset.var), dict(dataset.uns), **slots
    )
    if dataset.raw is not None:
        adata.raw = _to_anndata(dataset.raw)
    return adata
