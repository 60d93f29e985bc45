"""The representation that an AnnData's own analysis used."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from embedlens.errors import InputError, check_choice
from embedlens.io.dataset import Dataset, axis, some
from embedlens.io.matrices import in_memory, take_columns
from embedlens.reference.features import feature_names
from embedlens.reference.record import Components, ReferenceOptions

_PCA = "X_pca"
_SCANPY_PCS = 50  # scanpy searches X itself if it has no more columns
_METRIC_ALIASES = {"l2": "euclidean", "sqeuclidean": "euclidean", "angular": "cosine"}


@dataclass(frozen=True)
class Stored:
    key: str  # of obsm, or "X"
    n_columns: int
    why: str


def stored_representation(dataset: Dataset, options: ReferenceOptions) -> Stored | None:
    """The one asked for, else the one behind the stored neighbours, else the stored PCA; or None."""
    if options.use_rep == "X" or (options.use_rep is None and options.asks_for_matrix):
        return None
    if options.use_rep is not None:
        key = dataset.obsm_key(options.use_rep) or options.use_rep
        check_choice("representation", key, [*dataset.obsm, "X"])
        return _first_columns(dataset, key, options.pcs, "")
    return _as_analysed(dataset, options) if dataset.origin == "anndata" else None


def _as_analysed(dataset: Dataset, options: ReferenceOptions) -> Stored | None:
    """Follows scanpy's own choice of a representation."""
    params = _neighbor_params(dataset)
    if (layer := params.get("layer")) is not None:
        raise InputError(
            f"The stored neighbours of {dataset.name} came from layers[{layer!r}]. To take it as the "
            "reference, give it to --layer, with --preprocess none --pcs 0. Or choose one with --use-rep."
        )
    key, n_pcs = params.get("use_rep"), params.get("n_pcs")
    is_narrow = dataset.X is not None and len(dataset.var) <= _SCANPY_PCS
    if params and (key == "X" or (key is None and (n_pcs == 0 or is_narrow))):
        return (
            Stored("X", len(dataset.var), ", which the stored neighbours used")
            if options.pcs is None
            else None
        )
    if key is not None and key not in dataset.obsm:
        raise InputError(
            f"The stored neighbours of {dataset.name} came from obsm[{key!r}], which is gone. "
            f"Choose the reference with --use-rep: {some([*dataset.obsm, 'X'], 20)}."
        )
    key = key or next((name for name in (_PCA, "PCA", "pca") if name in dataset.obsm), _PCA)  # as R names it
    if key not in dataset.obsm:
        return None
    if key == _PCA and (options.pcs or 0) > dataset.obsm[key].shape[1] and dataset.X is not None:
        return None  # more components than were stored: compute them
    count = n_pcs if options.pcs is None else options.pcs
    return _first_columns(dataset, key, count, ", which the stored neighbours used" * bool(params))


def _first_columns(dataset: Dataset, key: str, count: int | None, why: str) -> Stored:
    shape = np.shape(dataset.obsm[key])
    if len(shape) != 2 or shape[0] != dataset.n_cells:
        raise InputError(f"obsm[{key!r}] is not a matrix of the cells: its shape is {shape}.")
    return Stored(key, min(int(count or shape[1]), shape[1]), why)


def _neighbor_params(dataset: Dataset) -> dict[str, Any]:
    """Older files hold each value as an array of one."""
    params = dataset.uns.get("neighbors", {}).get("params", {})
    return {key: np.asarray(value).item() for key, value in params.items() if np.size(value) == 1}


def stored_metric(dataset: Dataset) -> str:
    from embedlens.numerics.space import METRICS  # loads numba

    metric = _neighbor_params(dataset).get("metric") or "euclidean"
    metric = _METRIC_ALIASES.get(metric, metric)
    if metric not in METRICS:
        raise InputError(
            f"The stored neighbours of {dataset.name} used the metric {metric!r}. "
            f"Choose one with --metric: {', '.join(METRICS)}."
        )
    return metric


def as_dataset(stored: Stored, dataset: Dataset) -> Dataset:
    """The representation as a bare matrix of the same cells."""
    if stored.key == "X":
        return replace(dataset, origin="array")
    matrix = dataset.obsm[stored.key]
    if isinstance(matrix, pd.DataFrame):
        matrix = matrix.to_numpy()
    if stored.n_columns < matrix.shape[1]:
        matrix = take_columns(matrix, np.arange(stored.n_columns))
    var = axis(f"{stored.key} {number + 1}" for number in range(stored.n_columns))
    return Dataset(matrix, dataset.obs, var, "array", f"obsm[{stored.key!r}]")


def describe(stored: Stored, dataset: Dataset) -> str:
    if stored.key == "X":
        return f"X as stored{stored.why}"
    is_part = stored.n_columns < dataset.obsm[stored.key].shape[1]
    return f"the first {stored.n_columns} columns of " * is_part + f"the stored {stored.key}{stored.why}"


def other_representations(dataset: Dataset, used: str | None) -> tuple[str, ...]:
    wide = [key for key, value in dataset.obsm.items() if getattr(value, "shape", (0,))[1:] > (3,)]
    others = [key for key in wide if key != used]
    if used not in (None, "X") and dataset.X is not None:
        others.append("X")
    return (f"The data also holds {some(others, 10)}; --use-rep picks one.",) * bool(others)


def stored_components(stored: Stored, dataset: Dataset) -> tuple[Components, np.ndarray] | None:
    """scanpy's loadings and variances, with the names of the genes that it used."""
    summary = dataset.uns.get("pca", {})
    if stored.key != _PCA or "PCs" not in dataset.varm or not {"variance", "variance_ratio"} <= set(summary):
        return None
    loadings = np.asarray(in_memory(dataset.varm["PCs"]))[:, : stored.n_columns]
    variance, ratio = (
        np.asarray(summary[key], float)[: stored.n_columns] for key in ("variance", "variance_ratio")
    )
    if not loadings.shape[1] == len(variance) == stored.n_columns or not ratio[0] > 0:
        return None
    used = np.flatnonzero(np.nan_to_num(loadings).any(axis=1))
    return Components(loadings[used], variance, float(variance[0] / ratio[0])), feature_names(dataset)[used]
