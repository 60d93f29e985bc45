"""Graphs: which neighbours attract a cell, and how strongly, as a symmetric sparse matrix of edges."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from embedlens.engine.calibration import fuzzy_weights, perplexity_weights
from embedlens.errors import InputError, check_number
from embedlens.neighbors import Neighbors
from embedlens.numerics.threads import map_tiles

SMALL_DATA = 10_000  # cells

_EXTRA_CANDIDATES = 50
_SCALE_NEIGHBORS = slice(3, 6)  # the 4th to 6th


@dataclass(frozen=True)
class BinaryGraph:
    """Every edge weighs 1, or 2 if it is mutual and `mutual_twice`. `n_neighbors` does not count the cell."""

    n_neighbors: int = 10
    scaled_neighbors: bool = False
    mutual_twice: bool = False

    def __post_init__(self) -> None:
        check_number("n_neighbors", self.n_neighbors, 1, whole=True)

    @property
    def n_others(self) -> int:
        return self.n_neighbors

    def for_size(self, n: int) -> Self:
        return replace(self, n_neighbors=min(self.n_neighbors, n - 1))

    def edges(self, near: Neighbors) -> csr_array:
        ones = np.ones(near.indices.shape, np.float32)
        return symmetrize(directed(near.indices, ones), products=0 if self.mutual_twice else -1)


@dataclass(frozen=True)
class FuzzyGraph:
    """UMAP's fuzzy union. As in umap-learn, `n_neighbors` counts the cell itself."""

    n_neighbors: int = 15
    scaled_neighbors: bool = False
    local_connectivity: float = 1.0
    set_op_mix_ratio: float = 1.0  # 1 is the union of the two directions, 0 their intersection

    def __post_init__(self) -> None:
        check_number("n_neighbors", self.n_neighbors, 2, whole=True)
        check_number("local_connectivity", self.local_connectivity, 0)
        check_number("set_op_mix_ratio", self.set_op_mix_ratio, 0, 1)

    @property
    def n_others(self) -> int:
        return self.n_neighbors - 1

    def for_size(self, n: int) -> Self:
        return replace(self, n_neighbors=min(self.n_neighbors, n))

    def edges(self, near: Neighbors) -> csr_array:
        weights = fuzzy_weights(near.distances, self.local_connectivity)
        mix = self.set_op_mix_ratio
        return symmetrize(directed(near.indices, weights), sums=mix, products=1 - 2 * mix)


@dataclass(frozen=True)
class PerplexityGraph:
    """t-SNE's p(j|i) + p(i|j), calibrated on 3 × perplexity neighbours. Several perplexities are averaged.

    The nearest `kept_share` of those neighbours become edges. None is all of them for small data, and half
    for large, where the faint rest would cost most of the time.
    """

    perplexity: float | tuple[float, ...] = 30.0
    scaled_neighbors: bool = False
    kept_share: float | None = None

    def __post_init__(self) -> None:
        for perplexity in self.perplexities or (None,):
            check_number("perplexity", perplexity, 1)
        if self.kept_share is not None:
            check_number("kept_share", self.kept_share, 0.01, 1)

    @property
    def perplexities(self) -> tuple[float, ...]:
        return self.perplexity if isinstance(self.perplexity, tuple) else (self.perplexity,)

    @property
    def n_others(self) -> int:
        return int(3 * max(self.perplexities) + 1e-9)

    def for_size(self, n: int) -> Self:
        lowered = tuple(min(perplexity, max(1, (n - 1) / 3)) for perplexity in self.perplexities)
        return replace(
            self,
            perplexity=lowered if isinstance(self.perplexity, tuple) else lowered[0],
            kept_share=self.kept_share or (1.0 if n <= SMALL_DATA else 0.5),
        )

    def edges(self, near: Neighbors) -> csr_array:
        kept = int(np.ceil(near.k * (self.kept_share or 1)))
        weights = sum(
            perplexity_weights(near.distances, perplexity)[:, :kept] for perplexity in self.perplexities
        )
        return symmetrize(directed(near.indices[:, :kept], weights / np.sum(weights, axis=1, keepdims=True)))


