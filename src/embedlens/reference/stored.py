"""The one reader of a stored analysis: which matrix, metric and graph scanpy or Seurat used.

Seurat's command log reaches this module in scanpy's slots.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from embedlens.errors import InputError
from embedlens.io.dataset import Dataset
from embedlens.io.matrices import dense, in_memory
from embedlens.reference.record import Components
from embedlens.reference.representations import Representation, representation_name, stored_pcas
from embedlens.reference.sources import feature_names
from embedlens.reference.stored_graph import Agreement, StoredGraph

SCANPY_PCS = 50  # scanpy searches X itself if it has no more columns
_METRIC_ALIASES = {"l2": "euclidean", "sqeuclidean": "euclidean", "angular": "cosine"}


@dataclass(frozen=True)
class Analysis:
    representation: Representation | None  # None if nothing is stored or asked for; it may have been deleted
    metric: Any = "euclidean"
    metric_params: Mapping[str, Any] = field(default_factory=dict)
    graph: StoredGraph | None = None  # the one that was built with this representation and metric

    @property
    def plain_metric(self) -> Any:
        """Under the name of the metric that gives the same neighbours."""
        return _METRIC_ALIASES.get(self.metric, self.metric)

    def has_matrix(self, dataset: Dataset) -> bool:
        return self.representation is not None and self.representation.is_in(dataset)

    def agreement(self, dataset: Dataset) -> Agreement:
        """How well the graph fits the representation, where that is quick to measure."""
        representation = self.representation
        if self.graph is None or representation is None or not self.has_matrix(dataset):
            return Agreement()
        if representation.slot != "obsm" and representation.width(dataset) > SCANPY_PCS:
            return Agreement()
        return self.graph.agreement(representation.load(dataset), self.plain_metric)

    def correction_in_graph(self, dataset: Dataset) -> str | None:
        """What to call the graph, if searching the representation again would not give it back."""
        if self.graph is None:
            return None
        if self.graph.integration is not None:
            return f"the stored {self.graph.integration} graph"
        return "the stored graph" if self.agreement(dataset).is_another_graph else None

    def refuse_to_lose_correction(self, dataset: Dataset, reason: str) -> None:
        """Called where the matrix is about to be used, unasked, in place of the graph."""
        if (name := self.correction_in_graph(dataset)) is not None:
            raise InputError(
                f"The analysis of {dataset.name} rests on {name}, which no matrix gives back, and {reason}. "
                f"To use a matrix without the graph's correction, name it: "
                f"--use-rep {self.matrix_name(dataset)}, or use_rep in Python."
            )

    def matrix_name(self, dataset: Dataset) -> str:
        """What `use_rep` would take."""
        return self.representation.name if self.representation and self.has_matrix(dataset) else "X"


def read_analysis(
    dataset: Dataset,
    use_rep: Any = None,
    n_columns: int | None = None,
    metric: Any = None,
    neighbors_key: str | None = None,
) -> Analysis:
    """The analysis behind the stored neighbours, or else the stored PCA, changed as the arguments ask.

    `n_columns=0` is every column. The result keeps the graph only if nothing was changed.
    """
    graph = StoredGraph.find(dataset, neighbors_key)
    if graph is not None:
        stored = _behind(graph, dataset)
    else:
        stored = Analysis(next(iter(stored_pcas(dataset)), None) if dataset.origin == "anndata" else None)
    asked = stored
    if (name := representation_name(use_rep)) is not None:
        representation = Representation.asked_for(name, dataset)
        if stored.representation is None or stored.representation.name != representation.name:
            asked = Analysis(representation)
    if n_columns is not None and asked.representation is not None and asked.has_matrix(dataset):
        asked = replace(asked, representation=asked.representation.first(n_columns, dataset))
    if metric is not None and metric not in (asked.metric, asked.plain_metric):
        asked = replace(asked, metric=metric, metric_params={})
    is_same = (asked.representation, asked.metric) == (stored.representation, stored.metric)
    if graph is not None and not stored.has_matrix(dataset):  # there are no columns to compare
        is_same &= n_columns in (None, graph.params.get("n_pcs"))
    if is_same:
        return stored
    if neighbors_key is not None:
        raise InputError(
            f"The graph in uns[{neighbors_key!r}] was not built with this representation, number of PCs and "
            "metric. Give either neighbors_key or those."
        )
    return replace(asked, graph=None)


def scanpys_choice(dataset: Dataset, use_rep: Any, n_pcs: int | None) -> Representation | None:
    """The matrix that `sc.pp.neighbors` takes for these arguments. None for a PCA that is not there."""
    name = representation_name(use_rep)
    is_narrow = dataset.X is not None and 0 < len(dataset.var) <= SCANPY_PCS
    if name is None and (n_pcs == 0 or is_narrow):
        name = "X"
    found = next(iter(stored_pcas(dataset)), None) if name is None else Representation.named(name, dataset)
    if found is None or not found.is_in(dataset):
        return found
    return found.first(n_pcs, dataset)


def _behind(graph: StoredGraph, dataset: Dataset) -> Analysis:
    params = graph.params
    use_rep, n_pcs = params.get("use_rep"), params.get("n_pcs")
    if params.get("layer") is not None:
        use_rep = f"layers.{params['layer']}"
    if graph.integration == "WNN":  # of several representations
        return Analysis(None, graph=graph)
    representation = scanpys_choice(dataset, use_rep, n_pcs)
    if representation is not None and "dims" in params:
        representation = replace(representation, columns=tuple(np.ravel(params["dims"]).astype(int).tolist()))
    analysis = Analysis(
        representation, params.get("metric") or "euclidean", params.get("metric_kwds") or {}, graph
    )
    if use_rep is None and "dims" not in params and representation is not None and representation.is_pca:
        # Versions of scanpy prefer different keys, so where there are several the graph decides.
        rivals = [replace(analysis, representation=pca.first(n_pcs, dataset)) for pca in stored_pcas(dataset)]
        if len(rivals) > 1:
            return max(rivals, key=lambda rival: rival.agreement(dataset).recall)
        if n_pcs is None and analysis.metric == "euclidean":  # early versions did not record it
            count = graph.columns_measured(dense(representation.load(dataset)))
            return replace(analysis, representation=representation.first(count, dataset))
    return analysis


def stored_components(
    representation: Representation, dataset: Dataset
) -> tuple[Components, np.ndarray] | None:
    """scanpy's loadings and variances, with the names of the genes that it used."""
    # With `key_added`, scanpy uses that one key in obsm, varm and uns.
    key = representation.key
    summary = dataset.uns.get("pca" if key == "X_pca" else key)
    loadings = dataset.varm.get("PCs" if key == "X_pca" else key)
    if loadings is None or not isinstance(summary, Mapping) or {"variance", "variance_ratio"} - set(summary):
        return None
    loadings, variance = np.asarray(in_memory(loadings)), np.asarray(summary["variance"], float)
    columns = list(representation.columns or range(representation.width(dataset)))
    first_share = float(summary["variance_ratio"][0])
    if max(columns) >= min(loadings.shape[1], len(variance)) or not first_share > 0:
        return None
    used = np.flatnonzero(np.nan_to_num(loadings[:, columns]).any(axis=1))
    components = Components(loadings[used][:, columns], variance[columns], float(variance[0] / first_share))
    return components, feature_names(dataset)[used]
