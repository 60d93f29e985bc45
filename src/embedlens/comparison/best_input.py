"""Which stored representation some layouts were made from, so that they are audited against that one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from embedlens.errors import InputError
from embedlens.io.dataset import Dataset
from embedlens.neighbors import search
from embedlens.reference import ReferenceOptions, compute
from embedlens.reference.representations import wide_entries
from embedlens.reference.stored import read_analysis
from embedlens.reference.stored_graph import NEIGHBORS, graph_keys

_K = 15
_SAMPLE = 1000
_CLEARLY = 3  # standard errors by which another input must do better than the default
_ANOTHER_INPUT = 1.25  # times the neighbours kept; below it, the two inputs are too alike to matter
_FEWER_PCS = (10, 15, 20, 30, 40)  # what people choose from an elbow plot
# These are made from a graph, as layouts are, and so resemble them without being their input.
_DERIVED = re.compile(r"umap|tsne|diffmap|draw_graph|phate|pacmap|trimap|mde|spatial|velocity", re.IGNORECASE)


@dataclass(frozen=True)
class _Input:
    options: ReferenceOptions
    name: str
    kept: dict[str, np.ndarray]  # by layout: the share of each sampled cell's neighbours that it keeps

    def explains_better(self, other: "_Input", layout: str) -> bool:
        gain = self.kept[layout] - other.kept[layout]
        return bool(gain.mean() > _CLEARLY * gain.std() / np.sqrt(len(gain)))

    @property
    def flag(self) -> str:
        """What selects it on the command line."""
        given = {
            "use-rep": self.options.use_rep,
            "neighbors-key": self.options.neighbors_key,
            "pcs": self.options.pcs,
        }
        return " ".join(f"--{name} {value}" for name, value in given.items() if value is not None)


def best_input(
    dataset: Dataset, options: ReferenceOptions, layouts: Mapping[str, np.ndarray]
) -> tuple[ReferenceOptions, list[str], list[str]]:
    """The options for the input of these layouts, notes, and the layouts that came from another input.

    A layout's own record of its input decides. Without one, it is the one whose neighbours it
    keeps best. Whatever the user chose stays.
    """
    chosen = (options.use_rep, options.neighbors_key, options.pcs, options.metric, options.integrate)
    if options.starts_from_matrix or any(value is not None for value in chosen) or dataset.n_cells <= 2 * _K:
        return options, [], []
    recorded = {name: _recorded_input(dataset, name) for name in layouts}
    candidates = list(dict.fromkeys([*_candidates(dataset, options), *filter(None, recorded.values())]))
    inputs = _measured(dataset, candidates, layouts) if layouts and len(candidates) > 1 else []
    if not inputs:
        return _following(options, candidates[0], dataset), [], []
    own = {name: _input_of(name, inputs, recorded[name]) for name in layouts}
    # One reference serves a comparison: that of most layouts, and of scanpy's own UMAP in a tie.
    order = sorted(layouts, key=lambda name: name.removeprefix("X_") != "umap")
    best = max((own[name] for name in order), key=lambda each: sum(each is other for other in own.values()))
    notes, left_out = [], []
    for name in order:
        here, there = best.kept[name].mean(), own[name].kept[name].mean()
        if own[name] is not best and there > _ANOTHER_INPUT * here:
            left_out.append(name)
            notes.append(
                f"{name} was made from another input, {own[name].name}: it keeps {there:.0%} of the "
                f"neighbours there, and {here:.0%} here. Audit it apart, with {own[name].flag or '--layout'}."
            )
        elif own[name] is best and best is not inputs[0] and best.options != recorded[name]:
            notes.append(
                f"{name} has no record of its input, and is audited against {best.name}, which explains "
                f"it best: it keeps {here:.0%} of the neighbours there, and "
                f"{inputs[0].kept[name].mean():.0%} of those in {inputs[0].name}. --use-rep chooses another."
            )
    return _following(options, best.options, dataset), notes, left_out


def _following(options: ReferenceOptions, found: ReferenceOptions, dataset: Dataset) -> ReferenceOptions:
    """The user's options, with the input that was found."""
    if options.is_subset and found == ReferenceOptions():
        # A subset would get its own PCs, which the layouts never saw.
        stored = read_analysis(dataset)
        if stored.graph is not None:
            found = ReferenceOptions(neighbors_key=stored.graph.key)
        elif stored.representation is not None:
            found = ReferenceOptions(use_rep=stored.representation.name)
    return replace(options, use_rep=found.use_rep, neighbors_key=found.neighbors_key, pcs=found.pcs)


def _recorded_input(dataset: Dataset, layout: str) -> ReferenceOptions | None:
    """Seurat's log, `el.tl` and `sc.tl.tsne` say what they used, in the form of a graph's parameters."""
    key = next((key for key in (layout, layout.removeprefix("X_")) if key in dataset.uns), None)
    entry: Any = dataset.uns.get(str(key))
    params = entry.get("params", {}) if isinstance(entry, Mapping) else {}
    if params.get("neighbors_key") is not None:
        graph = str(params["neighbors_key"])
        return ReferenceOptions(neighbors_key=None if graph == NEIGHBORS else graph)
    return ReferenceOptions(neighbors_key=key) if params.get("use_rep") is not None else None


def _candidates(dataset: Dataset, options: ReferenceOptions) -> list[ReferenceOptions]:
    """The default comes first."""
    graphs = [ReferenceOptions(neighbors_key=key) for key in graph_keys(dataset) if key != NEIGHBORS]
    keys = [key for key in wide_entries(dataset) if not _DERIVED.search(key) and key != options.uncorrected]
    matrices = [ReferenceOptions(use_rep=key) for key in keys]
    return [ReferenceOptions(), *graphs, *matrices]


def _measured(
    dataset: Dataset, candidates: list[ReferenceOptions], layouts: Mapping[str, np.ndarray]
) -> list[_Input]:
    rows = np.sort(np.random.default_rng(0).permutation(dataset.n_cells)[:_SAMPLE])
    drawn = {name: search(places, _K, rows=rows, exact=True).indices for name, places in layouts.items()}
    inputs = []
    for candidate in candidates:
        try:
            outcome = compute(dataset, candidate, with_quality=False)
        except InputError:  # not every entry of obsm holds finite numbers
            continue
        reference = outcome.reference
        if outcome.graph is None:
            nearest = search(reference.X, _K, metric=reference.metric, rows=rows, exact=True).indices
        else:
            nearest = outcome.graph.indices[rows, :_K]
        kept = {
            name: (near[:, :, None] == nearest[:, None, :]).any(axis=2).mean(axis=1)
            for name, near in drawn.items()
        }
        name = reference.steps[-1].partition(",")[0]
        inputs.append(_Input(candidate, name, kept))
    return inputs


def _input_of(layout: str, inputs: list[_Input], recorded: ReferenceOptions | None) -> _Input:
    """A record counts unless the matrix that it names has changed since."""
    best = max(inputs, key=lambda each: each.kept[layout].mean())
    named = next((each for each in inputs if each.options == recorded), None)
    if named is not None and _ANOTHER_INPUT * named.kept[layout].mean() >= best.kept[layout].mean():
        return named
    return best if best.explains_better(inputs[0], layout) else inputs[0]
