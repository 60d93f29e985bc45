"""A comparison from its frozen input to its record."""

import platform
from dataclasses import asdict, replace
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from embedlens.comparison.inputs import Attached, Frozen
from embedlens.comparison.laying_out import graph_summary, lay_out_all, shared_search
from embedlens.comparison.options import Options
from embedlens.comparison.stages import Stages
from embedlens.findings import Check, Findings, check, check_claims, gap_table
from embedlens.findings.record import COLUMNS
from embedlens.findings.verdicts import verdicts
from embedlens.measures import Scores, score_layouts
from embedlens.numerics.progress import Progress
from embedlens.numerics.space import Space
from embedlens.recipes import Recipe, SharedInput
from embedlens.results import Graph, Layout, Record, shown_columns

_PACKAGES = ("embedlens", "numpy", "scipy", "numba", "pandas")
_PCS = ""  # the reference's name among the layouts, when it is scored as one; no user's layout has it


def run(
    name: str,
    frozen: Frozen,
    attached: Attached,
    recipes: dict[str, Recipe],
    options: Options,
    stages: Stages,
) -> Record:
    reference = frozen.reference
    shared = share(frozen, stages)
    graph = graph_summary(shared)
    # With no layouts yet: an unknown group stops the run before its long part.
    _checks(options, shared, graph, {}, attached, frozen)
    seeds = options.seeds_for(len(shared))
    layouts = lay_out_all(shared, recipes, seeds, stages, reference.fingerprint) | attached.layouts
    scores, pca_loss = _scores(shared, frozen, attached, layouts, options, stages)
    findings, gaps = _claims(shared, graph, frozen, attached, layouts, stages)
    return Record(
        name=name,
        reference=reference,
        layouts=layouts,
        graph=graph,
        scores=scores,
        verdicts=verdicts(scores, unverified=list(attached.layouts)),
        findings=findings,
        annotations=attached.annotations,
        genes=attached.genes,
        labels=attached.labels,
        batch=attached.batch,
        gaps=gaps,
        checks=_checks(options, shared, graph, layouts, attached, frozen),
        scored_against=scored_against(frozen),
        pca_loss=pca_loss,
        options=_as_asked(recipes, options, attached, len(seeds)),
        versions=versions(),
        timings=stages.seconds,
        shown=shown_columns(attached.annotations, [attached.labels, attached.batch, *options.color]),
        notes=(*attached.notes, *_notes(frozen, graph, layouts, options, stages)),
    )


def share(frozen: Frozen, stages: Stages) -> SharedInput:
    if frozen.graph is not None:
        return SharedInput(None, neighbors=frozen.graph)
    reference = frozen.reference
    shared = SharedInput(reference.X, reference.metric)
    found = stages.run(
        "Finding neighbours", lambda progress: shared_search(shared, progress), key=reference.fingerprint
    )
    shared.cells.adopt(found)
    return shared


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {package: version(package) for package in _PACKAGES}


def scored_against(frozen: Frozen) -> str:
    if frozen.graph is not None:
        return f"the given {frozen.graph.k}-neighbour graph"
    if frozen.features is not None:
        return f"the {frozen.features.shape[1]:,} features before PCA"
    columns = frozen.reference.X.shape[1]
    return f"{columns:,} {'PC' if frozen.reference.pca else 'column'}{'s' * (columns > 1)}"


def coordinates(layouts: dict[str, Layout]) -> dict[str, np.ndarray]:
    return {name: layout.coordinates for name, layout in layouts.items()}


def _scores(
    shared: SharedInput,
    frozen: Frozen,
    attached: Attached,
    layouts: dict[str, Layout],
    options: Options,
    stages: Stages,
) -> tuple[Scores, pd.DataFrame | None]:
    """The layouts' scores, and against the features also the reference's own."""
    space, arrays = shared.space, coordinates(layouts)
    neighbors = shared.neighbors if frozen.features is None else None
    arguments: dict[str, Any] = {
        "labels": attached.column(attached.labels),
        "options": replace(options.scoring, pairs=attached.pairs),
        "seeds": {name: layout.seeds or (None,) for name, layout in layouts.items()} | {_PCS: (None,)},
        "n_seeds": len(options.seeds_for(len(shared))),
        "reference": scored_against(frozen),
    }
    if frozen.features is not None:
        assert space is not None
        arrays[_PCS] = space.exact[None]
        space = Space.of(frozen.features, space.metric)

    def compute(progress: Progress) -> Scores:
        return score_layouts(space, arrays, neighbors=neighbors, progress=progress, **arguments)

    labels = attached.annotations[[attached.labels] if attached.labels else []]
    key = (frozen.reference.fingerprint, arrays, arguments | {"labels": labels})
    scores = stages.run("Scoring", compute, key=key, in_steps=True)
    return _without_pcs(scores) if _PCS in arrays else (scores, None)


