"""From whatever the user has to a Dataset."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import pandas as pd

from embedlens.errors import InputError, check_choice
from embedlens.io import (
    annotated,
    arrays,
    cellranger,
    cytometry,
    fcs,
    folders,
    loom,
    matrix_market,
    mudata,
    rds,
    several,
    tables,
)
from embedlens.io.dataset import Dataset, ReadOptions, reading, some
from embedlens.io.measurements import keep_measurements
from embedlens.io.stores import OPENERS, format_suffix, is_zarr, open_store

CELLS_IN = ("rows", "columns")

_REFUSED = {
    **dict.fromkeys(
        (".qs", ".qs2", ".h5seurat"), "can be read by R alone. Load it there, and save it with saveRDS."
    ),
    **dict.fromkeys(
        (".pkl", ".pickle", ".joblib", ".pt"),
        "is a pickle, and opening one can run any code. Save the data as h5ad, npy, CSV or Parquet.",
    ),
    **dict.fromkeys(
        (".tar", ".tgz", ".7z", ".rar"), "is an archive. Unpack it, and name the file or folder."
    ),
    ".cloupe": "can be read by the Loupe browser alone. Use filtered_feature_bc_matrix.h5 of the same run.",
}
_HDF5 = (".h5ad", ".h5mu", ".h5", ".hdf5", ".loom")
_NEED_SEEKING = (*_HDF5, *rds.SUFFIXES, ".fcs", ".npy", ".npz", *tables.PARQUET, *tables.SPREADSHEETS)


def read(
    data: Any,
    *,
    cells_in: str | None = None,
    features: Iterable[str] = (),
    annotations: Iterable[str] = (),
    sheet: str | None = None,
    genome: str | None = None,
    feature_type: str | None = None,
    modality: str | None = None,
    data_set: int | None = None,
    compensate: bool = True,
) -> Dataset:
    """Read a path, an AnnData, a MuData, a DataFrame, or a dense, sparse or Dask matrix, without altering it.

    A list of those, or a dict that names them, becomes one data set with `obs["sample"]`.
    `features` names the only columns, channels or genes to use.
    `annotations` names columns that must not become features; those that do not exist are ignored.
    `modality` picks from a MuData, a Seurat object's assays or a SingleCellExperiment's altExps.
    `data_set`, counted from 1, picks from an FCS file; `compensate` applies its spillover matrix.
    """
    if cells_in is not None:
        check_choice("value of --cells-in", cells_in, CELLS_IN)
    names = (features,) if isinstance(features, str) else tuple(features)
    options = ReadOptions(
        cells_in, names, tuple(annotations), sheet, genome, feature_type, modality, data_set, compensate
    )
    return _read(data, options)


def _read(data: Any, options: ReadOptions) -> Dataset:
    if isinstance(data, Dataset):
        return data
    if several.is_several(data):
        if len(data) == 1 and not isinstance(data, Mapping):
            return _read(data[0], options)
        return several.combine(
            {name: _read(item, options) for name, item in several.name_inputs(data).items()}
        )
    if not isinstance(data, str | os.PathLike):
        return _finished(_from_object(data, options), options)
    path = existing(data)
    with reading(path):
        if path.is_dir() and not is_zarr(path):
            return _read_folder(path, options)
        dataset = _read_file(path, options)
    return _finished(replace(dataset, name=path.name, paths=dataset.paths or (path,)), options)


def is_file_name(text: str) -> bool:
    """As opposed to the name of a column or of a stored layout."""
    has_extension = re.search(r"\.([ct]sv|txt|gz|xlsx|parquet|npy|rds)$", text, re.IGNORECASE) is not None
    return has_extension or os.path.isfile(text)  # noqa: PTH113  (Path raises on a name that is too long)


def existing(name: str | os.PathLike[str]) -> Path:
    path = Path(os.path.abspath(Path(name).expanduser()))  # noqa: PTH100  (a link keeps its own extension)
    if not os.path.exists(path):  # noqa: PTH110  (Path.exists raises on a name that is too long)
        raise InputError(f"There is no file or folder {str(name)!r}. Check the path.")
    suffix = format_suffix(path)
    if suffix in _REFUSED and path.is_file():
        raise InputError(f"{path.name} {_REFUSED[suffix]}")
    if path.is_file() and path.stat().st_size == 0:
        raise InputError(f"{path.name} is empty. Copy or export it again.")
    if path.suffix.lower() in OPENERS and suffix in _NEED_SEEKING:
        raise InputError(f"{path.name} must be unpacked first: its format cannot be read in one pass.")
    return path


def _from_object(data: Any, options: ReadOptions) -> Dataset:
    if hasattr(data, "obs_names"):
        return (
            mudata.from_mudata(data, options)
            if hasattr(data, "mod")
            else _single(annotated.from_anndata(data), options)
        )
    reader = tables.from_frame if isinstance(data, pd.DataFrame) else arrays.from_array
    return _single(reader(data, options), options)


def _read_folder(folder: Path, options: ReadOptions) -> Dataset:
    paths = folders.find_matrices(folder)
    if samples := folders.samples_of_run(paths):
        return replace(_read(samples, options), name=folder.name)
    dataset = _single(folders.read_matrices(folder, paths, options), options)
    return _finished(replace(dataset, name=folder.name, paths=dataset.paths or tuple(paths)), options)


def _read_file(path: Path, options: ReadOptions) -> Dataset:
    suffix = format_suffix(path)
    if suffix in rds.SUFFIXES:
        return rds.read_rds(path, options)
    if is_zarr(path) or suffix in _HDF5 or h5py.is_hdf5(path):
        with open_store(path) as store:
            if "mod" in store:
                return mudata.read_mudata(path, store, options)
            return _single(_read_store(path, store, options), options)
    readers = {
        ".mtx": matrix_market.read_matrix_market,
        ".fcs": cytometry.read_fcs,
        ".npy": arrays.read_npy,
        ".npz": arrays.read_npz,
    }
    is_fcs = path.is_file() and fcs.is_fcs(path)
    return _single(readers.get(".fcs" if is_fcs else suffix, tables.read_features)(path, options), options)


def _read_store(path: Path, store: Any, options: ReadOptions) -> Dataset:
    if "row_attrs" in store:
        return loom.read_loom(path, store)
    if "obs" in store or is_zarr(path):
        return annotated.read_anndata(path, store)
    return cellranger.read_hdf5(path, store, options)


def _single(dataset: Dataset, options: ReadOptions) -> Dataset:
    """For a format that has no modalities."""
    if options.modality is not None:
        raise InputError(
            "--modality picks from an .h5mu or .rds file. Among the features of this one, use --feature-type."
        )
    return dataset


def _finished(dataset: Dataset, options: ReadOptions) -> Dataset:
    if dataset.n_cells == 0:
        raise InputError(f"{dataset.name} holds no cells.")
    if dataset.origin == "anndata" and options.cells_in == "columns":
        raise InputError("An AnnData has its cells in rows. Leave out --cells-in, or save adata.T.")
    if dataset.obs.index.has_duplicates:
        repeated = dataset.obs.index[dataset.obs.index.duplicated()].unique()
        dataset = dataset.noting(
            f"{len(repeated):,} cell id(s) are repeated: {some(repeated)}. Every row is kept."
        )
    return keep_measurements(dataset, options)
