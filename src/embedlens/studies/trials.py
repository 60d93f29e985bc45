"""Each step of a sweep against the unvaried method, by the scores, margins and findings of a comparison."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from embedlens.comparison import judging
from embedlens.comparison.inputs import Input
from embedlens.comparison.laying_out import lay_out_all
from embedlens.comparison.request import Request
from embedlens.comparison.runner import Runner
from embedlens.comparison.scoring import Scoring
from embedlens.comparison.searching import shared_graph
from embedlens.findings.advice import misleading
from embedlens.findings.standings import Standings, standings
from embedlens.measures import Scores
from embedlens.recipes import Method
from embedlens.results import Layout

UNVARIED = "unvaried"
SEVERE_FINDINGS = "severe_findings"
COLUMNS = ["step", "criterion", "value", "unvaried", "gain", "reading"]

# For neighbourhoods, groups and arrangement: the first measure that could be scored decides.
_CRITERIA = (("held_out_overlap", "overlap"), ("group_purity",), ("triplet_accuracy",))


@dataclass(frozen=True)
class Trials:
    table: pd.DataFrame  # a row for each step and criterion; `gain` is in units of the criterion's margin
    unvaried: dict[str, Any]  # the unvaried method's settings as used, and its `pcs` (0 for no PCA)


def try_against_unvaried(
    prepared: Input,
    unvaried: Method,
    steps: dict[str, Method],
    layouts: dict[str, Layout],
    wider: list[str],
    request: Request,
    runner: Runner,
) -> Trials:
    """`prepared` is the default reference: the one that `compare` would lay out and judge against.

    `wider` names the steps that saw more columns than it has.
    """
    runner = runner.under("Against the unvaried method")
    graph, seeds = shared_graph(prepared, runner), request.seeds_for(len(prepared.annotations))
    assert graph.space is not None
    evidence = runner.run("Finding groups", judging.evidence_of, prepared, graph.space, graph.summary)
    layouts = layouts | lay_out_all(graph.for_layouts, {UNVARIED: unvaried}, seeds, runner)
    methods = steps | {UNVARIED: unvaried}

    options = replace(request.scoring, measures=[name for names in _CRITERIA for name in names])
    scoring = Scoring(prepared, options, graph.space, graph.neighbors, evidence.clusters.values)
    # Half the genes are reduced to as many PCs as the reference has, so they cannot stand in for more.
    testable = {name: method for name, method in methods.items() if name not in wider}
    scores, _ = scoring.of(layouts, testable, seeds[0], runner)

    faults = misleading(judging.findings_of(evidence, layouts, methods, runner))
    n_severe = faults[faults["severe"]].groupby("layout").size().reindex(list(layouts), fill_value=0)
    rows = [row for step in steps for row in (*_score_rows(step, scores), _findings_row(step, n_severe))]
    n_pcs = graph.space.n_features if prepared.reference.pca else 0
    return Trials(pd.DataFrame(rows, columns=COLUMNS), layouts[UNVARIED].settings | {"pcs": n_pcs})


def _score_rows(step: str, scores: Scores) -> Iterator[tuple[Any, ...]]:
    for measures in _CRITERIA:
        table: Standings | None = next(filter(None, (standings(scores, name) for name in measures)), None)
        if table is None or not {step, UNVARIED} <= set(table.values):
            continue
        lead = table.lead(step, UNVARIED)
        reading = "better" if lead.holds else "worse" if table.lead(UNVARIED, step).holds else "alike"
        yield (
            step,
            table.measure,
            table.values[step],
            table.values[UNVARIED],
            lead.difference / lead.margin,
            reading,
        )


def _findings_row(step: str, n_severe: pd.Series) -> tuple[Any, ...]:
    fewer = n_severe[UNVARIED] - n_severe[step]
    reading = "better" if fewer > 0 else "worse" if fewer < 0 else "alike"
    return step, SEVERE_FINDINGS, n_severe[step], n_severe[UNVARIED], fewer, reading
