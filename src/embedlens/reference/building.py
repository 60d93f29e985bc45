"""From a data set to its reference: run the steps, and freeze what they leave."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from embedlens.errors import InputError
from embedlens.io import in_memory, take_cells
from embedlens.io.dataset import Dataset, some
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.threads import use_threads
from embedlens.reference.choosing import ScoreDoublets, choosing_steps
from embedlens.reference.draft import Draft
from embedlens.reference.expression import Expression
from embedlens.reference.integration import PRECOMPUTED
from embedlens.reference.options import DEFAULT_OPTIONS, ReferenceOptions
from embedlens.reference.planning import matrix_source, reference_steps
from embedlens.reference.processing import processing_steps
from embedlens.reference.record import Reference, Uncorrected
from embedlens.reference.representations import Representation
from embedlens.reference.sources import Sources
from embedlens.reference.stored_graph import NEIGHBORS, StoredGraph
from embedlens.reference.transform import Transform

if TYPE_CHECKING:
    from embedlens.neighbors import Neighbors


@dataclass(frozen=True)
class Outcome:
    """What the steps computed, in plain arrays that a checkpoint can hold."""

    reference: Reference
    rows: np.ndarray  # of the input
    quality: dict[str, np.ndarray]
    layer: str | None = None  # that the transform starts from
    transform: Transform | None = None  # to the matrix before PCA; None for a stored representation
    uncorrected: Uncorrected | None = None
    graph: "Neighbors | None" = None


OUTCOME_CLASSES = (Outcome, Transform, Uncorrected)


@dataclass(frozen=True)
class Built:
    """A reference with everything that belongs to the same cells."""

    reference: Reference
    dataset: Dataset  # the chosen cells, with `quality` among their annotations
    rows: np.ndarray  # of the input
    quality: pd.DataFrame  # those of depth, n_genes, mito_percent and doublet_score that the values give
    computed: tuple[str, ...]  # their names in `dataset.obs`, where the data's own columns come first
    expression: Expression
    uncorrected: Uncorrected | None
    graph: "Neighbors | None"  # if set, it stands in for the reference's matrix, which has no columns


def freeze(
    dataset: Dataset, options: ReferenceOptions = DEFAULT_OPTIONS, progress: Progress = silent
) -> Reference:
    """The reference alone: a stored representation, or the matrix processed as its values need."""
    outcome = compute(dataset, options, progress, with_quality=False)
    if outcome.graph is not None:
        raise InputError(
            f"The reference of {dataset.name} is no matrix, but {outcome.reference.steps[-1]}. Get it from "
            "reference.build, or name a matrix without the graph's correction with use_rep."
        )
    return outcome.reference


def compute(
    dataset: Dataset,
    options: ReferenceOptions = DEFAULT_OPTIONS,
    progress: Progress = silent,
    *,
    with_quality: bool = True,
) -> Outcome:
    """The costly part of `build`. Of the annotations, it depends on `annotations_read` alone."""
    with use_threads():
        whole = Sources(dataset, options)
        draft = Draft.of(dataset).through(choosing_steps(whole, with_quality, progress))
        sources = whole.of(draft.dataset)
        draft = draft.through(reference_steps(sources, progress))
        reference = _frozen(draft, options)
        if with_quality and "doublet_score" not in draft.quality:
            draft = ScoreDoublets(whole, progress).apply(draft)
    features = draft.features
    layer, transform = (None, None) if features is None else (features.source.layer, features.transform)
    return Outcome(reference, draft.rows, draft.quality, layer, transform, draft.uncorrected, draft.graph)


def build(
    dataset: Dataset,
    options: ReferenceOptions = DEFAULT_OPTIONS,
    progress: Progress = silent,
    *,
    with_quality: bool = True,
    outcome: Outcome | None = None,
) -> Built:
    """Choose the cells and make their reference. `outcome` is that of an earlier `compute`."""
    outcome = outcome or compute(dataset, options, progress, with_quality=with_quality)
    chosen = take_cells(dataset, outcome.rows)
    quality = pd.DataFrame(outcome.quality, chosen.obs.index)
    added = {}
    for name, values in outcome.quality.items():
        while name in chosen.obs:
            name = f"{name} (computed)"
        added[name] = values
    annotated = replace(chosen, obs=chosen.obs.assign(**added))
    used = outcome.reference.settings.get("use_rep")
    holds_correction = outcome.graph is not None or (
        outcome.uncorrected is not None and options.integrate is None
    )
    expression = Expression(
        chosen,
        options,
        known_transform=None if outcome.transform is None else (outcome.layer, outcome.transform),
        known_depth=outcome.quality.get("depth", outcome.quality.get("n_genes")),
        follows_reference=not (
            holds_correction or (used and Representation.named(used, chosen).may_be_corrected)
        ),
    )
    return Built(
        outcome.reference,
        annotated,
        outcome.rows,
        quality,
        tuple(added),
        expression,
        outcome.uncorrected,
        outcome.graph,
    )


def build_from_graph(dataset: Dataset, options: ReferenceOptions, k: int) -> Built:
    """For stored distances, or a square matrix of them. It keeps at most k neighbours a cell."""
    from embedlens.neighbors import Neighbors  # loads numba

    stored = StoredGraph.find(dataset, options.neighbors_key) or StoredGraph.described_by(
        {}, NEIGHBORS, dataset
    )
    if stored.distances is not None:
        distances, origin = stored.distances, f"obsp[{stored.distances_key}]"
    elif stored.weights is not None:
        raise InputError(
            f"The stored graph of {dataset.name} holds similarities, not distances. "
            "Leave out --metric precomputed."
        )
    else:
        distances, origin = in_memory(dataset.X), "given distances"
    graph = Neighbors.from_distances(distances, k)
    step = f"{graph.k} nearest neighbours a cell, from {origin}"
    no_columns = np.empty((len(graph), 0), np.float32)
    reference = Reference.build(
        no_columns, dataset.ids, PRECOMPUTED, [step], (graph.indices, graph.distances)
    )
    return build(dataset, options, outcome=Outcome(reference, np.arange(dataset.n_cells), {}, graph=graph))


def feature_matrix(dataset: Dataset, options: ReferenceOptions = DEFAULT_OPTIONS) -> np.ndarray:
    """The dense matrix before PCA, of cells that are already chosen.

    For a stored representation, it is what the default rule makes of X.
    """
    with use_threads():
        draft = Draft.of(dataset).through(processing_steps(matrix_source(Sources(dataset, options)), options))
        advice = "Score against the reference, or use fewer cells or genes."
        return draft.require_features().dense("The matrix before PCA", advice)


def _frozen(draft: Draft, options: ReferenceOptions) -> Reference:
    dataset, X, metric = draft.dataset, draft.X, draft.settings["metric"]
    assert X is not None
    notes = [*dataset.notes, *draft.notes]
    if draft.graph is None:
        _refuse_equal_rows(X, dataset)
        notes += _rows_without_direction(X, metric, dataset)
    unless_done = {"scale": False} if draft.features is None else {"scale": False, "genes": 0}
    return Reference.build(
        X,
        dataset.ids,
        metric,
        draft.steps,
        () if draft.graph is None else (draft.graph.indices, draft.graph.distances),
        notes=tuple(notes),
        pca=draft.components,
        feature_names=draft.feature_names,
        settings=_as_json(asdict(options)) | unless_done | draft.settings,
    )


def _as_json(settings: dict[str, object]) -> dict[str, object]:
    return {name: list(value) if isinstance(value, tuple) else value for name, value in settings.items()}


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
    if not is_flat.any():
        return []
    return [
        f"{len(flat):,} cell(s) are {what}, so they are at {metric} distance 1 from every other cell "
        f"and 0 from each other: {some(flat)}."
    ]
