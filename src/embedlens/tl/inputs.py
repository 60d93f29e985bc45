"""What a layout of an AnnData is made from: the stored connectivities, the stored distances, or a matrix."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse

from embedlens.engine import Affinities, FuzzyGraph
from embedlens.errors import InputError
from embedlens.estimators.fitted import fit_layout
from embedlens.io.dataset import Dataset
from embedlens.neighbors import SHARED_K, Neighbors
from embedlens.numerics.space import METRICS
from embedlens.recipes import Embedding, Method, Points, lay_out, recipe
from embedlens.reference.diffusion import diffusion_neighbors
from embedlens.reference.representations import Representation
from embedlens.reference.stored import Analysis, read_analysis
from embedlens.reference.stored_graph import StoredGraph
from embedlens.tl import slots

if TYPE_CHECKING:
    from anndata import AnnData

_SAME_DEGREE = 0.002  # umap-learn stops its search for each cell's bandwidth a little earlier


def _are_alike(affinities: Affinities, weights: Any) -> bool:
    """Any change to the weights shows in some cell's weighted degree, or in the number of edges."""
    degrees = affinities.to_input_order(affinities.weighted_degree)
    is_close = np.allclose(degrees, weights @ np.ones(len(degrees)), rtol=_SAME_DEGREE)
    return is_close and affinities.edges.nnz == weights.nnz


def _graph_of(method: Method) -> Any:
    """Its way to weigh neighbours; None if it is no force layout."""
    return getattr(method, "graph", None)


@dataclass(frozen=True)
class Drawn:
    embedding: Embedding
    provenance: dict[str, Any] = field(default_factory=dict)
    note: str | None = None


