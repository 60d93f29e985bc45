"""A group that keeps its own company less in the picture than in the data, or more."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from embedlens.findings.claims import Claim, Kind, claim_check
from embedlens.findings.evidence import Evidence
from embedlens.findings.neighborhoods import Neighborhoods
from embedlens.findings.pictures import Picture
from embedlens.findings.references import ReferenceView
from embedlens.findings.thresholds import (
    CONTACT_RATIO,
    DISTINCT,
    HIDDEN_RATIO,
    HOST_SHARE,
    PURITY_NOISE,
    SHARPENING,
)
from embedlens.findings.words import neighbors as words


@claim_check(Kind("hidden_group", "Hidden group", words.hidden_group))
def hidden_groups(evidence: Evidence, picture: Picture) -> Iterator[Claim]:
    names, drawn = evidence.groups.names, picture.neighborhoods
    loss = evidence.reference.neighborhoods.purity - drawn.purity
    for code in np.flatnonzero(loss > _noise(drawn)).tolist():
        shares = drawn.composition(code)
        host = int(shares.argmax())
        is_hidden = partial(_is_hidden, code, drawn.purity[code], host, shares[host])
        if evidence.is_own_cut(code, host) or not is_hidden(evidence.reference):
            continue
        claim = _claim(evidence, picture, code, "hidden_group", 0.2 + loss[code])
        if shares[host] > (1 - drawn.purity[code]) / 2:
            claim = replace(
                claim, facts={"host": names[host]}, topic=("overlap", frozenset((names[code], names[host])))
            )
        yield replace(claim, retest=is_hidden)


def _is_hidden(code: int, drawn: float, host: int, hosts_share: float, view: ReferenceView) -> bool:
    true = view.neighborhoods.purity[code]
    # Two equal groups drawn as one each keep half their neighbours, however impure they were.
    is_swamped = hosts_share > max(HOST_SHARE, CONTACT_RATIO * view.neighborhoods.composition(code)[host])
    return true >= DISTINCT and (drawn < HIDDEN_RATIO * true or is_swamped)


@claim_check(Kind("sharpened_group", "Sharpened group", words.sharpened_group))
def sharpened_groups(evidence: Evidence, picture: Picture) -> Iterator[Claim]:
    drawn = picture.neighborhoods
    gain = drawn.purity - evidence.reference.neighborhoods.purity
    for code in np.flatnonzero(gain > np.maximum(SHARPENING, _noise(drawn))).tolist():
        claim = _claim(evidence, picture, code, "sharpened_group", gain[code])
        yield replace(claim, topic="sharpened", retest=partial(_is_sharpened, code, drawn.purity[code]))


def _is_sharpened(code: int, drawn: float, view: ReferenceView) -> bool:
    return drawn - view.neighborhoods.purity[code] > SHARPENING


def _noise(neighborhoods: Neighborhoods) -> np.ndarray:
    return PURITY_NOISE / np.sqrt(np.maximum(1, neighborhoods.groups.sizes))


def _claim(evidence: Evidence, picture: Picture, code: int, kind: str, harm: float) -> Claim:
    name, rows = evidence.groups.names[code], evidence.groups.members[code]
    true, drawn = evidence.reference.neighborhoods.purity[code], picture.neighborhoods.purity[code]
    severity = min(1, harm) * evidence.weight(len(rows))
    return Claim(kind, (name,), "same-label neighbours", true, drawn, severity, (rows,))
