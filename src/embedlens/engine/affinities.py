"""The affinities of one input: who attracts whom, and how strongly."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse

from embedlens.engine.blocks import Blocks, pack_edges
from embedlens.engine.coarsening import find_metacells
from embedlens.engine.graphs import GraphRule, local_scales, supervise
from embedlens.engine.ordering import locality_order, renumber
from embedlens.errors import InputError
from embedlens.neighbors import Neighbors
from embedlens.numerics.jit import kernel
from embedlens.numerics.threads import map_tiles


@dataclass(frozen=True)
class Affinities:
    """A weighted graph. It does not depend on the seed, so several layouts can share one.

    Its cells are renumbered so that neighbours sit close in memory: cell i here is the input's `order[i]`.
    """

    edges: csr_array  # symmetric, or from new cells to frozen ones
    near: Neighbors  # each cell's own choice, from which the edges were made
    scales: np.ndarray | None = None  # the local σ, if neighbours were chosen by it
    order: np.ndarray | None = None  # None is the input's order

    @classmethod
    def of(cls, neighbors: Neighbors, graph: GraphRule) -> Self:
        """From nearest neighbours, of which there may be more than the graph needs."""
        candidates = neighbors.trim(graph.neighbors_needed(len(neighbors)))
        near = graph.choose(candidates)
        order = locality_order(near)
        near = renumber(near, order)
        scales = local_scales(candidates)[order] if graph.scaled_neighbors else None
        return cls(graph.edges(near), near, scales, order)

    @classmethod
    def from_matrix(cls, weights: Any, neighbors: Neighbors | None = None) -> Self:
        """From a ready-made square matrix, such as scanpy's `connectivities`.

        The diagonal is dropped, and a pair's two weights are averaged. Without `neighbors`, a cell's are its
        heaviest edges, at unknown distances.
        """
        edges = _checked_edges(weights)
        if neighbors is not None and len(neighbors) != edges.shape[0]:
            raise InputError(
                f"The affinities have {edges.shape[0]:,} cells, but the neighbours have {len(neighbors):,}."
            )
        near = _heaviest_edges(edges) if neighbors is None else neighbors
        order = locality_order(near)
        return cls(edges[order][:, order].sorted_indices(), renumber(near, order), None, order)

    def __len__(self) -> int:
        return self.edges.shape[0]

    @cached_property
    def weighted_degree(self) -> np.ndarray:
        """Each cell's total edge weight."""
        return self.edges @ np.ones(self.edges.shape[1], np.float32)

    @cached_property
    def blocks(self) -> Blocks:
        """The edges as kernels read them."""
        return pack_edges(self.edges.indptr, self.edges.indices, self.edges.data)

    @cached_property
    def components(self) -> np.ndarray:
        """The connected component of each cell, numbered from 0."""
        from scipy.sparse.csgraph import connected_components

        return connected_components(self.edges, connection="strong")[1]

    @cached_property
    def metacell_of(self) -> np.ndarray:
        """The metacell of each cell, numbered from 0."""
        return find_metacells(self.edges)

    def smoothed(self, values: np.ndarray, steps: int) -> np.ndarray:
        """Rows of values after steps of diffusion, each going 80% of the way to the neighbours' mean."""
        values = np.ascontiguousarray(values, np.float32)
        edges = self.edges.indptr, self.edges.indices, self.edges.data
        for _ in range(steps):
            values, before = np.empty_like(values), values
            map_tiles(_diffuse, len(self), 4096, *edges, before, values)
        return values

    def from_input_order(self, rows: np.ndarray) -> np.ndarray:
        """A row for each cell of the input, in the order used here."""
        return rows if self.order is None else rows.take(self.order, axis=0)

    def to_input_order(self, rows: np.ndarray) -> np.ndarray:
        """The inverse of `from_input_order`."""
        if self.order is None:
            return rows
        position = np.empty(len(self), np.int64)
        position[self.order] = np.arange(len(self))
        return rows.take(position, axis=0)

    def matrix(self) -> csr_array:
        """The edges in the input's order."""
        position = self.to_input_order(np.arange(len(self)))
        return self.edges[position][:, position].sorted_indices()

    def supervised(self, classes: np.ndarray, target_weight: float) -> Self:
        """With edges between classes weakened. `classes` are integers in the input's order; −1 is unknown."""
        if len(classes) != len(self):
            raise InputError(f"There are {len(classes):,} labels for {len(self):,} cells.")
        return replace(self, edges=supervise(self.edges, self.from_input_order(classes), target_weight))


@kernel
def _diffuse(
    start: int,
    stop: int,
    offsets: np.ndarray,
    tails: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    out: np.ndarray,
) -> None:
    for head in range(start, stop):
        for axis in range(values.shape[1]):
            pull = degree = np.float32(0)
            for edge in range(np.uint64(offsets[head]), np.uint64(offsets[head + 1])):
                pull += weights[edge] * (values[np.uint64(tails[edge]), axis] - values[head, axis])
                degree += weights[edge]
            out[head, axis] = values[head, axis] + 0.8 * pull / (degree + 1e-30)


def _checked_edges(weights: Any) -> csr_array:
    shape = weights.shape if issparse(weights) else np.shape(weights)
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(f"Affinities are a square matrix, cells × cells; these have the shape {shape}.")
    pairs = csr_array(weights, dtype=np.float32).tocoo()
    if not (np.isfinite(pairs.data) & (pairs.data >= 0)).all():
        raise InputError("Affinities must be finite and not negative. Compute the graph again.")
    kept = (pairs.row != pairs.col) & (pairs.data > 0)
    if not kept.any():
        raise InputError("The affinities join no two cells, so there is nothing to lay out.")
    halves = csr_array((pairs.data[kept] / 2, (pairs.row[kept], pairs.col[kept])), shape)
    return halves + halves.T


def _heaviest_edges(edges: csr_array) -> Neighbors:
    """As many for each cell as a typical one has. A cell with too few stands in for the rest itself."""
    n, degrees = edges.shape[0], np.diff(edges.indptr)
    k = max(1, int(np.median(degrees)))
    heads = np.repeat(np.arange(n), degrees)
    tails = edges.indices[np.lexsort((-edges.data, heads))]
    ranks = np.arange(edges.nnz) - edges.indptr[heads]
    indices = np.repeat(np.arange(n, dtype=np.int32), k).reshape(n, k)
    indices[heads[ranks < k], ranks[ranks < k]] = tails[ranks < k]
    return Neighbors(indices, np.full((n, k), np.nan, np.float32), np.nan, exact=False)
