"""The claim checks as stages."""

from dataclasses import asdict

import pandas as pd

from embedlens.comparison.inputs import Input
from embedlens.comparison.request import Request
from embedlens.comparison.runner import Runner
from embedlens.comparison.searching import SharedGraph
from embedlens.findings import Findings, check, check_claims, gap_table
from embedlens.findings.record import COLUMNS
from embedlens.numerics.progress import Progress
from embedlens.results import Layout


def claims(
    prepared: Input, graph: SharedGraph, layouts: dict[str, Layout], runner: Runner
) -> tuple[Findings, pd.DataFrame | None]:
    """The findings, and the gap test for every pair of labels."""
    space, labels = graph.space, prepared.column(prepared.labels)
    if space is None:
        nothing = pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS)
        return Findings(nothing, [], ["Claims are not checked: the gap test needs features."]), None

    def compute(progress: Progress) -> tuple[Findings, pd.DataFrame | None]:
        findings = check_claims(
            space,
            graph.summary,
            {name: layout.coordinates for name, layout in layouts.items()},
            labels=labels,
            batch=prepared.column(prepared.batch),
            annotations=prepared.annotations,
            describe=prepared.expression and prepared.expression.describe,
            linear=[name for name, layout in layouts.items() if layout.settings.get("forces", "") is None],
            progress=progress,
        )
        return findings, None if labels is None else gap_table(space, graph.summary, labels)

    return runner.run("Checking claims", compute)


def checks(
    request: Request, prepared: Input, graph: SharedGraph, layouts: dict[str, Layout]
) -> pd.DataFrame | None:
    if not request.check:
        return None
    known = {"labels": prepared.column(prepared.labels), "annotations": prepared.annotations}
    arrays = {name: layout.coordinates for name, layout in layouts.items()}
    describe = prepared.expression and prepared.expression.describe
    answers = [
        check(a, b, graph.space, graph.summary, arrays, describe=describe, **known) for a, b in request.check
    ]
    return pd.DataFrame({"a": it.a, "b": it.b, **asdict(it.gap), "sentence": it.sentence} for it in answers)
