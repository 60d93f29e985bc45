"""Score many layouts against one reference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from embedlens.errors import InputError
from embedlens.measures.catalog import CATALOG
from embedlens.measures.controls import control_table
from embedlens.measures.curves import Curves
from embedlens.measures.distances import Distances, Triplets
from embedlens.measures.dubious import Reliability
from embedlens.measures.estimates import FOLDS
from embedlens.measures.family import Family, Result, UnavailableError
from embedlens.measures.geodesics import Geodesics
from embedlens.measures.labelled import Centroids, Votes
from embedlens.measures.local import Density, Intruders, Overlap, Tears
from embedlens.measures.scores import Scores, ScoringOptions
from embedlens.measures.setting import Picture, Setting
from embedlens.neighbors import Neighbors
from embedlens.numerics.memory import require_memory
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.space import Space
from embedlens.numerics.threads import parallel_map, use_threads

_FAMILIES = (
    Overlap,
    Intruders,
    Tears,
    Curves,
    Triplets,
    Distances,
    Geodesics,
    Density,
    Votes,
    Centroids,
    Reliability,
)
_TABLE_COLUMNS = (
    "layout seed measure k value low high chance reference metric pairs ties n_scored in_reference"
)
_LABEL_COLUMNS = "layout label measure k value in_reference n_scored"


def score_layouts(
    space: Space | None,
    layouts: Mapping[str, Any],
    *,
    labels: Any = None,
    neighbors: Neighbors | None = None,
    options: ScoringOptions | None = None,
    seeds: Mapping[str, Sequence[int | None]] | None = None,
    n_seeds: int | None = None,
    reference: str = "the input",
    progress: Progress = silent,
) -> Scores:
    """Score each layout (n × q, or seeds × n × q, for any q) against `space`.

    labels: one for each cell; None or NaN where it is missing.
    neighbors: the shared graph of `space`, which may be approximate. With no space it is the whole reference.
    seeds: the seed of each of a layout's arrays, for the table; 0, 1, ... if not given.
    n_seeds: seeds asked for a method; by default the most that a layout has. See ScoringOptions.sample.
    reference: the reference's name, for the table.
    """
    if not layouts:
        raise InputError("There is no layout to score. Give at least one.")
    layouts = {name: rows if np.ndim(rows) == 3 else [rows] for name, rows in layouts.items()}
    n_seeds = n_seeds or max(map(len, layouts.values()))
    with use_threads():
        setting = Setting(space, neighbors, labels, options or ScoringOptions(), progress, n_seeds)
        by_name = {
            name: _pictures(setting, name, rows, (seeds or {}).get(name)) for name, rows in layouts.items()
        }
        pictures = [picture for group in by_name.values() for picture in group]
        families, left_out = prepare(setting, pictures)
        scored = _score_all(families, pictures)
        cells = {each.picture.name: each.cells for each in scored if each.picture.is_first}
        controls = control_table(setting, by_name, cells)
    deviations = [result.estimate.deviations for each in scored for result in each.results]
    label_rows = [row for each in scored for row in each.label_rows]
    return Scores(
        table=_table(scored, reference, space.metric if space else "precomputed"),
        deviations=np.reshape(deviations, (-1, FOLDS)),
        cells=cells,
        labels=pd.DataFrame(label_rows, columns=_LABEL_COLUMNS.split()).astype({"k": "Int64"}),
        curves=_curves(scored),
        controls=controls,
        samples=setting.samples,
        left_out=left_out,
        notes=setting.notes,
    )


def _pictures(setting: Setting, name: str, arrays: Any, seeds: Sequence[int | None] | None) -> list[Picture]:
    numbered = enumerate(zip(count() if seeds is None else seeds, arrays, strict=False))
    return [Picture(setting, name, seed, rows, is_first=number == 0) for number, (seed, rows) in numbered]


def prepare(setting: Setting, pictures: list[Picture]) -> tuple[list[Family], dict[str, str]]:
    """The families of the wanted measures, and why any others are left out."""
    tables = len(pictures) * (3 if setting.wants(*Intruders.measures, *Tears.measures) else 1) + 4
    require_memory(
        4 * tables * len(setting.cells) * setting.ks[-1],
        f"Scoring {len(pictures)} layout(s) at k = {setting.ks[-1]:,}",
        "Use a smaller k or fewer seeds, or score a sample of the cells.",
    )
    families: list[Family] = []
    left_out: dict[str, str] = {}
    for kind in _FAMILIES:
        wanted = [measure for measure in kind.measures if setting.wants(measure)]
        try:
            if wanted and CATALOG[wanted[0]].needs_features and not setting.has_features:
                raise UnavailableError("it needs features, and the reference is a neighbour graph")
            if wanted:
                families.append(kind(setting, pictures))
        except UnavailableError as reason:
            left_out |= dict.fromkeys(wanted, str(reason))
    return families, left_out


def results_of(families: list[Family], picture: Picture) -> list[Result]:
    """The wanted results, in the catalogue's order."""
    order = picture.setting.options.measures
    results = [result for family in families for result in family.score(picture) if result.measure in order]
    return sorted(results, key=lambda result: order.index(result.measure))


