"""What every job starts from: one reference, with everything joined to its cells."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from embedlens import io
from embedlens.comparison import outside
from embedlens.comparison.freezing import built_reference, features_to_score
from embedlens.comparison.limits import check_size
from embedlens.comparison.request import Request
from embedlens.comparison.runner import Runner
from embedlens.neighbors import Neighbors
from embedlens.numerics.progress import Progress
from embedlens.recipes import Method
from embedlens.reference import Built, Expression, Reference, annotations_read
from embedlens.results import Layout, shown_columns
from embedlens.results.record import InputPaths

# The fields that an `Input` and the record of its comparison share.
STORED_AS_GIVEN = (
    "name",
    "reference",
    "annotations",
    "genes",
    "labels",
    "batch",
    "shown",
    "computed",
    "palettes",
)


@dataclass(frozen=True)
class ReadInput:
    """The input as it was read, before any cell was left out."""

    dataset: io.Dataset
    rows: np.ndarray  # of the chosen cells
    path: InputPaths
    files: list[Path]  # every file that was read, which no output may replace
    own_columns: list[str]  # those of labels and batch that the data itself holds, so that a replay can check
    joined: pd.DataFrame | None  # annotations from elsewhere that the reference's steps read


@dataclass(frozen=True)
class Input:
    """Tables and arrays have a row for each chosen cell, in the data's order."""

    name: str
    reference: Reference
    annotations: pd.DataFrame
    genes: pd.DataFrame  # expression of the genes named with `color`
    labels: str | None = None  # a column of `annotations`
    batch: str | None = None
    shown: tuple[str, ...] = ()  # the columns that a report may hold
    computed: tuple[str, ...] = ()  # the columns that embedlens added
    layouts: dict[str, Layout] = field(default_factory=dict)  # made elsewhere
    pairs: Any = "all"
    graph: Neighbors | None = None  # where the input is a graph alone
    features: np.ndarray | None = None  # the matrix before PCA, if the scores are to be against it
    expression: Expression | None = None
    quality: pd.DataFrame | None = None  # the computed columns, under their fixed names
    uncorrected: np.ndarray | None = None  # the reference before batch correction
    palettes: dict[str, dict[str, str]] = field(default_factory=dict)
    chosen: dict[str, Any] = field(
        default_factory=dict
    )  # options that an audit chose, which a replay repeats
    source: ReadInput | None = None  # None when a replay begins at the stored reference
    notes: tuple[str, ...] = ()

    @property
    def has_genes(self) -> bool:
        return self.expression is not None and self.expression.has_genes

    def column(self, name: str | None) -> pd.Series | None:
        return None if name is None else self.annotations[name]


def prepare_input(
    data: Any, request: Request, methods: Collection[Method], runner: Runner, *, is_scored: bool = True
) -> Input:
    """Read the data, join its annotations, choose its cells and freeze their reference."""
    dataset = runner.run("Reading", _read, data, request)
    sources, source_notes = outside.layout_sources(dataset, request, [method.name for method in methods])
    if not request.chooses_cells:  # refuse before the long part, where the size is already known
        check_size(dataset, request, methods, len(sources), is_scored=is_scored)
    known = io.annotate(dataset, **request.joining)
    annotated = replace(dataset, obs=_with_annotations(dataset.obs, known.table))

    options = replace(request.reference, batch=known.batch)
    if request.before_pca and options.pcs is None and options.integrate is None:
        options = replace(options, use_rep=options.use_rep or (None if dataset.X is None else "X"), pcs=0)
    asked = replace(request, reference=options)
    if sources and not methods and not request.is_graph:
        asked, sources, audit_notes = outside.audit_of_best_input(annotated, asked, sources)
        source_notes += audit_notes
    built = built_reference(annotated, asked, methods, runner, with_quality=is_scored)
    check_size(built.dataset, request, methods, len(sources), is_scored=is_scored)

    annotations = _annotations_of_chosen(known.table, built)
    layouts, layout_notes = outside.read_layouts(sources, dataset, built)
    named = [known.labels, known.batch, *request.color, *built.computed]
    if io.is_several(data):
        named.append("sample")
    return Input(
        name=dataset.name,
        reference=built.reference,
        annotations=annotations,
        genes=_named_genes(request.color, annotations, built.expression),
        labels=known.labels,
        batch=known.batch,
        shown=shown_columns(annotations, named),
        computed=tuple(built.computed),
        layouts=layouts,
        pairs=outside.read_pairs(request.scoring, built.dataset, has_labels=known.labels is not None),
        graph=built.graph,
        features=features_to_score(built, asked, runner),
        expression=built.expression,
        quality=built.quality,
        uncorrected=None if built.uncorrected is None else built.uncorrected.X,
        palettes=_palettes(dataset),
        chosen={name: value for name, value in asked.to_dict().items() if value != request.to_dict()[name]},
        source=_source(
            data, request, dataset, known, built.rows, list(annotations_read(annotated, asked.reference))
        ),
        notes=(*known.notes, *source_notes, *layout_notes),
    )


