"""t-SNE's repulsion: every cell from every other."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from embedlens.engine.blocks import padded
from embedlens.engine.fields import ExactSum, Mesh, Tree
from embedlens.engine.problem import Force, Problem, Schedule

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
        self.prepares_serially = isinstance(self.solver, Mesh) and self.frozen is None
        if self.frozen is not None:
            self.solver.build(self.frozen)

    def prepare(self, positions: np.ndarray, epoch: int) -> None:
        if self.frozen is None:
            self.solver.build(positions[: self.n])
        self.solver.evaluate(positions[: self.n], self.pushes, self.potentials)
        if self.frozen is None:
            self.mean_potential = max(
                float(self.potentials[: self.n].mean()) - 1, 1e-4
            )  # less the cell's own κ

    def add(self, start: int, stop: int, positions: np.ndarray, weight: float, forces: np.ndarray) -> None:
        normaliser = self.mean_potential if self.frozen is None else self.potentials[start:stop, None]
        forces[start:stop] += self.pushes[start:stop] * (weight / normaliser)


def _choose_solver(problem: Problem) -> Solver:
    dims, n_sources = len(problem.axes), problem.n if problem.frozen is None else len(problem.frozen)
    if n_sources <= _MOST_FOR_EXACT.get(dims, _MOST_FOR_EXACT_OTHERWISE):
        return ExactSum(problem.axes)
    if dims == 2:
        return Mesh()
    # The tree serves cells in groups, which would make a new cell's place depend on its batch.
    return Tree(problem.axes) if problem.frozen is None else ExactSum(problem.axes)
