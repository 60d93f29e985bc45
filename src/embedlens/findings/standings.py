"""How layouts compare on one measure: who is best, who is as good, and who is behind."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from embedlens.findings.thresholds import ERRATIC_CELLS, SEED_ALLOWANCE
from embedlens.measures import Scores
from embedlens.measures.estimates import half_width

# A type that is cut into ribbons is still pure among its 15 nearest neighbours.
_DECIDED_AT_LARGEST_K = ("group_purity",)


@dataclass(frozen=True)
class Lead:
    """One layout's advantage over another, and the three bars that it must clear."""

    difference: float  # positive if the first is better, whichever way the measure runs
    interval: float  # half of the 95% interval of the paired difference; 0 for a measure that has none
    seed_range: float  # of both layouts, added
    margin: float
    seeds_were_tried: bool  # otherwise `seed_range` is an allowance

    @property
    def holds(self) -> bool:
        return self.difference > max(self.interval, self.seed_range, self.margin)


class Standings:
    """Some layouts on one measure at one k, each as its mean over seeds."""

    def __init__(self, scores: Scores, rows: pd.DataFrame, unverified: Collection[str]) -> None:
        """`rows` are indexed by their positions in `scores.table`."""
        self._scores, self._unverified = scores, unverified
        self._seeds = {str(name): seeds for name, seeds in rows.groupby("layout", sort=False)}
        self.measure: str = rows["measure"].iloc[0]
        self.k: int | None = None if pd.isna(rows["k"].iloc[0]) else int(rows["k"].iloc[0])
        description = scores.catalog[self.measure]
        self.margin, self._sign = description.margin, 1 if description.higher_is_better else -1
        means = {name: float(seeds["value"].mean()) for name, seeds in self._seeds.items()}
        self.values = dict(sorted(means.items(), key=lambda item: -self._sign * item[1]))  # best first
        self.best = next(iter(self.values))
        self.conditions: pd.Series = self._seeds[self.best].iloc[0]  # its reference, pairs, chance and so on

    @cached_property
    def behind(self) -> list[str]:
        """Those over which the best layout's lead holds."""
        return [name for name in self.values if self.lead(self.best, name).holds]

    @property
    def tied(self) -> list[str]:
        """The best layout, and those that cannot be told from it."""
        return [name for name in self.values if name not in self.behind]

    @property
    def runner_up(self) -> str | None:
        """The best layout's closest rival: one that is tied with it, if any is."""
        return next(iter(self.tied[1:] + self.behind), None)

    @property
    def beats_chance(self) -> bool:
        return not self.advantage(self.values[self.best], self.conditions["chance"]) <= self.margin

    @property
    def beats_groups_alone(self) -> bool:
        """Whether the best layout adds to knowing each cell's group. Only held-out overlap can deny it."""
        return not self.advantage(self.values[self.best], self.conditions["groups_only"]) <= self.margin

    def advantage(self, value: float, other: float) -> float:
        return self._sign * (value - other)

    def lead(self, first: str, second: str) -> Lead:
        pair = self._seeds[first], self._seeds[second]
        deviations = [self._scores.deviations[seeds.index].mean(axis=0) for seeds in pair]
        interval = float(np.nan_to_num(half_width(deviations[0] - deviations[1])))
        ranges = [float(np.ptp(seeds["value"])) for seeds in pair if len(seeds) > 1]
        allowance = SEED_ALLOWANCE.get(self.measure, 2 * self.margin)
        allowance *= 1 + ERRATIC_CELLS / len(self._scores.samples["cells"])
        # Beside a layout with several seeds, ours with one is PCA, which is deterministic and so has no seed
        # variance. A layout made elsewhere has some, which is unknown.
        n_unknown = sum(len(self._seeds[name]) == 1 and name in self._unverified for name in (first, second))
        seed_range = sum(ranges) + n_unknown * allowance / 2 if ranges else allowance
        difference = self.advantage(self.values[first], self.values[second])
        return Lead(difference, interval, seed_range, self.margin, bool(ranges))


@dataclass(frozen=True)
class Verdict:
    """The answer to one question, before it is put into words."""

    question: str  # local, global, geodesic, labels or density
    outcome: str  # leader, tie, unconfirmed (a lead that fails its second test), chance or alone
    deciding: Standings
    confirming: Standings | None  # on held-out genes, or at equal depth


@dataclass(frozen=True)
class Choice:
    """The layout to use for one purpose, before it is put into words."""

    purpose: str  # groups, relations or trajectory
    layout: str
    table: Standings  # of all layouts, on the measure that decided
    set_aside: list[str]  # layouts that score better, but have a severe finding
    finding: int | None  # the row of the findings' table that a reader most needs to know


def deciding_size(measure: str, sizes: pd.Series) -> int:
    """Of the neighbourhood sizes at which a measure was scored, the one that verdicts and advice quote."""
    return sizes.max() if measure in _DECIDED_AT_LARGEST_K else sizes.min()


def standings(
    scores: Scores,
    measure: str,
    k: int | None = None,
    *,
    among: Collection[str] | None = None,
    unverified: Collection[str] = (),
) -> Standings | None:
    """None if none of these layouts has this score.

    k: by default the least that was scored, or the largest for group purity.
    among: the layouts that compete, if not all.
    unverified: layouts made elsewhere.
    """
    table = scores.table.reset_index(drop=True)
    rows = table[(table["measure"] == measure) & table["value"].notna()]
    if among is not None:
        rows = rows[rows["layout"].isin(list(among))]
    if rows["k"].notna().any():
        rows = rows[rows["k"] == (deciding_size(measure, rows["k"]) if k is None else k)]
    return Standings(scores, rows, unverified) if len(rows) else None
