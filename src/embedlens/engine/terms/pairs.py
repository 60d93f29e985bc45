"""A law summed over a fixed list of weighted pairs."""

from dataclasses import dataclass

import numpy as np

from embedlens.engine.blocks import Blocks
from embedlens.engine.laws import TINY, Law, force_of, kernel_for
from embedlens.engine.problem import Force, Problem, Schedule
from embedlens.engine.terms import many_axes
from embedlens.engine.workers import share, tiled
from embedlens.numerics.jit import inline
from embedlens.numerics.simd import (
    WIDTH,
    Lanes,
    clip,
    dot,
    first_half,
    gather_points,
    load,
    prefetch,
    scatter_add_points,
    second_half,
    stack,
    stack_tables,
)

_AHEAD = 1024  # edges; the processor alone fetches them too late


@dataclass(frozen=True)
class Attraction:
    """A law along the graph's edges, times their weights."""

    law: Law
    weight: Schedule
    limit: float | None = None  # on each coordinate of one pair's force

    def bind(self, problem: Problem) -> Force:
        force = PairForce(problem.affinities.blocks, self.law, problem.few_axes, self.limit)
        force.stiffness = float(
            problem.affinities.weighted_degree.mean(dtype=np.float64) * abs(self.law.force(1.0)) * 2
        )
        return force


class PairForce(Force):
    def __init__(self, blocks: Blocks, law: Law, axes: tuple[int, ...], limit: float | None = None) -> None:
        self.blocks, self.law, self.axes, self.limit = blocks, law, axes, limit
        self._kernel = kernel_for(_add_pairs if axes else _add_pairs_in_many_axes, law)

    def add(self, start: int, stop: int, positions: np.ndarray, weight: float, forces: np.ndarray) -> None:
        share(
            self._kernel,
            start,
            stop,
            positions,
            *self.blocks,
            self.law,
            weight,
            self.limit,
            self.axes,
            forces,
        )


@inline
def two_forces(
    gap: Lanes, weight: Lanes, other_gap: Lanes, other_weight: Lanes, law: Law, limit: float | None
) -> Lanes:
    """The weighted sum over two sets of pairs. A law is a long chain of steps, so two are run in step."""
    both = force_of(law, stack(dot(gap, gap), dot(other_gap, other_gap)) + TINY)
    first, second = first_half(both), second_half(both)
    if limit is None:
        return gap * (first * weight) + other_gap * (second * other_weight)
    return clip(gap * first, limit) * weight + clip(other_gap * second, limit) * other_weight


@tiled(4 * WIDTH)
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
        for at in range(offsets[block], offsets[block + 1], 2 * WIDTH):
            for ahead in range(at + _AHEAD, at + _AHEAD + 2 * WIDTH, WIDTH):
                prefetch(tails, ahead)
                prefetch(weights, ahead)
            gap = cells - gather_points(positions, tails, at, axes)
            other_gap = cells - gather_points(positions, tails, at + WIDTH, axes)
            summed += two_forces(gap, load(weights, at), other_gap, load(weights, at + WIDTH), law, limit)
        scatter_add_points(forces, heads, block * WIDTH, summed * weight)


@tiled(4 * WIDTH)
def _add_pairs_in_many_axes(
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
    axes: tuple[()],
    forces: np.ndarray,
) -> None:
    rows, slots, partners = many_axes.table_shape(positions.shape[1])
    tables = stack_tables(rows, slots)
    for block in range(start // WIDTH, stop // WIDTH):
        for lane in range(WIDTH):
            many_axes.begin_cell(tables, lane, positions, heads[block * WIDTH + lane])
        for at in range(offsets[block], offsets[block + 1], partners * WIDTH):
            count = min(partners, (offsets[block + 1] - at) // WIDTH)
            many_axes.meet_points(tables, count, positions, tails, weights, at)
            many_axes.add_forces(tables, count, law, limit)
        for lane in range(WIDTH):
            many_axes.finish_cell(tables, lane, weight, forces, heads[block * WIDTH + lane])
