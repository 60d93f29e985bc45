"""Is the gap between two islands real? For the islands of the whole picture, and those of each group."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import replace

import numpy as np

from embedlens.findings.claims import Claim, Kind, claim_check, overlap, same_cells
from embedlens.findings.cuts import group_splits, part_beside, whole_split
from embedlens.findings.differences import Difference, differences
from embedlens.findings.evidence import Evidence
from embedlens.findings.groups import NO_GROUP, thin
from embedlens.findings.pictures import Picture
from embedlens.findings.relations import Relation, relate
from embedlens.findings.thresholds import MIN_LINKS, SOME_LINKS, VISIBLE
from embedlens.findings.words import splits as words
from embedlens.numerics.threads import parallel_map

FALSE_SPLIT = Kind("false_split", "False split", words.false_split, words.details, words.false_splits)
EXAGGERATED_GAP = Kind(
    "exaggerated_gap", "Exaggerated gap", words.exaggerated_gap, words.details, words.several_splits
)
UNCLEAR_SPLIT = Kind(
    "unclear_split", "Unclear split", words.unclear_split, words.details, words.several_splits
)
REAL_SPLIT = Kind("real_split", "Real split", words.real_split, words.details, words.several_splits)


def _conclude(evidence: Evidence, cuts: list[Claim]) -> list[Claim | None]:
    """Judge each cut once, so that it is the same kind in every layout."""
    examples: list[Claim] = []
    chosen = []
    for cut in cuts:
        alike = (
            at for at, other in enumerate(examples) if other.groups == cut.groups and same_cells(other, cut)
        )
        chosen.append(next(alike, len(examples)))
        if chosen[-1] == len(examples):
            examples.append(cut)
    judged = parallel_map(lambda example: _judged(evidence, example), examples)
    for at, claim in enumerate(judged):
        if claim and claim.topic is None:  # one island, whichever others it is drawn beside
            first = next(n for n, other in enumerate(examples) if overlap(other.cells[0], claim.cells[0]))
            judged[at] = replace(claim, topic=("island", first, claim.severity > 0))
    return [_as_drawn(judged[at], cut) for at, cut in zip(chosen, cuts, strict=True)]


def _as_drawn(judged: Claim | None, cut: Claim) -> Claim | None:
    if judged is None:
        return None
    cells = cut.cells if overlap(judged.cells[0], cut.cells[0]) else cut.cells[::-1]
    severity = judged.severity * min(1, 0.4 + 0.6 * cut.facts["opening"] / VISIBLE)  # a crack misleads less
    facts = {**judged.facts, **cut.facts}
    return replace(judged, layout_value=cut.layout_value, severity=severity, cells=cells, facts=facts)


def _judged(evidence: Evidence, cut: Claim) -> Claim | None:
    a, b = cut.cells
    sides = _sides_to_compare(evidence, cut)
    relation, annotations = relate(evidence, *sides), differences(evidence, *sides)
    groups = cut.groups or _groups_at_border(evidence, a, b)
    is_between_labels = evidence.has_labels and len(groups) == 2
    kind = _kind(relation, are_known_to_differ=bool(annotations) or is_between_labels)
    if cut.facts["is_bridge"] and relation.replicates:  # a bridge is thin by nature, so its links decide
        kind, cut = (
            EXAGGERATED_GAP,
            replace(cut, retest=lambda view: view.gap(*sides).connectivity >= SOME_LINKS),
        )
    if not _is_checked_in_full(evidence, cut) and kind in (REAL_SPLIT, UNCLEAR_SPLIT):
        return None
    balance = len(a) / (len(a) + len(b))
    return replace(
        cut,
        kind=kind.name,
        groups=groups,
        severity=_harm(kind, relation, balance) * evidence.weight(len(a) + len(b)),
        facts={
            "relation": relation,
            "annotations": annotations,
            "whole": cut.groups[0] if cut.groups else None,
        },
        topic=_topic(evidence, kind, groups, annotations),
        votes=relation.votes,
        prominence=float(np.sqrt(balance)) / 2 if cut.groups and annotations and kind is REAL_SPLIT else 0,
    )


def _sides_to_compare(evidence: Evidence, cut: Claim) -> tuple[np.ndarray, np.ndarray]:
    """The two ends of a bridge; and of a far larger island, the clusters that the small one adjoins.

    An island's other cell types would supply the markers, and their number would fill any valley.
    """
    a, b = cut.cells
    if cut.facts["is_bridge"]:
        return part_beside(evidence, b, a), part_beside(evidence, a, b)
    if evidence.genes is None or len(b) < 4 * len(a):
        return a, b
    beside = part_beside(evidence, a, b)
    return a, beside if len(beside) >= len(a) else b


def _kind(relation: Relation, are_known_to_differ: bool) -> Kind:
    if relation.relation == "noise":
        return FALSE_SPLIT
    if relation.verdict == "continuous":
        differ = are_known_to_differ if relation.test is None else relation.replicates
        return EXAGGERATED_GAP if differ else FALSE_SPLIT
    return {"distinct": REAL_SPLIT, "continuous": EXAGGERATED_GAP}.get(relation.relation, UNCLEAR_SPLIT)


def _harm(kind: Kind, relation: Relation, balance: float) -> float:
    """Inventing a population is worse than parting two that differ, and so is cutting near the middle."""
    may_differ = relation.test is not None and relation.relation != "noise"
    if kind is FALSE_SPLIT and not may_differ:
        return 0.6 + 0.8 * balance
    if kind in (FALSE_SPLIT, EXAGGERATED_GAP):
        return 0.2 + 0.5 * balance if relation.verdict == "continuous" else 0.1 + 0.4 * balance
    return 0.05 if kind is UNCLEAR_SPLIT else 0


def _is_checked_in_full(evidence: Evidence, cut: Claim) -> bool:
    """That two labels are truly apart is no news; nor, without labels, is a true split of our own cluster."""
    return bool(cut.groups) == evidence.has_labels


def _topic(
    evidence: Evidence, kind: Kind, groups: tuple[str, ...], annotations: tuple[Difference, ...]
) -> Hashable:
    if kind is FALSE_SPLIT:
        return kind.name, groups if evidence.has_labels else ()
    if len(groups) == 2 and kind is EXAGGERATED_GAP:
        return "gap", frozenset(groups)
    if annotations and evidence.has_labels:
        return "split by", annotations[0].column, kind is EXAGGERATED_GAP
    if len(groups) == 1 and evidence.has_labels:
        return "islands of", groups, kind is EXAGGERATED_GAP
    return None


def _groups_at_border(evidence: Evidence, a: np.ndarray, b: np.ndarray) -> tuple[str, ...]:
    """The groups at the two ends of most links from a to b; without links, each side's largest."""
    neighbors = evidence.indices[sample := thin(a, 20_000)]
    near, column = np.nonzero(np.isin(neighbors, b, kind="table"))
    ends = (sample[near], neighbors[near, column]) if len(near) >= 3 * MIN_LINKS else (a, b)
    codes = dict.fromkeys(evidence.groups.commonest(side) for side in ends)
    return tuple(evidence.groups.names[code] for code in codes if code != NO_GROUP)


