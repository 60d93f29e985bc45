"""Running a design on every data set and seed."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from embedlens.comparison.inputs import existing_files
from embedlens.comparison.laying_out import SMALL, joined, neighbors_needed, recipe_key
from embedlens.comparison.options import Options, without_features
from embedlens.engine import EdgeSGD
from embedlens.errors import InputError
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.random import Seed, as_seed
from embedlens.recipes import Recipe
from embedlens.reference import Reference
from embedlens.results import Checkpoints, digest
from embedlens.studies import designs, tasks
from embedlens.studies.designs import Design
from embedlens.studies.result import Study
from embedlens.studies.subjects import Subject, named_sources, prepare
from embedlens.studies.workers import Task, Workers, workers

MEASURES = ("overlap", "triplet_accuracy", "pearson", "emd", "knn_accuracy")


def ladder(data: Any, **options: Any) -> Study:
    """PaCMAP, then UMAP turned into it one part at a time. The options are those of `run`."""
    return run(designs.ladder(), data, **options)


def start_scale(data: Any, **options: Any) -> Study:
    """One recipe from a PCA start of four sizes. The options are those of `run`."""
    return run(designs.start_scale(), data, **options)


def sweep(
    data: Any, method: str | Recipe = "umap", vary: Mapping[str, Any] | None = None, **options: Any
) -> Study:
    """A method at every combination of `vary`, such as {"n_neighbors": [5, 50], "pcs": [10, 50]}."""
    return run(designs.sweep(method, vary), data, **options)


def run(
    design: Design,
    data: Any,
    *,
    labels: Any = None,
    metadata: Any = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
    scheduler: Any = None,
    resume: str | os.PathLike[str] | Checkpoints | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Study:
    """Lay out and score each step of a design, on each data set, with each seed.

    data: a data set, a list of them, or a dict that names them.
    scheduler: the address of a Dask scheduler, or a client. Results are the same as without.
    options: those of `compare` for seeds, reading, the reference and the scores.
    """
    asked, sources = _options(rng, options), named_sources(data)
    checkpoints = resume if isinstance(resume, Checkpoints) else Checkpoints(resume)
    joining = {"labels": labels, "metadata": metadata}
    subjects, handles = {}, {}
    with workers(scheduler, checkpoints, progress, n_jobs) as pool:
        for name, source in sources.items():
            try:
                subjects[name], reference = prepare(name, source, design, asked, joining, progress)
                handles[name] = _start(pool, design, subjects[name], reference, asked)
            except InputError as error:
                raise InputError(f"{name}: {error}" if len(sources) > 1 else str(error)) from None
        outcomes = pool.gather(handles)
    layouts = {
        name: {step: joined(seeds) for step, seeds in outcome["layouts"].items()}
        for name, outcome in outcomes.items()
    }
    tables = {name: outcome["scores"] for name, outcome in outcomes.items()}
    return Study(
        design,
        subjects,
        layouts,
        tables,
        asked.to_dict(),
        existing_files(*sources.values(), labels, metadata),
    )


def _options(rng: Seed, given: dict[str, Any]) -> Options:
    for name in {"color", "check", "score_against"} & set(given):
        raise InputError(f"A study does not take {name}. Use compare for that.")
    options = Options.of(**{"measures": MEASURES, "rng": as_seed(rng)} | given)
    if options.is_graph:
        raise without_features("A study")
    return options


class _Run(NamedTuple):
    recipe: Recipe
    seed: int
    key: str | None


def _start(
    pool: Workers, design: Design, subject: Subject, reference: Reference, options: Options
) -> dict[str, Any]:
    """Handles of one data set's layouts, by step and seed, and of its table of scores."""
    X, n = pool.hold(reference.X), len(reference.X)
    steps: dict[str, list[Any]] = {step.name: [] for step in design.steps}
    keys = []
    for recipes in _by_input(design, reference).values():
        k = max(1, *(neighbors_needed(recipe, n) for recipe in recipes))
        runs = [
            _Run(recipe, seed, recipe_key(recipe, reference.fingerprint, k, seed))
            for recipe in recipes
            for seed in options.seeds_for(n)[: None if recipe.is_random else 1]
        ]
        search = Task(tasks.search, (X, reference.metric, recipes[0], k))
        for run, handle in zip(runs, _start_layouts(pool, subject.name, search, runs, n), strict=True):
            steps[run.recipe.name].append(handle)
            keys.append(run.key)
    arguments = {"labels": subject.labels, "options": options.scoring, "reference": subject.scored_against}
    labels = None if subject.labels is None else subject.labels.to_frame()
    key = None if None in keys else digest(keys, arguments | {"labels": labels})
    if (scores := pool.checkpoints.get(key)) is None:
        task = Task(tasks.score, (X, reference.metric, steps, arguments), key)
        (scores,) = pool.start(f"{subject.name} · scores", [task])
    return {"layouts": steps, "scores": scores}


def _start_layouts(pool: Workers, name: str, search: Task, runs: list[_Run], n_cells: int) -> list[Any]:
    """The search is made only if some layout was not kept."""
    handles = [pool.checkpoints.get(run.key) for run in runs]
    waiting = {place: run for place, run in enumerate(runs) if handles[place] is None}
    if not waiting:
        return handles
    (searched,) = pool.start(f"{name} · neighbours", [search])
    for is_serial in (True, False):
        batch = {
            place: Task(tasks.lay_out_step, (searched, run.recipe, run.seed), run.key)
            for place, run in waiting.items()
            if is_serial == (n_cells <= SMALL or isinstance(run.recipe.optimizer, EdgeSGD))
        }
        started = pool.start(f"{name} · layouts", list(batch.values()), side_by_side=is_serial)
        for place, handle in zip(batch, started, strict=True):
            handles[place] = handle
    return handles


def _by_input(design: Design, reference: Reference) -> dict[int, list[Recipe]]:
    """Recipes that see the same columns share one search."""
    groups: dict[int, list[Recipe]] = {}
    columns = reference.X.shape[1]
    for step in design.steps:
        groups.setdefault(min(step.recipe.max_columns or columns, columns), []).append(step.recipe)
    return groups
