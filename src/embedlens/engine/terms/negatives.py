"""Repulsion from cells drawn afresh each epoch."""

from dataclasses import dataclass

import numpy as np

from embedlens.engine.laws import Law, kernel_for
from embedlens.engine.problem import Force, Problem, Schedule
from embedlens.engine.rows import take_rows
from embedlens.engine.terms import many_axes
from embedlens.engine.terms.pairs import two_forces
from embedlens.engine.workers import share, tiled
from embedlens.numerics.jit import inline
from embedlens.numerics.random import below, generator, mix
from embedlens.numerics.simd import WIDTH, add_points, load, load_points, repeat_point, stack_tables

_POOL = 16384  # cells that an epoch draws from; their positions stay in cache


@dataclass(frozen=True)
class Negatives:
    """The mean force from `draws` random cells, times the cell's total edge weight.

    The weight is UMAP's negative sample rate: the number of negatives for each firing of an edge.
    """

    law: Law
    weight: Schedule
    limit: float | None = None
    strength: float = 1.0
    draws: int = 24  # even

    def bind(self, problem: Problem) -> Force:
        return _NegativeForce(self, problem)


class _NegativeForce(Force):
    def __init__(self, term: Negatives, problem: Problem) -> None:
        self.term, self.axes, self.frozen = term, problem.few_axes, problem.frozen
        self.degrees = problem.pad(problem.affinities.weighted_degree * (term.strength / term.draws))
        n_sources = problem.n if self.frozen is None else len(self.frozen)
        self.n_sources, self.pool = n_sources, problem.empty_points(min(n_sources, _POOL) + WIDTH)
        shuffled = generator("negatives", problem.seed).permutation(n_sources).astype(np.int32)
        self.shuffled = shuffled.take(np.arange(n_sources + len(self.pool)), mode="wrap")
        self.root_key = problem.key("negatives")
        self._kernel = kernel_for(_add_negatives if self.axes else _add_negatives_in_many_axes, term.law)

    def prepare(self, positions: np.ndarray, epoch: int) -> None:
        drawn = self.shuffled[epoch * _POOL % self.n_sources :]
        sources = positions if self.frozen is None else positions[len(self.degrees) :]
        share(take_rows, 0, len(self.pool), sources, drawn, self.axes, self.pool)
        self.epoch = epoch

    def add(self, start: int, stop: int, positions: np.ndarray, weight: float, forces: np.ndarray) -> None:
        term = self.term
        draw = self.pool, self.root_key, self.epoch, term.draws, self.frozen is not None
        push = self.degrees, term.law, weight, term.limit
        share(self._kernel, start, stop, positions, *draw, *push, self.axes, forces)


@inline
def _two_runs(key: int, epoch: int, block: int, pair: int, pool_size: int) -> tuple[int, int]:
    """Where two runs of sixteen cells begin in the pool."""
    bits = mix(mix(mix(key, epoch), block), pair)
    return below(bits, pool_size - WIDTH), below(bits << np.uint64(32), pool_size - WIDTH)


@tiled(4 * WIDTH)
def _add_negatives(
    start: int,
    stop: int,
    positions: np.ndarray,
    pool: np.ndarray,
    key: int,
    epoch: int,
    draws: int,
    same_for_all: bool,
    degrees: np.ndarray,
    law: Law,
    weight: float,
    limit: float | None,
    axes: tuple[int, ...],
    forces: np.ndarray,
) -> None:
    """Sixteen cells meet a run of the shuffled pool, so nothing is gathered.

    New cells all meet the same negatives, so that none depends on its place in the batch.
    """
    for row in range(start, stop, WIDTH):
        cells = load_points(positions, row, axes)
        summed = cells * 0
        for pair in range(draws // 2):
            at, other_at = _two_runs(key, epoch, 0 if same_for_all else row, pair, len(pool))
            if same_for_all:
                negatives, others = repeat_point(pool, at, axes), repeat_point(pool, other_at, axes)
            else:
                negatives, others = load_points(pool, at, axes), load_points(pool, other_at, axes)
            summed += two_forces(cells - negatives, 1.0, cells - others, 1.0, law, limit)
        add_points(forces, row, summed * (load(degrees, row) * weight))


@tiled(4 * WIDTH)
def _add_negatives_in_many_axes(
    start: int,
    stop: int,
    positions: np.ndarray,
    pool: np.ndarray,
    key: int,
    epoch: int,
    draws: int,
    same_for_all: bool,
    degrees: np.ndarray,
    law: Law,
    weight: float,
    limit: float | None,
    axes: tuple[()],
    forces: np.ndarray,
) -> None:
    rows, slots, partners = many_axes.table_shape(positions.shape[1])
    tables = stack_tables(rows, slots)
    for row in range(start, stop, WIDTH):
        for lane in range(WIDTH):
            many_axes.begin_cell(tables, lane, positions, row + lane)
        for first in range(0, draws, partners):
            count = min(partners, draws - first)
            for slot in range(0, count, 2):
                runs = _two_runs(key, epoch, 0 if same_for_all else row, (first + slot) // 2, len(pool))
                many_axes.meet_run(tables, slot, pool.T, runs[0], same_for_all)
                many_axes.meet_run(tables, slot + 1, pool.T, runs[1], same_for_all)
            many_axes.add_forces(tables, count, law, limit)
        for lane in range(WIDTH):
            many_axes.finish_cell(tables, lane, weight * degrees[row + lane], forces, row + lane)
