"""Is the gap between two islands real? For the islands of the whole picture, and those of each group."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from embedlens.findings.claims import Claim, Kind, claim_check, overlap, same_cells
from embedlens.findings.differences import Difference, differences
from embedlens.findings.evidence import Evidence
from embedlens.findings.gaps import Gaps, valleys
from embedlens.findings.groups import NO_GROUP, Groups, thin
from embedlens.findings.islands import Islands
from embedlens.findings.pictures import Picture
from embedlens.findings.relations import Relation, relate
from embedlens.findings.thresholds import GROUP_ISLAND, LAYOUT_ISLAND, MIN_LINKS, PURE, VISIBLE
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


@dataclass(frozen=True)
class Split:
    """The islands of a set of cells, joined into bodies where the reference has no gap."""

    drawn: Islands
    islands: Groups
    gaps: Gaps
    drawn_valley: np.ndarray
    body_of: np.ndarray
    is_pure: bool  # if not, the links between its islands run through other cells, and a gap shows nothing

    @classmethod
    def of(cls, evidence: Evidence, drawn: Islands, is_pure: bool = True) -> "Split":
        islands = Groups.from_members(drawn.members(), len(evidence.space))
        gaps = Gaps.between(islands, evidence.space, evidence.indices)
        body_of = connected_components(gaps.verdict == "continuous", directed=False)[1]
        return cls(drawn, islands, gaps, valleys(islands, drawn.points), body_of, is_pure)

    def cuts_within_bodies(self, groups: tuple[str, ...]) -> Iterator[Claim]:
        """The strongest joins that hold each body together."""
        weakness = np.where(self.gaps.verdict == "continuous", 2 - self.gaps.connectivity, 0)
        for a, b in zip(*minimum_spanning_tree(weakness).nonzero(), strict=True):
            yield self._cut(groups, a, b, self.islands.members[a], self.islands.members[b])

    def cuts_between_bodies(self, groups: tuple[str, ...]) -> Iterator[Claim]:
        """Each body but the largest, at the least clear of its gaps to the larger ones."""
        gaps, sizes = self.gaps, np.bincount(self.body_of, self.islands.sizes)
        rank = np.argsort(np.argsort(-sizes, kind="stable"))[self.body_of]
        for place in range(1, len(sizes)):
            a, b = max(
                map(tuple, np.argwhere(np.outer(rank == place, rank < place))),
                key=lambda pair: (
                    gaps.verdict[pair] != "separate",
                    gaps.connectivity[pair],
                    gaps.valley[pair],
                ),
            )
            own = self._body(a)
            if gaps.verdict[a, b] == "separate" or len(own) >= GROUP_ISLAND * len(self.islands.rows):
                yield self._cut(groups, a, b, own, self._body(b))

    def islands_of(self, a: np.ndarray, b: np.ndarray) -> frozenset[int] | None:
        """The two islands on which two sets mostly lie, if they are two."""
        pair = frozenset(self.islands.commonest(side) for side in (a, b))
        return pair if len(pair) == 2 and NO_GROUP not in pair else None

    def joins(self, a: np.ndarray, b: np.ndarray) -> bool:
        """Whether two sets lie mostly on two islands of one body."""
        pair = self.islands_of(a, b)
        return pair is not None and len({self.body_of[island] for island in pair}) == 1

    def parts(self, a: np.ndarray, b: np.ndarray) -> bool:
        """Whether they lie mostly on two islands that the reference separates."""
        pair = self.islands_of(a, b)
        return (
            pair is not None
            and self.is_pure
            and not self.joins(a, b)
            and self.gaps.verdict[tuple(pair)] == "separate"
        )

    def has_judged(self, a: np.ndarray, b: np.ndarray) -> bool:
        return self.joins(a, b) or self.parts(a, b)

    def _body(self, island: int) -> np.ndarray:
        return self.islands.rows[self.body_of[self.islands.codes[self.islands.rows]] == self.body_of[island]]

    def _cut(self, groups: tuple[str, ...], a: int, b: int, *sides: np.ndarray) -> Claim:
        """Its kind and severity are settled later, once for all the pictures that make this cut."""
        cells, facts = (
            tuple(sorted(sides, key=len)),
            {"n_islands": len(self.islands), "opening": self.drawn.opening(a, b)},
        )
        return Claim(
            "cut", groups, "valley", self.gaps.valley[a, b], self.drawn_valley[a, b], 0, cells, facts
        )


def whole_split(evidence: Evidence, picture: Picture) -> Split | None:
    """The picture's own islands, whatever the groups. None if it is in one piece."""
    islands = Islands.of(picture.points, picture.density, evidence.reference.rows, LAYOUT_ISLAND)
    return Split.of(evidence, islands) if len(islands) > 1 else None


