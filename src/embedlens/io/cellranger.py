"""Cell Ranger's HDF5 files, and its runs with several genomes."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import scipy.sparse

from embedlens.errors import InputError, check_choice
from embedlens.io.dataset import Dataset, ReadOptions, axis, some
from embedlens.io.matrices import StoredMatrix, in_memory
from embedlens.io.stores import read_array


def matrix_groups(file: Any) -> dict[str, Any]:
    """Version 3 has one group, `matrix`; earlier versions have one for each genome."""
    groups = {name: group for name, group in file.items() if hasattr(group, "keys")}
    return {name: group for name, group in groups.items() if {"indptr", "barcodes"} <= set(group)}


def read_hdf5(path: Path, file: Any, options: ReadOptions) -> Dataset:
    readers = {name: partial(_read_group, path, group) for name, group in matrix_groups(file).items()}
    if not readers:
        raise InputError(
            f"{path.name} is HDF5, but not a Cell Ranger matrix, h5ad or loom: it holds {some(file)}. "
            "From Cell Ranger, use filtered_feature_bc_matrix.h5."
        )
    return readers["matrix"]() if "matrix" in readers else combine_genomes(readers, options)


def _read_group(path: Path, group: Any) -> Dataset:
    keys = {
        "gene_ids": ("features/id", "genes"),
        "name": ("features/name", "gene_names"),
        "feature_types": ("features/feature_type",),
        "genome": ("features/genome",),
    }
    columns = {name: read_array(group[key]) for name in keys for key in keys[name] if key in group}
    var = axis(columns.pop("name") if "name" in columns else columns.pop("gene_ids"), columns)
    obs = axis(read_array(group["barcodes"]))
    # Genes × cells by columns has the same bytes as cells × genes by rows.
    return Dataset(StoredMatrix.at(path, group, "csr", (len(obs), len(var))), obs, var, "counts")


def combine_genomes(readers: dict[str, Any], options: ReadOptions) -> Dataset:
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