Graph = BinaryGraph | FuzzyGraph | PerplexityGraph


def candidates_needed(graph: Graph, n: int) -> int:
    """How many of each cell's nearest others the graph is built from."""
    return min(graph.n_others + _EXTRA_CANDIDATES * graph.scaled_neighbors, n - 1)


def local_scales(neighbors: Neighbors) -> np.ndarray:
    """Each cell's σ: its mean distance to its 4th, 5th and 6th neighbours."""
    distances = neighbors.distances[
        :, _SCALE_NEIGHBORS if neighbors.k > _SCALE_NEIGHBORS.start else slice(-1, None)
    ]
    scales = distances.mean(axis=1, dtype=np.float64)
    return np.maximum(scales, 1e-10 * (scales.mean() or 1))


def choose_neighbors(graph: Graph, candidates: Neighbors) -> Neighbors:
    """The nearest, or with `scaled_neighbors` those of least δ² / (σᵢσⱼ), still in order of distance."""
    k = min(graph.n_others, candidates.k)
    if not graph.scaled_neighbors:
        return candidates.trim(k)
    roots = np.sqrt(local_scales(candidates)).astype(np.float32)
    chosen = replace(
        candidates,
        indices=np.empty((len(candidates), k), np.int32),
        distances=np.empty((len(candidates), k), np.float32),
    )

    def choose(start: int, stop: int) -> None:
        indices, distances = candidates.indices[start:stop], candidates.distances[start:stop]
        # Positive floats order as their bits. With the column appended, one plain sort does it.
        keys = (distances / roots.take(indices)).view(np.int32).astype(np.int64) << 32 | np.arange(
            candidates.k
        )
        keys.sort(axis=1)
        columns = np.sort(keys[:, :k].astype(np.int32), axis=1)
        chosen.indices[start:stop] = np.take_along_axis(indices, columns, 1)
        chosen.distances[start:stop] = np.take_along_axis(distances, columns, 1)

    map_tiles(choose, len(candidates), 2048)
    return chosen


def directed(tails: np.ndarray, weights: np.ndarray, n_columns: int | None = None) -> csr_array:
    """Edges from each row to its n × k tails, without those of weight 0."""
    n, k = tails.shape
    offsets = np.arange(n + 1, dtype=np.int32 if 2 * n * k < 2**31 else np.int64) * k
    edges = csr_array((weights.flatten(), tails.flatten(), offsets), (n, n_columns or n))
    edges.eliminate_zeros()
    return edges


def symmetrize(edges: csr_array, *, sums: float = 1, products: float = 0) -> csr_array:
    """sums × (A + Aᵀ) + products × A ∘ Aᵀ"""
    if (sums, products) == (1, 0):
        return edges + edges.T
    back = edges.T.tocsr()
    back.data = back.data * np.complex64(1j)
    both = edges + back  # one merge that keeps the two directions apart
    del back
    weights = both.data.real * both.data.imag
    weights *= products
    weights += sums * (both.data.real + both.data.imag)
    combined = csr_array((weights, both.indices, both.indptr), both.shape)
    combined.eliminate_zeros()
    return combined


def supervise(edges: csr_array, classes: np.ndarray, target_weight: float) -> csr_array:
    """Weaken edges between classes, as supervised UMAP does. A class of −1 is unknown."""
    check_number("target_weight", target_weight, 0, 1)
    if len(classes) != edges.shape[0]:
        raise InputError(f"There are {len(classes):,} labels for {edges.shape[0]:,} cells.")
    degrees = np.diff(edges.indptr)
    heads, tails = np.repeat(classes, degrees), classes[edges.indices]
    between = 2.5 / max(1 - target_weight, 0.05)
    weakened = edges.copy()
    weakened.data *= np.exp(-np.where((heads < 0) | (tails < 0), 1, between * (heads != tails)))
    weakened.data /= np.repeat(weakened.max(axis=1).toarray().ravel(), degrees)
    return symmetrize(weakened, products=-1)
