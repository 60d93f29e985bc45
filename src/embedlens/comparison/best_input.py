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
# Times the neighbours kept. Fewer PCs than a UMAP really had flatter it by up to 1.15.
_ANOTHER_INPUT = 1.3
_USUAL_PC_COUNTS = (10, 15, 20, 30, 40, 50)
_NEAR_THE_BEST = 0.93  # every count below the true one scores about as well, so the largest such is taken
# These are made from a graph, as layouts are, and so resemble them without being their input.
_DERIVED = re.compile(r"umap|tsne|diffmap|draw_graph|phate|pacmap|trimap|mde|spatial|velocity", re.IGNORECASE)
_DEFAULT = ReferenceOptions()


@dataclass(frozen=True, eq=False)
class _Candidate:
    options: ReferenceOptions
    name: str
    flag: str  # that selects it on the command line
    kept: dict[str, np.ndarray]  # by layout: the share of each sampled cell's neighbours that it keeps

    def share(self, *layouts: str) -> float:
        return float(np.mean([self.kept[layout] for layout in layouts]))

    def explains_better(self, other: "_Candidate", layout: str) -> bool:
        gain = self.kept[layout] - other.kept[layout]
        return bool(gain.mean() > _CLEARLY * gain.std() / np.sqrt(len(gain)))


@dataclass(frozen=True)
class _Trial:
    """A sample of cells, with their neighbours in each layout."""

    dataset: Dataset
    rows: np.ndarray
    drawn: dict[str, np.ndarray]

    @classmethod
    def of(cls, dataset: Dataset, layouts: Mapping[str, np.ndarray]) -> "_Trial":
        rows = np.sort(np.random.default_rng(0).permutation(dataset.n_cells)[:_SAMPLE])
        drawn = {name: search(places, _K, rows=rows, exact=True).indices for name, places in layouts.items()}
        return cls(dataset, rows, drawn)

    def measure(self, candidates: list[ReferenceOptions]) -> list[_Candidate]:
        measured = []
        for options in candidates:
            try:
                outcome = compute(self.dataset, options, with_quality=False)
            except InputError:  # not every entry of obsm holds finite numbers
                continue
            reference = outcome.reference
            if outcome.graph is None:
                nearest = search(reference.X, _K, metric=reference.metric, rows=self.rows, exact=True).indices
            else:
                nearest = outcome.graph.indices[self.rows, :_K]
            kept = {
                name: (near[:, :, None] == nearest[:, None, :]).any(axis=2).mean(axis=1)
                for name, near in self.drawn.items()
            }
            flag = f"--use-rep {reference.settings['use_rep'] or 'X'}"
            if options.neighbors_key is not None or outcome.graph is not None:
                flag = f"--neighbors-key {options.neighbors_key or NEIGHBORS}"
            measured.append(_Candidate(options, reference.steps[-1].partition(", ")[0], flag, kept))
        return measured


def best_input(
    dataset: Dataset, options: ReferenceOptions, layouts: Mapping[str, np.ndarray]
) -> tuple[ReferenceOptions, list[str], list[str]]:
    """The options for the input of these layouts, notes, and the layouts that came from another input.

    A layout's own record of its input decides. Without one, it is the one whose neighbours it keeps best.
    Whatever the user chose stays.
    """
    chosen = (options.use_rep, options.neighbors_key, options.pcs, options.metric, options.integrate)
    if options.starts_from_matrix or any(value is not None for value in chosen):
        return options, [], []
    recorded = {name: _recorded_input(dataset, name) for name in layouts}
    choices = list(dict.fromkeys([*_choices(dataset, options), *filter(None, recorded.values())]))
    trial = _Trial.of(dataset, layouts) if layouts and len(choices) > 1 and dataset.n_cells > 2 * _K else None
    if trial is None or not (candidates := trial.measure(choices)):
        return _following(options, _DEFAULT, dataset), [], []

    order = sorted(layouts, key=lambda name: name.removeprefix("X_") != "umap")
    own = {name: _input_of(name, candidates, recorded[name]) for name in order}
    # One reference serves a comparison: that of most layouts; in a tie the stored graph's, then the UMAP's.
    of_graph = candidates[0] if NEIGHBORS in dataset.uns else None
    best = max(own.values(), key=lambda each: (list(own.values()).count(each), each is of_graph))
    its_layouts = [name for name in order if own[name] is best]
    others = [name for name in order if own[name].share(name) > _ANOTHER_INPUT * best.share(name)]
    notes = [_from_another_input(name, own[name], best) for name in others]
    if all(recorded[name] != best.options for name in its_layouts):
        best = _with_fewer_columns(best, its_layouts, trial)
        if best is not candidates[0]:
            notes.insert(0, _explained_by(its_layouts[0], best, candidates[0]))
    return _following(options, best.options, dataset), notes, others


