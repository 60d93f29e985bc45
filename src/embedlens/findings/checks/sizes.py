"""A group drawn far tighter or looser than it is, beside the group drawn at the most typical scale."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from embedlens.findings.claims import Claim, Kind, claim_check
from embedlens.findings.evidence import Evidence
from embedlens.findings.groups import distance_from_middle, thin
from embedlens.findings.pictures import Picture
from embedlens.findings.references import ReferenceView
from embedlens.findings.thresholds import MIN_CELLS, SIZE_RATIO
from embedlens.findings.words import arrangement as words

_SAMPLE = 500


@claim_check(Kind("size", "Distorted size", words.size, together=words.sizes))
def size_errors(evidence: Evidence, picture: Picture) -> Iterator[Claim]:
    groups, true = evidence.groups, evidence.once(_true_spreads)
    drawn = np.zeros(len(groups))
    for code, islands in picture.islands.items():
        if len(islands) == 1:  # several islands have no one size
            drawn[code] = _spread(picture.points, groups.members[code])
    judged = np.flatnonzero((true > 0) & (drawn > 0))
    if len(judged) < 2:
        return
    typical = judged[np.argsort(drawn[judged] / true[judged], kind="stable")[len(judged) // 2]]
    for code in judged.tolist():
        was, shown = true[code] / true[typical], drawn[code] / drawn[typical]
        if (error := max(was / shown, shown / was)) > SIZE_RATIO:
            yield Claim(
                "size",
                (groups.names[code],),
                "relative spread",
                was,
                shown,
                min(0.3, 0.1 * np.log10(error)) * evidence.weight(groups.sizes[code]),
                (groups.members[code],),
                {"typical": groups.names[typical]},
                variant=shown < was,
                topic="size",
                retest=partial(_is_distorted, code, typical, shown),
            )


def _is_distorted(code: int, typical: int, shown: float, view: ReferenceView) -> bool:
    own, usual = (_spread(view.space.exact, view.groups.members[each]) for each in (code, typical))
    return not own / SIZE_RATIO <= shown * usual <= own * SIZE_RATIO


def _true_spreads(evidence: Evidence) -> np.ndarray:
    members = evidence.groups.members
    return np.array(
        [_spread(evidence.space.exact, rows) if len(rows) >= MIN_CELLS else 0 for rows in members]
    )


def _spread(points: np.ndarray, rows: np.ndarray) -> float:
    """The median distance from the middle."""
    if len(rows) == 0:
        return 0.0
    return float(np.median(distance_from_middle(points[thin(rows, _SAMPLE)].astype(np.float64))))
