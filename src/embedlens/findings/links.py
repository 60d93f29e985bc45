"""Which groups adjoin in the data, so that a line, a branch and a loop can be told apart."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components, shortest_path
from scipy.spatial.distance import cdist

from embedlens.findings.evidence import Evidence
from embedlens.findings.gaps import is_deep_valley
from embedlens.findings.groups import NO_GROUP, Groups
from embedlens.findings.record import LINK_COLUMNS, table_of
from embedlens.findings.references import ReferenceView
from embedlens.findings.thresholds import CONTINUUM_SHARE, FEW_LINKS, MIN_CELLS, MIN_LINKS, SOME_LINKS
from embedlens.numerics.threads import use_threads


@dataclass(frozen=True)
class GroupGraph:
    """Symmetric matrices over some groups."""

    groups: Groups
    adjoin: np.ndarray
    distances: np.ndarray  # between the centroids

    @classmethod
    def of(cls, view: ReferenceView) -> "GroupGraph":
        """The groups that adjoin in one reference: cells link them, with no deep valley between."""
        groups = view.paired
        if len(groups) < 2:
            return cls(groups, np.zeros((len(groups),) * 2, bool), np.zeros((len(groups),) * 2))
        gaps, centroids = view.group_gaps, groups.centroids(view.space.exact)
        smaller = np.minimum.outer(groups.sizes, groups.sizes)
        n_links = gaps.connectivity * 2 * view.indices.shape[1] * smaller
        # A group of few cells must find neighbours elsewhere, however far they are.
        is_crossed = (gaps.connectivity >= FEW_LINKS) & (smaller >= 2 * MIN_CELLS)
        touch = (
            (gaps.verdict == "continuous")
            | is_crossed
            | ((n_links >= MIN_LINKS) & ~is_deep_valley(gaps.valley, smaller))
        )
        distances = cdist(centroids, centroids)
        return cls(groups, touch & ~_shortcuts(gaps.connectivity * touch, distances), distances)

    def path_lengths(self) -> tuple[np.ndarray, np.ndarray]:
        """Along the links from each group to each other, and each path's last group but one."""
        lengths = np.where(self.adjoin, self.distances / (self.distances.max() or 1) + 1e-6, 0)
        return shortest_path(lengths, directed=False, return_predecessors=True)


def _shortcuts(strength: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Links past a third group that lies between the two, and is more strongly linked to both.

    Noise lets a few cells reach over a thin group. Between is inside the sphere on the two centroids.
    """
    squares, found = distances**2, np.zeros(strength.shape, bool)
    for third in range(len(strength)):
        is_between = np.add.outer(squares[third], squares[third]) < squares
        found |= is_between & (np.minimum.outer(strength[third], strength[third]) > strength)
    return found


def link_table(evidence: Evidence) -> pd.DataFrame:
    """The pairs that adjoin in at least half of the references, strongest first."""
    given = evidence.reference
    groups = given.paired
    agree, total = np.zeros((2, len(groups), len(groups)), int)
    for view in (given, *evidence.other_references):
        graph = GroupGraph.of(view)
        codes = np.array([groups.code_of.get(name, NO_GROUP) for name in graph.groups.names], int)
        is_covered = (codes != NO_GROUP) & (graph.groups.sizes >= np.minimum(groups.sizes[codes], MIN_CELLS))
        pairs = np.ix_(codes[is_covered], codes[is_covered])
        agree[pairs] += graph.adjoin[np.ix_(is_covered, is_covered)]
        total[pairs] += 1
    rows = (
        {
            "a": groups.names[a],
            "b": groups.names[b],
            "strength": given.group_gaps.connectivity[a, b],
            "references_agree": agree[a, b],
            "n_references": total[a, b],
        }
        for a, b in np.argwhere(np.triu(2 * agree >= total, 1))
    )
    return table_of(rows, LINK_COLUMNS).sort_values(
        "strength", ascending=False, kind="stable", ignore_index=True
    )


def group_graph(evidence: Evidence) -> GroupGraph:
    """The links of `link_table`, as a graph."""
    graph, table = GroupGraph.of(evidence.reference), evidence.once(link_table)
    adjoin = np.zeros_like(graph.adjoin)
    first, second = ([graph.groups.code_of[name] for name in table[end]] for end in "ab")
    adjoin[first, second] = adjoin[second, first] = True
    return GroupGraph(graph.groups, adjoin, graph.distances)


def cluster_graph(evidence: Evidence) -> GroupGraph:
    return GroupGraph.of(evidence.cluster_reference)


def groups_between(evidence: Evidence, a: np.ndarray, b: np.ndarray) -> tuple[str, ...]:
    """The groups on the shortest chain of links from a's main group to b's. Empty if there is none."""
    graph = evidence.once(group_graph)
    start, end = graph.groups.commonest(a), graph.groups.commonest(b)
    if NO_GROUP in (start, end) or start == end:
        return ()
    previous, chain = graph.path_lengths()[1][end], []
    while (start := previous[start]) >= 0 and start != end:
        chain.append(graph.groups.names[start])
    return tuple(chain)


def is_continuum(evidence: Evidence) -> bool:
    """Whether most cells lie on one chain of clusters with no gap in it."""
    with use_threads():
        graph = evidence.once(cluster_graph)
        if not graph.adjoin.any():
            return False
        gaps = evidence.cluster_reference.group_gaps
    has_valley = is_deep_valley(gaps.valley, np.minimum.outer(gaps.sizes, gaps.sizes))
    is_stout = gaps.sizes >= np.median(gaps.sizes) / 4  # a few doublets can bridge any two types
    is_joined = ~has_valley & (gaps.connectivity >= SOME_LINKS)  # in large data, strays join anything
    runs_on = graph.adjoin & ((gaps.verdict == "continuous") | is_joined) & np.outer(is_stout, is_stout)
    body = connected_components(runs_on, directed=False)[1]
    sizes = np.bincount(body, graph.groups.sizes)
    main = body == sizes.argmax()
    is_chain = not (runs_on | np.eye(len(body), dtype=bool))[np.ix_(main, main)].all()
    return bool(is_chain and sizes.max() >= CONTINUUM_SHARE * len(evidence.space))
