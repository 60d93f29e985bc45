"""The cells and pairs to score. They depend on no layout."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from embedlens.errors import InputError
from embedlens.measures.estimates import Estimate, Statistic, fold_sums, folds_of, half_width
from embedlens.numerics.jit import kernel
from embedlens.numerics.simd import squared_distance
from embedlens.numerics.space import Space
from embedlens.numerics.threads import map_tiles

PAIRS = 100_000

# A sample is topped up until each group has between these numbers of cells, or all that it has.
_FEWEST_IN_GROUP, _MOST_IN_GROUP = 30, 100
_MOST_ADDED = 30_000  # in all, which lowers the quota of a column with thousands of values
_PAIRS_A_LABEL = 2000


@dataclass(frozen=True)
class Categories:
    """Labels, clusters or batches as numbers."""

    names: list[str]
    codes: np.ndarray  # for each cell, its place in `names`, or −1

    @classmethod
    def of(cls, values: Any, n: int, what: str) -> Self:
        """From one value for each cell, None or NaN where it is missing. No values give no names."""
        if values is None:
            return cls([], np.full(n, -1, np.int32))
        if np.ndim(values) != 1 or len(values) != n:
            raise InputError(f"Give one {what} for each of the {n:,} cells; got shape {np.shape(values)}.")
        categories = pd.Categorical(values).remove_unused_categories()
        return cls([str(name) for name in categories.categories], categories.codes.astype(np.int32))

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def members(self) -> list[np.ndarray]:
        return self.positions(self.codes)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self) + 1)[1:]

    def positions(self, codes: np.ndarray) -> list[np.ndarray]:
        """For each category, the positions in `codes` that hold it."""
        counts = np.bincount(codes + 1, minlength=len(self) + 1)
        order = np.argsort((codes + 1).astype(np.min_scalar_type(len(counts))), kind="stable")  # a radix sort
        return np.split(order, np.cumsum(counts)[:-1])[1:]


@dataclass(frozen=True)
class CellSample:
    """A uniform sample of the cells, topped up with cells of the groups that it would nearly miss.

    Scores of the whole data use the uniform part. Scores of a group use all of its cells that are here.
    """

    rows: np.ndarray  # ascending
    is_uniform: np.ndarray
    n_cells: int  # in the whole data

    @classmethod
    def of_all(cls, n: int) -> Self:
        return cls(np.arange(n), np.ones(n, bool), n)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def n_uniform(self) -> int:
        return int(self.is_uniform.sum())

    @property
    def share(self) -> float:
        return self.n_uniform / self.n_cells

    def subsample(self, size: int, groups: Categories, rng: np.random.Generator) -> "CellSample":
        """`size` cells of the uniform part, and the top-up. The uniform draw does not depend on `groups`."""
        if size >= self.n_uniform:
            return self
        is_uniform = np.zeros(len(self), bool)
        is_uniform[np.flatnonzero(self.is_uniform)[rng.choice(self.n_uniform, size, replace=False)]] = True
        n_groups = max(1, len(groups))
        quota = min(np.clip(size // n_groups, _FEWEST_IN_GROUP, _MOST_IN_GROUP), _MOST_ADDED // n_groups)
        is_kept = is_uniform.copy()
        for members in groups.positions(groups.codes[self.rows]):
            others = members[~is_uniform[members]]
            n_missing = quota - (len(members) - len(others))
            if n_missing > 0:
                is_kept[rng.choice(others, min(n_missing, len(others)), replace=False)] = True
        return CellSample(self.rows[is_kept], is_uniform[is_kept], self.n_cells)


@dataclass(frozen=True)
class CellPairs:
    left: np.ndarray
    right: np.ndarray
    n_cells: int
    per_draw: int = 0  # consecutive pairs that share one drawn left cell; 0 if the list is complete

    def __len__(self) -> int:
        return len(self.left)

    def describe(self, selection: str) -> str:
        return f"{len(self):,} drawn {selection}" if self.per_draw else f"all {len(self):,} {selection}"

    def distances(self, space: Space) -> np.ndarray:
        return space.to_metric(squared_between(space, self.left, self.right[:, None])[:, 0])

    def estimate(self, statistic: Statistic) -> Estimate:
        """With the interval from resampling cells: pairs that share a cell are not independent."""
        value, influence = statistic
        if self.per_draw:
            by_draw = influence.reshape(-1, self.per_draw).sum(axis=1)
            deviations = fold_sums(folds_of(len(by_draw)), by_draw)
            return Estimate(value, deviations, half_width(deviations))
        folds = folds_of(self.n_cells)[np.concatenate([self.left, self.right])]
        return Estimate(value, fold_sums(folds, np.tile(influence, 2)), 0.0)


@dataclass(frozen=True)
class LabelPairs:
    """For each label, pairs that have an end in it."""

    pairs: CellPairs
    positions: list[np.ndarray]  # of each label's pairs

    @classmethod
    def among(cls, pairs: CellPairs, labels: Categories) -> Self:
        left, right = labels.codes[pairs.left], labels.codes[pairs.right]
        ends = np.column_stack([left, np.where(left == right, -1, right)]).ravel()
        return cls(pairs, [positions // 2 for positions in labels.positions(ends)])

    @classmethod
    def from_ends(cls, own: np.ndarray, other: np.ndarray, labels: Categories) -> Self:
        """From pairs drawn for the labels of their `own` ends."""
        # A pair inside a label can be drawn from either end, so only one of the two ways counts.
        is_kept = (labels.codes[own] != labels.codes[other]) | (own < other)
        own, other = own[is_kept], other[is_kept]
        return cls(CellPairs(other, own, len(labels.codes)), labels.positions(labels.codes[own]))


class PairPool:
    """The pairs of cells within one group, or else between two. Cells of group −1 take no part."""

    def __init__(self, groups: np.ndarray, *, between: bool = False) -> None:
        self._n_cells, self._between = len(groups), between
        # Cells are lined up by group, and known by their places in that line.
        self._cells = np.argsort(groups, kind="stable")[np.count_nonzero(groups < 0) :].astype(np.int32)
        sizes = np.bincount(groups[self._cells])
        self._group_size = np.repeat(sizes, sizes)
        self._group_start = np.repeat(np.cumsum(sizes) - sizes, sizes)
        self._n_partners = len(self._cells) - self._group_size if between else self._group_size - 1

    def draw(self, n_draws: int, rng: np.random.Generator) -> CellPairs:
        """PAIRS equally likely pairs from `n_draws` left cells, or every pair if there are no more."""
        cells, n_partners = self._cells, self._n_partners
        ends = np.cumsum(n_partners)
        if n_partners.sum() <= 2 * PAIRS:
            left = np.repeat(np.arange(len(cells)), n_partners)
            right = self._partner(left, np.arange(len(left)) - (ends - n_partners)[left])
            return CellPairs(cells[left[left < right]], cells[right[left < right]], self._n_cells)
        per_draw = PAIRS // n_draws
        left = np.searchsorted(ends, rng.integers(ends[-1], size=n_draws), side="right").repeat(per_draw)
        right = self._partner(left, rng.integers(n_partners[left]))
        return CellPairs(cells[left], cells[right], self._n_cells, per_draw)

    def draw_by_label(self, labels: Categories, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """As many pairs for a rare label as for a common one: their ends in the label, and the other ends."""
        own = [np.empty(0, np.int64)]
        count = np.clip(PAIRS // max(1, len(labels)), 50, _PAIRS_A_LABEL)
        for places in labels.positions(labels.codes[self._cells]):
            weights = self._n_partners[places]
            if weights.any():
                own.append(rng.choice(places, count, p=weights / weights.sum()))
        left = np.concatenate(own)
        return self._cells[left], self._cells[self._partner(left, rng.integers(self._n_partners[left]))]

    def _partner(self, place: np.ndarray, number: np.ndarray) -> np.ndarray:
        """The place of a cell's partner with this number, skipping its group or else itself."""
        start = self._group_start[place]
        if self._between:
            return np.where(number < start, number, number + self._group_size[place])
        return np.where(start + number < place, start + number, start + number + 1)


def draw_triplets(cells: np.ndarray, n: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """For each cell, `count` couples of two other cells, as 2 × cells × count."""
    first = rng.integers(n - 1, size=(len(cells), count), dtype=np.int32)
    second = rng.integers(n - 2, size=first.shape, dtype=np.int32)
    second += second >= first
    others = np.stack([first, second])
    others += others >= cells[:, None]
    return others


def squared_between(space: Space, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Float64 squared distances from rows[i] to others[i, j]."""
    rows, others = (np.ascontiguousarray(indices, np.int32) for indices in (rows, others))
    squared = np.empty(others.shape)
    tile = 1 + 2**22 // (others.shape[1] * (space.exact.shape[1] + 8))
    map_tiles(_fill_squared, len(rows), tile, space.exact, rows, others, squared)
    return squared


@kernel
def _fill_squared(
    start: int, stop: int, exact: np.ndarray, rows: np.ndarray, others: np.ndarray, out: np.ndarray
) -> None:
    for line in range(start, stop):
        for column in range(others.shape[1]):
            out[line, column] = squared_distance(exact, rows[line], exact, others[line, column])
