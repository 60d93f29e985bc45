"""The numbers behind the charts and tables, which the page and the figures share."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from embedlens.findings.words.layouts import METHOD_TITLES
from embedlens.measures import Measure
from embedlens.numerics.pca import pca
from embedlens.numerics.space import Space
from embedlens.report.names import measure_title
from embedlens.results import Record

DENSITY_BINS = 48
_HEADLINES = {
    "Local": ("overlap",),
    "Global": ("triplet_accuracy", "spearman"),
    "Paths": ("geodesic_correlation",),
}
_SCREE_COMPONENTS = 20
_TOP_LOADINGS = 10
_FAR_PAIRS = 0.002  # the share of pairs that may lie beyond a density plot


@dataclass(frozen=True)
class SeedScores:
    """One layout on one measure."""

    values: np.ndarray  # of each seed
    error: float  # half of the 95% sampling interval, or NaN
    chance: float

    @property
    def value(self) -> float:
        return float(self.values.mean())

    @property
    def least(self) -> float:
        return float(self.values.min())

    @property
    def most(self) -> float:
        return float(self.values.max())

    @property
    def n_seeds(self) -> int:
        return len(self.values)


@dataclass(frozen=True)
class ScoreRow:
    name: str
    k: int | None
    title: str
    measure: Measure
    scores: dict[str, SeedScores]  # by layout; a measure need not have every layout
    first: dict[str, Any]  # a row of the score table, for what every layout has in common

    @property
    def column(self) -> str:
        """Of the per-cell scores."""
        return self.name if self.k is None else f"{self.name}_{self.k}"

    @property
    def chance(self) -> float | None:
        """None where each layout has a chance level of its own."""
        return None if self.measure.chance_by_layout else self.first["chance"]


def score_rows(record: Record, table: pd.DataFrame | None = None) -> list[ScoreRow]:
    """A row for each measure and k of the record's scores, or of `table`, in the catalogue's order."""
    catalog = record.scores.catalog
    grouped: dict[tuple[str, int | None], dict[str, list[Any]]] = {}
    for row in (record.scores.table if table is None else table).to_dict("records"):
        key = row["measure"], None if pd.isna(row["k"]) else int(row["k"])
        grouped.setdefault(key, {}).setdefault(row["layout"], []).append(row)
    rows = []
    for (name, k), layouts in grouped.items():
        scores = {layout: _seed_scores(seeds) for layout, seeds in layouts.items()}
        first = next(iter(layouts.values()))[0]
        rows.append(ScoreRow(name, k, measure_title(name, k, record), catalog[name], scores, first))
    return sorted(rows, key=lambda row: (list(catalog).index(row.name), row.k or 0))


def _seed_scores(seeds: list[dict[str, Any]]) -> SeedScores:
    values, low, high, chance = np.array(
        [[seed[name] for seed in seeds] for name in ("value", "low", "high", "chance")], np.float64
    )
    return SeedScores(values, (high - low).mean() / 2, chance.mean())


def headline_rows(rows: list[ScoreRow]) -> dict[str, ScoreRow]:
    """The scores that stand beside each picture, by a short title: each measure at its smallest k."""
    by_name = {row.name: row for row in reversed(rows)}
    found = {
        title: next((by_name[name] for name in names if name in by_name), None)
        for title, names in _HEADLINES.items()
    }
    if found["Global"] is not None:
        del found["Paths"]
    return {title: row for title, row in found.items() if row is not None}


def yardstick_rows(record: Record) -> dict[str, dict[str, float]]:
    """In an audit: what the usual methods score on the same data, by the titles of measure and method."""
    found: dict[str, dict[str, float]] = {}
    for row in () if record.yardstick is None else record.yardstick.itertuples():
        method = METHOD_TITLES.get(row.method, row.method)
        found.setdefault(measure_title(row.measure, row.k, record), {})[method] = row.value
    return found


def label_scores(record: Record, row: ScoreRow) -> pd.DataFrame:
    """Labels × layouts on one measure, for first seeds. Empty if it has no value by label."""
    table = record.scores.labels
    table = table[
        (table["measure"] == row.name) & (table["k"].isna() if row.k is None else table["k"] == row.k)
    ]
    table = table.assign(label=table["label"].astype(str))
    matrix = table.pivot(index="label", columns="layout", values="value")
    return matrix.reindex(index=table["label"].unique(), columns=list(record.layouts))


@dataclass(frozen=True)
class DistanceDensity:
    counts: np.ndarray  # of pairs: bins of layout distance × bins of reference distance, both from zero
    reference_limit: float


def distance_densities(record: Record) -> dict[str, DistanceDensity]:
    """For each layout's first seed, over the pairs that were scored. Empty if there are none."""
    samples = record.scores.samples
    if "pair_distances" not in samples:
        return {}
    true_bins, limit = _binned(samples["pair_distances"])
    densities = {}
    for name, layout in record.layouts.items():
        first, second = (layout.coordinates[0].take(rows, axis=0) for rows in samples["pairs"].T)
        drawn_bins, _ = _binned(np.hypot(*(first - second).T))
        counts = np.bincount(drawn_bins * (DENSITY_BINS + 1) + true_bins, minlength=(DENSITY_BINS + 1) ** 2)
        densities[name] = DistanceDensity(counts.reshape(DENSITY_BINS + 1, -1)[:-1, :-1], limit)
    return densities


def _binned(distances: np.ndarray) -> tuple[np.ndarray, float]:
    """Distances beyond the limit go to one extra bin."""
    near = distances[distances <= 20 * np.median(distances)]  # one far outlier is in many pairs of small data
    limit = 1.05 * float(np.quantile(near, 1 - _FAR_PAIRS) or distances.max()) or 1.0
    return np.minimum(distances / limit * DENSITY_BINS, DENSITY_BINS).astype(np.intp), limit


@dataclass(frozen=True)
class Spectrum:
    """The reference's own principal components."""

    shares: np.ndarray  # of the reference's variance, for the leading components
    of_features: np.ndarray | None  # the first two's share of the variance before PCA
    loadings: dict[str, pd.Series]  # for the first two: the features that weigh most, by falling weight

    @classmethod
    def of(cls, record: Record) -> Self | None:
        """None for a graph alone."""
        reference = record.reference
        if not reference.X.shape[1]:
            return None
        axes = reference.leading_axes()
        count = min(_SCREE_COMPONENTS, reference.X.shape[1], len(reference.X) - 1)
        components = pca(Space.of(reference.X, reference.metric).exact, count)
        columns = {} if axes.loadings is None else axes.loadings
        loadings = {
            str(name): weights.iloc[np.argsort(-np.abs(weights.to_numpy()))[:_TOP_LOADINGS]].sort_values(
                ascending=False
            )
            for name, weights in columns.items()
        }
        return cls(components.variance / components.total_variance, axes.share_of_features, loadings)

    @property
    def axis_titles(self) -> list[str]:
        titles = []
        for axis, share in enumerate([*self.shares, 0.0][:2]):
            title = f"PC{axis + 1}: {share:.1%} of the variance"
            if self.of_features is not None and axis < len(self.of_features):
                title += f" ({self.of_features[axis]:.1%} before PCA)"
            titles.append(title)
        return titles
