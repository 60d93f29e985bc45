"""Fixed random pairs that need no gathering: cells stand in a shuffled ring, paired with those beside."""

import numpy as np

from embedlens.engine.laws import Law, kernel_for
from embedlens.engine.problem import Force, Problem
from embedlens.engine.terms.pairs import two_forces
from embedlens.numerics.jit import kernel
from embedlens.numerics.random import generator
from embedlens.numerics.simd import WIDTH, add_points, gather_points, load_points, store_points
from embedlens.numerics.threads import map_tiles

_TILE = 8192


class RingForce(Force):
    """Each cell is paired with the `count` cells on either side, so every pair acts on both its ends."""

    def __init__(self, law: Law, count: int, problem: Problem) -> None:
        self.law, self.count, self.n, self.axes = law, count, problem.n, problem.axes
        shuffled = generator("ring", problem.seed).permutation(problem.n).astype(np.int32)
        self.ring = shuffled.take(np.arange(-count, problem.n + count + 2 * WIDTH), mode="wrap")
        self.around = problem.pad(np.zeros_like(problem.start))  # forces, in the ring's order
        self.place = np.zeros(len(self.around), np.int32)
        self.place[shuffled] = np.arange(problem.n)
        self._kernel = kernel_for(_sum_around, law)

    def prepare(self, positions: np.ndarray, epoch: int) -> None:
        def sum_arc(start: int, stop: int) -> None:
            arc = np.empty((stop - start + 2 * self.count + 2 * WIDTH, len(self.axes)), np.float32)
            self._kernel(start, stop, positions, self.ring, self.count, arc, self.law, self.axes, self.around)

        map_tiles(sum_arc, self.n, _TILE)

    def add(self, start: int, stop: int, positions: np.ndarray, weight: float, forces: np.ndarray) -> None:
        _add_gathered(start, stop, self.around, self.place, weight, self.axes, forces)


@kernel
def _sum_around(
    start: int,
    stop: int,
    positions: np.ndarray,
    ring: np.ndarray,
    count: int,
    arc: np.ndarray,
    law: Law,
    axes: tuple[int, ...],
    around: np.ndarray,
) -> None:
    for at in range(0, len(arc) - WIDTH, WIDTH):
        store_points(arc, at, gather_points(positions, ring, start + at, axes))
    for at in range(0, stop - start, WIDTH):
        cells = load_points(arc, at + count, axes)
        summed = cells * 0
        for before in range(at, at + count):
            behind, ahead = load_points(arc, before, axes), load_points(arc, before + count + 1, axes)
            summed += two_forces(cells - behind, 1.0, cells - ahead, 1.0, law, None)
        store_points(around, start + at, summed)


@kernel
def _add_gathered(
    start: int,
    stop: int,
    around: np.ndarray,
    place: np.ndarray,
    weight: float,
    axes: tuple[int, ...],
    forces: np.ndarray,
) -> None:
    for row in range(start, stop, WIDTH):
        add_points(forces, row, gather_points(around, place, row, axes) * weight)
