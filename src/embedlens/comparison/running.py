"""A comparison from its prepared input to its record."""

import platform
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from embedlens import __version__
from embedlens.comparison import judging
from embedlens.comparison.inputs import STORED_AS_GIVEN, Input
from embedlens.comparison.laying_out import lay_out_all
from embedlens.comparison.methods import methods_to_run
from embedlens.comparison.request import Request
from embedlens.comparison.runner import Runner
from embedlens.comparison.scoring import Scoring, scored_against
from embedlens.comparison.searching import shared_graph
from embedlens.findings import label_gaps
from embedlens.findings.advice import advise, reviewer_paragraph
from embedlens.findings.verdicts import verdicts
from embedlens.findings.words import layout_titles
from embedlens.recipes import Method
from embedlens.results import Graph, Layout, Record
from embedlens.results.sharing import names_cell_types

_PACKAGES = ("numpy", "scipy", "numba", "pandas")


def run(
    prepared: Input,
    methods: dict[str, Method],
    request: Request,
    runner: Runner,
    *,
    are_defaults: bool = False,
) -> Record:
    """Of default methods, some are left out for a graph alone, and others are added for a continuum."""
    graph, seeds = shared_graph(prepared, runner), request.seeds_for(len(prepared.annotations))
    evidence = clusters = None
    if graph.space is not None:
        evidence = runner.run("Finding groups", judging.evidence_of, prepared, graph.space, graph.summary)
        clusters = evidence.clusters.values
    judging.answers(request.check, evidence, {})  # an unknown group stops the run before its long part

    methods, method_notes = methods_to_run(methods, prepared.graph, evidence, are_defaults=are_defaults)
    layouts = lay_out_all(graph.for_layouts, methods, seeds, runner) | prepared.layouts

    scoring = Scoring(prepared, request.scoring, graph.space, graph.neighbors, clusters)
    scores, pca_loss = scoring.of(layouts, methods, seeds[0], runner)
    is_audit = not methods and graph.space is not None
    yardstick = scoring.of_usual_methods(graph.for_layouts, seeds[0], runner) if is_audit else None
    findings = judging.findings_of(evidence, layouts, methods, runner)

    context: dict[str, Any] = {
        "titles": layout_titles(layouts),
        "unverified": list(prepared.layouts),
        "yardstick": yardstick,
    }
    advice = advise(scores, findings, **context)
    integration, integration_notes = judging.audit_of_batches(evidence, layouts, prepared.batch)
    return Record(
        **{name: getattr(prepared, name) for name in STORED_AS_GIVEN},
        layouts=layouts,
        graph=graph.summary,
        scores=scores,
        scored_against=scored_against(prepared),
        pca_loss=pca_loss,
        yardstick=yardstick,
        verdicts=verdicts(scores, **context),
        findings=findings,
        gaps=None if evidence is None else label_gaps(evidence, findings, context["titles"]),
        checks=judging.answers(request.check, evidence, layouts),
        integration=integration,
        integration_notes=integration_notes,
        advice=advice,
        reviewer_paragraph=reviewer_paragraph(advice, scores, findings, **context),
        notes=(*prepared.notes, *method_notes, *_notes(prepared, graph.summary, layouts, request, runner)),
        options=_as_asked(prepared, methods, replace(request, seeds=len(seeds))),
        versions=versions(),
        timings=runner.seconds,
        input_path=prepared.source.path if prepared.source else None,
        joined=prepared.source.joined if prepared.source else None,
        used_data=prepared.has_genes or prepared.uncorrected is not None or bool(prepared.computed),
    )


def versions() -> dict[str, str]:
    own = {"python": platform.python_version(), "embedlens": __version__}
    return own | {package: version(package) for package in _PACKAGES}


def _as_asked(prepared: Input, methods: dict[str, Method], request: Request) -> dict[str, Any]:
    return {
        "methods": {name: method.to_dict() for name, method in methods.items()},
        **request.to_dict(),
        **prepared.chosen,
        "own_columns": prepared.source.own_columns if prepared.source else [],
    }


def _notes(
    prepared: Input, graph: Graph, layouts: dict[str, Layout], request: Request, runner: Runner
) -> list[str]:
    notes = []
    recognised = [name for name in prepared.shown if names_cell_types(name)]
    if prepared.labels is None and recognised and prepared.graph is None:
        notes.append(
            f"The groups are clusters found in the data. To use {recognised[0]!r}, name it with --labels."
        )
    if graph.n_copies:
        notes.append(f"Cells that repeat an earlier cell's values: {graph.n_copies:,}. Copies share a place.")
    for name, layout in layouts.items():
        if columns := layout.settings.get("max_columns"):
            notes.append(f"{name} found its neighbours in the first {columns} PCs, as its recipe says.")
    if prepared.features is not None:
        notes.append("Scores are against the features; layouts and claim checks use the reference.")
    elif request.score_against == "features":
        notes.append("No PCA was applied, so the features are the reference.")
    if runner.checkpoints.n_resumed:
        notes.append(f"Stages taken from an earlier, interrupted run: {runner.checkpoints.n_resumed}.")
    return notes
