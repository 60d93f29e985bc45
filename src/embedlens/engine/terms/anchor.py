"""A spring from each cell to a place of its own, as in DREAMS (Kury, Kobak and Damrich 2025)."""

from dataclasses import dataclass

import numpy as np

from embedlens.engine.problem import Force, Problem, Schedule


@dataclass(frozen=True)
class Anchor:
    """Loss ½‖y − s × target‖², where s gives the target the layout's present size."""

    weight: Schedule
    target: np.ndarray

    def bind(self, problem: Problem) -> Force:
        return _AnchorForce(problem.pad(self.target - self.target.mean(axis=0, dtype=np.float64)), problem.n)


class _AnchorForce(Force):
    def __init__(self, target: np.ndarray, n: int) -> None:
        self.unit_target, self.n = target / np.linalg.norm(target), n

    def prepare(self, positions: np.ndarray, epoch: int) -> None:
        self.size = np.linalg.norm(positions[: self.n])

    def add(self, start: int, stop: int, positions: np.ndarray, weight: float, forces: np.ndarray) -> None:
        forces[start:stop] += weight * (self.size * self.unit_target[start:stop] - positions[start:stop])
