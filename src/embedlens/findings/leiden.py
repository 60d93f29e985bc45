"""Leiden clustering of a neighbour graph (Traag, Waltman and van Eck 2019), with no random choice."""

import numpy as np
import scipy.sparse

from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.threads import map_tiles


def leiden(indices: np.ndarray, resolution: float = 1.0) -> np.ndarray:
    """Each row's cluster, numbered from the largest, for a table of each row's nearest neighbours.

    It raises the modularity of the shared-neighbour graph. Every cluster is connected.
    """
    graph = shared_neighbor_graph(indices)
    node_of_row = np.arange(len(indices), dtype=np.int32)
    community = node_of_row.copy()
    while True:
        _move(graph, resolution, community, within=None)
        part = np.arange(len(community), dtype=np.int32)
        _move(graph, resolution, part, within=community)
        _, first, node = np.unique(part, return_index=True, return_inverse=True)
        if len(first) == len(community):
            return by_size(node_of_row)
        graph, node_of_row = _aggregate(graph, node), node[node_of_row].astype(np.int32)
        community = np.unique(community[first], return_inverse=True)[1].astype(np.int32)


def by_size(codes: np.ndarray) -> np.ndarray:
    """The same partition, numbered from its largest part.

    >>> by_size(np.array([7, 2, 7, 9])).tolist()
    [0, 1, 0, 2]
    """
    sizes = np.bincount(codes)
    return np.argsort(np.argsort(-sizes, kind="stable")).astype(np.int32)[codes]


def shared_neighbor_graph(indices: np.ndarray) -> scipy.sparse.csr_array:
    """A link weighs one more than the neighbours that its two cells share, and a mutual one twice that.

    Without these weights a group of under k cells would be lost among the neighbours that it must borrow.
    """
    n, k = indices.shape
    indices, weights = np.ascontiguousarray(indices, np.int32), np.empty((n, k), np.float32)
    map_tiles(_count_shared, n, 4096, indices, weights)
    links = scipy.sparse.csr_array((weights.ravel(), indices.flatten(), np.arange(n + 1) * k), (n, n))
    return links + links.T


@kernel
def _count_shared(start: int, stop: int, indices: np.ndarray, weights: np.ndarray) -> None:
    k = np.uint64(indices.shape[1])  # unsigned indices let the innermost loop vectorise
    for row in range(np.uint64(start), np.uint64(stop)):
        for column in range(k):
            other, shared = np.uint64(indices[row, column]), np.int32(1)
            for mine in range(k):
                neighbor = indices[row, mine]
                for theirs in range(k):
                    shared += np.int32(indices[other, theirs] == neighbor)
            weights[row, column] = shared


def _aggregate(graph: scipy.sparse.csr_array, part: np.ndarray) -> scipy.sparse.csr_array:
    """A node for each part. The links inside a part become its loop."""
    n = len(part)
    members = scipy.sparse.csr_array((np.ones(n, np.float32), (part, np.arange(n))))
    to_parts = scipy.sparse.csr_array((graph.data, part[graph.indices], graph.indptr), (n, members.shape[0]))
    return members @ to_parts


def _move(
    graph: scipy.sparse.csr_array, resolution: float, community: np.ndarray, within: np.ndarray | None
) -> None:
    """The local moving phase; or, `within` each of some communities, the refinement phase."""
    n = len(community)
    degree = graph.sum(axis=1, dtype=np.float64)
    _move_nodes(
        graph.indptr.astype(np.int64),
        graph.indices.astype(np.int32, copy=False),
        graph.data,
        degree,
        resolution / max(degree.sum(), 1),
        community,
        np.bincount(community, degree, n),
        community if within is None else within,
        within is not None,
        np.arange(n, dtype=np.int32),
        np.ones(n, np.bool_),
        np.zeros(n),
        np.empty(n, np.int32),
    )


@kernel
def _move_nodes(
    starts: np.ndarray,
    others: np.ndarray,
    weights: np.ndarray,
    degree: np.ndarray,
    penalty: float,
    community: np.ndarray,
    volume: np.ndarray,
    within: np.ndarray,
    refining: bool,
    queue: np.ndarray,
    is_due: np.ndarray,
    pull: np.ndarray,
    touched: np.ndarray,
) -> None:
    """Move each node that is due to the neighbouring community that gains most.

    A move makes the node's neighbours due again. In refining, only a node that is still alone moves.
    """
    head, tail = 0, len(queue)
    while head < tail:
        node = queue[head % len(queue)]
        head += 1
        if not is_due[node]:
            continue
        is_due[node] = False
        n_touched = 0
        for link in range(starts[node], starts[node + 1]):
            other = others[link]
            if other != node and (not refining or within[other] == within[node]):
                if pull[community[other]] == 0:
                    touched[n_touched] = community[other]
                    n_touched += 1
                pull[community[other]] += weights[link]
        own = community[node]
        volume[own] -= degree[node]
        best = _best_community(own, touched, n_touched, pull, volume, penalty * degree[node])
        volume[best] += degree[node]
        community[node] = best
        if refining:
            is_due[best] = False  # a part is numbered by its first node, which is no longer alone
        elif best != own:
            for link in range(starts[node], starts[node + 1]):
                other = others[link]
                if community[other] != best and not is_due[other]:
                    is_due[other] = True
                    queue[tail % len(queue)] = other
                    tail += 1


@inline
def _best_community(
    own: int, touched: np.ndarray, n_touched: int, pull: np.ndarray, volume: np.ndarray, price: float
) -> int:
    """The community with the most links to a node, less those expected by chance. Clears `pull`."""
    best, most = own, pull[own] - price * volume[own] + 1e-9  # rounding must not move a node back and forth
    for place in range(n_touched):
        candidate = touched[place]
        gain = pull[candidate] - price * volume[candidate]
        if gain > most:
            best, most = candidate, gain
        pull[candidate] = 0
    return best
