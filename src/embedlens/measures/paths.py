"""Shortest paths through a neighbour graph that stay on the data."""

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from embedlens.measures.family import by_tiles
from embedlens.neighbors import Neighbors
from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.simd import prefetch
from embedlens.numerics.threads import map_tiles

_SPACING_RANK = 5  # the local spacing is the distance to this neighbour, which is seldom on another fold
_LONGEST_EDGE = 1.5  # in spacings: about 11 neighbours on a sheet, and all 30 from five dimensions up
_ALWAYS_KEPT = 2  # neighbours, so that an outlier stays attached
_BRIDGE_SLACK = 1.5  # over the longest bridge that is needed, so that a ring keeps its widest gap too


def without_shortcuts(graph: Neighbors) -> tuple[scipy.sparse.csr_array, np.ndarray]:
    """The graph's edges less those that jump across empty space, and each cell's connected component.

    On a thinly sampled sheet or curve, a cell's farther neighbours lie on the next fold (Isomap's short
    circuits). So an edge is dropped if it is long for the spacing of the cells around it. Where that cuts
    the graph into pieces, the shortest edges between them are put back: the components stay as they were.
    """
    stretch = _lengths_in_spacings(graph)
    is_kept = stretch <= _LONGEST_EDGE
    is_kept[:, :_ALWAYS_KEPT] = True
    own_rows = np.arange(len(graph), dtype=np.int32)[:, None]
    pieces = Neighbors(np.where(is_kept, graph.indices, own_rows), graph.distances).components()
    rows, columns = np.nonzero(pieces.take(graph.indices) != pieces[:, None])
    bridges = _shortest_between(pieces, rows, graph.indices[rows, columns], stretch[rows, columns])
    longest_needed = minimum_spanning_tree(bridges).data.max(initial=0)
    is_kept[rows, columns] = stretch[rows, columns] <= _BRIDGE_SLACK * longest_needed
    offsets = np.concatenate([[0], np.cumsum(np.count_nonzero(is_kept, axis=1))])
    edges = scipy.sparse.csr_array(
        (graph.distances[is_kept], graph.indices[is_kept], offsets), (len(graph),) * 2
    )
    return edges, connected_components(bridges, directed=False)[1][pieces]


def _lengths_in_spacings(graph: Neighbors) -> np.ndarray:
    """Each edge's length over the wider spacing at its two ends. Among copies, which have none, it is 0."""
    radii = graph.distances[:, min(_SPACING_RANK, graph.k) - 1].copy()
    # The median over a cell's neighbours, since its own radius is too long at a border or a corner.
    spacing = by_tiles(lambda indices: np.sort(radii.take(indices))[:, graph.k // 2], graph.indices)

    def divide(distances: np.ndarray, indices: np.ndarray, own: np.ndarray) -> np.ndarray:
        wider = np.maximum(own[:, None], spacing.take(indices))
        return distances / np.where(wider > 0, wider, np.inf)

    return by_tiles(divide, graph.distances, graph.indices, spacing)


def _shortest_between(
    pieces: np.ndarray, starts: np.ndarray, ends: np.ndarray, lengths: np.ndarray
) -> scipy.sparse.csr_matrix:
    """The graph of the pieces, with the shortest of the given edges from each to each."""
    count = int(pieces.max()) + 1
    by_length = np.argsort(lengths, kind="stable")
    left, right = pieces[starts[by_length]], pieces[ends[by_length]]
    first = np.unique(left.astype(np.int64) * count + right, return_index=True)[1]
    return scipy.sparse.csr_matrix((lengths[by_length[first]], (left[first], right[first])), (count, count))


def path_lengths(
    graph: scipy.sparse.csr_array, sources: np.ndarray, targets: np.ndarray, progress: Progress = silent
) -> np.ndarray:
    """The shortest path from each source to its target, with edges taken both ways."""
    # Both directions are kept apart, because adding the matrices would drop the zero lengths between copies.
    edges = tuple(
        (side.indptr.astype(np.uint64), side.indices.astype(np.int32, copy=False).view(np.uint32), side.data)
        for side in (graph, graph.tocsc())
    )
    by_source = np.argsort(sources, kind="stable")
    searches = np.split(by_source, np.flatnonzero(np.diff(sources[by_source])) + 1)
    lengths, n = np.empty(len(sources)), graph.shape[0]

    def search(start: int, stop: int) -> None:
        is_waiting, waiting, chosen = np.zeros(n, np.uint8), *np.empty((2, n + 1), np.uint32)
        for pairs in searches[start:stop]:
            reached = np.full(n, np.inf, np.float32)
            _dijkstra(edges, int(sources[pairs[0]]), reached, is_waiting, waiting, chosen)
            lengths[pairs] = reached[targets[pairs]]
        progress("geodesics", stop, len(searches))

    map_tiles(search, len(searches), 1 + 50_000 // n)
    return lengths


@kernel
def _dijkstra(
    edges: tuple,
    source: int,
    reached: np.ndarray,
    is_waiting: np.ndarray,
    waiting: np.ndarray,
    chosen: np.ndarray,
) -> None:
    """Dijkstra's search in rounds (delta-stepping): each extends the nearer cells of the frontier.

    A few cells are extended twice, but with no heap and no unpredictable branch it is several times faster
    than SciPy's, and it releases the GIL (`python -m benchmarks.measures dijkstra`).
    """
    reached[source], waiting[0], n_waiting = 0, source, 1
    while n_waiting:
        least, total = np.inf, 0.0
        for position in range(n_waiting):
            length = np.float64(reached[waiting[position]])
            least, total = length if length < least else least, total + length
        limit = least + 0.5 * abs(total / n_waiting - least)
        n_chosen = n_left = 0
        for position in range(n_waiting):
            cell = waiting[np.uint64(n_left)] = chosen[np.uint64(n_chosen)] = waiting[position]
            n_chosen += reached[cell] <= limit
            n_left += reached[cell] > limit
        n_waiting = n_left
        for position in range(n_chosen):
            cell = chosen[position]
            is_waiting[cell], so_far = 0, reached[cell]
            if position + 8 < n_chosen:
                _fetch_edges(edges, chosen[position + 4], chosen[position + 8])
            for offsets, ends, weights in edges:
                for edge in range(offsets[cell], offsets[cell + np.uint64(1)]):
                    end, through = ends[edge], so_far + weights[edge]
                    known, was_waiting = reached[end], is_waiting[end]
                    is_shorter = np.uint8(through < known)
                    reached[end], is_waiting[end] = through if is_shorter else known, was_waiting | is_shorter
                    waiting[np.uint64(n_waiting)] = end
                    n_waiting += is_shorter > was_waiting


@inline
def _fetch_edges(edges: tuple, soon: int, later: int) -> None:
    for offsets, ends, weights in edges:
        prefetch(offsets, later)
        for line in range(0, 48, 16):
            prefetch(ends, np.int64(offsets[soon]) + line)
            prefetch(weights, np.int64(offsets[soon]) + line)
