"""The reference as a stage that can be resumed, for a matrix and for a graph alone."""

from collections.abc import Collection
from functools import partial

import numpy as np

from embedlens import io, reference
from embedlens.comparison.request import Request
from embedlens.comparison.runner import Runner
from embedlens.neighbors import SHARED_K
from embedlens.recipes import Method


def built_reference(
    dataset: io.Dataset, request: Request, methods: Collection[Method], runner: Runner, *, with_quality: bool
) -> reference.Built:
    """`dataset.obs` holds the joined annotations."""
    options = request.reference
    if request.is_graph:
        needs = (method.neighbors_needed(max(2, dataset.n_cells)) for method in methods)
        return reference.build_from_graph(dataset, options, max(SHARED_K, *request.scoring.k, *needs))
    key = None
    if dataset.paths:
        key = (
            _file_states(dataset),
            request.reading,
            options,
            with_quality,
            reference.annotations_read(dataset, options),
        )
    compute = partial(reference.compute, with_quality=with_quality)
    outcome = runner.run("Freezing the reference", compute, dataset, options, key=key, in_steps=True)
    return reference.build(dataset, options, outcome=outcome)


def features_to_score(built: reference.Built, request: Request, runner: Runner) -> np.ndarray | None:
    """The matrix before PCA, if scores are to be against it and it is not the reference itself."""
    if request.score_against != "features":
        return None
    features = runner.run(
        "Collecting the features", lambda _: reference.feature_matrix(built.dataset, request.reference)
    )
    return None if np.array_equal(features, built.reference.X) else features


def _file_states(dataset: io.Dataset) -> list[tuple[str, int, int]]:
    files = (file for path in dataset.paths for file in (path, *sorted(path.rglob("*"))) if file.is_file())
    return [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
