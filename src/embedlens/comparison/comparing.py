"""The public ways to make a comparison."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from embedlens import io
from embedlens.comparison import inputs
from embedlens.comparison.laying_out import neighbors_needed
from embedlens.comparison.limits import check_enough_cells, check_memory
from embedlens.comparison.options import Options, check_layout_names, named_recipes, without_features
from embedlens.comparison.result import Comparison
from embedlens.comparison.running import run
from embedlens.comparison.stages import Stages
from embedlens.errors import InputError
from embedlens.measures.scores import DEFAULT_K
from embedlens.neighbors import Neighbors
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.random import Seed, as_seed
from embedlens.numerics.threads import use_threads
from embedlens.recipes import DEFAULT_METHODS, SHARED_K, Recipe
from embedlens.results import Checkpoints, read_record

Methods = str | Recipe | Iterable[str | Recipe] | Mapping[str, str | Recipe]


def compare(
    data: Any,
    methods: Methods | None = None,
    *,
    layouts: Mapping[str, Any] | None = None,
    stored_layouts: bool = False,
    labels: Any = None,
    batch: Any = None,
    metadata: Any = None,
    k: int | Iterable[int] = DEFAULT_K,
    seeds: int | None = None,
    rng: Seed = 0,
    n_jobs: int | None = -1,
    resume: str | os.PathLike[str] | Checkpoints | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Comparison:
    """Freeze one reference, lay it out with each method, score the layouts and check what they suggest.

    data: a path, an AnnData, a DataFrame, or a dense, sparse or Dask matrix.
    methods: names or recipes, or a dict that names them. None is `recipes.DEFAULT_METHODS`.
    layouts: {name: array, DataFrame, file or obsm key}, made elsewhere. `stored_layouts` adds those in obsm.
    labels, batch: a column's name, a file, or a value for each cell. `metadata` adds a table of columns.
    seeds: how many, counting up from `rng`. None is three, or one above 100,000 cells.
    resume: a folder in which finished stages are kept and looked for.
    progress: called with (stage, work done, work in all).
    options: the command line's other options, by the same names.
        Reading: cells_in, features, annotations, sheet, genome, feature_type.
        Reference: preprocess, layer, use_rep, pcs, genes, scale, cofactor, metric (or "precomputed").
        Scores: score_against, pairs, measures, sample, sample_seed, conventions.
        Report: color (genes), check (pairs of groups).
    """
    asked = Options.of(k=k, seeds=seeds, rng=as_seed(rng), **options)
    recipes = named_recipes(DEFAULT_METHODS if methods is None else methods)
    stages = Stages(progress, resume if isinstance(resume, Checkpoints) else Checkpoints(resume))
    with use_threads(n_jobs):
        dataset = stages.run("Reading", lambda _: inputs.read(data, asked, labels, batch))
        outside = _outside_layouts(dataset, layouts, stored_layouts)
        _check_layouts(dataset, recipes, outside)
        check_enough_cells(dataset)
        n_pictures = len(recipes) * len(asked.seeds_for(dataset.n_cells)) + len(outside)
        check_memory(dataset, asked, "A comparison", k=SHARED_K, n_pictures=n_pictures)
        attached = inputs.attach(
            dataset, asked, labels=labels, batch=batch, metadata=metadata, layouts=outside
        )
        frozen = inputs.freeze_input(dataset, asked, stages, recipes.values())
        if frozen.graph is not None:
            recipes, notes = _possible_on_graph(frozen.graph, recipes, methods is not None)
            attached = replace(attached, notes=(*attached.notes, *notes))
        record = run(dataset.name, frozen, attached, recipes, asked, stages)
    if isinstance(data, str | os.PathLike):
        record = replace(record, input_path=str(Path(data).expanduser().absolute()))
    read_too = inputs.existing_files(labels, batch, metadata, asked.scoring.pairs, *outside.values())
    return Comparison(record, frozen.describe, [*dataset.paths, *read_too])


def score(
    data: Any, layouts: Mapping[str, Any] | None = None, *, stored_layouts: bool = True, **options: Any
) -> Comparison:
    """Audit layouts made elsewhere: an AnnData's stored ones, and `layouts`. The options are `compare`'s."""
    if "methods" in options:
        raise InputError("score computes no layout, so it takes no methods. Use compare, with layouts=.")
    return compare(data, (), layouts=layouts, stored_layouts=stored_layouts, **options)


def load(folder: str | os.PathLike[str]) -> Comparison:
    """A saved comparison, whole."""
    return Comparison(read_record(folder))


def _possible_on_graph(
    graph: Neighbors, recipes: dict[str, Recipe], were_chosen: bool
) -> tuple[dict[str, Recipe], list[str]]:
    """A method that the graph cannot serve is an error if it was chosen, and else left out with a note."""
    possible, notes = {}, []
    for name, recipe in recipes.items():
        needed = neighbors_needed(recipe, len(graph))
        if not recipe.needs_features and needed <= graph.k:
            possible[name] = recipe
            continue
        lack = f"{name} needs {needed} neighbours a cell with its settings, and the graph has {graph.k}."
        error = without_features(name) if recipe.needs_features else InputError(lack)
        if were_chosen:
            raise error
        notes.append(f"Left out: {error}")
    if recipes and not possible:
        raise InputError(f"No default method can run on a graph of {graph.k} neighbours. Build a wider one.")
    return possible, notes


def _outside_layouts(dataset: io.Dataset, given: Any, with_stored: bool) -> dict[str, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise InputError('layouts must be a dict that names them, such as {"mine": coordinates}.')
    given = {str(name): source for name, source in (given or {}).items()}
    keys = {key for source in given.values() if isinstance(source, str) for key in (source, f"X_{source}")}
    stored = [key for key in io.stored_layouts(dataset) if with_stored and key not in keys]
    check_layout_names([*stored, *given])
    return {key: key for key in stored} | given


def _check_layouts(dataset: io.Dataset, recipes: dict[str, Recipe], outside: dict[str, Any]) -> None:
    check_layout_names([*recipes, *outside])
    if not recipes and not outside:
        raise InputError(
            f"There is no layout to score: {dataset.name} stores none. "
            "Add one with --layout NAME=FILE, or compute some with compare."
        )
