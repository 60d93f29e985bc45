"""Sentences on how two sets of cells are related, and on one group."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from embedlens.findings.causes import Cause
from embedlens.findings.differences import Difference
from embedlens.findings.gaps import is_sheet
from embedlens.findings.record import Gap
from embedlens.findings.relations import Relation
from embedlens.findings.thresholds import MIN_CELLS, MIN_TESTED_CELLS
from embedlens.findings.words.causes import explanation, parents
from embedlens.findings.words.naming import Wording, capitalised, genes, joined
from embedlens.findings.words.phrases import listed, plural, quoted

_GAP_SENTENCES = {
    "separate": "The data have a gap between {a} and {b}.",
    "continuous": "The data show no gap between {a} and {b}. That does not make them one cell type.",
    "unclear": "The data show neither a clear gap nor a continuum between {a} and {b}.",
    "too few cells": f"No verdict on {{a}} and {{b}}: the gap test needs {MIN_CELLS} cells on each side.",
}


def pair(
    wording: Wording,
    names: tuple[str | None, str | None],
    relation: Relation,
    *,
    is_surroundings: bool,
    between: Sequence[str],
    annotations: Sequence[Difference],
    drawn: pd.DataFrame,
) -> str:
    """The answer to `check`. A set that was given as rows has no name."""
    n_a, n_b = relation.gap.n_a, relation.gap.n_b
    a = (
        f"these {plural(n_a, 'cell')}"
        if names[0] is None
        else f"{_named(wording, names[0])} ({plural(n_a, 'cell')})"
    )
    if names[1] is not None:
        b = f"{_named(wording, names[1])} ({plural(n_b, 'cell')})"
    else:
        b = f"the {plural(n_b, 'cell')} around them" if is_surroundings else f"the other {n_b:,}"
    untested = untestable(wording) if wording.evidence.genes is None else ""
    chain = f"The data join them through {wording.groups(between, 5)}." if between else ""
    is_judged = relation.gap.verdict != "too few cells"
    return joined(
        _conclusion(wording, a, b, relation),
        untested,
        chain,
        explanation(wording, relation.cause, annotations),
        *(_drawn(drawn) if is_judged else ()),
    )


def untestable(wording: Wording) -> str:
    if wording.evidence.genes is None:
        return "Without genes, whether a difference replicates could not be tested."
    return "There are too few cells to test whether a difference replicates."


def _named(wording: Wording, name: str) -> str:
    return wording.group(name) if name in wording.evidence.groups.code_of else quoted(name)


def _conclusion(wording: Wording, a: str, b: str, relation: Relation) -> str:
    both, found = f"{capitalised(a)} and {b}", genes(relation.higher_in_a, relation.higher_in_b)
    held_out = f"on held-out {wording.unit}"
    if relation.test is None:
        verdict = "too few cells" if relation.gap.verdict == "too few cells" else relation.verdict
        return _GAP_SENTENCES[verdict].format(a=a, b=b)
    if relation.relation == "noise":
        return f"{both} do not differ {held_out}: nothing but noise sets them apart."
    if relation.relation == "distinct":
        return f"{both} are distinct: they differ {held_out}{found}, with a gap between them."
    if relation.relation == "continuous":
        how = "run into each other" if relation.verdict == "continuous" else "touch, with no clear gap"
        return f"{both} differ {held_out}{found}, but in the data they {how}."
    gap = "The data have a gap between them." if relation.verdict == "separate" else ""
    return joined(f"Whether {a} and {b} differ{found} is unclear: the evidence {held_out} is weak.", gap)


def _drawn(table: pd.DataFrame) -> Iterator[str]:
    for (drawn, misleads), rows in table.groupby(["drawn", "misleads"], sort=False):
        layouts = listed(list(rows["layout"]), len(rows))
        yield f"They are drawn {drawn} in {layouts}{', which misleads' if misleads else ''}."


def statistics(relation: Relation) -> str:
    gap, test = relation.gap, relation.test
    neck = f", neck {gap.neck:.2f}" if is_sheet(gap.connectivity, gap.neck) else ""
    numbers = f"Gap test: {gap.verdict} (connectivity {gap.connectivity:.3f}, valley {gap.valley:.2f}{neck})."
    if test is None:
        return numbers
    return (
        f"{numbers} Replication {test.agreement:z.2f} (noise gives 0 ± {test.error:.2f}); the held-out "
        f"cells' sides lie {test.separation:z.1f} standard deviations apart."
    )


def group_gap(
    wording: Wording, a: str, b: str, gap: Gap, relation: Relation | None, misdrawn: Mapping[str, str]
) -> str:
    """For the table of all pairs. `misdrawn` says how each layout that misleads draws the two."""
    first, second = wording.group(a), wording.group(b)
    if relation is None:
        conclusion = _GAP_SENTENCES[gap.verdict].format(a=first, b=second)
    else:
        conclusion = _conclusion(wording, first, second, relation)
    ways = {how: [title for title in misdrawn if misdrawn[title] == how] for how in misdrawn.values()}
    return joined(
        conclusion,
        *(f"They are drawn {how} in {listed(titles, 9)}, which misleads." for how, titles in ways.items()),
    )


def group(
    wording: Wording,
    name: str,
    nearest: str,
    relation: Relation | None,
    cause: Cause | None,
    populations: Sequence[Relation],
) -> str:
    """`populations` compares each further population in a label with its largest."""
    own = wording.group(name)
    if relation is not None:
        compared = _conclusion(wording, own, f"its nearest relative {wording.group(nearest)}", relation)
    elif wording.evidence.groups.sizes[wording.evidence.groups.code_of[name]] < MIN_TESTED_CELLS:
        compared = f"{capitalised(own)} has too few cells to be tested."
    else:
        compared = f"{capitalised(own)} was compared with no other group."
    if cause is not None and cause.name == "doublets":
        explained = f"Its cells are likely doublets of {parents(wording, cause)}."
    else:
        explained = explanation(wording, cause)
    return joined(compared, explained, _populations(populations))


def _populations(populations: Sequence[Relation]) -> str:
    if not populations:
        return ""
    parts = []
    for found in populations:
        cause = f", explained by {found.cause.name}" if found.cause else ""
        parts.append(f"{plural(found.gap.n_a, 'cell')}{genes(found.higher_in_a, found.higher_in_b)}{cause}")
    return f"The label holds {len(populations) + 1} populations. Apart from the largest lie {listed(parts)}."
