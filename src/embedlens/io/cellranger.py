"""Cell Ranger's folders and HDF5 files, and Matrix Market files with or without names beside them."""

import csv
import io
import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from embedlens.errors import InputError, check_choice
from embedlens.io.dataset import Dataset, ReadOptions, axis, reading, some
from embedlens.io.evidence import no_orientation
from embedlens.io.matrices import StoredMatrix, as_rows, in_memory, take_columns
from embedlens.io.stores import OPENERS, format_suffix, open_bytes, read_array
from embedlens.io.text import read_lines
from embedlens.numerics.memory import require_memory

GENE_EXPRESSION = "Gene Expression"
_FEATURE_COLUMNS = ("gene_ids", "name", "feature_types")
_BYTES_PER_ENTRY = 40  # coordinates and values as parsed, and the CSR matrix made from them


def read_folder(folder: Path, options: ReadOptions) -> Dataset:
    """A matrix's own folder, or one above it: `outs`, or a folder of genomes."""
    levels = (_matrix_files(folder, "*/" * depth + "*") for depth in range(3))
    found = next(filter(None, levels), [])
    found = [path for path in found if "filtered" in str(path.relative_to(folder))] or found
    if not found:
        raise InputError(
            f"The folder {folder.name} holds no .mtx file and no zarr store. Name the file to read."
        )
    if len(found) == 1:
        place = found[0].parent.relative_to(folder)
        dataset = read_matrix_market(found[0], options)
        return dataset.noting(f"Read the matrix in {place}.") if place.name else dataset
    if all(path.parent.parent.name.endswith(("bc_matrices", "bc_matrices_mex")) for path in found):
        readers = {path.parent.name: partial(read_matrix_market, path, options) for path in found}
        return _combine_genomes(readers, options)
    names = some(path.relative_to(folder) for path in found)
    raise InputError(f"The folder {folder.name} holds {len(found)} matrices: {names}. Name the one to read.")


def _matrix_files(folder: Path, pattern: str) -> list[Path]:
    paths = (path for path in folder.glob(pattern) if format_suffix(path) == ".mtx" and path.name[0] != ".")
    # A file that was unpacked beside its archive is one matrix, not two.
    return sorted({_without_compression(path): path for path in sorted(paths, reverse=True)}.values())


