"""From what the user gave to what a comparison needs: one reference, and everything joined to its cells."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from embedlens import io
from embedlens.comparison.laying_out import neighbors_needed
from embedlens.comparison.options import PRECOMPUTED, Options
from embedlens.comparison.stages import Stages
from embedlens.findings.evidence import Describe
from embedlens.neighbors import Neighbors
from embedlens.recipes import SHARED_K, Recipe
from embedlens.reference import Expression, Reference, feature_matrix, freeze
from embedlens.results import Layout, digest


@dataclass(frozen=True)
class Frozen:
    """The reference, with what only the data itself can add to it."""

    reference: Reference
    graph: Neighbors | None = None  # of a precomputed input
    features: np.ndarray | None = None  # the matrix before PCA, if the scores are to be against it
    describe: Describe | None = None


@dataclass(frozen=True)
class Attached:
    """What is known about the cells besides their features, with rows in the data's order."""

    annotations: pd.DataFrame
    genes: pd.DataFrame
    labels: str | None
    batch: str | None
    own_columns: list[str]  # those of the two that are known to be the data's own, which a replay can check
    layouts: dict[str, Layout]
    pairs: Any
    notes: tuple[str, ...] = ()

    def column(self, name: str | None) -> pd.Series | None:
        return None if name is None else self.annotations[name]


def existing_files(*sources: Any) -> list[Path]:
    """Those that are not arrays, or names of columns."""
    paths = (
        Path(source).expanduser().absolute() for source in sources if isinstance(source, str | os.PathLike)
    )
    return [path for path in paths if os.path.exists(path)]  # noqa: PTH110  (never raises on an odd name)


def read(data: Any, options: Options, *columns: Any) -> io.Dataset:
    """Those of `columns` that are names never become features."""
    if isinstance(data, Neighbors):
        data = data.to_sparse()
    named = [*options.reading["annotations"], *(name for name in columns if isinstance(name, str))]
    reading: dict[str, Any] = {"cells_in": "rows"} if options.is_graph else {}
    reading |= options.reading | {"annotations": named}
    return io.read(data, **reading)


def attach(
    dataset: io.Dataset,
    options: Options,
    *,
    labels: Any = None,
    batch: Any = None,
    metadata: Any = None,
    layouts: Mapping[str, Any] | None = None,
) -> Attached:
    known = io.annotate(dataset, metadata=metadata, labels=labels, batch=batch)
    notes, outside = list(known.notes), {}
    for name, source in (layouts or {}).items():
        coordinates, remarks = io.read_layout(source, dataset, name)
        outside[name] = Layout(
            np.array([coordinates]),
            source=Path(source).name if isinstance(source, str | os.PathLike) else None,
        )
        notes += remarks
    genes = pd.DataFrame(index=known.table.index)
    if names := [name for name in options.color if io.find_column(known.table, name) is None]:
        genes = Expression(dataset, options.reference).of_genes(names).set_axis(genes.index)
    pairs = options.scoring.pairs
    pairs = pairs if isinstance(pairs, str) else io.read_pairs(pairs, dataset)
    replace(options.scoring, pairs=pairs).check(dataset.n_cells, has_labels=known.labels is not None)
    named = (source for source in (labels, batch) if isinstance(source, str) and metadata is None)
    own = [name for source in named if (name := io.find_column(dataset.obs, source)) in known.table]
    return Attached(known.table, genes, known.labels, known.batch, own, outside, pairs, tuple(notes))


def freeze_input(dataset: io.Dataset, options: Options, stages: Stages, recipes: Iterable[Recipe]) -> Frozen:
    if options.is_graph:
        needs = (neighbors_needed(recipe, max(2, dataset.n_cells)) for recipe in recipes)
        return _frozen_graph(dataset, max(SHARED_K, *options.scoring.k, *needs))
    reference = stages.run(
        "Freezing the reference",
        lambda progress: freeze(dataset, options.reference, progress),
        key=(_file_states(dataset), options.reading, options.reference) if dataset.paths else None,
        in_steps=True,
    )
    features = None
    if options.score_against == "features":
        features = stages.run("Collecting the features", lambda _: feature_matrix(dataset, options.reference))
        features = None if np.array_equal(features, reference.X) else features
    return Frozen(reference, None, features, Expression(dataset, options.reference).describe)


def _frozen_graph(dataset: io.Dataset, k: int) -> Frozen:
    """An AnnData's stored neighbour graph, or a square matrix of distances."""
    is_stored = "distances" in dataset.obsp
    distances = io.in_memory(dataset.obsp["distances"] if is_stored else dataset.X)
    graph = Neighbors.from_distances(distances, k)
    step = (
        f"{graph.k} nearest neighbours a cell, from {'obsp[distances]' if is_stored else 'given distances'}"
    )
    reference = Reference.build(np.empty((len(graph), 0), np.float32), dataset.ids, PRECOMPUTED, (step,))
    fingerprint = digest(reference.fingerprint, graph.indices, graph.distances)
    return Frozen(replace(reference, fingerprint=fingerprint), graph)


def _file_states(dataset: io.Dataset) -> list[tuple[str, int, int]]:
    files = (file for path in dataset.paths for file in (path, *sorted(path.rglob("*"))) if file.is_file())
    return [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
