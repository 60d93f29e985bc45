"""A description of each label or cluster: its nearest relative, its markers, and what it holds."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from embedlens.findings.causes import as_doublets
from embedlens.findings.evidence import Evidence
from embedlens.findings.gaps import Gaps
from embedlens.findings.groups import Groups
from embedlens.findings.links import group_graph
from embedlens.findings.record import GROUP_COLUMNS, MARKER_COLUMNS, table_of
from embedlens.findings.relations import Relation, relate, relate_groups
from embedlens.findings.thresholds import GROUP_ISLAND, MIN_CELLS, SOME_LINKS
from embedlens.findings.words import relations as words
from embedlens.findings.words.naming import Wording
from embedlens.numerics.threads import parallel_map

_DOTS_A_GROUP = 3
_MOST_DOT_GENES = 120


def group_table(evidence: Evidence) -> pd.DataFrame:
    groups, nearest = evidence.groups, evidence.once(nearest_relations)
    held = _populations_of_each(evidence)
    wording = Wording(evidence)

    def describe(name: str, rows: np.ndarray) -> dict[str, object]:
        other, relation = nearest.get(name, ("", None))
        cause = relation.cause if relation and relation.cause and relation.cause.side != 1 else None
        if name in nearest:
            cause = as_doublets(evidence, rows) or cause
        return {
            "group": name,
            "n_cells": len(rows),
            "nearest": other,
            "relation": relation.relation if relation else "unclear",
            "replication": relation.replication if relation else np.nan,
            "markers": ", ".join(evidence.marker_names(name)),
            "explained_by": cause.name if cause else "",
            "populations": 1 + len(held.get(name, [])),
            "sentence": words.group(wording, name, other, relation, cause, held.get(name, [])),
        }

    return table_of(map(describe, groups.names, groups.members), GROUP_COLUMNS)


def nearest_relations(evidence: Evidence) -> dict[str, tuple[str, Relation]]:
    """For each group that is large enough: the one that most links join it to, or else the closest."""
    graph = evidence.once(group_graph)
    names = graph.groups.names
    if len(names) < 2:
        return {}
    connectivity = evidence.reference.group_gaps.connectivity
    closest = np.where(np.eye(len(names), dtype=bool), np.inf, graph.distances).argmin(axis=1)
    nearest = np.where(connectivity.max(axis=1) >= SOME_LINKS, connectivity.argmax(axis=1), closest)
    pairs = [(name, names[other]) for name, other in zip(names, nearest, strict=True)]
    relations = parallel_map(lambda pair: relate_groups(evidence, *pair), pairs)
    return {name: (other, relation) for (name, other), relation in zip(pairs, relations, strict=True)}


def _populations_of_each(evidence: Evidence) -> dict[str, list[Relation]]:
    labels = evidence.reference.paired
    if not evidence.has_labels:
        return {}
    found = parallel_map(lambda rows: list(_further_populations(evidence, rows)), labels.members)
    return dict(zip(labels.names, found, strict=True))


def _further_populations(evidence: Evidence, rows: np.ndarray) -> Iterator[Relation]:
    """How each part of a label that a gap sets apart, or that is doublets, differs from its largest part."""
    cluster = evidence.clusters.codes[rows]
    large = np.flatnonzero(np.bincount(cluster) >= max(MIN_CELLS, GROUP_ISLAND * len(rows)))
    if len(large) < 2:
        return
    parts = Groups.from_members([rows[cluster == code] for code in large], len(evidence.space))
    is_single = [as_doublets(evidence, cells) is None for cells in parts.members]
    joined = Gaps.between(parts, evidence.space, evidence.indices).verdict != "separate"
    joined &= np.equal.outer(is_single, is_single)
    n_bodies, body_of = connected_components(joined, directed=False)
    bodies = [parts.rows[body_of[parts.codes[parts.rows]] == body] for body in range(n_bodies)]
    main, *others = sorted(bodies, key=len, reverse=True)
    for cells in others:
        relation = relate(evidence, cells, main)
        if relation.relation == "distinct" or (relation.cause and relation.cause.name == "doublets"):
            yield relation


def marker_table(evidence: Evidence) -> pd.DataFrame:
    """Every group's top markers, in every group."""
    genes, groups = evidence.genes, evidence.reference.paired
    if genes is None or len(groups) < 2:
        return table_of([], MARKER_COLUMNS)
    each = int(np.clip(_MOST_DOT_GENES // len(groups), 1, _DOTS_A_GROUP))
    shown = pd.unique(np.concatenate([found[:each] for found in evidence.markers.values()]))
    tables = []
    for name, rows in zip(groups.names, groups.members, strict=True):
        profile = genes.profile(rows)
        values = genes.names[shown], profile.mean_log[shown], profile.detected[shown]
        columns = name, *values, np.isin(shown, evidence.markers[name])
        tables.append(pd.DataFrame(dict(zip(MARKER_COLUMNS, columns, strict=True))))
    return pd.concat(tables, ignore_index=True).astype(MARKER_COLUMNS)