def existing_files(*sources: Any) -> list[Path]:
    """Those that are not arrays, or names of columns."""
    paths = (
        Path(source).expanduser().absolute() for source in sources if isinstance(source, str | os.PathLike)
    )
    return [path for path in paths if os.path.exists(path)]  # noqa: PTH110  (never raises on an odd name)


def _read(data: Any, request: Request, progress: Progress) -> io.Dataset:
    """Columns that are named as labels or batch never become features."""
    if isinstance(data, Neighbors):
        data = data.to_sparse()
    roles = (request.joining.get(role) for role in ("labels", "batch"))
    named = [*request.reading["annotations"], *(name for name in roles if isinstance(name, str))]
    reading: dict[str, Any] = {"cells_in": "rows"} if request.is_graph else {}
    reading |= request.reading | {"annotations": named}
    return io.read(data, **reading)


def _with_annotations(obs: pd.DataFrame, annotations: pd.DataFrame) -> pd.DataFrame:
    """Joined by position, since cell ids may repeat."""
    others = obs[[name for name in obs if str(name) not in annotations]]
    columns = (table.reset_index(drop=True) for table in (annotations, others))
    return pd.concat(columns, axis=1).set_axis(obs.index)


def _annotations_of_chosen(table: pd.DataFrame, built: Built) -> pd.DataFrame:
    if len(built.rows) < len(table):
        table = table.iloc[built.rows]
        grouping = table.select_dtypes("category")
        table = table.assign(**{name: grouping[name].array.remove_unused_categories() for name in grouping})
    return table.assign(**{name: built.dataset.obs[name].to_numpy(float) for name in built.computed})


def _named_genes(colors: tuple[str, ...], annotations: pd.DataFrame, expression: Expression) -> pd.DataFrame:
    names = [name for name in colors if io.find_column(annotations, name) is None]
    return expression.of_genes(names).set_axis(annotations.index) if names else annotations[[]]


def _palettes(dataset: io.Dataset) -> dict[str, dict[str, str]]:
    """scanpy keeps a column's colours in uns["COLUMN_colors"], in the order of its categories."""
    return {
        str(name): dict(zip(map(str, values.cat.categories), map(str, colors), strict=False))
        for name, values in dataset.obs.select_dtypes("category").items()
        if np.ndim(colors := dataset.uns.get(f"{name}_colors", "")) == 1
    }


def _source(
    data: Any, request: Request, dataset: io.Dataset, known: io.Annotations, rows: np.ndarray, read: list[str]
) -> ReadInput:
    """`read` are the annotations that the reference's steps read."""
    own = set() if "metadata" in request.joining else set(map(str, dataset.obs))  # metadata can replace any
    joined = [name for name in read if name not in own and name in known.table]
    others = (*request.joining.values(), request.scoring.pairs, *request.layouts.values())
    return ReadInput(
        dataset,
        rows,
        _paths(data),
        [*dataset.paths, *existing_files(*others)],
        [name for name in (known.labels, known.batch) if name is not None and name in own],
        known.table[joined] if joined else None,
    )


def _paths(data: Any) -> InputPaths:
    """None unless every input is a file or a folder."""
    inputs = data if isinstance(data, list | tuple) else [data]
    if isinstance(data, Mapping):
        inputs = list(data.values())
    if not all(isinstance(each, str | os.PathLike) for each in inputs):
        return None
    paths = [os.path.abspath(Path(each).expanduser()) for each in inputs]  # noqa: PTH100  (keeps a link's name)
    if isinstance(data, Mapping):
        return dict(zip(map(str, data), paths, strict=True))
    return paths if isinstance(data, list | tuple) else paths[0]
