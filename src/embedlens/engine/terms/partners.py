"""PaCMAP's far pairs (its "further pairs"). They are drawn once, and act on both ends."""

from dataclasses import dataclass

import numpy as np

from embedlens.engine.blocks import Blocks, pack_edges
from embedlens.engine.graphs import SMALL_DATA, symmetrize
from embedlens.engine.laws import Law
from embedlens.engine.problem import Force, Problem, Schedule
from embedlens.engine.terms.pairs import PairForce
from embedlens.engine.terms.ring import RingForce
from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.random import below, mix
from embedlens.numerics.threads import map_tiles

_ATTEMPTS = 100


@dataclass(frozen=True)
class FarPairs:
    """Each cell's partners are random cells other than its neighbours. In large data a partner is so rarely a
    neighbour that this is not checked.

    In the epochs of `redraw` they are drawn again, among cells within `radius` in the layout.
    """

    law: Law
    weight: Schedule
    count: int
    redraw: range = range(0)
    radius: float = np.inf

    def bind(self, problem: Problem) -> Force:
        if problem.n > SMALL_DATA and not self.redraw:
            return RingForce(self.law, self.count, problem)
        return _FarForce(self, problem)


class _FarForce(PairForce):
    def __init__(self, term: FarPairs, problem: Problem) -> None:
        self.term, self.problem = term, problem
        self.partners = draw_non_neighbors(problem, term.count, "far")
        super().__init__(both_ends(self.partners), term.law, problem.few_axes)

    def prepare(self, positions: np.ndarray, epoch: int) -> None:
        if epoch in self.term.redraw:
            near, key = self.problem.affinities.near.indices, self.problem.key("far", epoch)
            map_tiles(
                _draw_far, len(near), 2048, near, positions, float(self.term.radius), key, self.partners
            )
            self.blocks = both_ends(self.partners)


def draw_non_neighbors(problem: Problem, count: int, purpose: str) -> np.ndarray:
    """For each cell, distinct random cells that are not its neighbours; itself where too few exist."""
    partners = np.repeat(np.arange(problem.n, dtype=np.int32), count).reshape(problem.n, count)
    near = problem.affinities.near.indices
    map_tiles(_draw_far, problem.n, 2048, near, problem.start, np.inf, problem.key(purpose), partners)
    return partners


def both_ends(partners: np.ndarray) -> Blocks:
    edges = symmetrize(partners, np.ones(partners.shape, np.float32), merge=False)
    return pack_edges(edges.indptr, edges.indices, edges.data)


@inline
def other_than(row: int, bits: np.uint64, n: int) -> int:
    drawn = below(bits, n - 1)
    return drawn + (drawn >= row)


@inline
def squared_gap(points: np.ndarray, i: int, j: int) -> np.float32:
    squared = np.float32(0)
    for column in range(points.shape[1]):
        gap = points[i, column] - points[j, column]
        squared += gap * gap
    return squared


@kernel
def _draw_far(
    start: int,
    stop: int,
    near: np.ndarray,
    positions: np.ndarray,
    radius: float,
    key: int,
    partners: np.ndarray,
) -> None:
    """A slot for which no draw qualifies keeps its partner."""
    for row in range(start, stop):
        for slot in range(partners.shape[1]):
            for attempt in range(_ATTEMPTS):
                other = other_than(row, mix(mix(key, row), slot * _ATTEMPTS + attempt), len(near))
                if radius < np.inf and squared_gap(positions, row, other) > radius * radius:
                    continue
                clashes = 0
                for column in range(near.shape[1]):
                    clashes += near[row, column] == other
                for column in range(slot):
                    clashes += partners[row, column] == other
                if not clashes:
                    partners[row, slot] = other
                    break


def squared_gaps(points: np.ndarray, partners: np.ndarray) -> np.ndarray:
    """From each point to each of its partners."""
    squared = np.empty(partners.shape, np.float32)
    map_tiles(_measure, len(partners), 2048, points, partners, squared)
    return squared


@kernel
def _measure(start: int, stop: int, points: np.ndarray, partners: np.ndarray, squared: np.ndarray) -> None:
    for row in range(start, stop):
        for slot in range(partners.shape[1]):
            squared[row, slot] = squared_gap(points, row, partners[row, slot])
