"""A comparison from its prepared input to its record."""

import platform
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from embedlens import __version__
from embedlens.comparison import judging
from embedlens.comparison.inputs import Input
from embedlens.comparison.laying_out import lay_out_all
from embedlens.comparison.methods import possible_on_graph
from embedlens.comparison.request import Request
from embedlens.comparison.runner import Runner
from embedlens.comparison.scoring import score_all, scored_against
from embedlens.comparison.searching import shared_graph
from embedlens.findings.verdicts import verdicts
from embedlens.recipes import Method
from embedlens.results import Graph, Layout, Record

_PACKAGES = ("numpy", "scipy", "numba", "pandas")


def run(
    prepared: Input,
    methods: dict[str, Method],
    request: Request,
    runner: Runner,
    *,
    are_defaults: bool = False,
) -> Record:
    notes = list(prepared.notes)
    if prepared.graph is not None:
        methods, left_out = possible_on_graph(prepared.graph, methods, are_defaults=are_defaults)
        notes += left_out
    graph = shared_graph(prepared, runner)
    judging.checks(request, prepared, graph, {})  # an unknown group stops the run before its long part
    seeds = request.seeds_for(len(prepared.annotations))
    layouts = lay_out_all(graph.for_layouts, methods, seeds, runner) | prepared.layouts
    scores, pca_loss = score_all(prepared, graph.space, graph.neighbors, layouts, request.scoring, runner)
    findings, gaps = judging.claims(prepared, graph, layouts, runner)
    source = prepared.source
    return Record(
        name=prepared.name,
        reference=prepared.reference,
        layouts=layouts,
        graph=graph.summary,
        scores=scores,
        verdicts=verdicts(scores, unverified=list(prepared.layouts)),
        findings=findings,
        annotations=prepared.annotations,
        genes=prepared.genes,
        labels=prepared.labels,
        batch=prepared.batch,
        gaps=gaps,
        checks=judging.checks(request, prepared, graph, layouts),
        scored_against=scored_against(prepared),
        pca_loss=pca_loss,
        options=_as_asked(prepared, methods, replace(request, seeds=len(seeds))),
        versions=versions(),
        timings=runner.seconds,
        notes=(*notes, *_notes(prepared, graph.summary, layouts, request, runner)),
        input_path=source and source.path,
        shown=prepared.shown,
        computed=prepared.computed,
        joined=source and source.joined,
        palettes=prepared.palettes,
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
