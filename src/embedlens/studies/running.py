"""Running a design on every data set and seed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

from embedlens.comparison.inputs import Input, existing_files, prepare_input
from embedlens.comparison.laying_out import lay_out_all
from embedlens.comparison.request import Request, without_features
from embedlens.comparison.runner import Runner, open_runner
from embedlens.comparison.scoring import Scoring, scored_against
from embedlens.comparison.searching import layout_input
from embedlens.errors import InputError
from embedlens.options import ScoreKeywords, StudyKeywords, check_keywords, documented
from embedlens.recipes import Method
from embedlens.studies import designs
from embedlens.studies.as_run import steps_as_run
from embedlens.studies.designs import Design
from embedlens.studies.result import Study
from embedlens.studies.subjects import Subject, named_sources
from embedlens.studies.trials import try_against_unvaried

MEASURES = ("overlap", "triplet_accuracy", "pearson", "emd", "knn_accuracy")


@documented
def ladder(data: Any, **options: Unpack[StudyKeywords]) -> Study:
    """PaCMAP, then UMAP turned into it one part at a time. `data` is as in `run`."""
    return run(designs.ladder(), data, **options)


@documented
def start_scale(data: Any, **options: Unpack[StudyKeywords]) -> Study:
    """One recipe from a PCA start of four sizes. `data` is as in `run`."""
    return run(designs.start_scale(), data, **options)


@documented
def sweep(
    data: Any,
    method: str | Method = "umap",
    vary: Mapping[str, Any] | None = None,
    **options: Unpack[StudyKeywords],
) -> Study:
    """A method at every combination of `vary`, such as {"n_neighbors": [5, 50], "pcs": [10, 50]}.

    The study's `recommendation` names the settings to use.
    """
    return run(designs.sweep(method, vary), data, **options)


@documented
def run(design: Design, data: Any, **options: Unpack[StudyKeywords]) -> Study:
    """Lay out and score each step of a design, on each data set, with each seed.

    data: a data set, a list of them, or a dict that names them.
    """
    request, sources = _request(options), named_sources(data)
    subjects = {}
    with open_runner(options) as runner:
        for name, source in sources.items():
            try:
                subjects[name] = _subject(name, source, design, request, runner.under(name))
            except InputError as error:
                raise InputError(f"{name}: {error}" if len(sources) > 1 else str(error)) from None
    return Study(
        design, subjects, request.to_dict(), existing_files(*sources.values(), *request.joining.values())
    )


def _request(options: StudyKeywords) -> Request:
    for name in options.keys() & (
        ScoreKeywords.__annotations__.keys() - StudyKeywords.__annotations__.keys()
    ):
        raise InputError(f"A study does not take {name}. Use compare for that.")
    check_keywords(options, StudyKeywords)
    request = Request.of({**options, "measures": options.get("measures") or MEASURES})
    if request.is_graph:
        raise without_features("A study")
    return request


def _subject(name: str, source: Any, design: Design, request: Request, runner: Runner) -> Subject:
    methods = {step.name: step.recipe for step in design.steps}
    prepared = prepare_input(source, replace(request, before_pca=design.before_pca), methods.values(), runner)
    if prepared.graph is not None:
        raise without_features("A study")
    points = layout_input(prepared)
    laid_out = lay_out_all(points, methods, request.seeds_for(len(points.points)), runner)
    steps, notes = steps_as_run(design.steps, laid_out)
    layouts = {step.name: laid_out[designed] for designed, step in steps.items()}
    ran = {step.name: step.recipe for step in steps.values()}
    scores, _ = Scoring(prepared, request.scoring, points.points.space).of(layouts, ran, request.rng, runner)
    trials = None
    if design.unvaried is not None:
        usual = prepare_input(source, request, [design.unvaried], runner) if design.before_pca else prepared
        given, usual_width = prepared.reference.X.shape[1], usual.reference.X.shape[1]
        wider = [
            name for name, method in ran.items() if min(method.max_columns or given, given) > usual_width
        ]
        trials = try_against_unvaried(usual, design.unvaried, ran, layouts, wider, request, runner)
    reference = prepared.reference
    return Subject(
        name,
        reference.summary,
        reference.fingerprint,
        scored_against(prepared),
        _colors(prepared),
        (*reference.notes, *prepared.notes, *notes),
        tuple(steps.values()),
        layouts,
        scores.table,
        trials,
    )


def _colors(prepared: Input) -> Any:
    """Only a column that a report may hold."""
    groupings = prepared.annotations[list(prepared.shown)].select_dtypes("category")
    return prepared.column(prepared.labels or next(iter(groupings), None))
