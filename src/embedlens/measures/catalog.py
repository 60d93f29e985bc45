"""The registry of measures: what each one means, and the family that computes it."""

from dataclasses import dataclass
from typing import Any, TypeVar

from embedlens.errors import InputError

FamilyClass = TypeVar("FamilyClass", bound=type)


@dataclass(frozen=True)
class Measure:
    """What a reader needs to know about a score."""

    title: str
    question: str  # local, global, geodesic, labels, batches or density
    higher_is_better: bool
    says: str
    does_not_say: str
    needs_features: bool = True  # False when a neighbour graph is reference enough
    margin: float = 0.02  # the least difference between two layouts that matters in practice
    chance_by_layout: bool = False  # each layout has its own chance level, so they must not be averaged


CATALOG: dict[str, Measure] = {}
FAMILIES: dict[str, Any] = {}  # measure -> the class that computes it


def register_family(family: FamilyClass) -> FamilyClass:
    """Add the measures of a class that follows `family.Family` to every later scoring.

    Running a definition again, as in a notebook, replaces it. A built-in measure cannot be replaced.
    """
    measures: dict[str, Measure] = family.measures  # type: ignore[attr-defined]
    for name in measures:
        if is_built_in(name):
            raise InputError(f"{name!r} is a built-in measure. Register yours under another name.")
    CATALOG.update(measures)
    FAMILIES.update(dict.fromkeys(measures, family))
    return family


def unregister(name: str) -> None:
    """Remove a measure that was registered from outside the package."""
    if name not in CATALOG or is_built_in(name):
        raise InputError(f"{name!r} is not a measure that was registered from outside the package.")
    del CATALOG[name], FAMILIES[name]


def is_built_in(name: str) -> bool:
    return name in FAMILIES and FAMILIES[name].__module__.startswith("embedlens.")
