"""The smaller formats: loom, FCS, npy and npz."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from embedlens.errors import InputError
from embedlens.io.columns import find_column
from embedlens.io.dataset import Dataset, ReadOptions, axis, some
from embedlens.io.matrices import StoredMatrix, as_rows, is_dask
from embedlens.io.stores import read_array
from embedlens.io.tables import from_frame
from embedlens.numerics.matrix import as_matrix
from embedlens.numerics.memory import require_memory

# Time, light scatter, and a mass cytometer's descriptions of the pulse.
_NOT_MARKERS = (
    r"(?:hdr-)?time.*|[a-z]?[fs]sc.*|[fs]s(?:[ _-].*)?|(?:forward|side) scatter.*"
    r"|(?:event|cell)[ _]?(?:length|#|count|number)|center|offset|width|residual"
)
_CELL_IDS = ("CellID", "obs_names", "cell_id", "cell_ids", "cell_names", "barcodes", "ids")
_GENE_NAMES = ("Gene", "var_names", "gene_names", "genes", "feature_names", "Accession")


def read_loom(path: Path, file: Any) -> Dataset:
    """Loom holds genes × cells, with attributes of the rows and of the columns."""
    n_genes, n_cells = file["matrix"].shape
    cells, genes = (
        {key: read_array(node) for key, node in file[slot].items()} for slot in ("col_attrs", "row_attrs")
    )

    def matrix(node: Any) -> StoredMatrix:
        return StoredMatrix.at(path, node, "transposed", node.shape[::-1])

    return Dataset(
        matrix(file["matrix"]),
        _named_axis(cells, n_cells, _CELL_IDS),
        _named_axis(genes, n_genes, _GENE_NAMES),
        "counts",
        obsm={key: values for key, values in cells.items() if values.ndim == 2},
        layers={key: matrix(node) for key, node in file.get("layers", {}).items()},
    )


def _named_axis(arrays: dict[str, np.ndarray], length: int, names: tuple[str, ...]) -> pd.DataFrame:
    columns = {key: values for key, values in arrays.items() if values.shape == (length,)}
    key = next((key for key in names if key in columns), None)
    return axis(length if key is None else columns.pop(key), columns)


def read_fcs(path: Path, options: ReadOptions) -> Dataset:
    """Linear intensities. Channels that are not markers become annotations."""
    import flowio

    require_memory(8 * path.stat().st_size, f"Reading {path.name}", "Export fewer events.")
    with warnings.catch_warnings(), path.open("rb") as stream:
        warnings.simplefilter("ignore")  # instruments often miscount the data's end by one byte
        fcs = flowio.FlowData(stream, ignore_offset_error=True)
    events = fcs.as_array()
    channels = pd.Series(fcs.pnn_labels).str.strip()
    names = _distinct(pd.Series(fcs.pns_labels).str.strip().replace("", None).fillna(channels), channels)
    is_marker = ~channels.str.fullmatch(_NOT_MARKERS, case=False).to_numpy()
    if options.features:
        unknown = set(options.features) - set(names) - set(channels)
        if unknown:
            raise InputError(f"{path.name} has no channel {some(unknown)}. It has {some(names, 60)}.")
        is_marker = (names.isin(options.features) | channels.isin(options.features)).to_numpy()
    is_marker = is_marker & ~names.isin([find_column(names, name) for name in options.annotations]).to_numpy()
    notes = []
    if not is_marker.all():
        notes.append(f"Left out the channels {some(names[~is_marker], 12)}; --features names those to use.")
    if {"spill", "spillover"} & set(fcs.text):
        notes.append(
            "The file holds a spillover matrix, which was not applied: export compensated values for that."
        )
    is_mass = channels.str.contains(r"\d{2,3}\)?D[id]$").any()
    return Dataset(
        events[:, is_marker],
        axis(len(events), dict(zip(names[~is_marker], events[:, ~is_marker].T, strict=True))),
        axis(names[is_marker], {"channel": channels[is_marker].to_numpy()}),
        "mass cytometry" if is_mass else "flow cytometry",
        notes=tuple(notes),
    )


def _distinct(names: pd.Series, channels: pd.Series) -> pd.Series:
    names = names.mask(names.duplicated(keep=False) & (names != channels), names + " " + channels)
    return names.mask(names.duplicated(), names + " (" + (names.index + 1).astype(str) + ")")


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
        if _header(stream)[2].hasobject:
            raise _pickled(path.name)
    return np.load(path, mmap_mode="r")


def read_npz(path: Path, options: ReadOptions) -> Dataset:
    """SciPy's sparse matrix; or `X`, with the other arrays as annotations and layouts."""
    with path.open("rb") as stream, np.load(stream) as archive:
        size = sum(member.file_size for member in archive.zip.infolist())
        require_memory(
            size, f"Reading {path.name}", "Save the matrix as npy or h5ad, which are read in pieces."
        )
        if {"format", "shape", "data"} <= set(archive):
            return from_array(scipy.sparse.load_npz(path), options)
        pickled = []
        for key in archive:
            with archive.zip.open(f"{key}.npy") as member:
                pickled += [key] * _header(member)[2].hasobject
        arrays = {key: archive[key] for key in archive if key not in pickled}
    matrices = [key for key, values in arrays.items() if values.ndim == 2]
    key = (
        matrices[0]
        if len(matrices) == 1
        else next((key for key in ("X", "x", "data") if key in matrices), None)
    )
    if "X" in pickled or (pickled and not matrices):
        raise _pickled(path.name)
    if key is None:
        raise InputError(f"{path.name} holds {some(arrays)}. Save the cells × features matrix as X.")
    dataset = from_array(arrays.pop(key), options)
    arrays = {
        key: values.astype(str) if values.dtype.kind == "S" else values for key, values in arrays.items()
    }
    genes = {key: arrays.pop(key) for key in _GENE_NAMES if key in arrays}
    return replace(
        dataset,
        obs=_named_axis(arrays, dataset.n_cells, _CELL_IDS),
        var=_named_axis(genes, len(dataset.var), _GENE_NAMES),
        obsm={
            key: values
            for key, values in arrays.items()
            if values.ndim == 2 and len(values) == dataset.n_cells
        },
        notes=(f"Left out {some(pickled)}, which would have to be unpickled.",) * bool(pickled),
    )


def _header(stream: Any) -> tuple[Any, bool, np.dtype]:
    is_first_version = np.lib.format.read_magic(stream) == (1, 0)
    return (np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0)(
        stream
    )


def _pickled(name: str) -> InputError:
    return InputError(
        f"{name} holds Python objects, and unpickling them could run any code. "
        "Save it again as plain numbers or text: array.astype(float) or array.astype(str)."
    )
