"""What to score, and the plain record of the result."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from embedlens.errors import InputError, check_choice, check_number
from embedlens.measures.catalog import CATALOG, Measure

DEFAULT_K = (15, 65)
SCORE_ALL_UP_TO = 100_000
SAMPLED_CELLS = 10_000
RANK_ALL_UP_TO = 15_000  # far ranks cost n² in all
RANKED_CELLS = 2500  # gives overlap to about ±0.006, a third of its practical margin
PAIR_SELECTIONS = ("all", "within", "between")
CONVENTIONS = ("usual", "published")


@dataclass(frozen=True, eq=False)
class ScoringOptions:
    """k: neighbourhood sizes; each is lowered to what the data allows.
    pairs: "all", "within" a label, "between" labels, or an m × 2 array of row numbers.
    conventions: "published" counts a cell as its own neighbour in overlap, and squares distances for
        Pearson and EMD.
    sample: how many cells to score. None is all of them up to SCORE_ALL_UP_TO, and SAMPLED_CELLS above.
        Far ranks, triplets and every k but the least use RANKED_CELLS above RANK_ALL_UP_TO.
    measures: names from CATALOG, or None for all that are registered. Only the work that they need is done.
    sample_seed: keys the draws of cells, pairs and triplets. It has nothing to do with layouts' seeds.
    """

    k: tuple[int, ...] = DEFAULT_K
    pairs: Any = "all"
    conventions: str = "usual"
    sample: int | None = None
    measures: Any = None
    sample_seed: int = 0

    def __post_init__(self) -> None:
        sizes = _as_tuple("k", self.k)
        measures = _as_tuple("measures", CATALOG if self.measures is None else self.measures)
        for k in sizes:
            check_number("k", k, 1, whole=True)
        for measure in measures:
            check_choice("measure", measure, CATALOG)
        check_choice("conventions", self.conventions, CONVENTIONS)
        check_number("sample_seed", self.sample_seed, 0, whole=True)
        if self.sample is not None:
            check_number("The number of cells to score", self.sample, 10, whole=True)
        if isinstance(self.pairs, str):
            check_choice("pair selection", self.pairs, PAIR_SELECTIONS)
        object.__setattr__(self, "k", tuple(sorted({int(k) for k in sizes})))
        object.__setattr__(self, "measures", tuple(name for name in CATALOG if name in measures))

    def check(self, n_cells: int, *, has_labels: bool) -> None:
        """Refuse a pair selection that this data cannot serve."""
        if isinstance(self.pairs, str):
            if self.pairs != "all" and not has_labels:
                raise InputError(f"Pairs {self.pairs} labels need labels. Name a label column, or use 'all'.")
            return
        pairs = np.asarray(self.pairs)
        if pairs.ndim != 2 or pairs.shape[1] != 2 or len(pairs) < 3 or pairs.dtype.kind not in "iu":
            raise InputError(
                f"A list of pairs needs 3 or more rows of two row numbers; got {pairs.dtype} {pairs.shape}."
            )
        bad = ((pairs < 0) | (pairs >= n_cells)).any(axis=1) | (pairs[:, 0] == pairs[:, 1])
        if bad.any():
            raise InputError(
                f"A pair must name two different rows from 0 to {n_cells - 1:,}. {bad.sum():,} do(es) not, "
                f"the first being {pairs[bad.argmax()].tolist()}."
            )


def _as_tuple(name: str, values: Any) -> tuple[Any, ...]:
    values = tuple(values) if isinstance(values, Iterable) and not isinstance(values, str) else (values,)
    if not values:
        raise InputError(f"{name} is empty. Give at least one, or leave it out for the default.")
    return values


@dataclass(frozen=True, eq=False)
class Scores:
    """table: a row for each layout, seed, measure and k (nullable integers). Columns: layout, seed, measure,
        k, value, low, high (95% sampling interval; equal to the value when nothing was sampled), chance,
        reference, metric, pairs, ties, n_scored, in_reference (the reference's own label accuracy, purity or
        batch mixing), groups_only (the held-out overlap of knowing each cell's group and nothing more).
    deviations: a row for each row of `table`: what each fold of cells adds to the value. The difference of
        two rows gives the paired interval.
    cells: for each layout's first seed, a frame indexed by the row numbers of the scored cells, with columns
        such as overlap_15, trustworthiness_15, triplet_accuracy, reliability and reliability_flag
        ("dubious", "unclear" or "trustworthy").
    labels: for first seeds: layout, label, measure, k, value, in_reference, n_scored. Empty without labels.
    curves: layout, k, rnx (mean over seeds), at about 100 values of k.
    controls: a row a layout: layout, k, seed_overlap (neighbours that two seeds' pictures share; NaN for
        one seed), pca_correlation (rank correlation of its distances with the PCA layout's), dubious_share.
    samples: "cells" (scored rows), "ranked_cells" (those that have far ranks, triplets and the larger k;
        the rest have NaN) and, where they were needed, "pairs" (m × 2 rows), "pair_distances" (in
        the reference), "curve_cells", "geodesic_sources" and "landmarks".
    left_out: {measure: why it could not be given}.
    notes: sentences on sampling, lowered k and disconnected graphs.
    later_cells: for each layout, a frame like those of `cells` for each seed after the first.
    pair_selection: one of PAIR_SELECTIONS, or "list".
    depth_correlation: Spearman of depth with the reference's distance to the k-th neighbour, or NaN.
    added_measures: the fields of each Measure that was registered from outside the package.
    """

    table: pd.DataFrame
    deviations: np.ndarray
    cells: dict[str, pd.DataFrame]
    labels: pd.DataFrame
    curves: pd.DataFrame
    controls: pd.DataFrame
    samples: dict[str, np.ndarray]
    left_out: dict[str, str]
    notes: list[str]
    later_cells: dict[str, list[pd.DataFrame]] = field(default_factory=dict)
    pair_selection: str = "all"
    depth_correlation: float = np.nan
    added_measures: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def catalog(self) -> dict[str, Measure]:
        """CATALOG, and the outside measures of these scores even if this process has not registered them."""
        return CATALOG | {name: Measure(**fields) for name, fields in self.added_measures.items()}

    def cells_of(self, layout: str, seed_index: int = 0) -> pd.DataFrame | None:
        """One seed's scores by cell, or None if they were not kept."""
        frames = [self.cells[layout], *self.later_cells.get(layout, [])]
        return frames[seed_index] if seed_index < len(frames) else None
