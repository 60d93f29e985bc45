"""What a claim check returns, and how one is registered."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from embedlens.findings.evidence import Evidence
    from embedlens.findings.pictures import Picture
    from embedlens.findings.references import ReferenceView, Votes
    from embedlens.findings.words.naming import Wording


@dataclass(frozen=True)
class Claim:
    """One finding in one picture, as data."""

    kind: str
    groups: tuple[str, ...]  # the groups concerned; none for all cells
    quantity: str  # what the two values measure
    reference_value: float
    layout_value: float
    severity: float  # 0 to 1
    cells: tuple[np.ndarray, ...]  # one set of row numbers, or two
    facts: Mapping[str, Any] = field(default_factory=dict)  # whatever else its sentence needs
    variant: Hashable = ""  # opposite errors of one kind are different claims
    topic: Hashable = None  # shared by the claims of one cause, which make one statement
    prominence: float = 0  # ranks a statement like this severity, for a true thing that dominates the picture
    anywhere: bool = False  # one claim sums up the picture, so it is the same claim at other cells
    retest: Callable[[ReferenceView], bool] | None = None  # whether it holds in another reference
    votes: Votes | None = None  # in place of `retest`, from a check that has asked them itself


@dataclass(frozen=True)
class Kind:
    """A kind of finding, and the functions that put one into words."""

    name: str
    title: str
    sentence: Callable[[Claim, Wording], str]
    details: Callable[[Claim], str] | None = None  # the statistics; by default the claim's two values
    together: Callable[[list[Claim], Wording], str] | None = None  # several of one topic in one picture


@dataclass(frozen=True)
class ClaimCheck:
    kinds: tuple[Kind, ...]
    find: Callable[..., Iterable[Claim]]
    is_about_data: bool = False
    conclude: Callable[[Evidence, list[Claim]], list[Claim | None]] | None = None


CHECKS: dict[str, ClaimCheck] = {}  # by the function's full name, so that defining one again replaces it
KINDS = {"summary": "Crowded projection"}  # each kind's title
ABOUT_DATA: set[str] = set()  # the kinds that blame no layout

PictureCheck = Callable[["Evidence", "Picture"], Iterable[Claim]]
DataCheck = Callable[["Evidence"], Iterable[Claim]]


def claim_check(
    *kinds: Kind, conclude: Callable[[Evidence, list[Claim]], list[Claim | None]] | None = None
) -> Callable[[PictureCheck], PictureCheck]:
    """Register a function that yields the claims of these kinds for one picture.

    `conclude` gets the check's claims from all layouts at once, and returns each of them completed, or None.
    It is the place for costly tests of the cells, which several layouts would repeat.
    """
    return lambda find: _register(ClaimCheck(kinds, find, conclude=conclude))


def data_check(*kinds: Kind) -> Callable[[DataCheck], DataCheck]:
    """Register a function that yields claims about the data itself, which every layout inherits."""
    ABOUT_DATA.update(kind.name for kind in kinds)
    return lambda find: _register(ClaimCheck(kinds, find, is_about_data=True))


def _register(check: ClaimCheck) -> Any:
    CHECKS[_full_name(check.find)] = check
    KINDS.update({kind.name: kind.title for kind in check.kinds})
    return check.find


def unregister(find: Callable[..., Iterable[Claim]]) -> None:
    """Stop running a registered check."""
    del CHECKS[_full_name(find)]


def _full_name(function: Callable[..., Any]) -> str:
    return f"{function.__module__}.{function.__qualname__}"


def kind_named(name: str) -> Kind:
    for check in CHECKS.values():
        for kind in check.kinds:
            if kind.name == name:
                return kind
    raise LookupError(f"A claim check gave the kind {name!r}, which it did not register.")


def same_cells(first: Claim, second: Claim) -> bool:
    """Whether two claims are about mostly the same set, or the same two sets in either order."""
    if len(first.cells) != len(second.cells):
        return False
    return any(all(map(overlap, first.cells, sides)) for sides in (second.cells, second.cells[::-1]))


def overlap(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether two sets of row numbers share most of their cells. Two random halves share only half."""
    least = 0.6 * max(len(a), len(b))
    return a is b or (min(len(a), len(b)) > least and np.isin(a, b, kind="table").sum() > least)
