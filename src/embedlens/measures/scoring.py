"""Score many layouts against one reference."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from embedlens.errors import InputError
from embedlens.measures.catalog import CATALOG, FAMILIES, is_built_in, register_family
from embedlens.measures.controls import control_table
from embedlens.measures.curves import RnxCurve
from embedlens.measures.density import DensityAtEqualDepth, DensityCorrelation, depth_correlation
from embedlens.measures.distances import PairDistances, TripletAccuracy
from embedlens.measures.estimates import FOLDS
from embedlens.measures.family import Family, IrrelevantError, Measurement, UnavailableError
from embedlens.measures.geodesics import GeodesicCorrelation
from embedlens.measures.groups import GroupPurity, GroupReversals
from embedlens.measures.held_out import HeldOutOverlap
from embedlens.measures.labelled import LabelAccuracy, LabelCentroids
from embedlens.measures.local import Continuity, Overlap, Trustworthiness
from embedlens.measures.mixing import BatchMixing
from embedlens.measures.reliability import Reliability
from embedlens.measures.scores import Scores, ScoringOptions
from embedlens.measures.sides import HeldOut, LayoutSide, ReferenceSide
from embedlens.neighbors import Neighbors
from embedlens.numerics.memory import require_memory
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.space import Space
from embedlens.numerics.threads import parallel_map, use_threads

# In the order of the score table.
register_family(Overlap)
register_family(HeldOutOverlap)
register_family(Trustworthiness)
register_family(Continuity)
register_family(RnxCurve)
register_family(TripletAccuracy)
register_family(PairDistances)
register_family(GeodesicCorrelation)
register_family(DensityCorrelation)
register_family(DensityAtEqualDepth)
register_family(GroupPurity)
register_family(GroupReversals)
register_family(LabelAccuracy)
register_family(LabelCentroids)
register_family(BatchMixing)
register_family(Reliability)

YARDSTICK_MEASURES = (
    "overlap",
    "triplet_accuracy",
    "geodesic_correlation",
    "group_purity",
    "group_reversals",
    "density_correlation",
)

_TABLE_COLUMNS = [
    *("layout", "seed", "measure", "k", "value", "low", "high", "chance"),
    *("reference", "metric", "pairs", "ties", "n_scored", "in_reference", "groups_only"),
]
_LABEL_COLUMNS = ["layout", "label", "measure", "k", "value", "in_reference", "n_scored"]


def score_layouts(
    space: Space | None,
    layouts: Mapping[str, Any],
    *,
    labels: Any = None,
    clusters: Any = None,
    batch: Any = None,
    depth: np.ndarray | None = None,
    held_out: HeldOut | None = None,
    neighbors: Neighbors | None = None,
    options: ScoringOptions | None = None,
    seeds: Mapping[str, Sequence[int | None]] | None = None,
    reference: str = "the input",
    progress: Progress = silent,
) -> Scores:
    """Score each layout (n × q, or seeds × n × q, for any q) against `space`.

    labels, clusters, batch: one value for each cell; None or NaN where it is missing. Found clusters are the
        groups when there are no labels.
    depth: each cell's total counts.
    held_out: the same methods' layouts of half the genes.
    neighbors: the shared graph of `space`, which may be approximate. With no space it is the whole reference.
    seeds: the seed of each of a layout's arrays, for the table; 0, 1, ... if not given.
    reference: the reference's name, for the table.
    """
    if not layouts:
        raise InputError("There is no layout to score. Give at least one.")
    known = {"labels": labels, "clusters": clusters, "batch": batch, "depth": depth, "held_out": held_out}
    with use_threads():
        side = ReferenceSide(space, neighbors, options or ScoringOptions(), progress=progress, **known)
        by_name = {
            name: _seeds_of(side, name, rows, (seeds or {}).get(name)) for name, rows in layouts.items()
        }
        every_seed = [layout for group in by_name.values() for layout in group]
        families, left_out = prepare(side, every_seed)
        scored = _score_all(families, every_seed)
        cells = {name: [each.cells for each in scored if each.layout.name == name] for name in layouts}
        first_cells = {name: frames[0] for name, frames in cells.items()}
        controls = control_table(side, by_name, first_cells)
        follows_depth = depth_correlation(side)
    deviations = [result.estimate.deviations for each in scored for result in each.measurements]
    label_rows = [row for each in scored for row in each.label_rows]
    return Scores(
        table=_table(scored, reference, space.metric if space else "precomputed"),
        deviations=np.reshape(deviations, (-1, FOLDS)),
        cells=first_cells,
        labels=pd.DataFrame(label_rows, columns=_LABEL_COLUMNS).astype({"k": "Int64"}),
        curves=_curves(scored),
        controls=controls,
        samples=side.samples,
        left_out=left_out,
        notes=[*_sampling_notes(side), *side.notes],
        later_cells={name: frames[1:] for name, frames in cells.items() if len(frames) > 1},
        pair_selection=side.options.pairs if isinstance(side.options.pairs, str) else "list",
        depth_correlation=follows_depth,
        added_measures={
            name: asdict(CATALOG[name]) for name in side.options.measures if not is_built_in(name)
        },
    )


def yardstick(
    space: Space | None, layouts: Mapping[str, Any], *, options: ScoringOptions | None = None, **known: Any
) -> pd.DataFrame:
    """What the usual methods score on an audit's data: method, measure, k, value.

    `known` are the keywords of `score_layouts` that the audit itself was scored with.
    """
    options = options or ScoringOptions()
    measures = [name for name in YARDSTICK_MEASURES if name in options.measures] or options.measures
    table = score_layouts(space, layouts, options=replace(options, measures=measures), **known).table
    return table.rename(columns={"layout": "method"})[["method", "measure", "k", "value"]]


def _seeds_of(
    reference: ReferenceSide, name: str, rows: Any, seeds: Sequence[int | None] | None
) -> list[LayoutSide]:
    arrays = rows if np.ndim(rows) == 3 else [rows]
    numbered = enumerate(zip(count() if seeds is None else seeds, arrays, strict=False))
    return [LayoutSide(reference, name, seed, array, number == 0) for number, (seed, array) in numbered]


def prepare(reference: ReferenceSide, layouts: list[LayoutSide]) -> tuple[list[Family], dict[str, str]]:
    """The families of the wanted measures, and why any others are left out."""
    needs_ranks = reference.wants(*Trustworthiness.measures, *Continuity.measures, *RnxCurve.measures)
    n_tables = len(layouts) * (4 if needs_ranks else 1) + 4
    entries = max(len(reference.sample_at(k)) * k for k in reference.ks)
    require_memory(
        4 * n_tables * entries,
        f"Scoring {len(layouts)} layout(s) at k = {reference.ks[-1]:,}",
        "Use a smaller k or fewer seeds, or score a sample of the cells.",
    )
    families: list[Family] = []
    left_out: dict[str, str] = {}
    for kind in dict.fromkeys(FAMILIES[name] for name in reference.options.measures):
        wanted = [measure for measure in kind.measures if reference.wants(measure)]
        try:
            if CATALOG[wanted[0]].needs_features and not reference.has_features:
                raise UnavailableError("it needs features, and the reference is a neighbour graph")
            families.append(kind(reference, layouts))
        except UnavailableError as reason:
            was_asked_for = len(reference.options.measures) < len(CATALOG)
            if was_asked_for or not isinstance(reason, IrrelevantError):
                left_out |= dict.fromkeys(wanted, str(reason))
    return families, left_out


def measurements_of(families: list[Family], layout: LayoutSide) -> list[Measurement]:
    """Those that are wanted, in the catalogue's order."""
    order = layout.reference.options.measures
    wanted = [result for family in families for result in family.score(layout) if result.measure in order]
    return sorted(wanted, key=lambda result: order.index(result.measure))


