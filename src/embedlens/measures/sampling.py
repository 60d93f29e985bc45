"""The cells and pairs to score. They depend on no layout."""

from dataclasses import dataclass

import numpy as np

from embedlens.measures.estimates import Estimate, Statistic, fold_sums, folds_of, half_width
from embedlens.numerics.jit import kernel
from embedlens.numerics.simd import squared_distance
from embedlens.numerics.space import Space
from embedlens.numerics.threads import map_tiles

PAIRS = 100_000


@dataclass(frozen=True)
class Pairs:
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
        value, influence = statistic
        if self.per_draw:
            by_draw = influence.reshape(-1, self.per_draw).sum(axis=1)
            deviations = fold_sums(folds_of(len(by_draw)), by_draw)
            return Estimate(value, deviations, half_width(deviations))
        folds = folds_of(self.n_cells)[np.concatenate([self.left, self.right])]
        return Estimate(value, fold_sums(folds, np.tile(influence, 2)), 0.0)


def draw_pairs(groups: np.ndarray, n_draws: int, rng: np.random.Generator, *, between: bool = False) -> Pairs:
    """Pairs within one group, or between two, each equally likely; all of them if they are few.

    Cells of group −1 take no part.
    """
    cells = np.argsort(groups, kind="stable")[np.count_nonzero(groups < 0) :].astype(np.int32)
    sizes = np.bincount(groups[cells])
    own_size, own_start = np.repeat(sizes, sizes), np.repeat(np.cumsum(sizes) - sizes, sizes)
    n_partners = len(cells) - own_size if between else own_size - 1
    ends = np.cumsum(n_partners)

    def partner(of: np.ndarray, number: np.ndarray) -> np.ndarray:
        if between:
            return number + own_size[of] * (number >= own_start[of])
        return own_start[of] + number + (own_start[of] + number >= of)

    if n_partners.sum() <= 2 * PAIRS:
        left = np.repeat(np.arange(len(cells)), n_partners)
        right = partner(left, np.arange(len(left)) - (ends - n_partners)[left])
        return Pairs(cells[left[left < right]], cells[right[left < right]], len(groups))
    per_draw = PAIRS // n_draws
    left = np.searchsorted(ends, rng.integers(ends[-1], size=n_draws), side="right").repeat(per_draw)
    return Pairs(cells[left], cells[partner(left, rng.integers(n_partners[left]))], len(groups), per_draw)


def draw_triplets(cells: np.ndarray, n: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """For each cell, `count` couples of two other cells: the lower rows, then the higher ones."""
    first = rng.integers(n - 1, size=(len(cells), count), dtype=np.int32)
    second = rng.integers(n - 2, size=first.shape, dtype=np.int32)
    second += second >= first
    others = np.hstack([np.minimum(first, second), np.maximum(first, second)])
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
