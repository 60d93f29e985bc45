"""What differs between two sets of cells, in the user's own terms."""

from typing import NamedTuple

import numpy as np

from embedlens.findings.evidence import Evidence
from embedlens.findings.groups import NO_GROUP, Groups, thin
from embedlens.findings.wording import listed, percent, quoted

EXPLAINS = 0.6  # an annotation accounts for a split if the two sides' make-up differs by this share

_CELLS_A_VALUE = 10  # with fewer, an annotation tells any two sets apart
_PRICE_OF_VALUES = 0.05  # for each doubling: `condition` should beat a clustering that follows it
_SAMPLE = 2000


class _Cause(NamedTuple):
    strength: float
    name: str
    make_up: str


def attribution(evidence: Evidence, a: np.ndarray, b: np.ndarray) -> tuple[str, str]:
    """The annotation that best tells the sets apart, and a sentence on all that do. Empty if none does."""
    candidates = [
        *(_by_category(name, values, a, b) for name, values in evidence.categories.items()),
        *(_by_number(name, values, a, b) for name, values in evidence.numbers.items()),
    ]
    causes = sorted(filter(None, candidates), key=lambda cause: -cause.strength)
    if not causes:
        return "", ""
    others = f", and in {listed([cause.name for cause in causes[1:]], 2)}" if causes[1:] else ""
    return causes[0].name, f"They differ in {causes[0].name} ({causes[0].make_up}){others}."


def description(evidence: Evidence, a: np.ndarray, b: np.ndarray) -> str:
    """How genes and counts differ, where the input has them."""
    phrase = evidence.describe(thin(a, _SAMPLE), thin(b, _SAMPLE)) if evidence.describe else ""
    return phrase and f"What sets them apart: {phrase}."


def _by_category(name: str, values: Groups, a: np.ndarray, b: np.ndarray) -> _Cause | None:
    known = [codes[codes != NO_GROUP] for codes in (values.codes[a], values.codes[b])]
    if len(known[0]) <= len(a) / 2 or len(known[1]) <= len(b) / 2:
        return None
    in_a, in_b = (np.bincount(codes, minlength=len(values)) / len(codes) for codes in known)
    difference = np.abs(in_a - in_b)
    if difference.sum() / 2 < EXPLAINS or np.count_nonzero(in_a + in_b) * _CELLS_A_VALUE > len(a) + len(b):
        return None
    value = int(np.argmax(difference + 0.01 * (in_a > in_b)))  # of two values, name the first set's
    strength = difference.sum() / 2 + difference[value] - _PRICE_OF_VALUES * np.log2(len(values))
    make_up = f"{percent(in_a[value])} against {percent(in_b[value])} {quoted(values.names[value])}"
    return _Cause(strength, name, make_up)


def _by_number(name: str, values: np.ndarray, a: np.ndarray, b: np.ndarray) -> _Cause | None:
    first, second = (side[np.isfinite(side)] for side in (values[a], values[b]))
    if len(first) <= len(a) / 2 or len(second) <= len(b) / 2:
        return None
    medians = np.median(first), np.median(second)
    halfway = sum(medians) / 2
    difference = abs(np.mean(first > halfway) - np.mean(second > halfway))
    if difference < EXPLAINS:
        return None
    return _Cause(difference, name, "median {:,.4g} against {:,.4g}".format(*medians))
