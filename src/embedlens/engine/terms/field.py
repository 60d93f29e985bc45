"""t-SNE's repulsion: every cell from every other."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from embedlens.engine.affinities import Affinities
from embedlens.engine.blocks import padded
from embedlens.engine.fields import ExactSum, Mesh, Tree
from embedlens.engine.fields.mesh import COARSE_SPACING
from embedlens.engine.problem import Force, Problem, Schedule
from embedlens.engine.rows import add_weighted
from embedlens.numerics.jit import kernel

_MOST_FOR_EXACT = {2: 1500}  # by dimensions
_MOST_FOR_EXACT_OTHERWISE = 6000


class Solver(Protocol):
    def build(self, sources: np.ndarray) -> None: ...

    def evaluate(self, targets: np.ndarray, pushes: np.ndarray, potentials: np.ndarray) -> None:
        """Write Σⱼ κ²·(y − yⱼ) and Σⱼ κ for each target, over all sources."""


@dataclass(frozen=True)
class Field:
    """Loss n/4 × ln Z, with Z = Σκ over all pairs and κ = 1 / (1 + d²). A new cell has a Z of its own."""

    weight: Schedule

    def bind(self, problem: Problem) -> Force:
        return _FieldForce(problem)


class _FieldForce(Force):
    def __init__(self, problem: Problem) -> None:
        self.n, self.frozen = problem.n, problem.frozen
        self.pushes = problem.pad(np.zeros_like(problem.start))
        self.potentials = np.ones(padded(self.n), np.float32)
        self.solver = _choose_solver(problem)
        self.prepares_aside = isinstance(self.solver, Mesh)
        if self.frozen is not None:
            self.solver.build(self.frozen)

    def prepare(self, positions: np.ndarray, epoch: int) -> None:
        moving = positions[: self.n]
        if self.frozen is None:
            self.solver.build(moving)
        self.solver.evaluate(moving, self.pushes, self.potentials)

    @property
    def mean_potential(self) -> float:
        """Z / n, without each cell's κ with itself."""
        return max(_total(self.potentials, self.n) / self.n - 1, 1e-4)

    def add(self, start: int, stop: int, positions: np.ndarray, weight: float, forces: np.ndarray) -> None:
        if self.frozen is None:
            add_weighted(start, stop, self.pushes, weight / self.mean_potential, forces)
        else:
            forces[start:stop] += self.pushes[start:stop] * (weight / self.potentials[start:stop, None])


@kernel
def _total(values: np.ndarray, n: int) -> float:
    """Several times as fast as NumPy's sum, for which all other threads would wait."""
    summed = 0.0
    for at in range(np.uint64(n)):
        summed += values[at]
    return summed


def kl_divergence(affinities: Affinities, layout: np.ndarray) -> float:
    """t-SNE's loss Σ p ln(p / q), with q = κ / Z, for a layout in the input's order."""
    problem = Problem(affinities, affinities.from_input_order(layout), 0, 0)
    field, pairs = _FieldForce(problem), affinities.edges.tocoo()
    field.prepare(problem.pad(problem.start), 0)
    p = pairs.data / pairs.data.sum(dtype=np.float64)
    d2 = np.square(problem.start[pairs.row] - problem.start[pairs.col]).sum(axis=1)
    return float(p @ np.log(p * (1 + d2)) + np.log(problem.n * field.mean_potential))


def _choose_solver(problem: Problem) -> Solver:
    dims, n_sources = len(problem.axes), problem.n if problem.frozen is None else len(problem.frozen)
    if n_sources <= _MOST_FOR_EXACT.get(dims, _MOST_FOR_EXACT_OTHERWISE):
        return ExactSum(problem.axes)
    if dims == 2:
        return Mesh(_mesh_spacing(problem.n)) if problem.frozen is None else Mesh()
    # The tree serves cells in groups, which would make a new cell's place depend on its batch.
    return Tree(problem.axes) if problem.frozen is None else ExactSum(problem.axes)


def _mesh_spacing(n: int) -> float:
    """Finer for fewer cells: each then has too few others close by for the mesh's errors to average out."""
    return min(max(COARSE_SPACING * (n / 40_000) ** 0.25, 0.3), COARSE_SPACING)
