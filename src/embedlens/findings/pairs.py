"""Do these two sets of cells really differ? For two that the user names, and for every pair of groups."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from embedlens.errors import InputError, check_choice
from embedlens.findings.checks.contacts import is_false_contact
from embedlens.findings.differences import categories, differences
from embedlens.findings.evidence import Evidence
from embedlens.findings.group_tables import nearest_relations
from embedlens.findings.groups import Groups, thin
from embedlens.findings.links import groups_between
from embedlens.findings.neighborhoods import Neighborhoods, probes_of
from embedlens.findings.pictures import Picture, seeds_of
from embedlens.findings.record import Check, Findings
from embedlens.findings.relations import Relation, relate
from embedlens.findings.thresholds import MIN_CELLS, OVERLAP
from embedlens.findings.words import relations as words
from embedlens.findings.words.naming import Wording
from embedlens.numerics.threads import parallel_map, use_threads

_GAP_COLUMNS = ["a", "b", "verdict", "n_a", "n_b", "connectivity", "valley", "neck", "sentence"]
_DRAWN_COLUMNS = ["layout", "connectivity", "drawn", "misleads", "seeds_agree", "n_seeds"]
# How each kind of finding about two groups says that they are drawn.
_DRAWN_AS = {
    "false_gap": "apart",
    "exaggerated_gap": "apart",
    "false_contact": "in contact",
    "engulfed_group": "one within the other",
}
_SURROUNDING_SHARE = 0.2  # of the links that leave a set go to a cluster that surrounds it
_NONE: Mapping[str, Any] = MappingProxyType({})


def label_gaps(
    evidence: Evidence, findings: Findings | None = None, titles: Mapping[str, str] = _NONE
) -> pd.DataFrame:
    """The gap test for each pair of groups with at least 20 cells; past 200 such groups, for the largest.

    `relation` is filled in for a group and its nearest, and `misleading` from the `findings`.
    """
    with use_threads():
        view, wording, rows = evidence.reference, Wording(evidence), []
        tested = {frozenset((a, b)): found for a, (b, found) in evidence.once(nearest_relations).items()}
        misdrawn = _misdrawn(findings)
        for a, b in np.argwhere(
            np.triu(np.minimum.outer(view.paired.sizes, view.paired.sizes) >= MIN_CELLS, 1)
        ):
            first, second, gap = view.paired.names[a], view.paired.names[b], view.group_gaps[a, b]
            relation = tested.get(frozenset((first, second)))
            drawn = misdrawn.get(f"{first} | {second}", {}) | misdrawn.get(f"{second} | {first}", {})
            titled = {titles.get(layout, layout): how for layout, how in drawn.items()}
            rows.append(
                {"a": first, "b": second, **vars(gap)}
                | {"relation": relation.relation if relation else "", "misleading": list(drawn)}
                | {"sentence": words.group_gap(wording, first, second, gap, relation, titled)}
            )
    return pd.DataFrame(rows, columns=[*_GAP_COLUMNS, "relation", "misleading"])


def _misdrawn(findings: Findings | None) -> dict[str, dict[str, str]]:
    """For two groups, as the findings' table names them: each layout that misleads, and how it draws them."""
    found: dict[str, dict[str, str]] = {}
    if findings is not None:
        for layout, kind, groups in findings.table[["layout", "kind", "groups"]].to_numpy():
            if kind in _DRAWN_AS:
                found.setdefault(groups, {}).setdefault(layout, _DRAWN_AS[kind])
    return found


def check_pair(
    evidence: Evidence,
    a: Any,
    b: Any = None,
    layouts: Mapping[str, np.ndarray] = _NONE,
    *,
    titles: Mapping[str, str] = _NONE,
) -> Check:
    """Whether two sets of cells differ, and which layouts draw them otherwise.

    A set is a label, a cluster ("cluster=3"), a value of an annotation ("stim", or "condition=stim"), a mask
    or row numbers. Without `b`, `a` is compared with the cells around it in the data.
    """
    with use_threads():
        name_a, rows_a = _select(evidence, a, "A")
        name_b, rows_b = (
            ("surroundings", _surroundings(evidence, rows_a)) if b is None else _select(evidence, b, "B")
        )
        if shared := len(np.intersect1d(rows_a, rows_b, assume_unique=True)):
            raise InputError(f"The groups {name_a!r} and {name_b!r} share {shared:,} cells; they must not.")
        found = relate(evidence, rows_a, rows_b)
        between = groups_between(evidence, rows_a, rows_b) if found.relation != "noise" else ()
        drawn = _as_drawn(evidence, rows_a, rows_b, found, layouts)
        names = (name_a if np.ndim(a) == 0 else None, name_b if b is not None and np.ndim(b) == 0 else None)
        sentence = words.pair(
            Wording(evidence),
            names,
            found,
            is_surroundings=b is None,
            between=between,
            annotations=differences(evidence, rows_a, rows_b),
            drawn=drawn.assign(layout=[titles.get(name, name) for name in layouts]),
        )
    return Check(
        name_a,
        name_b,
        found.gap,
        drawn,
        sentence,
        relation=found.relation,
        replication=found.replication,
        higher_in_a=found.higher_in_a,
        higher_in_b=found.higher_in_b,
        between=between,
        explained_by=found.cause.name if found.cause else "",
        details=words.statistics(found),
    )


