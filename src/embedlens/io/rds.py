"""R's own files, .rds and .RData: which object holds the cells."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from embedlens.errors import InputError
from embedlens.io import bioconductor, r_objects, seurat, tables
from embedlens.io.dataset import Dataset, ReadOptions, axis, some
from embedlens.io.evidence import evidence_of_cells, look_like_counts, no_orientation
from embedlens.io.matrices import as_rows, row_range
from embedlens.io.r_objects import RValue

SUFFIXES = (".rds", ".rda", ".rdata", ".robj")


def read_rds(path: Path, options: ReadOptions) -> Dataset:
    value = r_objects.load(path)
    if value.kind == "LIST":  # a workspace
        value = _only_object(value, path.name)
    if value.class_name == "Seurat":
        return seurat.from_seurat(value, options)
    if _is_experiment(value):
        return bioconductor.from_experiment(value, options)
    if value.is_matrix:
        return _from_matrix(value, options, path.name)
    if "data.frame" in value.slot("class").texts:
        return tables.from_frame(_as_frame(value), options)
    raise InputError(
        f"{path.name} holds an R object of class {value.class_name or 'list or vector'!r}. "
        "Save one Seurat object (after UpdateSeuratObject, if it is old), SingleCellExperiment, "
        "matrix or data frame with saveRDS."
    )


def read_frame(path: Path) -> pd.DataFrame:
    """Annotations or a layout that were saved by themselves."""
    value = r_objects.load(path)
    if value.is_matrix:
        return pd.DataFrame(value.transposed().T, value.names_along(0) or None, value.names_along(1) or None)
    if (values := value.column()) is not None:
        return pd.DataFrame({"": values}, value.slot("names").texts or None)
    if "data.frame" not in value.slot("class").texts:
        raise InputError(
            f"{path.name} holds no data frame, matrix or vector. Save one, as in saveRDS(x[[]], ...)."
        )
    return _as_frame(value)


def _as_frame(value: RValue) -> pd.DataFrame:
    return pd.DataFrame(value.table(), value.slot("row.names").texts or None)


def _is_experiment(value: RValue) -> bool:
    """By its slots, as many classes extend SummarizedExperiment."""
    return bool(value.slot("colData") and value.slot("assays"))


def _only_object(workspace: RValue, name: str) -> RValue:
    objects = workspace.elements
    studies = [key for key, value in objects.items() if value.class_name == "Seurat" or _is_experiment(value)]
    if len(studies or objects) != 1:
        raise InputError(f"{name} holds {some(studies or objects)}. Save the one to read with saveRDS.")
    return objects[(studies or list(objects))[0]]


def _from_matrix(value: RValue, options: ReadOptions, name: str) -> Dataset:
    """R keeps expression with the cells in columns, and reductions with the cells in rows."""
    rows, columns = value.names_along(0), value.names_along(1)
    X = value.transposed()
    dataset = Dataset(X, axis(columns or X.shape[0]), axis(rows or X.shape[1]), "table")
    for_rows, for_columns = evidence_of_cells(rows, columns), evidence_of_cells(columns, rows)
    if (
        options.cells_in is None
        and for_columns == for_rows
        and look_like_counts(row_range(X, 0, min(X.shape[0], 200)))
    ):
        raise no_orientation(name, (X.shape[1], X.shape[0]))
    if options.cells_in == "columns" or (options.cells_in is None and for_columns > for_rows):
        return dataset
    return replace(dataset, X=as_rows(X.T, name), obs=dataset.var, var=dataset.obs)
