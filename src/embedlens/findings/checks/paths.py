"""A path that runs straight in the data, drawn as two arms."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from embedlens.findings.claims import Claim, Kind, claim_check
from embedlens.findings.evidence import Evidence
from embedlens.findings.groups import NO_GROUP, Groups
from embedlens.findings.links import GroupGraph, cluster_graph
from embedlens.findings.pictures import Picture
from embedlens.findings.references import ReferenceView
from embedlens.findings.thresholds import ARM, BENT, FOLDED, STRAIGHT, TORN_LINK
from embedlens.findings.words import arrangement as words


@claim_check(Kind("bent_path", "Bent path", words.bent_path))
def bent_paths(evidence: Evidence, picture: Picture) -> Iterator[Claim]:
    """The worst bend along the clusters' links. Labels may be too coarse to trace a path."""
    stops, true = evidence.once(_straight_paths)
    if len(stops) == 0:
        return
    clusters = evidence.once(cluster_graph).groups
    centroids = clusters.centroids(picture.points)
    drawn = _straightness(centroids, stops)
    arms = np.linalg.norm(centroids[stops[:, [0, 2]]] - centroids[stops[:, [1]]], axis=2)
    is_bent = (true - drawn >= BENT) & (arms.min(axis=1) >= ARM * picture.density.width)
    # Inside a broad cloud, a warp shows no arms.
    is_bent &= (drawn <= FOLDED) | picture.density.is_empty_at(centroids[stops[:, [0, 2]]].mean(axis=1))
    if is_bent.any():
        is_bent &= _are_unbroken(evidence.once(cluster_graph), centroids, stops)
    if not is_bent.any():
        return
    # Of paths that are as bent, the longest is the one that a reader sees.
    lengths = evidence.once(cluster_graph).distances[stops[:, 0], stops[:, 2]]
    worst = int(np.where(is_bent, (true - drawn) * lengths, 0).argmax())
    start, middle, end = (clusters.members[code] for code in stops[worst])
    codes = dict.fromkeys(evidence.groups.commonest(rows) for rows in (start, middle, end))
    yield Claim(
        "bent_path",
        tuple(evidence.groups.names[code] for code in codes if code != NO_GROUP),
        "distance between the ends over the length of the path",
        true[worst],
        drawn[worst],
        min(0.8, true[worst] - drawn[worst]) * evidence.weight(len(start) + len(middle) + len(end)),
        (start, end),
        anywhere=True,
        retest=partial(_is_straighter, [start, middle, end], drawn[worst]),
    )


def _are_unbroken(graph: GroupGraph, centroids: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """A path with one step drawn far too long is torn, not bent."""
    stretch = cdist(centroids, centroids) / np.maximum(graph.distances, 1e-300)
    intact = replace(graph, adjoin=graph.adjoin & (stretch <= TORN_LINK * np.median(stretch[graph.adjoin])))
    ends = stops[:, 0], stops[:, 2]
    return np.isclose(intact.path_lengths()[0][ends], graph.path_lengths()[0][ends])


def _is_straighter(stops: list[np.ndarray], drawn: float, view: ReferenceView) -> bool:
    centroids = Groups.from_members([view.own(rows) for rows in stops], len(view.rows)).centroids(
        view.space.exact
    )
    return not _straightness(centroids, np.array([[0, 1, 2]]))[0] - drawn < BENT


def _straight_paths(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """The start, the middle and the end of each chain of clusters that is straight, and how straight."""
    graph = evidence.once(cluster_graph)
    if not graph.adjoin.any():
        return np.empty((0, 3), int), np.empty(0)
    lengths, stops = graph.path_lengths()[0], []
    for start, end in np.argwhere(np.triu(np.isfinite(lengths) & ~graph.adjoin, 1)):
        is_on_path = np.isclose(lengths[start] + lengths[end], lengths[start, end])
        longer_leg = np.where(is_on_path, np.maximum(lengths[start], lengths[end]), np.inf)
        if longer_leg.min() <= 0.7 * lengths[start, end]:
            stops.append((start, longer_leg.argmin(), end))
    found = np.array(stops, int).reshape(-1, 3)
    true = _straightness(graph.groups.centroids(evidence.space.exact), found)
    return found[true >= STRAIGHT], true[true >= STRAIGHT]


def _straightness(centroids: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """1 for a straight line, 0.71 for a right angle, and 0 for a hairpin."""
    distances, (start, middle, end) = cdist(centroids, centroids), stops.T
    length = distances[start, middle] + distances[middle, end]
    return np.divide(distances[start, end], length, out=np.ones(len(stops)), where=length > 0)
