"""A law summed over a fixed list of weighted pairs."""

from dataclasses import dataclass

import numpy as np

from embedlens.engine.blocks import Blocks
from embedlens.engine.laws import Law, force_of, kernel_for
from embedlens.engine.problem import Force, Problem, Schedule
from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.simd import WIDTH, Lanes, clip, dot, gather_points, load, scatter_add_points

TINY = 1e-12  # added to squared distances, so that a law need not guard against 0


@dataclass(frozen=True)
class Attraction:
    """A law along the graph's edges, times their weights."""

    law: Law
    weight: Schedule
    limit: float | None = None  # on each coordinate of one pair's force

    def bind(self, problem: Problem) -> Force:
        force = PairForce(problem.attachments.blocks, self.law, problem.axes, self.limit)
        force.stiffness = float(
            problem.attachments.mass.mean(dtype=np.float64) * abs(self.law.force(1.0)) * 2
        )
        return force


class PairForce(Force):
    def __init__(self, blocks: Blocks, law: Law, axes: tuple[int, ...], limit: float | None = None) -> None:
        self.blocks, self.law, self.axes, self.limit = blocks, law, axes, limit
        self._kernel = kernel_for(_add_pairs, law)

    def add(self, start: int, stop: int, positions: np.ndarray, weight: float, forces: np.ndarray) -> None:
        self._kernel(start, stop, positions, *self.blocks, self.law, weight, self.limit, self.axes, forces)


@inline
def pair_force(gap: Lanes, law: Law, weight: Lanes, limit: float | None) -> Lanes:
    coefficient = force_of(law, dot(gap, gap) + TINY)
    if limit is None:
        return gap * (coefficient * weight)
    return clip(gap * coefficient, limit) * weight


@kernel
def _add_pairs(
    start: int,
    stop: int,
    positions: np.ndarray,
    heads: np.ndarray,
    offsets: np.ndarray,
    tails: np.ndarray,
    weights: np.ndarray,
    law: Law,
    weight: float,
    limit: float | None,
    axes: tuple[int, ...],
    forces: np.ndarray,
) -> None:
    for block in range(start // WIDTH, stop // WIDTH):
        cells = gather_points(positions, heads, block * WIDTH, axes)
        summed = cells * 0
        for at in range(offsets[block], offsets[block + 1], WIDTH):
            summed += pair_force(
                cells - gather_points(positions, tails, at, axes), law, load(weights, at), limit
            )
        scatter_add_points(forces, heads, block * WIDTH, summed * weight)
