"""Cuts: where a picture parts a set of cells into islands, and what the gap test says of each."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from embedlens.findings.claims import Claim
from embedlens.findings.evidence import Evidence
from embedlens.findings.gaps import Gaps, is_deep_valley, valleys
from embedlens.findings.groups import NO_GROUP, Groups, thin
from embedlens.findings.islands import Islands
from embedlens.findings.pictures import Picture
from embedlens.findings.thresholds import (
    BRIDGE,
    GROUP_ISLAND,
    LAYOUT_ISLAND,
    MIN_CELLS,
    MIN_LINKS,
    PURE,
    SOLID,
    SOME_LINKS,
)


@dataclass(frozen=True)
class Split:
    """The islands of a set of cells, joined into bodies where the reference has no gap."""

    drawn: Islands
    islands: Groups
    gaps: Gaps
    drawn_valley: np.ndarray
    joined: np.ndarray  # of each pair of islands
    body_of: np.ndarray
    is_pure: bool  # if not, the links between its islands run through other cells, and a gap shows nothing

    @classmethod
    def of(cls, evidence: Evidence, drawn: Islands, is_pure: bool = True) -> "Split":
        islands = Groups.from_members(drawn.members(), len(evidence.space))
        gaps = Gaps.between(islands, evidence.space, evidence.indices)
        joined = gaps.verdict == "continuous"
        if len(drawn.rows) == len(evidence.space):
            joined |= _joined_by_a_bridge(evidence, islands, gaps)
        body_of = connected_components(joined, directed=False)[1]
        return cls(drawn, islands, gaps, valleys(islands, drawn.points), joined, body_of, is_pure)

    def cuts_within_bodies(self, groups: tuple[str, ...]) -> Iterator[Claim]:
        """The strongest joins that hold each body together."""
        weakness = np.where(self.joined, 2 - self.gaps.connectivity, 0)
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
        facts = {"n_islands": len(self.islands), "opening": self.drawn.opening(a, b)}
        facts["is_bridge"] = self.joined[a, b] and self.gaps.verdict[a, b] != "continuous"
        true, drawn = self.gaps.valley[a, b], self.drawn_valley[a, b]
        return Claim("cut", groups, "valley", true, drawn, 0, tuple(sorted(sides, key=len)), facts)


def part_beside(evidence: Evidence, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The cells of b in the clusters where most links from a end. None of them if there is hardly a link."""
    neighbors = evidence.indices[thin(a, 20_000)]
    ends = neighbors[np.isin(neighbors, b, kind="table")]
    links = np.bincount(evidence.clusters.codes[ends], minlength=len(evidence.clusters))
    return b[(links >= max(MIN_LINKS, links.max() / 3))[evidence.clusters.codes[b]]]


def _joined_by_a_bridge(evidence: Evidence, islands: Groups, gaps: Gaps) -> np.ndarray:
    """Two lineages that meet in a few progenitors are separate as wholes, but not where they meet."""
    joined = np.zeros(gaps.verdict.shape, bool)
    if evidence.genes is None:  # without replication, the gap test of the wholes is all that is known
        return joined
    for a, b in np.argwhere(
        np.triu((gaps.verdict != "continuous") & (gaps.connectivity >= SOME_LINKS / 4), 1)
    ):
        first, second = islands.members[a], islands.members[b]
        ends = part_beside(evidence, second, first), part_beside(evidence, first, second)
        if (smaller := min(map(len, ends))) >= max(2 * MIN_CELLS, BRIDGE * (len(first) + len(second))):
            gap = evidence.reference.gap(*ends)
            joined[a, b] = joined[b, a] = gap.connectivity >= SOME_LINKS and not is_deep_valley(
                gap.valley, smaller
            )
    return joined


def whole_split(evidence: Evidence, picture: Picture) -> Split | None:
    """The picture's own islands, whatever the groups. None if it is in one piece."""
    islands = Islands.of(picture.points, picture.density, evidence.reference.rows, LAYOUT_ISLAND)
    return Split.of(evidence, islands) if len(islands) > 1 else None


def group_splits(evidence: Evidence, picture: Picture) -> dict[str, Split]:
    """The islands of each group that is drawn as several."""
    splits, is_pure = {}, evidence.reference.neighborhoods.purity >= PURE
    for code, islands in picture.islands.items():
        if len(islands) > 1 and is_pure[code]:  # a few of its cells strewn over another group are no island
            shares = [picture.neighborhoods.shares(cells, [code]).mean() for cells in islands.samples]
            islands = islands.only([number for number, share in enumerate(shares) if share >= SOLID])
        if len(islands) > 1:
            splits[evidence.groups.names[code]] = Split.of(evidence, islands, is_pure[code])
    return splits