@dataclass(frozen=True)
class LayoutInput:
    adata: AnnData
    dataset: Dataset
    analysis: Analysis
    n_pcs: int | None  # as asked
    names_matrix: bool  # whether the user asked for this matrix
    names_graph: bool

    @classmethod
    def of(
        cls, adata: AnnData, use_rep: Any, n_pcs: int | None, metric: Any, neighbors_key: str | None
    ) -> LayoutInput:
        dataset, use_rep = slots.as_dataset(adata), slots.scanpy_use_rep(use_rep, n_pcs)
        analysis = read_analysis(dataset, use_rep, n_pcs, metric, neighbors_key)
        if analysis.representation is not None and analysis.has_matrix(dataset):
            slots.check_n_pcs(analysis.representation, n_pcs, dataset)
        if use_rep is None and analysis.graph is None:
            read_analysis(dataset).refuse_to_lose_correction(dataset, "n_pcs and metric do not apply to it")
        return cls(adata, dataset, analysis, n_pcs, use_rep is not None, neighbors_key is not None)

    def with_stored_width(self, method: Method) -> Method:
        """UMAP's default graph takes the `n_neighbors` that the stored one was built with."""
        graph = self.analysis.graph
        width = None if graph is None or graph.edges is None else graph.params.get("n_neighbors")
        is_default = _graph_of(method) == _graph_of(recipe("umap"))
        return method.with_settings(n_neighbors=int(width)) if width and is_default else method

    def draw(self, method: Method, seed: int) -> Drawn:
        graph = self.analysis.graph
        if graph is None or graph.edges is None:
            self.analysis.refuse_to_lose_correction(self.dataset, "it is no longer in obsp")
            return self._from_matrix(method, seed)
        # As in scanpy, UMAP is a picture of the connectivities, the graph that clusters come from.
        is_plain_umap = _graph_of(method) == _graph_of(self.with_stored_width(recipe("umap")))
        draws_connectivities = is_plain_umap and graph.connectivities_key is not None
        if draws_connectivities and not self.names_matrix:
            return self._from_connectivities(graph, method, seed)
        if (name := self.analysis.correction_in_graph(self.dataset)) is not None:
            if self.names_matrix and not self.names_graph:
                return self._from_matrix(method, seed)
            if is_plain_umap and graph.weights is not None:
                return self._from_connectivities(graph, method, seed)
            return self._from_random_walks(graph, name, method, seed)
        if draws_connectivities:
            return self._from_connectivities(graph, method, seed)
        return self._from_distances(graph, method, seed)

    def _from_connectivities(self, graph: StoredGraph, method: Any, seed: int) -> Drawn:
        k = method.neighbors_needed(self.dataset.n_cells)
        is_whole = graph.distances is not None and graph.fewest_distances >= k
        near = Neighbors.from_distances(graph.distances, k) if is_whole else None
        affinities = None if near is None else Affinities.of(near, method.for_size(len(near)).graph)
        # Where they are just what the distances give, the layout keeps the bits that `el.embed` would give.
        if affinities is None or not _are_alike(affinities, graph.weights):
            affinities = Affinities.from_matrix(graph.weights, near)
        embedding = lay_out(self._points(), None, method, seed, affinities=affinities)
        note = None
        if n_alone := np.count_nonzero(affinities.weighted_degree == 0):
            note = (
                f"{n_alone:,} cell(s) have no edge in the stored graph, so their places mean nothing. "
                "After removing cells, run el.tl.neighbors again."
            )
        return Drawn(embedding, self._provenance(graph), note)

    def _from_random_walks(self, graph: StoredGraph, name: str, method: Method, seed: int) -> Drawn:
        """The same neighbours as a comparison takes from a graph that holds a correction."""
        if method.needs_features:
            self.analysis.refuse_to_lose_correction(self.dataset, f"{method.name} needs a matrix")
        n = self.dataset.n_cells
        near = diffusion_neighbors(graph.as_weights(), min(max(SHARED_K, method.neighbors_needed(n)), n - 1))
        note = f"No matrix gives {name} back, so {method.name} was made from random walks on that graph."
        return Drawn(
            lay_out(Points.without_features(n), near, method, seed), {"neighbors_key": graph.key}, note
        )

    def _from_distances(self, graph: StoredGraph, method: Method, seed: int) -> Drawn:
        k = method.neighbors_needed(self.dataset.n_cells)
        has_matrix = self.analysis.has_matrix(self.dataset)
        if graph.distances is None:
            if has_matrix:
                return self._from_matrix(method, seed)
            return self._from_random_walks(graph, "the stored graph", method, seed)
        near = Neighbors.from_distances(graph.distances, k)
        if near.k == k:
            return Drawn(
                self._fit(self._rows() if has_matrix else None, near, method, seed), self._provenance(graph)
            )
        lack = (
            f"{method.name} needs {k} neighbours a cell, and obsp[{graph.distances_key!r}] "
            f"holds only {near.k} for some or all cells"
        )
        if self.names_graph or not has_matrix or isinstance(_graph_of(method), FuzzyGraph):
            raise InputError(
                f"{lack}. Run el.tl.neighbors(adata, n_neighbors={k + 1}); "
                "a graph must also be built again after cells are removed."
            )
        drawn = self._from_matrix(method, seed)
        return Drawn(
            drawn.embedding,
            drawn.provenance,
            f"{lack}, so they were searched for in {self.analysis.representation}.",
        )

    def _from_matrix(self, method: Method, seed: int) -> Drawn:
        if self.analysis.representation is not None:
            return Drawn(self._fit(self._rows(), None, method, seed), self._provenance(None))
        rows, stored = slots.default_matrix(self.adata, self.n_pcs)
        provenance = {"use_rep": stored and stored.name, "metric": self.analysis.metric}
        return Drawn(self._fit(rows, None, method, seed), provenance)

    def _fit(self, rows: Any, given: Neighbors | None, method: Method, seed: int) -> Embedding:
        return fit_layout(rows, self.analysis.metric, dict(self.analysis.metric_params), given, method, seed)

    def _rows(self) -> Any:
        representation = self.analysis.representation
        assert representation is not None
        Representation.asked_for(representation.name, self.dataset)
        return representation.load(self.dataset)

    def _points(self) -> Points:
        """With a ready-made graph the features only help the start, so a sparse matrix is not made dense."""
        if self.analysis.has_matrix(self.dataset) and self.analysis.plain_metric in METRICS:
            rows = self._rows()
            if not scipy.sparse.issparse(rows):
                return Points.of(rows, self.analysis.plain_metric)
        return Points.without_features(self.dataset.n_cells)

    def _provenance(self, graph: StoredGraph | None) -> dict[str, Any]:
        """In the form of a graph's parameters, so that an audit finds the same input."""
        provenance = {"metric": self.analysis.metric, "neighbors_key": graph and graph.key}
        representation = self.analysis.representation
        if representation is None or not self.analysis.has_matrix(self.dataset):
            return provenance
        provenance["use_rep"] = representation.name
        if (columns := representation.columns) is not None:
            is_prefix = columns == tuple(range(len(columns)))
            provenance |= {"n_pcs": len(columns)} if is_prefix else {"dims": columns}
        return provenance
