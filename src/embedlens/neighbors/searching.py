"""The one way in: dense rows, sparse rows or distances, under any metric."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import issparse

from embedlens.errors import InputError
from embedlens.neighbors.dense import DenseIndex
from embedlens.neighbors.graph import Neighbors
from embedlens.neighbors.index import Index
from embedlens.neighbors.metrics import Metric, resolve_metric
from embedlens.neighbors.scikit import ScikitIndex
from embedlens.neighbors.sparse import SPARSE_METRICS, SparseIndex, canonical_csr, searchable_rows
from embedlens.numerics.matrix import as_matrix
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.space import METRICS, Space
from embedlens.numerics.threads import use_threads


def nearest_neighbors(
    X: Any,
    k: int = 15,
    *,
    metric: Metric = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    exact: bool | None = None,
    n_jobs: int | None = -1,
) -> Neighbors:
    """Each row's k nearest other rows. X is dense or sparse; with metric="precomputed" it holds distances.

    The search is exact when that is cheap or `exact=True`. Otherwise it is widened until its recall, measured
    against an exact search of a sample, is at least 0.99.

    >>> nearest_neighbors([[0.0], [1.0], [3.0]], k=1).indices.ravel().tolist()
    [1, 0, 1]
    """
    with use_threads(n_jobs):
        return search(X, k, metric=metric, metric_params=metric_params, exact=exact)


def search(
    data: Any,
    k: int,
    *,
    metric: Metric = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    exact: bool | None = None,
    rows: np.ndarray | None = None,
    for_layout: bool = False,
    progress: Progress = silent,
) -> Neighbors:
    """The k nearest others of every row, or only of `rows`. Exact results equal a float64 brute force.

    `data` is anything that `index_of` takes. A search `for_layout` settles for the recall that a layout
    needs. Up to `SHARED_K` its result does not depend on k: a wide graph, trimmed, equals a narrow one.
    """
    index = index_of(data, metric, metric_params)
    return index.neighbors(k, exact=exact, rows=rows, for_layout=for_layout, progress=progress)


def index_of(
    data: Any, metric: Metric = "euclidean", metric_params: Mapping[str, Any] | None = None
) -> Index:
    """The index that suits a matrix and a metric, or a `Space`, which has its own metric.

    It may share memory with a dense matrix, which must not change while the index is in use.
    """
    if isinstance(data, Space):
        return DenseIndex(data.given, data.metric, space=data)
    metric, keywords = resolve_metric(metric, metric_params)
    if metric == "precomputed":
        return DistanceIndex(None, metric, distances=data)
    rows = searchable_rows(data)
    stays_sparse = issparse(rows)
    if metric == "hellinger":
        return HellingerIndex(rows, metric, roots=index_of(_square_roots(rows), "cosine"))
    if not stays_sparse and metric in METRICS:
        return DenseIndex(rows, metric, space=Space.of(rows, str(metric)))
    if stays_sparse and metric in SPARSE_METRICS:
        return SparseIndex(rows, metric)
    if stays_sparse and metric != "manhattan" and not callable(metric):
        raise InputError(
            f"The {metric} metric needs dense rows, and this sparse matrix of {rows.shape[0]:,} × "
            f"{rows.shape[1]:,} is too large to be made dense unasked. Pass X.toarray(), or choose from: "
            f"{', '.join(SPARSE_METRICS)}, hellinger, manhattan."
        )
    return ScikitIndex(rows, metric, keywords)


@dataclass(frozen=True, eq=False)
class DistanceIndex(Index):
    """Cells known by their distances alone. New rows come as their distances to these cells."""

    distances: Any = None

    def __len__(self) -> int:
        return np.shape(self.distances)[0]

    def query(self, new: Any, k: int) -> Neighbors:
        self._check_query(np.shape(new), k, len(self))
        return Neighbors.from_distances(new, k, new_rows=True)

    def _neighbors(self, k: int) -> Neighbors:
        return Neighbors.from_distances(self.distances, k).trim(k)


@dataclass(frozen=True, eq=False)
class HellingerIndex(Index):
    """The Hellinger distance is the square root of the cosine distance between square roots."""

    roots: Any = None  # their index

    def neighbors(self, k: int, **options: Any) -> Neighbors:
        found = self.roots.neighbors(k, **options)
        return replace(found, distances=np.sqrt(found.distances))

    def query(self, new: Any, k: int) -> Neighbors:
        found = self.roots.query(_square_roots(canonical_csr(new) if issparse(new) else as_matrix(new)), k)
        return replace(found, distances=np.sqrt(found.distances))


def _square_roots(rows: Any) -> Any:
    if (least := rows.min()) < 0:
        raise InputError(f"The hellinger metric needs counts or shares, but the data holds {least:g}.")
    return rows.sqrt() if issparse(rows) else np.sqrt(rows, dtype=np.float64)
