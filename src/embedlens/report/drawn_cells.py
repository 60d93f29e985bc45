"""Which cells the page holds, and in what order."""

from collections.abc import Iterable

import numpy as np
from scipy.spatial import KDTree

from embedlens.numerics.random import generator
from embedlens.report.geometry import draw_order
from embedlens.report.reading import advised_layout
from embedlens.results import Record

DRAW_ALL_UP_TO = 150_000
SAMPLED_CELLS = 100_000
PROBES = 1_500  # cells of a sample that bring their neighbours along
KEPT_OF_A_GROUP = 100  # so that no rare label, and no finding, drops out of a sample


def drawn_cells(record: Record, groups: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray | None]:
    """The rows that the page holds, and in a sample those that can be clicked.

    Cells that follow each other lie close together in one layout, and so mostly in all. Their positions
    and neighbours then differ little, which makes the file a quarter smaller.
    """
    total = len(record.reference.ids)
    rows, probes = (np.arange(total), None) if total <= DRAW_ALL_UP_TO else _sample(record, groups)
    points = record.layouts[advised_layout(record)].coordinates[0, rows]
    return rows[KDTree(points, leafsize=2, balanced_tree=False).indices], probes


def _sample(record: Record, groups: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    order, rng = draw_order(len(record.reference.ids)), generator("drawn sample")
    probes, is_drawn = order[:PROBES], np.zeros(len(order), bool)
    is_drawn[order[:SAMPLED_CELLS]] = is_drawn[probes] = is_drawn[record.graph.indices[probes]] = True
    if len(scored := record.scores.samples["cells"]) <= SAMPLED_CELLS:
        is_drawn[scored] = True
    for rows in groups:
        if is_drawn[rows].sum() < KEPT_OF_A_GROUP:
            is_drawn[rng.permutation(rows)[:KEPT_OF_A_GROUP]] = True
    return np.flatnonzero(is_drawn), probes
