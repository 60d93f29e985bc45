"""The numbers behind the charts and tables, which the page and the figures share."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from embedlens.measures import CATALOG, Measure
from embedlens.numerics.pca import pca
from embedlens.numerics.space import Space
from embedlens.report.names import measure_title
from embedlens.results import Record

DENSITY_BINS = 48
_SCREE_COMPONENTS = 20
_TOP_LOADINGS = 10
_FAR_PAIRS = 0.002  # the share of pairs that may lie beyond a density plot


@dataclass(frozen=True)
class Score:
    """One layout on one measure."""

    value: float  # the mean over seeds
    least: float
    most: float
    n_seeds: int
    error: float  # half of the 95% sampling interval, or NaN
    chance: float


@dataclass(frozen=True)
class ScoreRow:
    name: str
    k: int | None
    scores: dict[str, Score]  # by layout
    first: dict[str, Any]  # a row of the score table, for what every layout has in common

    @property
    def measure(self) -> Measure:
        return CATALOG[self.name]

    @property
    def title(self) -> str:
        return measure_title(self.name, self.k)

    @property
    def column(self) -> str:
        """Of the per-cell scores."""
        return self.name if self.k is None else f"{self.name}_{self.k}"

    @property
    def chance(self) -> float:
        return float(np.mean([score.chance for score in self.scores.values()]))


def score_rows(table: pd.DataFrame) -> list[ScoreRow]:
    """A row for each measure and k, in the catalogue's order."""
    grouped: dict[tuple[str, int | None], dict[str, list[Any]]] = {}
    for row in table.to_dict("records"):
        key = row["measure"], None if pd.isna(row["k"]) else int(row["k"])
        grouped.setdefault(key, {}).setdefault(row["layout"], []).append(row)
    rows = [
        ScoreRow(
            *key, {name: _score(seeds) for name, seeds in layouts.items()}, next(iter(layouts.values()))[0]
        )
        for key, layouts in grouped.items()
    ]
    return sorted(rows, key=lambda row: (list(CATALOG).index(row.name), row.k or 0))


def _score(seeds: list[dict[str, Any]]) -> Score:
    values, low, high, chance = np.array(
        [[seed[name] for seed in seeds] for name in ("value", "low", "high", "chance")], np.float64
    )
    return Score(
        values.mean(), values.min(), values.max(), len(seeds), (high - low).mean() / 2, chance.mean()
    )


def headline_rows(record: Record, rows: list[ScoreRow]) -> dict[str, ScoreRow]:
    """The measures that decide the first local verdict and the widest one, by a short title."""
    decided = record.verdicts.drop_duplicates("question").set_index("question")["measure"]
    wide = "global" if "global" in decided else "geodesic"
    titles = {"local": "Local", wide: "Global" if wide == "global" else "Paths"}
    return {
        title: next(row for row in rows if row.name == decided[question])
        for question, title in titles.items()
        if question in decided
    }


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
            title = f"PC{axis + 1}: {share:.1%} of reference"
            if self.of_features is not None and axis < len(self.of_features):
                title += f", {self.of_features[axis]:.1%} of feature"
            titles.append(f"{title} variance")
        return titles
