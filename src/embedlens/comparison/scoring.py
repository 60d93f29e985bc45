"""Scoring as a stage: every layout against the reference or, if asked, against the features before PCA."""

from dataclasses import replace
from typing import Any

import pandas as pd

from embedlens.comparison.inputs import Input
from embedlens.comparison.runner import Runner
from embedlens.findings.words import plural
from embedlens.measures import Scores, ScoringOptions, score_layouts
from embedlens.measures.catalog import is_built_in
from embedlens.neighbors import Neighbors
from embedlens.numerics.progress import Progress
from embedlens.numerics.space import Space
from embedlens.results import Layout

_PCS = ""  # the reference's name among the layouts, when it is scored as one; no user's layout has it


def scored_against(prepared: Input) -> str:
    if prepared.graph is not None:
        return f"the given {prepared.graph.k}-neighbour graph"
    if prepared.features is not None:
        return f"the {prepared.features.shape[1]:,} features before PCA"
    return plural(prepared.reference.X.shape[1], "PC" if prepared.reference.pca else "column")


def score_all(
    prepared: Input,
    space: Space | None,
    neighbors: Neighbors | None,
    layouts: dict[str, Layout],
    options: ScoringOptions,
    runner: Runner,
) -> tuple[Scores, pd.DataFrame | None]:
    """The layouts' scores, and against the features also the reference's own."""
    arrays = {name: layout.coordinates for name, layout in layouts.items()}
    arguments: dict[str, Any] = {
        "labels": prepared.column(prepared.labels),
        "options": replace(options, pairs=prepared.pairs),
        "seeds": {name: layout.seeds or (None,) for name, layout in layouts.items()} | {_PCS: (None,)},
        "reference": scored_against(prepared),
    }
    if prepared.features is not None:
        assert space is not None
        arrays[_PCS] = space.exact[None]
        space, neighbors = Space.of(prepared.features, space.metric), None

    def compute(progress: Progress) -> Scores:
        return score_layouts(space, arrays, neighbors=neighbors, progress=progress, **arguments)

    key = (prepared.reference.fingerprint, arrays, arguments)
    is_keyed = all(map(is_built_in, options.measures))  # no key captures the code of a user's measure
    scores = runner.run("Scoring", compute, key=key if is_keyed else None, in_steps=True)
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
