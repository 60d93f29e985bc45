"""Scoring as stages: against the reference or the features, on held-out genes, and an audit's yardstick."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from embedlens.comparison.held_out import lay_out_held_out
from embedlens.comparison.inputs import Input
from embedlens.comparison.laying_out import SharedPoints, lay_out_all
from embedlens.comparison.runner import Runner
from embedlens.findings.words import plural
from embedlens.measures import HeldOut, Scores, ScoringOptions, score_layouts, yardstick
from embedlens.measures.catalog import is_built_in
from embedlens.neighbors import Neighbors
from embedlens.numerics.progress import Progress
from embedlens.numerics.space import Space
from embedlens.recipes import METHODS, Method
from embedlens.reference.record import DEFAULT_PCS
from embedlens.results import Layout

USUAL_METHODS = ("pca", "tsne", "umap")

_PCS = ""  # the reference's name among the layouts, when it is scored as one; no user's layout has it


@dataclass(frozen=True)
class Scoring:
    """What layouts of one input are scored against, and how."""

    prepared: Input
    options: ScoringOptions
    space: Space | None
    neighbors: Neighbors | None = None  # the shared graph, which spares a search where it is exact
    clusters: pd.Categorical | None = None

    def of(
        self, layouts: dict[str, Layout], methods: Mapping[str, Method], seed: int, runner: Runner
    ) -> tuple[Scores, pd.DataFrame | None]:
        """The layouts' scores, and against the features also the reference's own.

        `methods` made them, and lay out half the genes with `seed` for the held-out score.
        """
        arrays = {name: layout.coordinates for name, layout in layouts.items()}
        seeds = {name: layout.seeds or (None,) for name, layout in layouts.items()} | {_PCS: (None,)}
        if self.prepared.features is not None:
            assert self.space is not None
            arrays[_PCS] = self.space.exact[None]
        known = self._known()
        known |= {"seeds": seeds, "held_out": self._held_out(methods, seed, runner)}
        space, neighbors = self._truth()

        def compute(progress: Progress) -> Scores:
            return score_layouts(space, arrays, neighbors=neighbors, progress=progress, **known)

        is_keyed = all(
            map(is_built_in, self.options.measures)
        )  # no key captures the code of a user's measure
        key = (self.prepared.reference.fingerprint, arrays, known) if is_keyed else None
        scores = runner.run("Scoring", compute, key=key, in_steps=True)
        return _without_pcs(scores) if _PCS in arrays else (scores, None)

    def of_usual_methods(self, source: SharedPoints, seed: int, runner: Runner) -> pd.DataFrame:
        """An audit's yardstick. These layouts do not join the audited ones."""
        runner = runner.under("Yardstick")
        layouts = lay_out_all(source, {name: METHODS[name] for name in USUAL_METHODS}, (seed,), runner)
        arrays = {name: layout.coordinates for name, layout in layouts.items()}
        space, neighbors = self._truth()
        return runner.run("Scoring", lambda _: yardstick(space, arrays, neighbors=neighbors, **self._known()))

    def _truth(self) -> tuple[Space | None, Neighbors | None]:
        if self.prepared.features is None:
            return self.space, self.neighbors
        return Space.of(self.prepared.features, self.prepared.reference.metric), None

    def _known(self) -> dict[str, Any]:
        prepared = self.prepared
        return {
            "labels": prepared.column(prepared.labels),
            "clusters": self.clusters,
            "batch": prepared.column(prepared.batch),
            "depth": prepared.expression.depth if prepared.expression and prepared.has_genes else None,
            "options": replace(self.options, pairs=prepared.pairs),
            "reference": scored_against(prepared),
        }

    def _held_out(self, methods: Mapping[str, Method], seed: int, runner: Runner) -> HeldOut | None:
        if not (methods and self.prepared.has_genes and "held_out_overlap" in self.options.measures):
            return None
        reference = self.prepared.reference
        is_reduced = bool(reference.settings.get("pcs"))  # else its columns are the genes themselves
        n_pcs = reference.X.shape[1] if is_reduced else DEFAULT_PCS
        compute = partial(lay_out_held_out, n_pcs=n_pcs, metric=reference.metric)
        return runner.run("Laying out half the genes", compute, self.prepared.expression, methods, seed)


def scored_against(prepared: Input) -> str:
    if prepared.graph is not None:
        return f"the given {prepared.graph.k}-neighbour graph"
    if prepared.features is not None:
        return f"the {prepared.features.shape[1]:,} features before PCA"
    reference = prepared.reference
    width, stored = reference.X.shape[1], reference.settings.get("use_rep")
    if method := reference.settings.get("integrate"):
        return f"{plural(width, 'PC')} after {method.title()}"
    if reference.pca:
        return plural(width, "PC")
    return plural(width, "column") if stored in (None, "X") else f"{plural(width, 'column')} of {stored}"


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
