"""Groups without labels: cut the graph finely, then merge neighbours until every border holds."""

from collections.abc import Callable
from functools import cache

import numpy as np

from embedlens.findings.gaps import valleys
from embedlens.findings.genes import GeneSample
from embedlens.findings.groups import Groups
from embedlens.findings.leiden import by_size, leiden
from embedlens.findings.replication import replicate
from embedlens.findings.thresholds import DEEP_VALLEY, FEW_LINKS, LEAKY, MIN_TESTED_CELLS, NOISE, RESOLUTION
from embedlens.numerics.space import Space

Cluster = tuple[int, ...]  # the Leiden clusters that it is made of
_FAILS, _DOUBTFUL, _HOLDS = range(3)  # how a border stands


def find_clusters(space: Space, indices: np.ndarray, genes: GeneSample | None) -> np.ndarray:
    """Each cell's cluster, numbered from the largest.

    With genes, a border holds if it replicates. Without, if few links cross it or it lies in a valley.
    """
    pieces = Groups.numbered(leiden(indices, RESOLUTION))
    directed = pieces.links(indices)
    links = directed + directed.T

    def cells(cluster: Cluster) -> np.ndarray:
        return np.concatenate([pieces.members[piece] for piece in cluster])

    @cache
    def standing(a: Cluster, b: Cluster) -> int:
        first, second = cells(a), cells(b)
        if min(len(first), len(second)) < MIN_TESTED_CELLS:
            return _FAILS
        if genes is None:
            pair = Groups.from_members([first, second], len(space))
            return _HOLDS if valleys(pair, space.exact)[0, 1] < DEEP_VALLEY else _FAILS
        test = replicate(genes.profile(first), genes.profile(second))
        if test.holds:
            return _HOLDS
        return _DOUBTFUL if test.agreement >= NOISE else _FAILS

    # A piece that no link leaves has no border. There may be thousands, where cells have many copies.
    linked = np.flatnonzero(links.sum(axis=1))
    clusters: list[Cluster] = [(piece,) for piece in linked.tolist()]
    codes = np.arange(len(pieces))
    while len(clusters) > 1:
        belongs = np.array([np.isin(linked, cluster) for cluster in clusters], np.int64)
        between = belongs @ links[linked][:, linked] @ belongs.T
        np.fill_diagonal(between, 0)
        borders = _borders(between, belongs @ pieces.sizes[linked], indices.shape[1], genes is not None)
        # Doubtful borders wait: they may hold once the noise around a rare type has become one large cluster.
        merged = _merge_once(clusters, borders, standing, _FAILS)
        if len(merged) == len(clusters):
            merged = _merge_once(clusters, borders, standing, _DOUBTFUL)
        if len(merged) == len(clusters):
            break
        clusters = merged
    for cluster in clusters:
        codes[list(cluster)] = cluster[0]
    return by_size(codes[pieces.codes])


def _borders(links: np.ndarray, sizes: np.ndarray, k: int, has_genes: bool) -> list[tuple[int, int]]:
    """The pairs of clusters to test, the most tightly linked first."""
    tightness = links / np.outer(sizes, sizes)
    is_closest = (np.arange(len(sizes)) == tightness.argmax(axis=1)[:, None]) & (links > 0)
    if has_genes:
        is_border = is_closest | (links >= FEW_LINKS * 2 * k * sizes[:, None])
    else:
        is_border = is_closest & (links.sum(axis=1) > LEAKY * 2 * k * sizes)[:, None]
    first, second = np.nonzero(np.triu(is_border | is_border.T))
    order = np.argsort(-tightness[first, second], kind="stable")
    return list(zip(first[order].tolist(), second[order].tolist(), strict=True))


def _merge_once(
    clusters: list[Cluster],
    borders: list[tuple[int, int]],
    standing: Callable[[Cluster, Cluster], int],
    at_most: int,
) -> list[Cluster]:
    """Each cluster merges at most once, so that a few ambiguous cells cannot chain two types together."""
    waiting, merged = dict(enumerate(clusters)), []
    for a, b in borders:
        if a in waiting and b in waiting and standing(clusters[a], clusters[b]) <= at_most:
            merged.append(tuple(sorted(waiting.pop(a) + waiting.pop(b))))
    return sorted([*merged, *waiting.values()])
