"""The spectral start (Laplacian eigenmaps), found on a coarsened graph and refined level by level."""

import numpy as np
import scipy.linalg
from scipy.sparse import csr_array

from embedlens.engine.affinities import Affinities
from embedlens.engine.starts.base import register_start
from embedlens.neighbors import Neighbors
from embedlens.numerics.random import generator

_COARSEST = 200
_SPARE_VECTORS = 2  # coarsening can swap eigenvectors whose values are close
_SMOOTHINGS = 6


@register_start("spectral")
def spectral_start(features: np.ndarray | None, affinities: Affinities, count: int, seed: int) -> np.ndarray:
    if affinities.components.any():
        return affinities.to_input_order(
            spectral_by_component(affinities.edges, affinities.components, count)
        )
    return affinities.to_input_order(laplacian_eigenvectors(affinities.edges, count))


def laplacian_eigenvectors(edges: csr_array, count: int) -> np.ndarray:
    """Eigenvectors 2 to count + 1 of I − D^−½ W D^−½ for a connected graph, well enough for a start."""
    volume = edges.sum(axis=1, dtype=np.float64)
    vectors = _smoothest(edges, volume, count + 1 + _SPARE_VECTORS)[:, 1 : count + 1]
    return np.pad(vectors * np.sqrt(volume)[:, None], ((0, 0), (0, count - vectors.shape[1])))


def spectral_by_component(edges: csr_array, components: np.ndarray, count: int) -> np.ndarray:
    """Each component's own eigenvectors, in a ball whose size follows its share, at a random place."""
    rng, sizes = generator("components"), np.bincount(components)
    radii = (sizes / sizes.sum()) ** (1 / count)
    start = rng.uniform(-1, 1, (len(components), count))
    for rows in np.split(np.argsort(components, kind="stable"), np.cumsum(sizes)[:-1]):
        if len(rows) > 2 * count + 1:
            vectors = laplacian_eigenvectors(edges[rows][:, rows], count)
            start[rows] = vectors / np.abs(vectors).max()
    directions = rng.standard_normal((len(sizes), count))
    centres = (
        directions
        / np.linalg.norm(directions, axis=1, keepdims=True)
        * rng.uniform(1.5, 2.5, (len(sizes), 1))
    )
    centres[sizes.argmax()] = 0
    return start * radii[components, None] + centres[components]


def _smoothest(edges: csr_array, volume: np.ndarray, count: int) -> np.ndarray:
    """The lowest solutions of (D − W) v = λ M v. M holds each node's volume: its cells' weighted degrees."""
    degree = edges.sum(axis=1, dtype=np.float64)
    n = len(volume)
    if n <= max(_COARSEST, 20 * count):
        laplacian = np.diag(degree) - edges.toarray()
        return scipy.linalg.eigh(laplacian, np.diag(volume))[1][:, :count]
    group = _merge_heaviest(edges, volume)
    merged = np.bincount(group, volume)
    if len(merged) > 2 * count:
        vectors = _smoothest(_between_groups(edges, group), merged, count)[group]
    else:  # a star-like graph collapses at once
        vectors = np.column_stack([np.ones(n), generator("spectral").standard_normal((n, count - 1))])
    vectors, inverse_degree = vectors.astype(np.float32), (1 / degree[:, None]).astype(np.float32)
    for _ in range(_SMOOTHINGS):
        vectors += 0.8 * (edges @ vectors * inverse_degree - vectors)
    basis = np.linalg.qr(vectors * np.sqrt(volume)[:, None])[0] / np.sqrt(volume)[:, None]
    return basis @ np.linalg.eigh(basis.T @ (degree[:, None] * basis - edges @ basis))[1]


def _merge_heaviest(edges: csr_array, volume: np.ndarray) -> np.ndarray:
    """Join each node to the neighbour that it is most tied to, for its size. It at least halves the graph."""
    ties = edges.data / np.sqrt(volume).astype(np.float32).take(edges.indices)
    keys = ties.view(np.int32).astype(np.int64) << 32 | edges.indices
    partner = np.maximum.reduceat(keys, edges.indptr[:-1]).astype(np.int32)[:, None]
    return Neighbors(partner, np.zeros(partner.shape, np.float32)).components()


def _between_groups(edges: csr_array, group: np.ndarray) -> csr_array:
    n = len(group)
    members = csr_array((np.ones(n, np.float32), group.astype(np.int32), np.arange(n + 1, dtype=np.int32)))
    coarse = members.T.tocsr() @ csr_array(
        (edges.data, members.indices.take(edges.indices), edges.indptr), (n, members.shape[1])
    )
    coarse.data[coarse.indices == np.repeat(np.arange(coarse.shape[0]), np.diff(coarse.indptr))] = 0
    coarse.eliminate_zeros()
    return coarse