def _without_pcs(scores: Scores) -> tuple[Scores, pd.DataFrame]:
    is_pcs = (scores.table["layout"] == _PCS).to_numpy()
    tables = {
        name: table[table["layout"] != _PCS].reset_index(drop=True)
        for name, table in vars(scores).items()
        if isinstance(table, pd.DataFrame)
    }
    cells = {name: table for name, table in scores.cells.items() if name != _PCS}
    loss = scores.table[is_pcs].drop(columns=["layout", "seed"]).reset_index(drop=True)
    return replace(scores, deviations=scores.deviations[~is_pcs], cells=cells, **tables), loss


def _claims(
    shared: SharedInput,
    graph: Graph,
    frozen: Frozen,
    attached: Attached,
    layouts: dict[str, Layout],
    stages: Stages,
) -> tuple[Findings, pd.DataFrame | None]:
    """The findings, and the gap test for every pair of labels."""
    space, labels = shared.space, attached.column(attached.labels)
    if space is None:
        nothing = pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS)
        return Findings(nothing, [], ["Claims are not checked: the gap test needs features."]), None

    def compute(progress: Progress) -> tuple[Findings, pd.DataFrame | None]:
        findings = check_claims(
            space,
            graph,
            coordinates(layouts),
            labels=labels,
            batch=attached.column(attached.batch),
            annotations=attached.annotations,
            describe=frozen.describe,
            linear=[name for name, layout in layouts.items() if layout.settings.get("forces", "") is None],
            progress=progress,
        )
        return findings, None if labels is None else gap_table(space, graph, labels)

    return stages.run("Checking claims", compute)


def _checks(
    options: Options,
    shared: SharedInput,
    graph: Graph,
    layouts: dict[str, Layout],
    attached: Attached,
    frozen: Frozen,
) -> pd.DataFrame | None:
    if not options.check:
        return None
    assert shared.space is not None
    known = {"labels": attached.column(attached.labels), "annotations": attached.annotations}
    answers: list[Check] = [
        check(a, b, shared.space, graph, coordinates(layouts), describe=frozen.describe, **known)
        for a, b in options.check
    ]
    return pd.DataFrame({"a": it.a, "b": it.b, **asdict(it.gap), "sentence": it.sentence} for it in answers)


def _as_asked(
    recipes: dict[str, Recipe], options: Options, attached: Attached, n_seeds: int
) -> dict[str, Any]:
    """A list of pairs is too long for here; it is among the scores' samples."""
    pairs = attached.pairs if isinstance(attached.pairs, str) else "list"
    asked = replace(options, scoring=replace(options.scoring, pairs="all"), seeds=n_seeds).to_dict()
    methods = {name: recipe.to_dict() for name, recipe in recipes.items()}
    return {"methods": methods, **asked, "pairs": pairs, "own_columns": attached.own_columns}


def _notes(
    frozen: Frozen, graph: Graph, layouts: dict[str, Layout], options: Options, stages: Stages
) -> list[str]:
    notes = []
    if graph.n_copies:
        notes.append(f"Cells that repeat an earlier cell's values: {graph.n_copies:,}. Copies share a place.")
    for name, layout in layouts.items():
        if columns := layout.settings.get("max_columns"):
            notes.append(f"{name} found its neighbours in the first {columns} PCs, as its recipe says.")
    if frozen.features is not None:
        notes.append("Scores are against the features; layouts and claim checks use the reference.")
    elif options.score_against == "features":
        notes.append("No PCA was applied, so the features are the reference.")
    if stages.checkpoints.n_resumed:
        notes.append(f"Stages taken from an earlier, interrupted run: {stages.checkpoints.n_resumed}.")
    return notes
