"""The rows that a model was fitted on, of any kind: what to lay out, and where to look for new rows."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse

from embedlens.errors import InputError
from embedlens.neighbors import Index, Neighbors, index_of, sparse_components
from embedlens.neighbors.metrics import Metric, resolve_metric
from embedlens.neighbors.sparse import SparseComponents, dense_batches, searchable_rows
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.space import METRICS
from embedlens.recipes import Embedding, Method, Points, find_neighbors, lay_out

_START_PCS = 50  # of wide sparse rows, for the start and the mid-near pairs


@dataclass(frozen=True, eq=False)
class FittedRows:
    """The fields are all that a pickle holds; the rest follows from them."""

    rows: Any  # dense, or CSR if wide and sparse; None if only distances were given
    metric: Metric
    metric_params: dict[str, Any] = field(default_factory=dict)
    graph: Neighbors | None = None  # among all rows, unless `points` can be searched for it again
    max_columns: int | None = None  # the rows are cut to this many PCs before they are searched

    @classmethod
    def of(cls, X: Any, metric: Metric, metric_params: Any = None) -> Self:
        """With a copy of X, so that the caller may go on to change it."""
        rows = searchable_rows(X)
        is_shared = not issparse(X) and np.may_share_memory(rows, X)
        return cls(rows.copy() if is_shared else rows, *resolve_metric(metric, metric_params))

    def __len__(self) -> int:
        return self.rows.shape[0] if self.graph is None else len(self.graph)

    @cached_property
    def index(self) -> Index:
        """Of all the rows, as they are."""
        return index_of(self.rows, self.metric, self.metric_params)

    @cached_property
    def points(self) -> Points:
        """What the layout is made from. Under another metric they serve only the start and mid-near pairs."""
        if self.rows is None:
            return Points.without_features(len(self))
        if issparse(self.rows):
            return Points.of(self._components.transform(self.rows), n_pcs=self.max_columns)
        metric = str(self.metric) if self.metric in METRICS else "euclidean"
        return Points.of(self.rows, metric).cut(self.max_columns)

    def neighbors(self, method: Method, progress: Progress = silent) -> Neighbors:
        """The graph that a method's layout is made from: among the distinct points, or among all rows."""
        if self.graph is not None:
            return self.graph
        return find_neighbors(self.points, method.neighbors_needed(self.points.n_distinct), progress)

    def query(self, X: Any, k: int) -> Neighbors:
        """Each new row's k nearest among the rows that `neighbors` joins, or as many as there are."""
        if self.rows is None:
            return Neighbors.from_distances(X, min(k, len(self)), new_rows=True)
        if self.graph is not None:
            return self.index.query(X, min(k, len(self)))
        if issparse(self.rows):
            X = self._components.transform(X)
        index, parts = self._distinct_index, map(self.points.project, dense_batches(X))
        return Neighbors.joined([index.query(part, min(k, len(index))) for part in parts])

    def graph_rows(self, values: np.ndarray) -> np.ndarray:
        """Of values for every row, those of the rows that `neighbors` and `query` count."""
        return values if self.graph is not None else values[self.points.distinct.first]

    def to_arrays(self) -> dict[str, Any]:
        rows = self.rows
        if issparse(rows):
            rows = {"data": rows.data, "indices": rows.indices, "indptr": rows.indptr, "shape": rows.shape}
        return {
            "rows": rows,
            "metric": self.metric,
            "metric_params": self.metric_params,
            "graph": None if self.graph is None else dict(vars(self.graph)),
            "max_columns": self.max_columns,
        }

    @classmethod
    def from_arrays(cls, stored: dict[str, Any]) -> Self:
        rows, graph = stored["rows"], stored["graph"]
        if isinstance(rows, dict):
            rows = csr_array((rows["data"], rows["indices"], rows["indptr"]), rows["shape"])
        graph = None if graph is None else Neighbors(**graph)
        return cls(rows, stored["metric"], stored["metric_params"], graph, stored["max_columns"])

    @cached_property
    def _components(self) -> SparseComponents:
        return sparse_components(self.rows, self.metric, self.max_columns or _START_PCS)

    @cached_property
    def _distinct_index(self) -> Index:
        return index_of(self.points.distinct_space)


def prepare(
    X: Any, metric: Metric, metric_params: Any, given: Neighbors | None, method: Method
) -> FittedRows:
    """The rows, with the column cut that the method asks for or else with their graph."""
    n = len(given) if X is None and given is not None else np.shape(X)[0]
    if given is not None and len(given) != n:
        raise InputError(f"The neighbour graph has {len(given):,} rows, but X has {n:,}.")
    k = method.neighbors_needed(n)
    if X is None or metric == "precomputed":
        return FittedRows(None, metric, graph=given or index_of(X, metric, metric_params).neighbors(k))
    fitted = FittedRows.of(X, metric, metric_params)
    if given is not None:
        return replace(fitted, graph=given)
    if issparse(fitted.rows):  # centring each row for correlation would make the matrix dense
        searches_points = method.max_columns is not None and fitted.metric in ("euclidean", "cosine")
    else:
        searches_points = fitted.metric in METRICS
    if searches_points:
        return replace(fitted, max_columns=method.max_columns)
    return replace(fitted, graph=fitted.index.neighbors(k, for_layout=True))


def fit_layout(
    X: Any,
    metric: Metric,
    metric_params: Any,
    given: Neighbors | None,
    method: Method,
    seed: int,
    progress: Progress = silent,
) -> Embedding:
    """A layout of dense rows, sparse rows or distances under any metric. With a graph, X may be None."""
    fitted = prepare(X, metric, metric_params, given, method)
    return lay_out(fitted.points, fitted.neighbors(method, progress), method, seed, progress)
