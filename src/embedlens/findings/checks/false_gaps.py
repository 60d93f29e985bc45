"""Two groups that run into each other in the data, drawn with empty space between them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from embedlens.findings.checks.splits import EXAGGERATED_GAP
from embedlens.findings.claims import Claim, Kind, claim_check
from embedlens.findings.cuts import whole_split
from embedlens.findings.evidence import Evidence
from embedlens.findings.pictures import Picture
from embedlens.findings.record import Gap
from embedlens.findings.relations import relate_groups
from embedlens.findings.thresholds import LOST_CONTACT
from embedlens.findings.words import splits as words

FALSE_GAP = Kind("false_gap", "False gap", words.false_gap, words.details)


def _is_false_gap(drawn: float, gap: Gap) -> bool:
    """Whether empty space between two sets with no gap, drawn with this connectivity, would mislead."""
    return drawn <= LOST_CONTACT * gap.connectivity


def _conclude(evidence: Evidence, claims: list[Claim]) -> list[Claim | None]:
    relations = {pair: relate_groups(evidence, *pair) for pair in {claim.groups for claim in claims}}

    def concluded(claim: Claim) -> Claim | None:
        relation = relations[claim.groups]
        if relation.verdict != "continuous":
            return None
        claim = replace(
            claim, facts={"relation": relation, "annotations": (), "whole": None}, votes=relation.votes
        )
        if relation.replicates:
            return replace(claim, kind=EXAGGERATED_GAP.name, severity=0.6 * claim.severity)
        return claim

    return [concluded(claim) for claim in claims]


@claim_check(FALSE_GAP, EXAGGERATED_GAP, conclude=_conclude)
def false_gaps(evidence: Evidence, picture: Picture) -> Iterator[Claim]:
    groups, paired = evidence.groups, evidence.reference.paired
    if len(paired) < 2:
        return
    gaps = evidence.reference.group_gaps
    # Without labels, the picture's own islands tell the same better than our clusters do.
    whole = None if evidence.has_labels else picture.once(whole_split, evidence)
    for pair in np.argwhere(np.triu(gaps.verdict == "continuous", 1)):
        gap, names = gaps[tuple(pair)], tuple(paired.names[code] for code in pair)
        a, b = (groups.code_of[name] for name in names)
        cells, drawn = (groups.members[a], groups.members[b]), picture.neighborhoods.connectivity[a, b]
        if (
            _is_false_gap(drawn, gap)
            and not (whole and whole.has_judged(*cells))
            and picture.draws_apart(a, b)
        ):
            severity = min(0.8, 0.3 + 2 * gap.connectivity) * evidence.weight(min(gap.n_a, gap.n_b))
            topic = "gap", frozenset(names)
            yield Claim(
                "false_gap", names, "connectivity", gap.connectivity, drawn, severity, cells, topic=topic
            )
