"""Every option of a comparison, declared once with its type and its help.

Editors complete them through `Unpack`, `help()` shows them through `documented`, and the command line
makes its flags from them. An option that is left out, or None, takes its default.
"""

import inspect
import os
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, TypedDict, TypeVar, get_args, get_type_hints

from embedlens.errors import check_choice

Function = TypeVar("Function", bound=Callable[..., Any])

Names = str | Iterable[str]
Selection = str | Iterable[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Option:
    """What the declaration of an option says besides its name and type."""

    topic: str | None  # its heading in `--help`; None for an option of Python alone
    metavar: str | None
    help: str
    flag: str | None = None  # on the command line, if that is not its name


_reading, _annotations, _cells, _reference, _scores, _claims, _running = (
    partial(Option, topic)
    for topic in ("Reading", "Annotations", "Choosing cells", "Reference", "Scores", "Report", "Running")
)
_python = partial(Option, None, None)


class ReadingKeywords(TypedDict, total=False):
    cells_in: Annotated[str | None, _reading("WHERE", "Where the cells are: rows or columns.")]
    features: Annotated[Names | None, _reading("NAME,...", "The only columns or channels to use.")]
    annotations: Annotated[Names | None, _reading("NAME,...", "Columns that are not features.")]
    sheet: Annotated[str | None, _reading("NAME", "The sheet of a workbook.")]
    genome: Annotated[str | None, _reading("NAME", "The genome of a Cell Ranger file with several.")]
    feature_type: Annotated[str | None, _reading("NAME", "Features to use, such as 'Antibody Capture'.")]
    modality: Annotated[
        str | None, _reading("NAME", "The modality of an .h5mu, or the assay of an .rds (default: RNA).")
    ]
    data_set: Annotated[int | None, _reading("N", "Which data set of an FCS file with several, from 1.")]
    compensate: Annotated[
        bool | None,
        _reading(None, "Apply an FCS file's spillover matrix (the default).", "compensate/--no-compensate"),
    ]


class AnnotationKeywords(TypedDict, total=False):
    labels: Annotated[Any, _annotations("COLUMN", "Cell types or clusters: a column, or a file of one.")]
    batch: Annotated[Any, _annotations("COLUMN", "Samples or batches, whose mixing is checked.")]
    metadata: Annotated[Any, _annotations("FILE", "A table of more annotations, joined by cell id.")]


class ReferenceKeywords(TypedDict, total=False):
    subset: Annotated[Selection | None, _cells("COLUMN=A,B", "Use only the cells with one of these values.")]
    exclude: Annotated[
        Selection | None, _cells("COLUMN=A,B", "Leave out the cells with one of these values.")
    ]
    min_genes: Annotated[int | None, _cells("N", "Leave out cells with fewer genes detected.")]
    max_mito: Annotated[float | None, _cells("PERCENT", "Leave out cells with more mitochondrial counts.")]
    use_rep: Annotated[str | None, _reference("KEY", "A stored representation, or X.")]
    layer: Annotated[str | None, _reference("NAME", "A layer, or raw.")]
    preprocess: Annotated[
        str | None, _reference("KIND", "auto, counts, normalised, logged, arcsinh, clr, tfidf or none.")
    ]
    genes: Annotated[int | None, _reference("N", "Variable genes to keep (default 2,000); 0 keeps all.")]
    scale: Annotated[bool | None, _reference(None, "Scale each feature to unit variance.")]
    pcs: Annotated[int | None, _reference("N", "Principal components (default 50); 0 keeps every column.")]
    cofactor: Annotated[float | None, _reference("C", "The cofactor of the arcsinh transform.")]
    metric: Annotated[str | None, _reference("NAME", "euclidean, cosine, correlation or precomputed.")]
    neighbors_key: Annotated[str | None, _reference("KEY", "The stored neighbours whose settings to follow.")]
    integrate: Annotated[str | None, _reference("METHOD", "Correct the PCs for the batch: harmony.")]
    uncorrected: Annotated[
        str | None, _reference("KEY", "The stored representation before integration, to audit against.")
    ]


class ScoringKeywords(TypedDict, total=False):
    k: Annotated[int | Iterable[int] | None, _scores("K,...", "Neighbourhood sizes (default 15,65).")]
    measures: Annotated[Names | None, _scores("NAME,...", "Compute only these measures.")]
    pairs: Annotated[
        Any, _scores("WHICH", "Pairs to score: all (default), within or between labels, or a file.")
    ]
    sample: Annotated[int | None, _scores("N", "Score N cells, with exact ranks against all.")]
    sample_seed: Annotated[int | None, _scores("S", "The seed that draws scored cells, pairs and triplets.")]
    conventions: Annotated[str | None, _scores("WHICH", "Of the measures: usual (default) or published.")]


class RunningKeywords(TypedDict, total=False):
    rng: Annotated[Any, _running("S", "The first seed (default 0).", "seed")]
    n_jobs: Annotated[
        int | None, _running("N", "Threads (default: every core). No result depends on it.", "threads")
    ]
    progress: Annotated[
        Callable[[str, int, int], None] | None, _python("Called with (stage, work done, work in all).")
    ]


class RepeatKeywords(RunningKeywords, total=False):
    seeds: Annotated[int | None, _running("N", "Seeds a method (default 3; 1 above 100,000 cells).")]
    scheduler: Annotated[Any, _running("ADDRESS", "Spread the layouts over this Dask cluster.")]
    resume: Annotated[
        str | os.PathLike[str] | Any, _python("A folder in which finished stages are kept and looked for.")
    ]


class InputKeywords(AnnotationKeywords, ReferenceKeywords, ReadingKeywords, total=False):
    """From the data to the reference."""


class EmbedKeywords(InputKeywords, RunningKeywords, total=False):
    """Of `embedlens embed`."""


class StudyKeywords(InputKeywords, ScoringKeywords, RepeatKeywords, total=False):
    """Of `el.studies`."""


class ScoreKeywords(StudyKeywords, total=False):
    """Of `el.score` and `el.compare`."""

    color: Annotated[Names | None, _claims("NAME,...", "Genes and annotations to put in the report.")]
    check: Annotated[Iterable[Any] | None, _claims("A B", "Pairs of groups: do they really differ?")]
    score_against: Annotated[str | None, _scores("WHAT", "reference (default), or the features before PCA.")]


def declared(keywords: type) -> dict[str, tuple[Any, Option]]:
    """The type and the declaration of each option in a set of keywords."""
    hints = get_type_hints(keywords, include_extras=True)
    return {name: (hint.__origin__, hint.__metadata__[0]) for name, hint in hints.items()}


def check_keywords(given: Iterable[str], keywords: type) -> None:
    for name in given:
        check_choice("option", name, keywords.__annotations__)


def documented(function: Function) -> Function:
    """Spell `**options: Unpack[Keywords]` out in a function's signature and docstring."""
    signature = inspect.signature(function)
    *own, rest = signature.parameters.values()
    options = declared(get_args(rest.annotation)[0])
    spelled = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, (kind, _) in options.items()
    ]
    helps = "\n".join(f"{name}: {option.help}" for name, (_, option) in options.items())
    function.__signature__ = signature.replace(parameters=[*own, *spelled])  # type: ignore[attr-defined]
    function.__doc__ = f"{inspect.getdoc(function)}\n\nOptions:\n{textwrap.indent(helps, '    ')}"
    return function
