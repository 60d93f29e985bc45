"""Repulsion from cells drawn afresh each epoch."""

from dataclasses import dataclass

import numpy as np

from embedlens.engine.laws import Law, kernel_for
from embedlens.engine.problem import Force, Problem, Schedule
from embedlens.engine.terms.pairs import two_forces
from embedlens.numerics.jit import kernel
from embedlens.numerics.random import below, generator, mix
from embedlens.numerics.simd import WIDTH, add_points, load, load_points, repeat_point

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
        self.term, self.axes, self.frozen = term, problem.axes, problem.frozen
        self.degrees = problem.pad(problem.affinities.weighted_degree * (term.strength / term.draws))
        n_sources = problem.n if self.frozen is None else len(self.frozen)
        self.shuffled = generator("negatives", problem.seed).permutation(n_sources)
        self.pool_offsets = np.arange(min(n_sources, _POOL) + WIDTH)
        self.root_key = problem.key("negatives")
        self._kernel = kernel_for(_add_negatives, term.law)

    def prepare(self, positions: np.ndarray, epoch: int) -> None:
        n = len(self.shuffled)
        drawn = self.shuffled.take(self.pool_offsets + epoch * _POOL % n, mode="wrap")
        self.pool = (positions if self.frozen is None else self.frozen).take(drawn, axis=0)
        self.epoch = epoch

    def add(self, start: int, stop: int, positions: np.ndarray, weight: float, forces: np.ndarray) -> None:
        term, draw = self.term, (self.root_key, self.epoch, self.term.draws, self.frozen is not None)
        self._kernel(
            start,
            stop,
            positions,
            self.pool,
            *draw,
            self.degrees,
            term.law,
            weight,
            term.limit,
            self.axes,
            forces,
        )


@kernel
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
        cells, block_key = load_points(positions, row, axes), mix(mix(key, epoch), 0 if same_for_all else row)
        summed = cells * 0
        for pair in range(draws // 2):
            bits = mix(block_key, pair)
            at, other_at = below(bits, len(pool) - WIDTH), below(bits << np.uint64(32), len(pool) - WIDTH)
            if same_for_all:
                negatives, others = repeat_point(pool, at, axes), repeat_point(pool, other_at, axes)
            else:
                negatives, others = load_points(pool, at, axes), load_points(pool, other_at, axes)
            summed += two_forces(cells - negatives, 1.0, cells - others, 1.0, law, limit)
        add_points(forces, row, summed * (load(degrees, row) * weight))
