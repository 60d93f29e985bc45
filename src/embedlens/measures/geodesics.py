"""Whether layout distances follow shortest paths through the reference's neighbour graph."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from embedlens.measures.distances import pair_statistics
from embedlens.measures.estimates import Ranked, is_constant, rank_correlation, spearman
from embedlens.measures.family import Result, UnavailableError
from embedlens.measures.sampling import Pairs, draw_pairs
from embedlens.measures.setting import GEODESIC_K, Picture, Setting
from embedlens.neighbors import Neighbors, search
from embedlens.numerics.jit import inline, lean
from embedlens.numerics.progress import Progress
from embedlens.numerics.threads import map_tiles

_VISITED_CELLS = 6 * 10**6  # sets the number of sources, between these:
_FEWEST_SOURCES, _MOST_SOURCES = 16, 250


class Geodesics:
    """Only pairs in one connected component count: no length is invented for the others."""

    measures = ("geodesic_correlation",)

    def __init__(self, setting: Setting, pictures: list[Picture]) -> None:
        self._setting = setting
        graph = _whole_graph(setting)
        components = graph.components()
        n_sources = int(np.clip(_VISITED_CELLS // setting.n, _FEWEST_SOURCES, _MOST_SOURCES))
        self._k, self._pairs = graph.k, draw_pairs(components, n_sources, setting.rng("geodesics"))
        self._lengths = path_lengths(graph, self._pairs, setting.progress)
        if is_constant(self._lengths):
            raise UnavailableError("all paths through the neighbour graph are equally long")
        self._ranked = Ranked(self._lengths)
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
            by_label=partial(pair_statistics, self._setting, pairs, rank_correlation, self._lengths, drawn),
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
    """The shortest path of each pair, with edges taken both ways. Pairs of one source must be consecutive."""
    forward = graph.to_sparse()
    backward = forward.tocsc()  # keeps the zero-length edges between copies, which adding matrices would not
    offsets = np.stack([forward.indptr, backward.indptr + np.int64(forward.nnz)])
    ends = np.concatenate([forward.indices, backward.indices]).astype(np.int32, copy=False).view(np.uint32)
    weights = np.concatenate([forward.data, backward.data])
    del forward, backward
    starts = np.append(np.flatnonzero(np.diff(pairs.left, prepend=-1)), len(pairs))
    lengths = np.empty(len(pairs))

    def from_sources(start: int, stop: int) -> None:
        n = len(graph)
        heap, keys, place = np.empty(n, np.uint32), np.empty(n, np.float64), np.empty(n, np.uint32)
        for first, last in zip(starts[start:stop], starts[start + 1 :], strict=False):
            reached = np.full(n, np.inf)
            _dijkstra(offsets, ends, weights, pairs.left[first], reached, heap, keys, place)
            lengths[first:last] = reached[pairs.right[first:last]]
        progress("geodesics", stop, len(starts) - 1)

    map_tiles(from_sources, len(starts) - 1, 1 + 50_000 // len(graph))
    return lengths


@lean
def _dijkstra(
    offsets: np.ndarray,
    ends: np.ndarray,
    weights: np.ndarray,
    source: int,
    reached: np.ndarray,
    heap: np.ndarray,
    keys: np.ndarray,
    place: np.ndarray,
) -> None:
    reached[source] = keys[0] = 0
    heap[0], size = source, 1
    while size:
        cell, length = heap[0], keys[0]
        size -= 1
        _sink(heap, keys, place, size)
        for direction in range(2):
            for edge in range(offsets[direction, cell], offsets[direction, np.int64(cell) + 1]):
                end, through = ends[np.uint64(edge)], length + weights[np.uint64(edge)]
                if through < reached[end]:
                    at = np.int64(place[end])
                    if reached[end] == np.inf:
                        at, size = size, size + 1
                    reached[end] = through
                    while at and keys[np.uint64((at - 1) >> 1)] > through:
                        _move(heap, keys, place, (at - 1) >> 1, at)
                        at = (at - 1) >> 1
                    heap[at], keys[at], place[end] = end, through, at


@inline
def _sink(heap: np.ndarray, keys: np.ndarray, place: np.ndarray, last: int) -> None:
    """Fill the root with the entry at `last`."""
    at, child = np.int64(0), np.int64(1)
    while child < last:
        child += keys[np.uint64(child + 1)] < keys[np.uint64(child)]
        if keys[np.uint64(child)] >= keys[last]:
            break
        _move(heap, keys, place, child, at)
        at, child = child, 2 * child + 1
    _move(heap, keys, place, last, at)


@inline
def _move(heap: np.ndarray, keys: np.ndarray, place: np.ndarray, source: int, to: int) -> None:
    cell = heap[np.uint64(source)]
    heap[np.uint64(to)], keys[np.uint64(to)], place[cell] = cell, keys[np.uint64(source)], to
