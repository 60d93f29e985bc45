"""The distinct cells of one input, with the searches and graphs that layouts of them can share."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from embedlens.engine import Attachments
from embedlens.engine.graphs import Graph, candidates_needed, choose_neighbors, local_scales, supervise
from embedlens.engine.ordering import locality_order, renumber
from embedlens.engine.spectral import laplacian_eigenvectors, spectral_by_component
from embedlens.neighbors import Neighbors, Searcher
from embedlens.numerics.progress import Progress


@dataclass(frozen=True)
class Arrangement:
    """A graph's edges, with the cells in an order that keeps neighbours close in memory."""

    graph: Graph
    order: np.ndarray
    attachments: Attachments
    _spectral: dict[int, np.ndarray] = field(default_factory=dict)

    @cached_property
    def components(self) -> np.ndarray:
        from scipy.sparse.csgraph import connected_components

        return connected_components(self.attachments.edges, connection="strong")[1]

    def spectral_start(self, count: int) -> np.ndarray:
        if count not in self._spectral:
            edges = self.attachments.edges
            if self.components.any():
                self._spectral[count] = spectral_by_component(edges, self.components, count)
            else:
                self._spectral[count] = laplacian_eigenvectors(edges, count)
        return self._spectral[count]

    def supervised(self, classes: np.ndarray, target_weight: float) -> "Arrangement":
        edges = supervise(self.attachments.edges, classes[self.order], target_weight)
        return Arrangement(
            self.graph, self.order, Attachments(edges, self.attachments.near, self.attachments.scales)
        )


class Cells:
    """Neighbours come from a given graph, or from one search of `shared_k` that serves narrower needs."""

    def __init__(self, searcher: Searcher | None, given: Neighbors | None, shared_k: int) -> None:
        self.searcher, self.given, self.shared_k = searcher, given, shared_k
        self._found: dict[int, Neighbors] = {}
        self._latest: Arrangement | None = None

    def __len__(self) -> int:
        return len(self.given if self.given is not None else self.searcher.space)  # type: ignore[union-attr]

    def __getstate__(self) -> dict:
        """Placing new cells needs neither cache."""
        return self.__dict__ | {"_found": {}, "_latest": None}

    def neighbors(self, k: int, progress: Progress) -> Neighbors:
        """The result never depends on what was asked for before, so one method cannot change another."""
        if self.given is not None:
            return self.given.trim(k)
        assert self.searcher is not None
        width = min(max(k, self.shared_k), len(self) - 1)
        if width not in self._found:
            self._found[width] = self.searcher.among_themselves(width, progress=progress)
            self.searcher.drop_regions()
        return self._found[width].trim(k)

    def adopt(self, found: Neighbors) -> None:
        """Put back the result of an earlier `neighbors` call of the full shared width."""
        self._found[found.k] = found

    def arranged(self, graph: Graph, progress: Progress) -> Arrangement:
        """Only the latest is kept: seeds of one method follow each other, and edges are large."""
        if self._latest is None or self._latest.graph != graph:
            self._latest = None
            candidates = self.neighbors(candidates_needed(graph, len(self)), progress)
            near = choose_neighbors(graph, candidates)
            order = locality_order(near)
            near = renumber(near, order)
            scales = local_scales(candidates)[order] if graph.scaled_neighbors else None
            self._latest = Arrangement(graph, order, Attachments(graph.edges(near), near, scales))
        return self._latest
