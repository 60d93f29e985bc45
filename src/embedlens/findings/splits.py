"""Checks on gaps in the picture: between the islands of one set of cells, and between two labels."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from embedlens.findings.differences import attribution
from embedlens.findings.evidence import Claim, Evidence, Neighborhoods
from embedlens.findings.gaps import Gaps, valleys
from embedlens.findings.groups import NO_GROUP, Groups
from embedlens.findings.islands import LABEL_ISLAND, Islands
from embedlens.findings.record import Gap
from embedlens.findings.wording import gap_values, quoted

LOST_CONTACT = 0.1  # labels drawn apart keep at most this share of their connectivity


class Split:
    """The islands of one label (or of all cells), joined into bodies where the reference has no gap."""

    def __init__(self, evidence: Evidence, label: str | None, islands: Islands) -> None:
        self.evidence, self.label, self.members = evidence, label, islands.members
        self.islands = Groups.from_members(self.members, len(evidence.space))
        self.gaps = Gaps.between(self.islands, evidence.space, evidence.indices)
        self.drawn_valley = valleys(self.islands, islands.picture.points)
        joined = self.gaps.verdict == "continuous"
        self.body_of = connected_components(joined, directed=False)[1]
        bodies = [np.flatnonzero(self.body_of == body) for body in range(self.body_of.max() + 1)]
        self.bodies = sorted(bodies, key=lambda body: -self.islands.sizes[body].sum())

    def claims(self) -> Iterator[Claim]:
        for number, body in enumerate(self.bodies):
            if len(body) > 1:
                yield self._false_split(body)
            if number > 0:
                claim = self._true_split(body, self.bodies[:number])
                if claim.kind == "real_split" or len(claim.cells[0]) >= LABEL_ISLAND * len(self.islands.rows):
                    yield claim

    def has_judged(self, a: np.ndarray, b: np.ndarray) -> bool:
        """Whether two sets lie mostly on two islands whose gap is known to be false, or real."""
        first, second = (np.bincount(self.islands.codes[side] + 1).argmax() - 1 for side in (a, b))
        if first == second or NO_GROUP in (first, second):
            return False
        return self.body_of[first] == self.body_of[second] or self.gaps.verdict[first, second] == "separate"

    def _false_split(self, body: np.ndarray) -> Claim:
        a, b = max(
            ((a, b) for a in body for b in body if a < b and self.gaps.verdict[a, b] == "continuous"),
            key=lambda pair: self.islands.sizes[list(pair)].min(),
        )
        gap, cells = self.gaps[a, b], self._cells(body)
        whole = quoted(self.label) if self.label is not None else f"one body of {len(cells):,} cells"
        between = "them" if len(body) == 2 else "adjoining ones"
        sizes = f" ({gap.n_a:,} and {gap.n_b:,} cells)" if len(body) == 2 else ""
        text = (
            f"tears {whole} into {len(body)} islands{sizes}, but no gap is detected between {between} "
            f"in the reference ({gap_values(gap)})."
        )
        first, rest = self.members[a], self._cells(body[body != a])
        severity = (0.6 + 0.8 * min(len(first), len(rest)) / len(cells)) * self.evidence.weight(len(cells))
        cause, explanation = attribution(self.evidence, first, rest)
        if cause and len(body) == 2:
            text += f" {explanation}"
            severity /= 2  # the picture exaggerates a difference, rather than inventing one
        return self._claim("false_split", (a, b), severity, text, (first, rest))

    def _true_split(self, body: np.ndarray, larger: list[np.ndarray]) -> Claim:
        """Judge a body by the least clear of its gaps to the larger ones."""
        a, b = max(
            ((a, b) for a in body for b in np.concatenate(larger)),
            key=lambda pair: (
                self.gaps.verdict[pair] != "separate",
                self.gaps.connectivity[pair],
                self.gaps.valley[pair],
            ),
        )
        gap, own = self.gaps[a, b], self._cells(body)
        other = self._cells(np.flatnonzero(self.body_of == self.body_of[b]))
        sizes = f"{len(own):,} cells apart from {len(other):,}"
        what = f"draws {sizes} others" if self.label is None else f"splits {quoted(self.label)} ({sizes})"
        is_real = gap.verdict == "separate"
        judgement = "and the split is real: the reference separates them too"
        if not is_real:
            judgement = "where the reference shows neither a clear gap nor a continuum"
        cause, explanation = attribution(self.evidence, own, other)
        text = f"{what}, {judgement} ({gap_values(gap)}). {explanation}".rstrip()
        kind, severity = ("real_split", 0) if is_real else ("unclear_split", 0.05)
        claim = self._claim(kind, (a, b), severity, text, (own, other))
        return replace(claim, topic=(kind, cause)) if cause and self.label is not None else claim

    def _cells(self, islands: np.ndarray) -> np.ndarray:
        return np.concatenate([self.members[island] for island in islands])

    def _claim(self, kind: str, pair: tuple[int, int], severity: float, text: str, cells: tuple) -> Claim:
        groups = () if self.label is None else (self.label,)
        return Claim(
            kind, groups, "valley", self.gaps.valley[pair], self.drawn_valley[pair], severity, text, cells
        )


def is_false_gap(drawn: float, gap: Gap) -> bool:
    """Whether empty space between two sets, drawn with this connectivity, would mislead."""
    return gap.verdict == "continuous" and drawn <= LOST_CONTACT * gap.connectivity


def false_gaps(evidence: Evidence, layout: Neighborhoods, islands: dict[str, Islands]) -> Iterator[Claim]:
    """Two labels that run into each other in the reference, drawn with empty space between them."""
    labels, gaps = evidence.paired_labels, evidence.label_gaps
    codes = {name: code for code, name in enumerate(evidence.labels.names)}
    for a, b in np.argwhere(np.triu(gaps.verdict == "continuous", 1)):
        gap, first, second = gaps[a, b], labels.names[a], labels.names[b]
        drawn = layout.connectivity[codes[first], codes[second]]
        if is_false_gap(drawn, gap) and islands[first].lie_apart_from(islands[second]):
            yield Claim(
                "false_gap",
                (first, second),
                "connectivity",
                gap.connectivity,
                drawn,
                min(0.8, 0.3 + 2 * gap.connectivity) * evidence.weight(min(gap.n_a, gap.n_b)),
                f"leaves empty space between {quoted(first)} and {quoted(second)}, but no gap is detected "
                f"between them in the reference ({gap_values(gap)}).",
                (labels.members[a], labels.members[b]),
            )
