"""Two groups that hardly touch in the data, drawn in contact."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from embedlens.findings.checks.engulfed import can_host
from embedlens.findings.claims import Claim, Kind, claim_check
from embedlens.findings.evidence import Evidence
from embedlens.findings.pictures import Picture
from embedlens.findings.references import ReferenceView
from embedlens.findings.thresholds import (
    CONTACT,
    CONTACT_RATIO,
    DISTINCT,
    ENCLOSED,
    MIN_CELLS,
    SOME_LINKS,
)
from embedlens.findings.words import neighbors as words


def is_false_contact(drawn: float, true: float) -> bool:
    return drawn > max(CONTACT + 2 * true, CONTACT_RATIO * true)


@claim_check(Kind("false_contact", "False contact", words.false_contact))
def false_contacts(evidence: Evidence, picture: Picture) -> Iterator[Claim]:
    groups, reference = evidence.groups, evidence.reference.neighborhoods
    pairs = picture.neighborhoods.connectivity.tocoo()
    smaller = np.minimum(groups.sizes[pairs.row], groups.sizes[pairs.col])
    for pair in np.flatnonzero((pairs.row < pairs.col) & (smaller >= MIN_CELLS)):
        a, b, drawn = int(pairs.row[pair]), int(pairs.col[pair]), pairs.data[pair]
        true, facts = reference.connectivity[a, b], {}
        if is_false_contact(drawn, true) and not evidence.is_own_cut(a, b):
            harm = min(1, 0.1 + 2.5 * (drawn - true)) * (1 - true / drawn)
        elif true < SOME_LINKS and min(reference.purity[[a, b]]) >= DISTINCT:
            # A tight clump keeps its own neighbours even in the middle of another group.
            islands = picture.islands
            share, inner = max((islands[i].share_within(islands[j]), i) for i, j in ((a, b), (b, a)))
            if share < ENCLOSED or not can_host(picture, a + b - inner, inner):
                continue
            harm, facts = share / 2, {"share": share, "inner": groups.names[inner]}
        else:
            continue
        names = groups.names[a], groups.names[b]
        yield Claim(
            "false_contact",
            names,
            "connectivity",
            true,
            drawn,
            harm * evidence.weight(smaller[pair]),
            (groups.members[a], groups.members[b]),
            facts,
            topic=("overlap", frozenset(names)),
            retest=partial(_hardly_touch, a, b, drawn),
        )


def _hardly_touch(a: int, b: int, drawn: float, view: ReferenceView) -> bool:
    true = view.neighborhoods.connectivity[a, b]
    return true < SOME_LINKS or is_false_contact(drawn, true)