def _recorded_input(dataset: Dataset, layout: str) -> ReferenceOptions | None:
    """Seurat's log, `el.tl` and `sc.tl.tsne` say what they used, in the form of a graph's parameters."""
    key = next((key for key in (layout, layout.removeprefix("X_")) if key in dataset.uns), None)
    entry: Any = dataset.uns.get(str(key))
    params = entry.get("params", {}) if isinstance(entry, Mapping) else {}
    if params.get("neighbors_key") is not None:
        graph = str(params["neighbors_key"])
        return _DEFAULT if graph == NEIGHBORS else ReferenceOptions(neighbors_key=graph)
    return ReferenceOptions(neighbors_key=key) if params.get("use_rep") is not None else None


def _choices(dataset: Dataset, options: ReferenceOptions) -> list[ReferenceOptions]:
    """The default, each stored graph's input, and every column of each stored representation."""
    graphs = [ReferenceOptions(neighbors_key=key) for key in graph_keys(dataset) if key != NEIGHBORS]
    keys = [key for key in wide_entries(dataset) if not _DERIVED.search(key) and key != options.uncorrected]
    return [_DEFAULT, *graphs, *(ReferenceOptions(use_rep=key, pcs=0) for key in keys)]


def _input_of(layout: str, candidates: list[_Candidate], recorded: ReferenceOptions | None) -> _Candidate:
    """A record counts unless the matrix that it names has changed since."""
    best = max(candidates, key=lambda each: each.share(layout))
    named = next((each for each in candidates if each.options == recorded), None)
    if named is not None and _ANOTHER_INPUT * named.share(layout) >= best.share(layout):
        return named
    return best if best.explains_better(candidates[0], layout) else candidates[0]


def _with_fewer_columns(best: _Candidate, layouts: list[str], trial: _Trial) -> _Candidate:
    """People keep 50 PCs and lay out the first 10 to 30. Without a graph, only the layouts tell how many."""
    dataset, options = trial.dataset, best.options
    analysis = read_analysis(dataset, options.use_rep, options.pcs, neighbors_key=options.neighbors_key)
    representation = analysis.representation
    if analysis.graph is not None or representation is None or representation.slot != "obsm":
        return best
    counts = [count for count in _USUAL_PC_COUNTS if count < representation.width(dataset)]
    fewer = trial.measure([ReferenceOptions(use_rep=representation.name, pcs=count) for count in counts])
    most_kept = max((each.share(*layouts) for each in fewer), default=0)
    if most_kept <= _ANOTHER_INPUT * best.share(*layouts):
        return best
    return [each for each in fewer if each.share(*layouts) >= _NEAR_THE_BEST * most_kept][-1]


def _following(options: ReferenceOptions, found: ReferenceOptions, dataset: Dataset) -> ReferenceOptions:
    """The user's options, with the input that was found."""
    if options.is_subset and found == _DEFAULT:  # it would get its own PCs, which the layouts never saw
        stored = read_analysis(dataset)
        if stored.graph is not None:
            found = ReferenceOptions(neighbors_key=stored.graph.key)
        elif stored.representation is not None:
            found = ReferenceOptions(use_rep=stored.representation.name)
    return replace(options, use_rep=found.use_rep, neighbors_key=found.neighbors_key, pcs=found.pcs)


def _explained_by(layout: str, best: _Candidate, default: _Candidate) -> str:
    return (
        f"{layout} is audited against {best.name}, which explains it best: it keeps "
        f"{best.share(layout):.0%} of the neighbours there, and {default.share(layout):.0%} of those in "
        f"{default.name}. --use-rep chooses another."
    )


def _from_another_input(layout: str, own: _Candidate, used: _Candidate) -> str:
    return (
        f"{layout} was made from another input, {own.name}: it keeps {own.share(layout):.0%} of the "
        f"neighbours there, and {used.share(layout):.0%} of those in {used.name}. "
        f"Audit it in another run, with {own.flag}."
    )
