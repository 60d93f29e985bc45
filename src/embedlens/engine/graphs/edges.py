"""Weighted edges as sparse matrices: building, symmetrising and weakening them by class."""

import numpy as np
from scipy.sparse import csr_array

from embedlens.errors import InputError, check_number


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
    """Weaken edges between classes (umap-learn: `discrete_metric_simplicial_set_intersection`).

    A class of −1 is unknown.
    """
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
