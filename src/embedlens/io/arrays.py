"""Bare matrices: in memory, and in NumPy's and SciPy's files."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from embedlens.errors import InputError
from embedlens.io.dataset import Dataset, ReadOptions, axis, some
from embedlens.io.evidence import look_like_genes
from embedlens.io.matrices import as_rows, is_dask
from embedlens.io.tables import from_frame
from embedlens.numerics.matrix import as_matrix
from embedlens.numerics.memory import require_memory

CELL_IDS = ("CellID", "obs_names", "cell_id", "cell_ids", "cell_names", "barcodes", "ids", "cells")
FEATURE_NAMES = (
    *("Gene", "var_names", "gene_names", "genes", "feature_names", "Accession"),
    *("features", "columns", "markers", "channels"),
)
_SPARSE_PARTS = (
    "format",
    "shape",
    "data",
    "indices",
    "indptr",
    "row",
    "col",
    "coords",
    "offsets",
    "_is_array",
)


def named_axis(arrays: Mapping[str, np.ndarray], length: int, keys: tuple[str, ...]) -> pd.DataFrame:
    """The vectors of this length as an `obs` or `var`, named by the first of `keys` among them."""
    columns = {key: values for key, values in arrays.items() if values.shape == (length,)}
    key = next((key for key in keys if key in columns), None)
    return axis(length if key is None else columns.pop(key), columns)


def from_array(data: Any, options: ReadOptions) -> Dataset:
    """A matrix and nothing else: its values are never taken for counts."""
    if not (scipy.sparse.issparse(data) or is_dask(data)):
        if getattr(getattr(data, "dtype", None), "names", None):
            return from_frame(pd.DataFrame(data), options)
        is_numeric = isinstance(data, np.ndarray) and data.dtype.kind in "biuf"
        data = data if is_numeric else as_matrix(data)
    if data.ndim != 2:
        fix = "array.reshape(-1, 1)" if data.ndim == 1 else "array.reshape(len(array), -1)"
        raise InputError(f"The data must be cells × features, but its shape is {data.shape}. Try {fix}.")
    X = as_rows(data.T if options.cells_in == "columns" else data, "the data")
    return Dataset(X, axis(int(X.shape[0])), axis(int(X.shape[1])), "array")


def read_npy(path: Path, options: ReadOptions) -> Dataset:
    return from_array(read_npy_array(path), options)


def read_npy_array(path: Path) -> np.ndarray:
    """Mapped, not loaded."""
    with path.open("rb") as stream:
        if _holds_objects(stream):
            raise _pickled(path.name)
    return np.load(path, mmap_mode="r")


def read_npz(path: Path, options: ReadOptions) -> Dataset:
    """SciPy's sparse matrix or `X`, with the other arrays as names, annotations and layouts."""
    arrays, pickled = _load_npz(path)
    matrices = [key for key, values in arrays.items() if values.ndim == 2]
    key: str | None = next((key for key in ("X", "x", "data") if key in matrices), None)
    if key is None and len(matrices) == 1:
        key = matrices[0]
    if "X" in pickled or (pickled and not matrices):
        raise _pickled(path.name)
    if key is None:
        raise InputError(f"{path.name} holds {some(arrays)}. Save the cells × features matrix as X.")
    X = arrays.pop(key)
    titled = [key for key in FEATURE_NAMES if key in arrays and arrays[key].ndim == 1]
    if options.cells_in is None and titled and X.shape[1] != len(arrays[titled[0]]) == X.shape[0]:
        options = replace(options, cells_in="columns")
    dataset = from_array(X, options)
    n_cells, n_features = dataset.X.shape
    # Any other text with a value for each feature names them, unless it could as well be about the cells.
    untitled = [key for key, values in arrays.items() if values.dtype.kind == "U" and n_features != n_cells]
    keys = tuple(key for key in dict.fromkeys((*titled, *untitled)) if arrays[key].shape == (n_features,))
    var = named_axis({key: arrays.pop(key) for key in keys}, n_features, keys)
    dataset = replace(
        dataset,
        obs=named_axis(arrays, n_cells, CELL_IDS),
        var=var,
        origin="table" if look_like_genes(var.index) else "array",
        obsm={key: values for key, values in arrays.items() if values.ndim == 2 and len(values) == n_cells},
    )
    return (
        dataset.noting(f"Left out {some(pickled)}, which would have to be unpickled.") if pickled else dataset
    )


def _load_npz(path: Path) -> tuple[dict[str, Any], list[str]]:
    """The arrays, with a sparse matrix as X; and the names of those that hold Python objects."""
    with path.open("rb") as stream, np.load(stream) as archive:
        size = sum(member.file_size for member in archive.zip.infolist())
        require_memory(
            size, f"Reading {path.name}", "Save the matrix as npy or h5ad, which are read in pieces."
        )
        is_sparse = {"format", "shape", "data"} <= set(archive)
        arrays, pickled = {"X": scipy.sparse.load_npz(path)} if is_sparse else {}, []
        for key in archive:
            with archive.zip.open(f"{key}.npy") as member:
                if _holds_objects(member):
                    pickled.append(key)
                elif not (is_sparse and key in _SPARSE_PARTS):
                    values = archive[key]
                    arrays[key] = (
                        np.char.decode(values, errors="replace") if values.dtype.kind == "S" else values
                    )
    return arrays, pickled


def _holds_objects(stream: Any) -> bool:
    if np.lib.format.read_magic(stream) == (1, 0):
        return np.lib.format.read_array_header_1_0(stream)[2].hasobject
    return np.lib.format.read_array_header_2_0(stream)[2].hasobject


def _pickled(name: str) -> InputError:
    return InputError(
        f"{name} holds Python objects, and unpickling them could run any code. "
        "Save it again as plain numbers or text: array.astype(float) or array.astype(str)."
    )