@claim_check(FALSE_SPLIT, EXAGGERATED_GAP, UNCLEAR_SPLIT, REAL_SPLIT, conclude=_conclude)
def splits(evidence: Evidence, picture: Picture) -> Iterator[Claim]:
    """Where a group's cut is one of the picture's too, a label tells it better, and a cluster worse."""
    of_groups: list[Claim] = []
    whole = picture.once(whole_split, evidence)
    for name, split in picture.once(group_splits, evidence).items():
        of_groups += split.cuts_within_bodies((name,))
        if evidence.has_labels:
            between = split.cuts_between_bodies((name,))
            of_groups += (cut for cut in between if split.is_pure or (whole and whole.parts(*cut.cells)))
    if whole is None:
        yield from of_groups
    elif evidence.has_labels:
        told = Counter[frozenset[int] | None]()
        for cut in of_groups:
            told[whole.islands_of(*cut.cells)] += len(cut.cells[0])
        yield from of_groups
        for cut in whole.cuts_within_bodies(()):
            if 2 * told[whole.islands_of(*cut.cells)] < len(cut.cells[0]):  # the labels tell less than half
                yield cut
    else:
        yield from whole.cuts_within_bodies(())
        yield from whole.cuts_between_bodies(())
        yield from (cut for cut in of_groups if not whole.has_judged(*cut.cells))
