"""What differs between two sets of cells, in the user's own terms."""

from typing import NamedTuple

import numpy as np

from embedlens.findings.evidence import Evidence
from embedlens.findings.groups import NO_GROUP, Groups, thin
from embedlens.findings.wording import percent, quoted

EXPLAINS = 0.6  # least difference in an annotation's make-up (total variation) that accounts for a split

_CELLS_A_VALUE = 10  # an annotation with more values than this allows tells any two sets apart
_DESCRIBE_SAMPLE = 2000


class Attribution(NamedTuple):
    strength: float
    phrase: str


def attribution(evidence: Evidence, a: np.ndarray, b: np.ndarray) -> str:
    """The annotation that best tells the sets apart, with their make-up; "" if none does."""
    options = (_attribute(name, values, a, b) for name, values in evidence.annotations.items())
    best = max(options, key=lambda option: option.strength, default=Attribution(0, ""))
    return best.phrase if best.strength > 0 else ""


def description(evidence: Evidence, a: np.ndarray, b: np.ndarray) -> str:
    """How genes and counts differ, where the input has them."""
    if evidence.describe is None:
        return ""
    return evidence.describe(thin(a, _DESCRIBE_SAMPLE), thin(b, _DESCRIBE_SAMPLE))


def _attribute(name: str, values: Groups, a: np.ndarray, b: np.ndarray) -> Attribution:
    known = [codes[codes != NO_GROUP] for codes in (values.codes[a], values.codes[b])]
    if len(known[0]) <= len(a) / 2 or len(known[1]) <= len(b) / 2:
        return Attribution(0, "")
    in_a, in_b = (np.bincount(codes, minlength=len(values)) / len(codes) for codes in known)
    excess = in_a - in_b
    difference = excess[excess > 0].sum()
    present = np.count_nonzero(in_a + in_b)
    if difference < EXPLAINS or present * _CELLS_A_VALUE > len(a) + len(b):
        return Attribution(0, "")
    # One value that tells them apart beats many that do, as in a finer clustering.
    value = max(excess.argmax(), excess.argmin(), key=lambda code: abs(excess[code]))
    make_up = f"{percent(in_a[value])} and {percent(in_b[value])} {quoted(values.names[value])}"
    return Attribution(difference + abs(excess[value]), f"{name} ({make_up})")
