"""Is the gap between these two groups real? For two that the user names, and for every pair of labels."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from embedlens.errors import InputError, check_choice
from embedlens.findings.company import OVERLAP, is_false_contact
from embedlens.findings.differences import description
from embedlens.findings.evidence import Describe, Evidence, Graph, Neighborhoods
from embedlens.findings.gaps import Gaps
from embedlens.findings.groups import MIN_CELLS, Groups
from embedlens.findings.islands import LABEL_ISLAND, Islands, Picture
from embedlens.findings.record import Check, Gap
from embedlens.findings.splits import is_false_gap
from embedlens.findings.wording import gap_values, listed, quoted
from embedlens.numerics.space import Space
from embedlens.numerics.threads import use_threads

_GAP_COLUMNS = ["a", "b", "verdict", "n_a", "n_b", "connectivity", "valley", "neck", "sentence"]
_VERDICTS = {
    "separate": "The reference separates {a} and {b} ({values}).",
    "continuous": "No gap is detected between {a} and {b} in the reference ({values}). "
    "That does not make them one cell type.",
    "unclear": "The reference shows neither a clear gap nor a continuum between {a} and {b} ({values}).",
    "too few cells": f"No verdict on {{a}} and {{b}}: the gap test needs {MIN_CELLS} cells on each side.",
}


def gap_table(space: Space, neighbors: Graph, labels: Any) -> pd.DataFrame:
    """The gap test for each pair of labels with at least 20 cells; past 200 such labels, for the largest."""
    with use_threads():
        evidence = Evidence.of(space, neighbors, labels)
        names, rows = evidence.paired_labels.names, []
        for a, b in zip(*np.triu_indices(len(names), 1), strict=True):
            gap = evidence.label_gaps[a, b]
            sentence = _verdict(quoted(names[a]), quoted(names[b]), gap)
            rows.append({"a": names[a], "b": names[b], **vars(gap), "sentence": sentence})
    return pd.DataFrame(rows, columns=_GAP_COLUMNS)


def check(
    a: Any,
    b: Any,
    space: Space,
    neighbors: Graph,
    layouts: Mapping[str, np.ndarray],
    *,
    labels: Any = None,
    annotations: pd.DataFrame | None = None,
    describe: Describe | None = None,
) -> Check:
    """Whether the reference separates two groups, and which layouts draw them otherwise.

    A group is a label, a value of an annotation ("stim", or "condition=stim"), a mask or row numbers.
    """
    with use_threads():
        evidence = Evidence.of(space, neighbors, labels, None, annotations, describe)
        (name_a, rows_a), (name_b, rows_b) = _select(evidence, a, "A"), _select(evidence, b, "B")
        if shared := len(np.intersect1d(rows_a, rows_b, assume_unique=True)):
            raise InputError(f"The groups {name_a!r} and {name_b!r} share {shared:,} cells; they must not.")
        pair = Groups.from_members([rows_a, rows_b], len(space))
        gap = Gaps.between(pair, space, evidence.indices)[0, 1]
        reference = Neighborhoods(evidence.indices, pair)
        table = pd.DataFrame(
            [{"layout": name, **_as_drawn(seeds, reference, gap)} for name, seeds in layouts.items()],
            columns=["layout", "connectivity", "drawn", "misleads", "seeds_agree", "n_seeds"],
        )
        parts = [_verdict(f"{quoted(name_a)} ({gap.n_a:,} cells)", f"{quoted(name_b)} ({gap.n_b:,})", gap)]
        if gap.verdict != "too few cells":
            parts += [*_drawn_sentences(table), description(evidence, rows_a, rows_b)]
    return Check(name_a, name_b, gap, table, " ".join(filter(None, parts)))


def _verdict(a: str, b: str, gap: Gap) -> str:
    return _VERDICTS[gap.verdict].format(a=a, b=b, values=gap_values(gap))


def _select(evidence: Evidence, group: Any, letter: str) -> tuple[str, np.ndarray]:
    """A group's name and its rows, ascending."""
    if np.ndim(group) == 0:
        return str(group), _named_rows(evidence, str(group))
    n, chosen = len(evidence.space), np.asarray(group)
    if chosen.dtype == bool and chosen.shape == (n,):
        chosen = np.flatnonzero(chosen)
    if chosen.size == 0:
        raise InputError(f"Group {letter} has no cells.")
    if chosen.ndim != 1 or chosen.dtype.kind not in "iu" or chosen.min() < 0 or chosen.max() >= n:
        raise InputError(f"Group {letter} must be a label, a mask of {n:,} cells, or row numbers below that.")
    return f"group {letter}", np.unique(chosen)


def _named_rows(evidence: Evidence, name: str) -> np.ndarray:
    labels = evidence.all_labels
    if name in labels.names:
        return labels.members[labels.names.index(name)]
    matches = {
        f"{column}={value}": values.members[code]
        for column, values in evidence.categories.items()
        for code, value in enumerate(values.names)
        if name in (value, f"{column}={value}")
    }
    if len(matches) > 1:
        raise InputError(f"{name!r} is in several annotations. Say which: {', '.join(matches)}.")
    if not matches and not labels.names:
        raise InputError(f"No annotation has the value {name!r}, and there are no labels. Give labels first.")
    if not matches:
        check_choice("label", name, labels.names)
    return next(iter(matches.values()))


def _as_drawn(seeds: np.ndarray, reference: Neighborhoods, gap: Gap) -> dict[str, Any]:
    """How the first seed draws the pair, and how many seeds do the same."""
    readings = [_reading(picture, reference, gap) for picture in Picture.each(seeds, len(reference.indices))]
    agreeing = sum(reading["drawn"] == readings[0]["drawn"] for reading in readings)
    return {**readings[0], "seeds_agree": agreeing, "n_seeds": len(readings)}


def _reading(picture: Picture, reference: Neighborhoods, gap: Gap) -> dict[str, Any]:
    connectivity = Neighborhoods.in_layout(picture.given, reference).connectivity[0, 1]
    first, second = (Islands.of(picture, rows, LABEL_ISLAND) for rows in reference.labels.members)
    if connectivity > OVERLAP:
        drawn = "overlapping"
    else:
        is_apart = first.lie_apart_from(second) if first and second else connectivity == 0
        drawn = "apart" if is_apart else "side by side"
    misleads = gap.verdict != "too few cells" and (
        is_false_gap(connectivity, gap)
        if drawn == "apart"
        else is_false_contact(connectivity, gap.connectivity)
    )
    return {"connectivity": connectivity, "drawn": drawn, "misleads": bool(misleads)}


def _drawn_sentences(table: pd.DataFrame) -> Iterator[str]:
    for (drawn, misleads), rows in table.groupby(["drawn", "misleads"], sort=False):
        layouts = listed(list(rows["layout"]), len(rows))
        yield f"They are drawn {drawn} in {layouts}{', which misleads' if misleads else ''}."
