"""Some of a data set's cells or features. Matrices that are on disk stay there."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from embedlens.io.dataset import Dataset
from embedlens.io.matrices import take_columns, take_rows


def take_cells(dataset: Dataset, rows: np.ndarray) -> Dataset:
    """The cells of a mask, or of ascending row numbers. Cells without ids keep their old numbers as ids."""
    rows = np.flatnonzero(rows) if np.asarray(rows).dtype == bool else np.asarray(rows)
    if len(rows) == 0 or rows[0] < 0 or rows[-1] >= dataset.n_cells or (rows[1:] <= rows[:-1]).any():
        raise ValueError("rows must choose at least one cell, each once, in ascending order")
    if len(rows) == dataset.n_cells:
        return dataset
    return replace(
        dataset,
        X=None if dataset.X is None else take_rows(dataset.X, rows),
        obs=dataset.obs.iloc[rows],
        obsm=_each(take_rows, dataset.obsm, rows),
        obsp=_each(take_columns, _each(take_rows, dataset.obsp, rows), rows),
        layers=_each(take_rows, dataset.layers, rows),
        raw=dataset.raw and take_cells(dataset.raw, rows),
        store=None,
    )


def take_features(dataset: Dataset, columns: np.ndarray) -> Dataset:
    """The features at ascending positions. `raw` has its own features, and is left as it is."""
    if len(columns) == len(dataset.var):
        return dataset
    return replace(
        dataset,
        X=None if dataset.X is None else take_columns(dataset.X, columns),
        var=dataset.var.iloc[columns],
        varm=_each(take_rows, dataset.varm, columns),
        layers=_each(take_columns, dataset.layers, columns),
    )


def _each(
    take: Callable[[Any, np.ndarray], Any], matrices: Mapping[str, Any], at: np.ndarray
) -> dict[str, Any]:
    return {key: take(matrix, at) for key, matrix in matrices.items() if matrix is not None}
