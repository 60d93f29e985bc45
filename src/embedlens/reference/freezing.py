"""The default rule: from a data set to its reference."""

from dataclasses import asdict
from typing import Any

import numpy as np

from embedlens.errors import InputError
from embedlens.io.dataset import Dataset, is_numbering, some
from embedlens.io.evidence import WIDE
from embedlens.numerics.memory import require_memory
from embedlens.numerics.pca import PCA, fits_scatter, pca, streamed_pca
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.threads import use_threads
from embedlens.reference import stored
from embedlens.reference.features import EXPRESSION, Features, prepare
from embedlens.reference.record import DEFAULT_OPTIONS, DEFAULT_PCS, Components, Reference, ReferenceOptions


def freeze(
    dataset: Dataset, options: ReferenceOptions = DEFAULT_OPTIONS, progress: Progress = silent
) -> Reference:
    """Every cell, in its order: a stored representation, or the matrix processed as its values need."""
    with use_threads():
        representation = stored.stored_representation(dataset, options)
        if representation is None:
            parts = _from_matrix(dataset, options, progress)
        else:
            parts = _from_representation(representation, dataset, options, progress)
    is_own_choice = representation is not None and options.use_rep is None
    metric = options.metric or (stored.stored_metric(dataset) if is_own_choice else "euclidean")
    _refuse_equal_rows(parts["X"], dataset)
    parts["notes"] = (
        *dataset.notes,
        *parts["notes"],
        *stored.other_representations(dataset, parts["settings"].get("use_rep")),
        *_rows_without_direction(parts["X"], metric, dataset),
    )
    parts["settings"] = asdict(options) | parts["settings"] | {"metric": metric}
    return Reference.build(ids=dataset.ids, metric=metric, **parts)


def feature_matrix(dataset: Dataset, options: ReferenceOptions = DEFAULT_OPTIONS) -> np.ndarray:
    """The dense matrix before PCA. For a stored representation, what the default rule makes of X."""
    with use_threads():
        features = prepare(dataset, options, silent)
        return features.dense(
            "The matrix before PCA", "Score against the reference, or use fewer cells or genes."
        )


def _from_representation(
    representation: stored.Stored, dataset: Dataset, options: ReferenceOptions, progress: Progress
) -> dict[str, Any]:
    source = stored.as_dataset(representation, dataset)
    features = prepare(source, ReferenceOptions(scale=options.scale), progress)
    components = None if options.scale else stored.stored_components(representation, dataset)
    return {
        "X": features.dense("The reference", "Reduce it with --pcs."),
        "steps": [stored.describe(representation, dataset), *features.steps[1:]],
        "notes": (),
        "pca": components and components[0],
        "feature_names": components[1]
        if components
        else features.names
        if representation.key == "X"
        else None,
        "settings": {"use_rep": representation.key, "preprocess": "none", "pcs": representation.n_columns},
    }


def _from_matrix(dataset: Dataset, options: ReferenceOptions, progress: Progress) -> dict[str, Any]:
    features = prepare(dataset, options, progress)
    n_pcs = _component_count(features, options)
    steps, components = list(features.steps), None
    if n_pcs:
        result = _principal_components(features, n_pcs)
        X, components = result.scores, Components(result.loadings, result.variance, result.total_variance)
        steps.append(f"{n_pcs} PC{'s' * (n_pcs > 1)}")
    else:
        X = features.dense("The reference", f"Reduce it with --pcs {DEFAULT_PCS}, or use fewer cells.")
    return {
        "X": X,
        "steps": steps,
        "notes": features.notes,
        "pca": components,
        "feature_names": np.char.add("column ", features.names)
        if is_numbering(dataset.var.index)
        else features.names,
        "settings": {
            "preprocess": features.kind,
            "pcs": n_pcs,
            "genes": 0 if features.transform.columns is None else len(features.names),
            "cofactor": features.transform.cofactor,
        },
    }


def _component_count(features: Features, options: ReferenceOptions) -> int:
    """0 for no PCA. n − 1 components keep every distance between n cells."""
    n, columns = features.shape
    default = DEFAULT_PCS if columns > WIDE or features.kind in EXPRESSION else 0
    count = default if options.pcs is None else options.pcs
    return min(count, n - 1) if count < columns else 0


def _principal_components(features: Features, count: int) -> PCA:
    n, columns = features.shape
    require_memory(8 * n * count, f"The reference ({n:,} × {count})", "Use fewer cells or components.")
    if len(features.chunks.bounds) > 1 and fits_scatter(n, columns):
        return streamed_pca(features.map, count)
    advice = "Select genes with --genes, or use fewer cells."
    return pca(features.whole(f"PCA of {n:,} cells × {columns:,} features", advice), count)


def _refuse_equal_rows(X: np.ndarray, dataset: Dataset) -> None:
    if len(X) == 1:
        raise InputError(f"{dataset.name} has one cell, and a layout needs several. Check --cells-in.")
    if not np.isfinite(X.min()) or not np.isfinite(X.max()):
        raise InputError(f"The values of {dataset.name} are too large for PCA. Divide them by a constant.")
    if (X[:100] == X[0]).all() and (X[0] == X).all():
        raise InputError(
            f"All {len(X):,} cells of {dataset.name} have the same values, so there is nothing to lay out. "
            "Check that this is the right matrix."
        )


def _rows_without_direction(X: np.ndarray, metric: str, dataset: Dataset) -> list[str]:
    if metric == "euclidean":
        return []
    is_flat = ~X.any(axis=1) if metric == "cosine" else X.min(axis=1) == X.max(axis=1)
    flat, what = dataset.obs.index[is_flat], "all zero" if metric == "cosine" else "constant"
    if is_flat.all():
        raise InputError(f"Every cell is {what}, so it has no {metric} distance. Use --metric euclidean.")
    return [
        f"{len(flat):,} cell(s) are {what}, so they are at {metric} distance 1 from every other cell "
        f"and 0 from each other: {some(flat)}."
    ] * bool(len(flat))