@dataclass(frozen=True)
class _Scored:
    layout: LayoutSide
    measurements: list[Measurement]  # without their breakdowns, which are below
    cells: pd.DataFrame
    label_rows: list[tuple[Any, ...]]


def _score_all(families: list[Family], layouts: list[LayoutSide]) -> list[_Scored]:
    reference, done = layouts[0].reference, count(1)

    def score(layout: LayoutSide) -> _Scored:
        results = measurements_of(families, layout)
        label_rows = list(_label_rows(layout, results)) if layout.is_first and reference.labels else []
        reference.progress("scores", next(done), len(layouts))
        bare = [replace(result, by_cell={}, by_label=None) for result in results]
        return _Scored(layout, bare, _cells(reference, results), label_rows)

    return parallel_map(score, layouts)


def _cells(reference: ReferenceSide, results: list[Measurement]) -> pd.DataFrame:
    rows = reference.cells.rows
    ranked = np.searchsorted(rows, reference.ranked.rows)
    columns = {name: values for result in results for name, values in result.by_cell.items()}
    for name, values in columns.items():
        if isinstance(values, np.ndarray):
            columns[name] = np.full(len(rows), np.nan, np.float32)
            columns[name][ranked if len(values) < len(rows) else ...] = values
    return pd.DataFrame(columns, index=rows)


