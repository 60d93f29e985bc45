"""Weighted edges as sparse matrices: building, symmetrising and weakening them by class."""

import numpy as np
from scipy.sparse import csr_array

from embedlens.errors import InputError, check_number
from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.simd import WIDTH, equal_bits, lowest_bit
from embedlens.numerics.threads import map_tiles, thread_count

_MOST_TILES, _LEAST_TILE = 8, 2048  # each tile needs a count for every cell


def directed(tails: np.ndarray, weights: np.ndarray, n_columns: int | None = None) -> csr_array:
    """Edges from each row to its n × k tails, without those of weight 0."""
    n, k = tails.shape
    offsets = np.arange(n + 1, dtype=np.int32 if 2 * n * k < 2**31 else np.int64) * k
    edges = csr_array((weights.flatten(), tails.flatten(), offsets), (n, n_columns or n))
    edges.eliminate_zeros()
    return edges


def symmetrize(
    tails: np.ndarray, weights: np.ndarray, *, sums: float = 1, products: float = 0, merge: bool = True
) -> csr_array:
    """sums × (A + Aᵀ) + products × A ∘ Aᵀ, for the matrix A with an edge from each row to its n × k tails.

    A row holds its own k edges, then those that it only receives. Without `merge`, a mutual pair stays two
    entries, and tails may repeat. SciPy's transpose and sum give the same, but on one thread.
    """
    (n, k), index = tails.shape, np.int32 if 2 * tails.size < 2**31 else np.int64
    tails, weights = np.ascontiguousarray(tails, np.int32), np.ascontiguousarray(weights, np.float32)
    tile = max(-(-n // min(thread_count(), _MOST_TILES)), _LEAST_TILE)
    back, received = np.empty((n, k), np.float32), np.zeros((-(-n // tile), n), index)
    map_tiles(_find_back_edges, n, tile, tile, tails, weights, merge, back, received)
    offsets = np.zeros(n + 1, index)
    np.cumsum(k + received.sum(axis=0, dtype=index), out=offsets[1:])
    next_slot = offsets[1:] - received[::-1].cumsum(axis=0, dtype=index)[::-1]
    edges = np.empty(offsets[-1], np.float32), np.empty(offsets[-1], index), offsets
    map_tiles(
        _fill_edges, n, tile, tile, tails, weights, back, float(sums), float(products), next_slot, *edges
    )
    combined = csr_array(edges, (n, n))
    if not combined.data.all():
        combined.eliminate_zeros()
    return combined


@kernel
def _find_back_edges(
    start: int,
    stop: int,
    tile: int,
    tails: np.ndarray,
    weights: np.ndarray,
    merge: bool,
    back: np.ndarray,
    received: np.ndarray,
) -> None:
    """The weight of each edge's opposite, or −1 if it has none; each tile counts those for their tails."""
    k, counts = tails.shape[1], received[start // tile]
    for head in range(start, stop):
        for column in range(k):
            tail = np.int64(tails[head, column])
            found = _column_of(tails, tail, head) if merge else k
            weight = weights[np.uint64(tail), np.uint64(min(found, k - 1))]
            back[head, column] = weight if found < k else -1
            counts[np.uint64(tail)] += found >= k


@inline
def _column_of(table: np.ndarray, row: int, value: int) -> int:
    """Where a row first holds the value; beyond its end if it does not."""
    found = k = table.shape[1]
    if (row + 1) * k + WIDTH > table.size:  # a whole vector would reach beyond the table
        for column in range(k):
            found = min(found, column if table[row, column] == value else k)
        return found
    for first in range(0, k, WIDTH):
        bits = equal_bits(table, row * k + first, value)
        found = min(found, first + lowest_bit(bits | 1 << WIDTH) + (0 if bits else k))
    return found


@kernel
def _fill_edges(
    start: int,
    stop: int,
    tile: int,
    tails: np.ndarray,
    weights: np.ndarray,
    back: np.ndarray,
    sums: float,
    products: float,
    next_slot: np.ndarray,
    out_weights: np.ndarray,
    out_tails: np.ndarray,
    offsets: np.ndarray,
) -> None:
    slots = next_slot[start // tile]
    for head in range(start, stop):
        for column in range(tails.shape[1]):
            tail, own, opposite = tails[head, column], weights[head, column], max(back[head, column], 0)
            weight = sums * (own + opposite) + products * (own * opposite)
            out_tails[offsets[head] + column], out_weights[offsets[head] + column] = tail, weight
            if back[head, column] < 0:
                out_tails[slots[tail]], out_weights[slots[tail]] = head, weight
                slots[tail] += 1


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
    return weakened + weakened.T - weakened * weakened.T
