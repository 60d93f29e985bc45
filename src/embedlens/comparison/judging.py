"""The claim checks as stages: what the data shows, and where each layout says otherwise."""

from collections.abc import Mapping
from dataclasses import asdict

import numpy as np
import pandas as pd

from embedlens.comparison.inputs import Input
from embedlens.comparison.request import without_features
from embedlens.comparison.runner import Runner
from embedlens.findings import Evidence, Findings, check_pair, gather_evidence, judge_layouts, no_findings
from embedlens.findings.integration import integration_table
from embedlens.findings.words import layout_titles
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.space import Space
from embedlens.recipes import Method
from embedlens.results import Graph, Layout


def evidence_of(
    prepared: Input,
    space: Space,
    graph: Graph,
    progress: Progress = silent,
    clusters: np.ndarray | None = None,
) -> Evidence:
    """The data's side of every check. It finds the clusters, unless they are given."""
    return gather_evidence(
        space,
        graph,
        labels=prepared.column(prepared.labels),
        batch=prepared.column(prepared.batch),
        annotations=prepared.annotations.drop(columns=list(prepared.computed)),
        shown=prepared.shown,
        quality=prepared.quality,
        expression=prepared.expression,
        uncorrected=prepared.uncorrected,
        clusters=clusters,
        progress=progress,
    )


def findings_of(
    evidence: Evidence | None, layouts: dict[str, Layout], methods: Mapping[str, Method], runner: Runner
) -> Findings:
    """A layout is trusted to be linear by its method, never by its name."""
    if evidence is None:
        return no_findings()
    linear = [name for name, method in methods.items() if method.is_linear]

    def judge(progress: Progress) -> Findings:
        titles = layout_titles(layouts)
        return judge_layouts(evidence, coordinates(layouts), titles=titles, linear=linear, progress=progress)

    return runner.run("Checking claims", judge)


def audit_of_batches(
    evidence: Evidence | None, layouts: dict[str, Layout], batch: str | None
) -> tuple[pd.DataFrame | None, tuple[str, ...]]:
    """The integration table, if there are batches, and notes on it."""
    if evidence is None:
        return None, ()
    return integration_table(evidence, coordinates(layouts), batch or "batch")


def answers(
    pairs: tuple[tuple[str, str], ...], evidence: Evidence | None, layouts: dict[str, Layout]
) -> pd.DataFrame | None:
    """A row for each pair of groups that the user asked about."""
    if not pairs:
        return None
    if evidence is None:
        raise without_features("Checking two groups")
    checks = (
        check_pair(evidence, a, b, coordinates(layouts), titles=layout_titles(layouts)) for a, b in pairs
    )
    return pd.DataFrame(
        {
            "a": check.a,
            "b": check.b,
            **asdict(check.gap),
            "relation": check.relation,
            "replication": check.replication,
            "markers": ", ".join(check.markers),
            "sentence": check.sentence,
            "details": check.details,
        }
        for check in checks
    )


def coordinates(layouts: dict[str, Layout]) -> dict[str, np.ndarray]:
    return {name: layout.coordinates for name, layout in layouts.items()}
