"""The neighbour graph that a comparison's layouts, scores and claim checks share."""

from dataclasses import dataclass

import numpy as np

from embedlens.comparison.inputs import Input
from embedlens.comparison.laying_out import SharedPoints
from embedlens.comparison.runner import Runner
from embedlens.measures.scores import SCORE_ALL_UP_TO
from embedlens.neighbors import SHARED_K, Neighbors, search
from embedlens.numerics.progress import Progress
from embedlens.numerics.space import Space
from embedlens.recipes import Points, all_rows, find_neighbors
from embedlens.results import Graph

STORED_K = 15  # what the report and the claim checks read
SCORING_K = 30  # what geodesics are measured along


@dataclass(frozen=True)
class SharedGraph:
    for_layouts: SharedPoints
    neighbors: Neighbors  # of every cell, at the recall that scores need
    summary: Graph

    @property
    def space(self) -> Space | None:
        """None where the input is a graph alone."""
        return self.for_layouts.points.space


def layout_input(prepared: Input) -> SharedPoints:
    """Before any search."""
    reference = prepared.reference
    if prepared.graph is not None:
        return SharedPoints(
            Points.without_features(len(prepared.graph)), reference.fingerprint, prepared.graph
        )
    points = Points.of(reference.X, reference.metric)
    points.check_enough()
    return SharedPoints(points, reference.fingerprint)


def shared_graph(prepared: Input, runner: Runner) -> SharedGraph:
    source = layout_input(prepared)
    points, neighbors = source.points, source.neighbors
    if neighbors is None:
        title, key = "Finding neighbours", source.fingerprint
        found = runner.run(title, find_neighbors, points, SHARED_K, key=key)
        source = SharedPoints(points, source.fingerprint, found)
        if found.exact:
            neighbors = all_rows(points, found, SHARED_K)
        else:  # layouts do not suffer from a few missed neighbours, but scores would
            neighbors = runner.run(title, _search_for_scores, points.space, key=(key, SCORING_K))
    layout_recall = (source.neighbors or neighbors).recall
    nearest = neighbors.trim(min(STORED_K, neighbors.k))
    sizes = sorted(np.bincount(nearest.components()).tolist(), reverse=True)
    summary = Graph(
        nearest.indices, nearest.recall, nearest.exact, tuple(sizes), points.n_copies, layout_recall
    )
    return SharedGraph(source, neighbors, summary)


def _search_for_scores(space: Space, progress: Progress) -> Neighbors:
    """Where every cell is scored, scoring would need its exact neighbours anyway."""
    return search(space, SCORING_K, exact=True if len(space) <= SCORE_ALL_UP_TO else None, progress=progress)