def _label_rows(layout: LayoutSide, results: list[Measurement]) -> Iterator[tuple[Any, ...]]:
    names = layout.reference.labels.names
    for result in results:
        if result.by_label is not None:
            found = result.by_label()
            in_reference = np.broadcast_to(found.in_reference, found.values.shape)
            for label, value, own, size in zip(names, found.values, in_reference, found.counts, strict=True):
                if size and not np.isnan(value):
                    yield layout.name, label, result.measure, result.k, value, own, size


def _table(scored: list[_Scored], reference: str, metric: str) -> pd.DataFrame:
    rows = [
        vars(result) | vars(result.estimate) | {"layout": each.layout.name}
        for each in scored
        for result in each.measurements
    ]
    table = pd.DataFrame(rows, columns=[*_TABLE_COLUMNS, "error"])
    error = table.pop("error")
    seeds = pd.array([each.layout.seed for each in scored for _ in each.measurements], "Int64")
    return table.astype({"k": "Int64"}).assign(
        seed=seeds, low=table.value - error, high=table.value + error, reference=reference, metric=metric
    )


def _curves(scored: list[_Scored]) -> pd.DataFrame:
    curves = [
        result.curve.assign(layout=each.layout.name)
        for each in scored
        for result in each.measurements
        if result.curve is not None
    ]
    if not curves:
        return pd.DataFrame(columns=["layout", "k", "rnx"])
    return pd.concat(curves).groupby(["layout", "k"], sort=False, as_index=False).mean()


def _sampling_notes(reference: ReferenceSide) -> Iterator[str]:
    n, cells, ranked = reference.n, reference.cells, reference.ranked
    if cells.share < 1:
        added = (
            f" Rare groups were topped up with {len(cells) - cells.n_uniform:,} more for their own scores."
        )
        yield (
            f"Scores come from a fixed sample of {cells.n_uniform:,} cells, each ranked exactly against all "
            f"{n:,}.{added if len(cells) > cells.n_uniform else ''}"
        )
    by_ranks = (
        *Trustworthiness.measures,
        *Continuity.measures,
        *RnxCurve.measures,
        *TripletAccuracy.measures,
    )
    if ranked is not cells and (reference.wants(*by_ranks) or len(reference.ks) > 1):
        yield (
            f"Trustworthiness, continuity, MRRE, R_NX, triplets and every k above {reference.ks[0]} use a "
            f"fixed sample of {ranked.n_uniform:,} cells, each ranked exactly against all {n:,}. Ask for a "
            f"sample of {n} to rank every cell."
        )
