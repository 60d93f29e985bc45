"""Which of the user's annotations differ between two sets of cells."""

from dataclasses import dataclass, replace

import numpy as np

from embedlens.findings.evidence import Evidence
from embedlens.findings.groups import NO_GROUP, Groups, thin
from embedlens.findings.thresholds import DIFFERS

_CELLS_A_VALUE = 10  # with fewer, an annotation tells any two sets apart
_PRICE_OF_VALUES = 0.05  # for each doubling: `condition` should beat a clustering that follows it
_SAMPLE = 2000


@dataclass(frozen=True)
class Difference:
    column: str
    share: float  # by which the two sets' make-up differs
    strength: float  # orders the annotations
    sides: tuple[float, float] | None  # each set's share of `value`, or its median; None if private
    value: str | None = None  # of a column of categories


def differences(evidence: Evidence, a: np.ndarray, b: np.ndarray) -> tuple[Difference, ...]:
    """The annotations that tell the sets apart, best first. Values of those not shown are left out here."""
    a, b = thin(a, _SAMPLE), thin(b, _SAMPLE)
    found = []
    for name, values in evidence.once(categories).items():
        if not (evidence.has_labels and _same(values, evidence.groups)):
            is_shown = name in evidence.shown or _same(values, evidence.batches)
            found.append((by_category(name, values, a, b), is_shown))
    for name, numbers in evidence.once(_numbers).items():
        found.append((by_number(name, numbers, a, b), name in evidence.shown))
    told = [each if is_shown else replace(each, sides=None, value=None) for each, is_shown in found if each]
    return tuple(sorted(told, key=lambda each: -each.strength))


def categories(evidence: Evidence) -> dict[str, Groups]:
    """The annotations that are not numbers, and the batches unless they are among them."""
    columns = evidence.annotations.select_dtypes(exclude="number").items()
    named = {str(name): Groups.of(values, len(values)) for name, values in columns}
    if evidence.batches is None or any(_same(values, evidence.batches) for values in named.values()):
        return named
    return {"batch": evidence.batches, **named}


def by_category(name: str, values: Groups, a: np.ndarray, b: np.ndarray) -> Difference | None:
    known = [codes[codes != NO_GROUP] for codes in (values.codes[a], values.codes[b])]
    if len(known[0]) <= len(a) / 2 or len(known[1]) <= len(b) / 2:
        return None
    in_a, in_b = (np.bincount(codes, minlength=len(values)) / len(codes) for codes in known)
    difference = np.abs(in_a - in_b)
    share = difference.sum() / 2
    if share < DIFFERS or np.count_nonzero(in_a + in_b) * _CELLS_A_VALUE > len(a) + len(b):
        return None
    value = int(np.argmax(difference + 0.01 * (in_a > in_b)))  # of two values, name the first set's
    strength = share + difference[value] - _PRICE_OF_VALUES * np.log2(len(values))
    return Difference(name, share, strength, (in_a[value], in_b[value]), values.names[value])


def by_number(name: str, values: np.ndarray, a: np.ndarray, b: np.ndarray) -> Difference | None:
    first, second = (side[np.isfinite(side)] for side in (values[a], values[b]))
    if len(first) <= len(a) / 2 or len(second) <= len(b) / 2:
        return None
    medians = float(np.median(first)), float(np.median(second))
    halfway = sum(medians) / 2
    share = float(abs(np.mean(first > halfway) - np.mean(second > halfway)))
    return Difference(name, share, share, medians) if share >= DIFFERS else None


def _numbers(evidence: Evidence) -> dict[str, np.ndarray]:
    columns = evidence.annotations.select_dtypes("number").items()
    return {str(name): values.to_numpy(float, na_value=np.nan) for name, values in columns}


def _same(first: Groups, second: Groups | None) -> bool:
    return second is not None and first.names == second.names and np.array_equal(first.codes, second.codes)
