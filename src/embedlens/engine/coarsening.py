"""Graph coarsening: merging tied cells into a few nodes, in time linear in the edges."""

import numpy as np
from scipy.sparse import csr_array

from embedlens.neighbors.panels import nearest_centres
from embedlens.numerics.jit import kernel
from embedlens.numerics.threads import map_tiles

METACELLS = 128

_LEAST_MEAN_SIZE = 15  # of a metacell, unless that leaves too few
_FEWEST_METACELLS = 8
_FINAL_ROUNDS_FROM = 8  # times the wanted count; from here a round merges only the best-tied quarter
_ROWS_A_TILE = 8192


def find_metacells(edges: csr_array) -> np.ndarray:
    """Each cell's metacell: `coarsen`, to as many nodes as suit the number of cells."""
    return coarsen(edges, min(METACELLS, max(edges.shape[0] // _LEAST_MEAN_SIZE, _FEWEST_METACELLS)))


def coarsen(edges: csr_array, count: int) -> np.ndarray:
    """The node, numbered from 0, that each cell of a symmetric graph ends in (heavy-edge aggregation).

    A tie is the weight between two nodes over the product of their volumes, so small nodes merge first and
    weak links last. `count` nodes remain, and one more for each component that has merged into one node.
    """
    node_of = np.arange(edges.shape[0], dtype=np.int32)
    volumes = (edges @ np.ones(edges.shape[0], np.float32)).astype(np.float64)
    while True:
        best_ties = np.empty(len(volumes))
        map_tiles(_best_ties, len(volumes), _ROWS_A_TILE, *_arrays(edges), volumes, best_ties)
        n_tied = np.count_nonzero(best_ties)
        if n_tied <= count:
            return node_of
        merges = n_tied * 3 // 4 if n_tied > _FINAL_ROUNDS_FROM * count else n_tied // 4 + 1
        merged = np.full(len(volumes), -1, np.int32)
        order = np.argsort(-best_ties, kind="stable")
        _merge(*_arrays(edges), volumes, order, min(merges, n_tied - count), np.zeros(len(volumes)), merged)
        edges, volumes, node_of = (
            contract(edges, merged, merged),
            np.bincount(merged, volumes),
            merged[node_of],
        )


def at_most(node_of: np.ndarray, count: int, features: np.ndarray | None) -> np.ndarray:
    """The same nodes, or the `count` largest if a graph in many pieces has left more.

    Each other node joins the nearest of those, or without features the smallest.
    """
    sizes = np.bincount(node_of)
    if len(sizes) <= count:
        return node_of
    kept = np.argsort(-sizes, kind="stable")[:count]
    joins = np.full(len(sizes), count - 1, np.int32)
    if features is not None:
        centres = averaging(node_of) @ features
        joins = nearest_centres(centres, centres[kept])[0]
    joins[kept] = np.arange(count)
    return joins[node_of]


def averaging(node_of: np.ndarray) -> csr_array:
    """The nodes × cells matrix that takes the mean over each node's cells."""
    shares = (1 / np.bincount(node_of)).astype(np.float32)
    return csr_array((shares[node_of], (node_of, np.arange(len(node_of), dtype=np.int32))))


def contract(edges: csr_array, row_node: np.ndarray | None, column_node: np.ndarray) -> csr_array:
    """The matrix with each node's rows, and each node's columns, summed. None leaves the rows apart."""
    if row_node is None:
        row_node = np.arange(edges.shape[0], dtype=np.int32)
    shape = int(row_node.max()) + 1, int(column_node.max()) + 1
    rows = np.argsort(row_node, kind="stable")
    firsts = np.concatenate([[0], np.cumsum(np.bincount(row_node))])
    offsets = np.zeros(shape[0] + 1, edges.indptr.dtype)
    tails, weights = np.empty(edges.nnz + 1, edges.indices.dtype), np.empty(edges.nnz, np.float32)
    sums = np.zeros(shape[1], np.float32)
    _contract(*_arrays(edges), rows, firsts, column_node, sums, offsets, tails, weights)
    return csr_array((weights[: offsets[-1]], tails[: offsets[-1]], offsets), shape)


def by_row_shares(matrix: csr_array) -> csr_array:
    """The matrix with each row divided by its sum."""
    sums = matrix @ np.ones(matrix.shape[1], np.float32)
    return csr_array(
        (matrix.data / np.repeat(sums, np.diff(matrix.indptr)), matrix.indices, matrix.indptr), matrix.shape
    )


def _arrays(edges: csr_array) -> tuple[np.ndarray, ...]:
    return edges.indptr, edges.indices, edges.data


@kernel
def _best_ties(
    start: int,
    stop: int,
    offsets: np.ndarray,
    tails: np.ndarray,
    weights: np.ndarray,
    volumes: np.ndarray,
    best_ties: np.ndarray,
) -> None:
    for node in range(start, stop):
        best = 0.0
        for edge in range(offsets[node], offsets[node + 1]):
            if tails[edge] != node:
                best = max(best, weights[edge] / volumes[tails[edge]])
        best_ties[node] = best / volumes[node] if best > 0 else 0.0


@kernel
def _merge(
    offsets: np.ndarray,
    tails: np.ndarray,
    weights: np.ndarray,
    volumes: np.ndarray,
    order: np.ndarray,
    merges: int,
    merged_volumes: np.ndarray,
    merged: np.ndarray,
) -> None:
    """In the given order, each node still alone joins its best tie, until `merges` have been made."""
    count = 0
    for node in order:
        if merged[node] >= 0:
            continue
        best, partner = 0.0, node
        if merges > 0:
            for edge in range(offsets[node], offsets[node + 1]):
                other = tails[edge]
                tie = weights[edge] / (volumes[other] if merged[other] < 0 else merged_volumes[merged[other]])
                if tie > best and other != node:
                    best, partner = tie, other
        if merged[partner] < 0:
            merged[partner], merged_volumes[count] = count, volumes[partner]
            count += 1
        if partner != node:
            merged[node] = merged[partner]
            merged_volumes[merged[node]] += volumes[node]
            merges -= 1


@kernel
def _contract(
    offsets: np.ndarray,
    tails: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    firsts: np.ndarray,
    column_node: np.ndarray,
    sums: np.ndarray,
    new_offsets: np.ndarray,
    new_tails: np.ndarray,
    new_weights: np.ndarray,
) -> None:
    count = 0
    for node in range(len(firsts) - 1):
        for at in range(firsts[node], firsts[node + 1]):
            for edge in range(offsets[rows[at]], offsets[rows[at] + 1]):
                column = column_node[tails[edge]]
                new_tails[count] = column  # kept only if it is the column's first: a branch here is slow
                count += (sums[column] == 0) & (weights[edge] > 0)
                sums[column] += weights[edge]
        for edge in range(new_offsets[node], count):
            new_weights[edge], sums[new_tails[edge]] = sums[new_tails[edge]], 0
        new_offsets[node + 1] = count
