"""From whatever the user has to a Dataset."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import pandas as pd

from embedlens.errors import InputError, check_choice
from embedlens.io import annotated, cellranger, formats, tables
from embedlens.io.dataset import Dataset, ReadOptions, reading, some
from embedlens.io.stores import OPENERS, format_suffix, is_zarr, open_store

CELLS_IN = ("rows", "columns")

_FROM_R = """is an R object, which only R can read. Export it there:
    x <- readRDS("{name}")
    counts <- SeuratObject::LayerData(x, layer = "counts")  # SingleCellExperiment: counts(x)
    dir.create("export"); Matrix::writeMM(counts, "export/matrix.mtx")
    writeLines(rownames(counts), "export/features.tsv"); writeLines(colnames(counts), "export/barcodes.tsv")
    write.csv(x[[]], "export/metadata.csv")  # SingleCellExperiment: colData(x)
Then pass the folder export, with --metadata export/metadata.csv."""
_REFUSED = {
    **dict.fromkeys((".rds", ".rda", ".rdata", ".robj", ".qs", ".h5seurat"), _FROM_R),
    **dict.fromkeys(
        (".pkl", ".pickle", ".joblib", ".pt"),
        "is a pickle, and opening one can run any code. Save the data as h5ad, npy, CSV or Parquet.",
    ),
    **dict.fromkeys(
        (".tar", ".tgz", ".7z", ".rar"), "is an archive. Unpack it, and name the file or folder."
    ),
    ".h5mu": "holds several modalities. Save one of them: mdata['rna'].write_h5ad('rna.h5ad').",
    ".cloupe": "can be read by the Loupe browser alone. Use filtered_feature_bc_matrix.h5 of the same run.",
}
_HDF5 = (".h5ad", ".h5", ".hdf5", ".loom")
_NEED_SEEKING = (*_HDF5, ".fcs", ".npy", ".npz", *tables.PARQUET, *tables.SPREADSHEETS)


def read(
    data: Any,
    *,
    cells_in: str | None = None,
    features: Iterable[str] = (),
    annotations: Iterable[str] = (),
    sheet: str | None = None,
    genome: str | None = None,
    feature_type: str | None = None,
) -> Dataset:
    """Read a path, an AnnData, a DataFrame, or a dense, sparse or Dask matrix, without altering it.

    `features` names the only columns of a table, or channels of an FCS file, to use.
    `annotations` names columns that must not become features; those that do not exist are ignored.
    """
    if isinstance(data, Dataset):
        return data
    if cells_in is not None:
        check_choice("value of --cells-in", cells_in, CELLS_IN)
    names = (features,) if isinstance(features, str) else tuple(features)
    options = ReadOptions(cells_in, names, tuple(annotations), sheet, genome, feature_type)
    if isinstance(data, str | os.PathLike):
        path = existing(data)
        with reading(path):
            dataset = _read_path(path, options)
        dataset = replace(dataset, name=path.name, paths=dataset.paths or (path,))
    elif hasattr(data, "obs_names"):
        dataset = annotated.from_anndata(data)
    elif isinstance(data, pd.DataFrame):
        dataset = tables.from_frame(data, options)
    else:
        dataset = formats.from_array(data, options)
    return _checked(cellranger.select_features(dataset, options), options)


def is_file_name(text: str) -> bool:
    """As opposed to the name of a column or of a stored layout."""
    has_extension = re.search(r"\.([ct]sv|txt|gz|xlsx|parquet|npy)$", text, re.IGNORECASE) is not None
    return has_extension or os.path.isfile(text)  # noqa: PTH113  (Path raises on a name that is too long)


def existing(name: str | os.PathLike[str]) -> Path:
    path = Path(os.path.abspath(Path(name).expanduser()))  # noqa: PTH100  (a link keeps its own extension)
    if not os.path.exists(path):  # noqa: PTH110  (Path.exists raises on a name that is too long)
        raise InputError(f"There is no file or folder {str(name)!r}. Check the path.")
    suffix = format_suffix(path)
    if suffix in _REFUSED and path.is_file():
        raise InputError(f"{path.name} {_REFUSED[suffix].replace('{name}', path.name)}")
    if path.is_file() and path.stat().st_size == 0:
        raise InputError(f"{path.name} is empty. Copy or export it again.")
    if path.suffix.lower() in OPENERS and suffix in _NEED_SEEKING:
        raise InputError(f"{path.name} must be unpacked first: its format cannot be read in one pass.")
    return path


def _read_path(path: Path, options: ReadOptions) -> Dataset:
    suffix = format_suffix(path)
    if is_zarr(path):
        with open_store(path) as store:
            return annotated.read_anndata(path, store)
    if path.is_dir():
        return cellranger.read_folder(path, options)
    if suffix in _HDF5 or h5py.is_hdf5(path):
        with open_store(path) as file:
            if "row_attrs" in file:
                return formats.read_loom(path, file)
            if "obs" not in file:
                return cellranger.read_hdf5(path, file, options)
            return annotated.read_anndata(path, file)
    readers = {
        ".mtx": cellranger.read_matrix_market,
        ".fcs": formats.read_fcs,
        ".npy": formats.read_npy,
        ".npz": formats.read_npz,
    }
    return readers.get(suffix, tables.read_features)(path, options)


def _checked(dataset: Dataset, options: ReadOptions) -> Dataset:
    if dataset.n_cells == 0:
        raise InputError(f"{dataset.name} holds no cells.")
    if dataset.origin == "anndata" and options.cells_in == "columns":
        raise InputError("An AnnData has its cells in rows. Leave out --cells-in, or save adata.T.")
    if options.features and dataset.origin in ("array", "anndata", "counts"):
        raise InputError(
            "--features chooses among a table's columns or an FCS file's channels. Leave it out."
        )
    if dataset.obs.index.has_duplicates:
        repeated = dataset.obs.index[dataset.obs.index.duplicated()].unique()
        return dataset.noting(
            f"{len(repeated):,} cell id(s) are repeated: {some(repeated)}. Every row is kept."
        )
    return dataset
