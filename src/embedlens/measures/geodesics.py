"""Whether layout distances follow shortest paths through the reference's neighbour graph."""

from collections.abc import Iterator
from functools import partial
from typing import ClassVar

import numpy as np

from embedlens.measures.catalog import Measure
from embedlens.measures.estimates import Ranked, is_constant, rank_correlation, spearman
from embedlens.measures.family import ByLabel, Measurement, UnavailableError, label_statistics
from embedlens.measures.paths import path_lengths, without_shortcuts
from embedlens.measures.sampling import CellPairs, LabelPairs, PairPool
from embedlens.measures.scores import RANK_ALL_UP_TO
from embedlens.measures.sides import LayoutSide, ReferenceSide
from embedlens.neighbors import Neighbors

GEODESIC_K = 30

_VISITED_CELLS = 3 * 10**6  # sets the number of sources, between these:
_FEWEST_SOURCES, _MOST_SOURCES = 16, 200
_RARE_TIES = 0.01  # share of cells


class GeodesicCorrelation:
    """Only pairs in one connected component count: no length is invented for the others."""

    measures: ClassVar = {
        "geodesic_correlation": Measure(
            "Geodesic correlation",
            "geodesic",
            True,
            "Whether layout distances follow the length of the shortest path through the neighbour graph.",
            "It ignores pairs that no path joins, and says little where clusters are joined by a few cells.",
            needs_features=False,
            margin=0.03,
        ),
    }

    def __init__(self, reference: ReferenceSide, layouts: list[LayoutSide]) -> None:
        graph = _whole_graph(reference)
        edges, components = without_shortcuts(graph)
        pool = PairPool(components)
        n_sources = int(np.clip(_VISITED_CELLS // reference.n, _FEWEST_SOURCES, _MOST_SOURCES))
        self._k, self._pairs = graph.k, pool.draw(n_sources, reference.rng("geodesics"))
        self._label_pairs = _label_pairs(reference, self._pairs, pool, components)
        both = self._pairs, self._label_pairs.pairs
        sources, targets = np.hstack([(pairs.left, pairs.right) for pairs in both])
        lengths = path_lengths(edges, sources, targets, reference.progress)
        lengths, self._lengths_by_label = np.split(lengths, [len(self._pairs)])
        if is_constant(lengths):
            raise UnavailableError("all paths through the neighbour graph are equally long")
        self._ranked = Ranked(lengths)
        reference.samples["geodesic_sources"] = np.unique(self._pairs.left)
        reference.notes += _notes(graph, np.bincount(components))

    def score(self, layout: LayoutSide) -> Iterator[Measurement]:
        pairs = self._pairs
        yield Measurement(
            "geodesic_correlation",
            self._k,
            pairs.estimate(spearman(self._ranked, Ranked(pairs.distances(layout.space)))),
            0.0,
            len(pairs),
            pairs.describe("connected pairs"),
            ties="mean rank",
            by_label=partial(self._by_label, layout),
        )

    def _by_label(self, layout: LayoutSide) -> ByLabel:
        drawn = self._label_pairs.pairs.distances(layout.space)
        return label_statistics(self._label_pairs.positions, rank_correlation, self._lengths_by_label, drawn)


def _whole_graph(reference: ReferenceSide) -> Neighbors:
    """Every cell's neighbours: exact in small data, and otherwise from the shared graph."""
    k, graph, everything = min(GEODESIC_K, reference.n - 1), reference.graph, np.arange(reference.n)
    if graph and not reference.has_features:
        return reference.tie_order.nearest_in(graph, everything, min(k, graph.k))
    if reference.n <= RANK_ALL_UP_TO:
        if len(reference.ranked) == reference.n and reference.ks[-1] >= k:
            return reference.nearest(reference.ks[-1]).trim(k)
        return reference.shuffled.nearest(everything, k, reference.progress)
    # Ties that reach the shared graph's last column were cut by its own rule, which may follow the rows.
    if graph and graph.k >= k and np.mean(graph.distances[:, k - 2] == graph.distances[:, -1]) < _RARE_TIES:
        return reference.tie_order.nearest_in(graph, everything, k)
    return reference.shuffled.nearest(everything, k, reference.progress, exact=None)


def _label_pairs(
    reference: ReferenceSide, pairs: CellPairs, pool: PairPool, components: np.ndarray
) -> LabelPairs:
    """Paths to each label's cells from the sources of `pairs`, so that rare labels cost no more searches."""
    if not pairs.per_draw:
        return LabelPairs.among(pairs, reference.labels)
    rng = reference.rng("label paths")
    targets, partners = pool.draw_by_label(reference.labels, rng)
    sources = np.unique(pairs.left)
    # A component that holds no source gets one. It is small, so the search is short.
    spare = partners[~np.isin(components[partners], components[sources])]
    sources = np.concatenate([sources, spare[np.unique(components[spare], return_index=True)[1]]])
    sources = sources[np.argsort(components[sources], kind="stable")]
    first, last = (
        np.searchsorted(components[sources], components[targets], side) for side in ("left", "right")
    )
    return LabelPairs.from_ends(targets, sources[rng.integers(first, last)], reference.labels)


def _notes(graph: Neighbors, sizes: np.ndarray) -> Iterator[str]:
    if graph.recall < 1:
        yield f"Geodesics use the approximate neighbour graph, whose recall is {graph.recall:.3f}."
    if len(sizes) > 1:
        joined = (sizes * (sizes - 1)).sum() / (len(graph) * (len(graph) - 1))
        yield (
            f"The {graph.k}-neighbour graph has {len(sizes):,} components. Geodesic correlation counts only "
            f"pairs within one, which are {joined:.1%} of all pairs."
        )