def _select(evidence: Evidence, group: Any, letter: str) -> tuple[str, np.ndarray]:
    """A group's name and its rows, ascending."""
    if np.ndim(group) == 0:
        return str(group), _named_rows(evidence, str(group))
    n, chosen = len(evidence.space), np.asarray(group)
    if chosen.dtype == bool and chosen.shape == (n,):
        chosen = np.flatnonzero(chosen)
    if chosen.size == 0:
        raise InputError(f"Group {letter} has no cells.")
    if chosen.ndim != 1 or chosen.dtype.kind not in "iu" or chosen.min() < 0 or chosen.max() >= n:
        raise InputError(f"Group {letter} must be a label, a mask of {n:,} cells, or row numbers below that.")
    return f"group {letter}", np.unique(chosen)


def _named_rows(evidence: Evidence, name: str) -> np.ndarray:
    """A label comes first, then the user's annotations, and then our clusters."""
    groups, clusters = evidence.groups, evidence.clusters
    if evidence.has_labels and name in groups.code_of:
        return groups.members[groups.code_of[name]]
    matches = {
        f"{column}={value}": values.members[code]
        for column, values in evidence.once(categories).items()
        for code, value in enumerate(values.names)
        if name in (value, f"{column}={value}")
    }
    if len(matches) > 1:
        raise InputError(f"{name!r} is in several annotations. Say which: {', '.join(matches)}.")
    if matches:
        return next(iter(matches.values()))
    number = name.removeprefix("cluster=").removeprefix("cluster ")
    if number in clusters.code_of and (number != name or not evidence.has_labels):
        return clusters.members[clusters.code_of[number]]
    if evidence.has_labels:
        check_choice("label", name, groups.names)
    raise InputError(
        f"No annotation has the value {name!r}, and there are no labels. Give labels first, or name a "
        f"cluster from 0 to {len(clusters) - 1}."
    )


def _surroundings(evidence: Evidence, rows: np.ndarray) -> np.ndarray:
    """The other cells of the clusters in which these have most neighbours, or else of the closest one."""
    is_outside = np.ones(len(evidence.space), bool)
    is_outside[rows] = False
    if not is_outside.any():
        raise InputError("Group A holds every cell, so there is nothing to compare it with.")
    others = Groups(evidence.clusters.names, np.where(is_outside, evidence.clusters.codes, -1))
    neighbors = evidence.indices[thin(rows, 5000)]
    links = np.bincount(others.codes[neighbors[is_outside[neighbors]]], minlength=len(others))
    if links.any():
        chosen = links >= min(links.max(), _SURROUNDING_SHARE * links.sum())
    else:
        offsets = others.centroids(evidence.space.exact) - np.median(evidence.space.exact[rows], axis=0)
        chosen = np.arange(len(others)) == np.nanargmin(np.linalg.norm(offsets, axis=1))
    # What a lasso leaves of its own cluster may be too little to test.
    for code in np.lexsort((-others.sizes, -links)):
        if others.sizes[chosen].sum() < 2 * MIN_CELLS:
            chosen[code] = True
    return others.rows[chosen[others.codes[others.rows]]]


def _as_drawn(
    evidence: Evidence, a: np.ndarray, b: np.ndarray, found: Relation, layouts: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    """How each layout's first seed draws the pair, and how many seeds do the same."""
    pair = Groups.from_members([a, b], len(evidence.space))
    probes, rows = probes_of(pair), []
    reference = Neighborhoods.of(pair, probes, evidence.indices[probes])
    for name, layout in layouts.items():
        seeds = list(seeds_of(layout, len(evidence.space)))
        readings = parallel_map(lambda points: _reading(Picture.of(points, reference), found), seeds)
        agreeing = sum(reading["drawn"] == readings[0]["drawn"] for reading in readings)
        rows.append({"layout": name, **readings[0], "seeds_agree": agreeing, "n_seeds": len(readings)})
    return pd.DataFrame(rows, columns=_DRAWN_COLUMNS)


def _reading(picture: Picture, found: Relation) -> dict[str, Any]:
    connectivity = picture.neighborhoods.connectivity[0, 1]
    have_islands = all(picture.islands.get(code) for code in (0, 1))
    # Islands come first: a minority of strays can link two sets that are drawn far apart.
    is_apart = picture.draws_apart(0, 1) if have_islands else connectivity == 0
    is_mixed = connectivity > OVERLAP
    if is_mixed and have_islands:  # a clump beside the other set can hold a few of that set's cells
        first, second = picture.islands[0], picture.islands[1]
        is_mixed = max(first.share_within(second), second.share_within(first)) >= OVERLAP
    drawn = "apart" if is_apart else "overlapping" if is_mixed else "side by side"
    if is_apart:
        misleads = found.verdict == "continuous"
    else:
        misleads = found.gap.verdict != "too few cells" and is_false_contact(
            connectivity, found.gap.connectivity
        )
    return {"connectivity": connectivity, "drawn": drawn, "misleads": bool(misleads)}