def _without_compression(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in OPENERS else path


def read_matrix_market(path: Path, options: ReadOptions) -> Dataset:
    import scipy.io

    with reading(path):
        with open_bytes(path) as stream:
            n_entries = scipy.io.mminfo(io.BytesIO(stream.read(2**16)))[2]
        require_memory(
            n_entries * _BYTES_PER_ENTRY, path.name, "Convert it to h5ad, which is read in pieces."
        )
        with open_bytes(path) as stream:
            matrix = scipy.io.mmread(stream, spmatrix=False)
    cells, genes = _beside(path, "barcodes|cells"), _beside(path, "features|genes|peaks")
    obs, var = _read_names(cells, matrix.shape), _read_names(genes, matrix.shape)
    cells_in = options.cells_in or _orientation(path, matrix.shape, obs, var)
    X = as_rows(matrix.T if cells_in == "columns" else matrix, path.name)
    obs_names = axis(X.shape[0] if obs is None else obs[0])
    var_names = (
        axis(X.shape[1])
        if var is None
        else _features(dict(zip(_FEATURE_COLUMNS, var.values.T, strict=False)))
    )
    if X.shape != (len(obs_names), len(var_names)):
        raise InputError(
            f"{path.name} has {X.shape[0]:,} cells and {X.shape[1]:,} features, but the files beside it name "
            f"{len(obs_names):,} and {len(var_names):,}. Check that they belong together."
        )
    paths = tuple(filter(None, (path, cells, genes)))
    return Dataset(X, obs_names, var_names, "table" if var is None else "counts", paths=paths)


def _beside(matrix: Path, kinds: str) -> Path | None:
    """The list of names whose file name has the matrix's prefix, as in GEO's `GSM1_a_barcodes.tsv.gz`."""

    def prefix(path: Path, words: str) -> str:
        return re.sub(rf"{words}|[\W_]", "", _without_compression(path).stem.lower())

    wanted = prefix(matrix, "(count_?)?matrix|counts?")
    named = [
        path
        for path in sorted(matrix.parent.iterdir())
        if format_suffix(path) in (".tsv", ".txt", ".csv") and re.search(kinds, path.name.lower())
    ]
    endings = rf".*({kinds})[^a-z]*$"
    candidates = (path for path in named if re.match(endings, _without_compression(path).stem.lower()))
    return next((path for path in candidates if prefix(path, rf"({kinds})(?!.*({kinds}))") == wanted), None)


def _read_names(path: Path | None, shape: tuple[int, int]) -> pd.DataFrame | None:
    if path is None:
        return None
    with reading(path):
        lines = filter(str.strip, read_lines(path)[0])
        names = pd.DataFrame(csv.reader(lines, delimiter="," if format_suffix(path) == ".csv" else "\t"))
    has_header = len(names) not in shape and len(names) - 1 in shape
    if has_header and names.shape[1] == 2 and names.iloc[0].tolist() in (["", "x"], ["x", None]):
        names = names[[1]].set_axis([0], axis=1)  # R writes a vector with its row numbers
    return names.iloc[int(has_header) :]


def _orientation(path: Path, shape: tuple[int, int], obs: Any, var: Any) -> str:
    if obs is None and var is None:
        raise no_orientation(f"{path.name}, which has no barcodes.tsv or features.tsv beside it,", shape)
    fits_rows = len(obs) == shape[0] if obs is not None else len(var) == shape[1]
    return "rows" if fits_rows and shape[0] != shape[1] else "columns"


def _features(columns: dict[str, Any]) -> pd.DataFrame:
    return axis(columns.pop("name") if "name" in columns else columns.pop("gene_ids"), columns)


def read_hdf5(path: Path, file: Any, options: ReadOptions) -> Dataset:
    """Version 3 has one group, `matrix`; earlier versions have one for each genome."""
    readers = {
        name: partial(_read_group, path, group)
        for name, group in file.items()
        if hasattr(group, "keys") and {"indptr", "barcodes"} <= set(group)
    }
    if not readers:
        raise InputError(
            f"{path.name} is HDF5, but not a Cell Ranger matrix, h5ad or loom: it holds {some(file)}. "
            "From Cell Ranger, use filtered_feature_bc_matrix.h5."
        )
    return readers["matrix"]() if "matrix" in readers else _combine_genomes(readers, options)


def _read_group(path: Path, group: Any) -> Dataset:
    keys = {
        "gene_ids": ("features/id", "genes"),
        "name": ("features/name", "gene_names"),
        "feature_types": ("features/feature_type",),
        "genome": ("features/genome",),
    }
    var = _features({name: read_array(group[key]) for name in keys for key in keys[name] if key in group})
    obs = axis(read_array(group["barcodes"]))
    # Genes × cells by columns has the same bytes as cells × genes by rows.
    return Dataset(StoredMatrix.at(path, group, "csr", (len(obs), len(var))), obs, var, "counts")


def _combine_genomes(readers: dict[str, Any], options: ReadOptions) -> Dataset:
    """Side by side, as Cell Ranger itself stores them from version 3 on."""
    if options.genome is not None:
        check_choice("genome", options.genome, readers)
    parts = {name: read() for name, read in readers.items() if options.genome in (None, name)}
    first, *others = parts.values()
    if not others:
        return first
    barcodes = first.obs.index.append([part.obs.index for part in others]).unique()
    blocks = []
    for part in parts.values():
        entries = in_memory(part.X).tocoo()
        rows = barcodes.get_indexer(part.obs.index)[entries.row]
        blocks.append(
            scipy.sparse.csr_array((entries.data, (rows, entries.col)), (len(barcodes), len(part.var)))
        )
    var = pd.concat([part.var.assign(genome=name) for name, part in parts.items()])
    paths = tuple(path for part in parts.values() for path in part.paths)
    dataset = Dataset(scipy.sparse.hstack(blocks, format="csr"), axis(barcodes), var, "counts", paths=paths)
    return dataset.noting(f"Used the genes of every genome ({some(parts)}); --genome picks one.")


def select_features(dataset: Dataset, options: ReadOptions) -> Dataset:
    """Gene expression where antibodies, guides or peaks are mixed in, and the genome that was asked for."""
    keep, notes = np.ones(len(dataset.var), bool), []
    if "feature_types" in dataset.var:
        types = dataset.var["feature_types"].astype(str)
        counts = types.value_counts(sort=False)
        if options.feature_type is not None:
            check_choice("feature type", options.feature_type, list(counts.index))
        chosen = options.feature_type or next((t for t in (GENE_EXPRESSION, "GEX") if t in counts), None)
        if chosen is not None and len(counts) > 1:
            keep &= (types == chosen).to_numpy()
            others = ", ".join(f"{n:,} {name}" for name, n in counts.drop(chosen).items())
            notes.append(f"Used the {chosen} features and left out {others}; --feature-type picks another.")
    elif options.feature_type not in (None, GENE_EXPRESSION):
        raise InputError(f"{dataset.name} names no feature types. Leave out --feature-type.")
    if options.genome is not None and "genome" in dataset.var:
        check_choice("genome", options.genome, list(filter(None, dataset.var["genome"].unique())))
        keep &= (dataset.var["genome"] == options.genome).to_numpy()
    if keep.all():
        return dataset
    columns = np.flatnonzero(keep)
    return replace(
        dataset.noting(*notes),
        X=None if dataset.X is None else take_columns(dataset.X, columns),
        var=dataset.var.iloc[columns],
        layers={key: take_columns(layer, columns) for key, layer in dataset.layers.items()},
        varm={
            key: np.asarray(in_memory(value))[columns] for key, value in dataset.varm.items() if key == "PCs"
        },
    )
