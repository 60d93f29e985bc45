"""A SingleCellExperiment, or any other SummarizedExperiment, in scanpy's slots."""

from typing import Any

import numpy as np
import pandas as pd

from embedlens.errors import InputError
from embedlens.io.dataset import Dataset, ReadOptions, axis
from embedlens.io.feature_types import standard_type, with_type
from embedlens.io.mudata import choose_modality
from embedlens.io.r_objects import EXPORT, RValue, reduction_key


def from_experiment(main: RValue, options: ReadOptions) -> Dataset:
    """X holds the counts if there are any, and every assay is a layer. An altExp is a modality."""
    main_name = main.slot("int_metadata").element("mainExpName").text or "main"
    alternatives = {name: value.slot("se") for name, value in _internal(main, "altExps").items()}
    name, notes = choose_modality([main_name, *alternatives], options.modality, main_name)
    experiment = alternatives.get(name, main)
    assays = experiment.slot("assays").slot("data").slot("listData").elements
    layers = {key: assay.transposed() for key, assay in assays.items() if assay.is_matrix}
    obsm = {
        reduction_key(key): np.ascontiguousarray(value.transposed().T)
        for key, value in _internal(experiment, "reducedDims").items()
        if value.is_matrix
    }
    if unread := [key for key in assays if key not in layers]:
        notes.append(
            f"Left out {len(unread)} assay(s) that are no plain matrices, such as those kept in HDF5."
        )
    if not layers and not obsm:
        raise InputError(f"The experiment holds no plain matrix: its assays are delayed or on disk. {EXPORT}")
    X = layers.get("counts", next(iter(layers.values()), None))
    obs, var = _cells(main, experiment), _features(experiment)
    dataset = Dataset(X, obs, var, "anndata", obsm=obsm, layers=layers, notes=tuple(notes))
    return with_type(dataset, standard_type(name))


def _internal(experiment: RValue, name: str) -> dict[str, RValue]:
    return experiment.slot("int_colData").slot("listData").element(name).slot("listData").elements


def _cells(main: RValue, experiment: RValue) -> pd.DataFrame:
    cells = main.slot("colData")
    columns = cells.table() | experiment.slot("colData").table()
    # DropletUtils leaves the columns unnamed, with the barcodes as an annotation.
    ids = cells.slot("rownames").texts or columns.get("Barcode", _height(cells))
    return axis(ids, columns)


def _features(experiment: RValue) -> pd.DataFrame:
    """Names and annotations are kept with the features' genomic ranges if there are any."""
    ranges = experiment.slot("rowRanges")
    holders = (experiment, ranges.slot("ranges"), ranges.slot("partitioning"))
    names = next(filter(None, (holder.slot("NAMES").texts for holder in holders)), None)
    table = experiment.slot("elementMetadata")
    columns: dict[str, Any] = table.table() | ranges.slot("elementMetadata").table()
    if "Type" in columns and all(standard_type(str(word)) for word in pd.unique(columns["Type"])[:1]):
        columns["feature_types"] = columns.pop("Type")  # as read10xCounts calls it
    if "Symbol" in columns:
        columns.setdefault("gene_symbols", columns["Symbol"])
    return axis(names or _height(table), columns)


def _height(table: RValue) -> int:
    return int(table.slot("nrows").numbers[0])
