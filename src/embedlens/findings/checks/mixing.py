"""Batches that mix better in the picture than in the data, or worse."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from embedlens.findings.claims import Claim, Kind, claim_check
from embedlens.findings.evidence import Evidence
from embedlens.findings.neighborhoods import Neighborhoods
from embedlens.findings.pictures import Picture
from embedlens.findings.references import ReferenceView
from embedlens.findings.thresholds import MIN_CELLS, MIXING_CHANGE, MIXING_NOISE
from embedlens.findings.words import neighbors as words
from embedlens.measures.mixing import Mixing, mixing_by_group


@claim_check(Kind("mixing", "Batch mixing", words.mixing, together=words.mixings))
def mixing_errors(evidence: Evidence, picture: Picture) -> Iterator[Claim]:
    if evidence.batches is None:
        return
    groups = evidence.groups
    true, drawn = evidence.once(_true_mixing), _mixing(picture.neighborhoods, evidence.batches.codes)
    change, n_cells = np.nan_to_num(drawn.value - true.value), np.minimum(drawn.n_cells, true.n_cells)
    least = np.maximum(MIXING_CHANGE, MIXING_NOISE / np.sqrt(np.maximum(n_cells, 1)))
    for code in np.flatnonzero((n_cells >= MIN_CELLS) & (np.abs(change) > least)).tolist():
        direction = int(np.sign(change[code]))
        yield Claim(
            "mixing",
            (groups.names[code],),
            "batch mixing (0 is apart, 1 is fully mixed)",
            true.value[code],
            drawn.value[code],
            min(1, 1.2 * abs(change[code])) * evidence.weight(groups.sizes[code]),
            (groups.members[code],),
            variant=direction,
            topic="mixing",
            retest=partial(_still_differs, evidence, code, drawn.value[code], direction),
        )


def _still_differs(evidence: Evidence, code: int, drawn: float, direction: int, view: ReferenceView) -> bool:
    true = next(mixing.value for other, mixing in evidence.once(_other_mixings) if other is view)
    return code < len(true) and direction * (drawn - true[code]) > MIXING_CHANGE


def _mixing(neighborhoods: Neighborhoods, batches: np.ndarray) -> Mixing:
    return mixing_by_group(neighborhoods.groups.codes, batches, neighborhoods.indices, neighborhoods.probes)


def _true_mixing(evidence: Evidence) -> Mixing:
    assert evidence.batches is not None
    return _mixing(evidence.reference.neighborhoods, evidence.batches.codes)


def _other_mixings(evidence: Evidence) -> list[tuple[ReferenceView, Mixing]]:
    assert evidence.batches is not None
    batches = evidence.batches.codes
    return [(view, _mixing(view.neighborhoods, batches[view.rows])) for view in evidence.other_references]
