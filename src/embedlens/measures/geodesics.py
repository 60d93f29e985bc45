"""Whether layout distances follow shortest paths through the reference's neighbour graph."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from embedlens.measures.distances import pairs_by_label
from embedlens.measures.estimates import Ranked, is_constant, rank_correlation, spearman
from embedlens.measures.family import Result, UnavailableError, label_statistics
from embedlens.measures.sampling import Pairs, draw_pairs
from embedlens.measures.setting import GEODESIC_K, Picture, Setting
from embedlens.neighbors import Neighbors, search
from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.progress import Progress
from embedlens.numerics.simd import prefetch
from embedlens.numerics.threads import map_tiles

_VISITED_CELLS = 4 * 10**6  # sets the number of sources, between these:
_FEWEST_SOURCES, _MOST_SOURCES = 16, 200


class Geodesics:
    """Only pairs in one connected component count: no length is invented for the others."""

    measures = ("geodesic_correlation",)

    def __init__(self, setting: Setting, pictures: list[Picture]) -> None:
        graph = _whole_graph(setting)
        components = graph.components()
        n_sources = int(np.clip(_VISITED_CELLS // setting.n, _FEWEST_SOURCES, _MOST_SOURCES))
        self._k, self._pairs = graph.k, draw_pairs(components, n_sources, setting.rng("geodesics"))
        self._lengths = path_lengths(graph, self._pairs, setting.progress)
        if is_constant(self._lengths):
            raise UnavailableError("all paths through the neighbour graph are equally long")
        self._ranked, self._groups = Ranked(self._lengths), pairs_by_label(setting, self._pairs)
        setting.samples["geodesic_sources"] = np.unique(self._pairs.left)
        setting.notes += _notes(graph, np.bincount(components))

    def score(self, picture: Picture) -> Iterator[Result]:
        pairs = self._pairs
        drawn = pairs.distances(picture.space)
        yield Result(
            "geodesic_correlation",
            self._k,
            pairs.estimate(spearman(self._ranked, Ranked(drawn))),
            0.0,
            len(pairs),
            pairs.describe("connected pairs"),
            ties="mean rank",
            by_label=partial(label_statistics, self._groups, rank_correlation, self._lengths, drawn),
        )


def _whole_graph(setting: Setting) -> Neighbors:
    k, graph = min(GEODESIC_K, setting.n - 1), setting.graph
    if setting.share == 1 and setting.has_features:
        return setting.nearest.trim(k)
    if graph and (graph.k >= k or not setting.has_features):
        return graph.trim(min(k, graph.k))
    return search(setting.space, k, progress=setting.progress)


def _notes(graph: Neighbors, sizes: np.ndarray) -> Iterator[str]:
    if graph.recall < 1:
        yield f"Geodesics use the approximate neighbour graph, whose recall is {graph.recall:.3f}."
    if len(sizes) > 1:
        joined = (sizes * (sizes - 1)).sum() / (len(graph) * (len(graph) - 1))
        yield (
            f"The {graph.k}-neighbour graph has {len(sizes):,} components. Geodesic correlation counts only "
            f"pairs within one, which are {joined:.1%} of all pairs."
        )


def path_lengths(graph: Neighbors, pairs: Pairs, progress: Progress) -> np.ndarray:
    """The shortest path of each pair, with edges taken both ways. One source's pairs must be consecutive."""
    forward = graph.to_sparse()
    # Both directions are kept apart, because adding the matrices would drop the zero lengths between copies.
    edges = tuple(
        (side.indptr.astype(np.uint64), side.indices.astype(np.int32, copy=False).view(np.uint32), side.data)
        for side in (forward, forward.tocsc())
    )
    starts = np.append(np.flatnonzero(np.diff(pairs.left, prepend=-1)), len(pairs))
    lengths, n = np.empty(len(pairs)), len(graph)

    def from_sources(start: int, stop: int) -> None:
        is_waiting, waiting, chosen = np.zeros(n, np.uint8), *np.empty((2, n + 1), np.uint32)
        for first, last in zip(starts[start:stop], starts[start + 1 :], strict=False):
            reached = np.full(n, np.inf, np.float32)
            _spread(edges, pairs.left[first], reached, is_waiting, waiting, chosen)
            lengths[first:last] = reached[pairs.right[first:last]]
        progress("geodesics", stop, len(starts) - 1)

    map_tiles(from_sources, len(starts) - 1, 1 + 50_000 // n)
    return lengths


@kernel
def _spread(
    edges: tuple,
    source: int,
    reached: np.ndarray,
    is_waiting: np.ndarray,
    waiting: np.ndarray,
    chosen: np.ndarray,
) -> None:
    """Dijkstra's search in rounds: each extends the nearer cells of the frontier, in any order.

    A few cells are extended twice, but with no heap and no unpredictable branch it is several times faster.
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
