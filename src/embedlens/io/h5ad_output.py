"""The data as an h5ad file, with layouts added."""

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

from embedlens.io import encodings
from embedlens.io.annotated import MATRIX_SLOTS, load_whole
from embedlens.io.dataset import Dataset
from embedlens.io.matrices import in_memory
from embedlens.io.output import atomic_file
from embedlens.io.stores import is_zarr, open_store


def write_annotated(
    dataset: Dataset,
    path: Path,
    *,
    obsm: Mapping[str, np.ndarray],
    uns: Mapping[str, Any],
    rows: np.ndarray | None = None,
    force: bool = False,
) -> None:
    """Write the data as h5ad with more entries. A current h5ad file is copied, so nothing in it is lost.

    If `obsm` covers only some `rows` of the data, the other cells get NaN.
    """
    if rows is not None:
        obsm = {key: _padded(values, rows, dataset.n_cells) for key, values in obsm.items()}
    with atomic_file(path, force=force, inputs=dataset.paths) as staging:
        _write_h5ad(dataset, staging)
        with h5py.File(staging, "r+") as file:
            _add_entries(file, "obsm", obsm)
            _add_entries(file, "uns", uns)


def _padded(values: np.ndarray, rows: np.ndarray, n_cells: int) -> np.ndarray:
    padded = np.full((n_cells, values.shape[1]), np.nan, values.dtype)
    padded[rows] = values
    return padded


def _add_entries(file: h5py.File, slot: str, entries: Mapping[str, Any]) -> None:
    from anndata.io import write_elem

    if slot not in file:
        write_elem(file, slot, dict(entries))
    elif encodings.is_plain_dict(file[slot]):
        for key, value in entries.items():
            write_elem(file[slot], key, value)
    else:  # readers go by the group's list of keys, which only writing it whole renews
        _write_like(file[slot], file, slot, _read(file[slot]) | dict(entries))


def _read(node: Any) -> Any:
    from anndata.io import read_elem

    with encodings.decoding(node):
        return read_elem(node)


def _write_like(model: Any, file: h5py.File, key: str, element: Any) -> None:
    """In the profile of the mapping `model`: that of anndata 0.14 allows keys that older ones cannot hold."""
    from anndata.io import write_elem

    profile: dict[str, Any] = {} if encodings.is_plain_dict(model) else {"compat": "0.14"}
    write_elem(file, key, element, **profile)


def _write_h5ad(dataset: Dataset, path: Path) -> None:
    import anndata

    with warnings.catch_warnings(), anndata.settings.override(allow_write_nullable_strings=True):
        warnings.simplefilter("ignore", UserWarning)  # repeated names, which stay as they are
        if dataset.store is None:
            _to_anndata(dataset).write_h5ad(path)
            return
        with open_store(dataset.store) as store:
            if encodings.encoding(store) != encodings.ANNDATA:
                load_whole(dataset.store).write_h5ad(path)
            elif is_zarr(dataset.store):
                _convert_zarr(store, path)
            else:
                shutil.copyfile(dataset.store, path)


def _convert_zarr(store: Any, path: Path) -> None:
    uns = store.get("uns")
    with h5py.File(path, "w") as file:
        file.attrs.update({key: store.attrs[key] for key in ("encoding-type", "encoding-version")})
        for key, node in encodings.members(store):
            element = _readable_entries(node) if key == "uns" else _read(node)
            if element is not None:
                _write_like(uns, file, key, element)


def _readable_entries(uns: Any) -> dict[str, Any]:
    if not encodings.is_plain_dict(uns):
        return _read(uns)
    entries = {}
    for key, node in encodings.members(uns):
        with suppress(ValueError):  # a data type newer than the installed zarr
            entries[key] = _read(node)
    return entries


def _to_anndata(dataset: Dataset) -> Any:
    import anndata

    def load(matrix: Any) -> Any:
        matrix = in_memory(matrix)
        return scipy.sparse.csr_matrix(matrix) if scipy.sparse.issparse(matrix) else matrix

    slots: dict[str, Any] = {
        slot: {key: load(value) for key, value in getattr(dataset, slot).items()} for slot in MATRIX_SLOTS
    }
    adata = anndata.AnnData(
        load(dataset.X), _storable(dataset.obs), _storable(dataset.var), dict(dataset.uns), **slots
    )
    if dataset.raw is not None:
        adata.raw = _to_anndata(dataset.raw)
    return adata


def _storable(frame: pd.DataFrame) -> pd.DataFrame:
    """HDF5 takes a slash for a path, and has no missing text other than in categories."""
    gapped = [name for name, values in frame.items() if values.dtype == object and values.hasnans]
    frame = frame.astype(dict.fromkeys(gapped, "category"))
    return frame.rename(columns=lambda name: str(name).replace("/", "_"))