@dataclass(frozen=True)
class _Scored:
    picture: Picture
    results: list[Result]
    cells: pd.DataFrame | None
    label_rows: list[tuple[Any, ...]]


def _score_all(families: list[Family], pictures: list[Picture]) -> list[_Scored]:
    setting, done = pictures[0].setting, count(1)

    def score(picture: Picture) -> _Scored:
        results = results_of(families, picture)
        cells = _cells(results, setting.cells) if picture.is_first else None
        label_rows = _label_rows(picture, results) if picture.is_first and setting.label_names else []
        setting.progress("scores", next(done), len(pictures))
        return _Scored(
            picture, [replace(each, by_cell={}, by_label=None) for each in results], cells, label_rows
        )

    return parallel_map(score, pictures)


def _cells(results: list[Result], rows: np.ndarray) -> pd.DataFrame:
    columns = {
        name: values.astype(np.float32) if isinstance(values, np.ndarray) else values
        for result in results
        for name, values in result.by_cell.items()
    }
    return pd.DataFrame(columns, index=rows)


def _label_rows(picture: Picture, results: list[Result]) -> list[tuple[Any, ...]]:
    rows = []
    for result in results:
        if result.by_label is not None:
            found = result.by_label()
            in_reference = np.broadcast_to(found.in_reference, found.values.shape)
            columns = zip(picture.setting.label_names, found.values, in_reference, found.counts, strict=True)
            rows += [
                (picture.name, label, result.measure, result.k, value, own, size)
                for label, value, own, size in columns
                if size and not np.isnan(value)
            ]
    return rows


def _table(scored: list[_Scored], reference: str, metric: str) -> pd.DataFrame:
    rows = [
        vars(result) | vars(result.estimate) | {"layout": each.picture.name}
        for each in scored
        for result in each.results
    ]
    table = pd.DataFrame(rows, columns=[*_TABLE_COLUMNS.split(), "error"])
    error = table.pop("error")
    seeds = pd.array([each.picture.seed for each in scored for _ in each.results], "Int64")
    return table.astype({"k": "Int64"}).assign(
        seed=seeds, low=table.value - error, high=table.value + error, reference=reference, metric=metric
    )


def _curves(scored: list[_Scored]) -> pd.DataFrame:
    curves = [
        result.curve.assign(layout=each.picture.name)
        for each in scored
        for result in each.results
        if result.curve is not None
    ]
    if not curves:
        return pd.DataFrame(columns=["layout", "k", "rnx"])
    return pd.concat(curves).groupby(["layout", "k"], sort=False, as_index=False).mean()
