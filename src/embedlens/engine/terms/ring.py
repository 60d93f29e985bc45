"""Fixed random pairs that need no gathering: cells stand in a shuffled ring, paired with those beside."""

import numpy as np

from embedlens.engine.laws import Law, kernel_for
from embedlens.engine.problem import Force, Problem
from embedlens.engine.rows import add_weighted, take_rows
from embedlens.engine.terms import many_axes
from embedlens.engine.terms.pairs import two_forces
from embedlens.engine.workers import share, tiled
from embedlens.numerics.random import generator
from embedlens.numerics.simd import WIDTH, load_points, stack_tables, store_points


class RingForce(Force):
    """Each cell is paired with the `count` cells on either side, so every pair acts on both its ends."""

    prepares_aside = True

    def __init__(self, law: Law, count: int, problem: Problem) -> None:
        self.law, self.count, self.n, self.axes = law, count, problem.n, problem.few_axes
        shuffled = generator("ring", problem.seed).permutation(problem.n).astype(np.int32)
        self.ring = shuffled.take(np.arange(-count, problem.n + count + WIDTH), mode="wrap")
        self.points = problem.empty_points(len(self.ring))  # positions, in the ring's order
        self.around = problem.pad(np.zeros_like(problem.start))  # forces, likewise
        self.copy, self.pushes = np.zeros((2, *self.around.shape), np.float32)  # in the cells' order
        self.place = np.zeros(len(self.around), np.int32)
        self.place[shuffled] = np.arange(problem.n)
        self._kernel = kernel_for(_sum_around if self.axes else _sum_around_in_many_axes, law)

    def prepare(self, positions: np.ndarray, epoch: int) -> None:
        np.copyto(self.copy, positions)  # a stream fetches them from other cores faster than a gather
        share(take_rows, 0, len(self.ring), self.copy, self.ring, self.axes, self.points)
        share(self._kernel, 0, self.n, self.points, self.count, self.law, self.axes, self.around)
        share(take_rows, 0, self.n, self.around, self.place, self.axes, self.pushes)

    def add(self, start: int, stop: int, positions: np.ndarray, weight: float, forces: np.ndarray) -> None:
        add_weighted(start, stop, self.pushes, weight, forces)


@tiled(4 * WIDTH)
def _sum_around(
    start: int, stop: int, points: np.ndarray, count: int, law: Law, axes: tuple[int, ...], around: np.ndarray
) -> None:
    for at in range(start, stop, WIDTH):
        cells = load_points(points, at + count, axes)
        summed = cells * 0
        for before in range(at, at + count):
            behind, ahead = load_points(points, before, axes), load_points(points, before + count + 1, axes)
            summed += two_forces(cells - behind, 1.0, cells - ahead, 1.0, law, None)
        store_points(around, at, summed)


@tiled(4 * WIDTH)
def _sum_around_in_many_axes(
    start: int, stop: int, points: np.ndarray, count: int, law: Law, axes: tuple[()], around: np.ndarray
) -> None:
    rows, slots, partners = many_axes.table_shape(points.shape[1])
    tables = stack_tables(rows, slots)
    for at in range(start, stop, WIDTH):
        for lane in range(WIDTH):
            many_axes.begin_cell(tables, lane, points, at + count + lane)
            around[at + lane] = 0
        for first in range(0, 2 * count, partners):
            filled = min(partners, 2 * count - first)
            for slot in range(filled):
                step = first + slot if first + slot < count else first + slot + 1  # past the cell itself
                many_axes.meet_run(tables, slot, points.T, at + step, False)
            many_axes.add_forces(tables, filled, law, None)
        for lane in range(WIDTH):
            many_axes.finish_cell(tables, lane, 1.0, around, at + lane)