def group_splits(evidence: Evidence, picture: Picture) -> dict[str, Split]:
    """The islands of each group that is drawn as several."""
    several = {code: islands for code, islands in picture.islands.items() if len(islands) > 1}
    names, is_pure = evidence.groups.names, evidence.reference.neighborhoods.purity >= PURE
    return {names[code]: Split.of(evidence, islands, is_pure[code]) for code, islands in several.items()}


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
    beside = _part_beside(evidence, a, b)
    relation, annotations = relate(evidence, a, beside), differences(evidence, a, beside)
    groups = cut.groups or _groups_at_border(evidence, a, b)
    is_between_labels = evidence.has_labels and len(groups) == 2
    kind = _kind(relation, are_known_to_differ=bool(annotations) or is_between_labels)
    if not _is_checked_in_full(evidence, cut) and kind in (REAL_SPLIT, UNCLEAR_SPLIT):
        return None
    balance = len(a) / (len(a) + len(b))
    harm = {FALSE_SPLIT: 0.6 + 0.8 * balance, EXAGGERATED_GAP: 0.2 + 0.5 * balance, UNCLEAR_SPLIT: 0.05}
    return replace(
        cut,
        kind=kind.name,
        groups=groups,
        severity=harm.get(kind, 0) * evidence.weight(len(a) + len(b)),
        facts={
            "relation": relation,
            "annotations": annotations,
            "whole": cut.groups[0] if cut.groups else None,
        },
        topic=_topic(evidence, kind, groups, annotations),
        votes=relation.votes,
        prominence=float(np.sqrt(balance)) / 2 if cut.groups and annotations and kind is REAL_SPLIT else 0,
    )


def _part_beside(evidence: Evidence, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of a far larger island, the clusters that the small one adjoins.

    Its other cell types would supply the markers, and their number would fill any valley.
    """
    if evidence.genes is None or len(b) < 4 * len(a):
        return b
    neighbors = evidence.indices[thin(a, 20_000)]
    ends = neighbors[np.isin(neighbors, b, kind="table")]
    links = np.bincount(evidence.clusters.codes[ends], minlength=len(evidence.clusters))
    part = b[(links >= links.max() / 3)[evidence.clusters.codes[b]]]
    return part if len(ends) >= MIN_LINKS and len(part) >= len(a) else b


def _kind(relation: Relation, are_known_to_differ: bool) -> Kind:
    if relation.relation == "noise":
        return FALSE_SPLIT
    if relation.verdict == "continuous":
        differ = are_known_to_differ if relation.test is None else relation.replicates
        return EXAGGERATED_GAP if differ else FALSE_SPLIT
    return REAL_SPLIT if relation.relation == "distinct" else UNCLEAR_SPLIT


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
    return (
        ("islands of", groups, kind is EXAGGERATED_GAP) if len(groups) == 1 and evidence.has_labels else None
    )


def _groups_at_border(evidence: Evidence, a: np.ndarray, b: np.ndarray) -> tuple[str, ...]:
    """The groups at the two ends of most links from a to b; without links, each side's largest."""
    neighbors = evidence.indices[sample := thin(a, 20_000)]
    near, column = np.nonzero(np.isin(neighbors, b, kind="table"))
    ends = (sample[near], neighbors[near, column]) if len(near) >= 30 else (a, b)
    codes = dict.fromkeys(evidence.groups.commonest(side) for side in ends)
    return tuple(evidence.groups.names[code] for code in codes if code != NO_GROUP)


@claim_check(FALSE_SPLIT, EXAGGERATED_GAP, UNCLEAR_SPLIT, REAL_SPLIT, conclude=_conclude)
def splits(evidence: Evidence, picture: Picture) -> Iterator[Claim]:
    """Where a group's cut is one of the picture's too, a label tells it better, and a cluster worse."""
    of_groups, whole = [], picture.once(whole_split, evidence)
    for name, split in picture.once(group_splits, evidence).items():
        of_groups += split.cuts_within_bodies((name,))
        if evidence.has_labels:
            between = split.cuts_between_bodies((name,))
            of_groups += (cut for cut in between if split.is_pure or (whole and whole.parts(*cut.cells)))
    if whole is None:
        yield from of_groups
    elif evidence.has_labels:
        told = {whole.islands_of(*cut.cells) for cut in of_groups}
        yield from of_groups
        yield from (cut for cut in whole.cuts_within_bodies(()) if whole.islands_of(*cut.cells) not in told)
    else:
        yield from whole.cuts_within_bodies(())
        yield from whole.cuts_between_bodies(())
        yield from (cut for cut in of_groups if not whole.has_judged(*cut.cells))
