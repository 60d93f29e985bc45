"""ForceAtlas2's three terms: springs, repulsion and gravity. A cell's mass is its degree plus one."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from embedlens.engine.fields import Tree
from embedlens.engine.problem import Force, Problem, Schedule
from embedlens.engine.terms.pairs import Attraction
from embedlens.engine.workers import share, tiled

_THETA = 0.8  # the opening angle; forces are good to 3%


class LinearAttraction(NamedTuple):
    """The law of a spring."""

    strength: float = 1.0

    def loss(self, d2: Any) -> Any:
        return self.strength * d2 / 2

    def force(self, d2: Any) -> Any:
        return 0 * d2 - self.strength


def masses_of(problem: Problem) -> np.ndarray:
    """Padded with zeros, like the positions."""
    return problem.pad(np.diff(problem.affinities.edges.indptr) + 1)


@dataclass(frozen=True)
class Springs:
    """Each edge pulls by d × (its weight over the heaviest's) ** `power`."""

    weight: Schedule
    power: float

    def bind(self, problem: Problem) -> Force:
        edges = problem.affinities.edges.copy()
        edges.data = (edges.data * problem.per_heaviest_edge) ** np.float32(self.power)
        reweighted = replace(problem, affinities=replace(problem.affinities, edges=edges))
        return Attraction(LinearAttraction(), self.weight).bind(reweighted)


@dataclass(frozen=True)
class CoulombRepulsion:
    """Every pair repels by mᵢ mⱼ / d, which is the loss −mᵢ mⱼ ln d."""

    weight: Schedule

    def bind(self, problem: Problem) -> Force:
        return _CoulombForce(problem)


@dataclass(frozen=True)
class Gravity:
    """A pull of mᵢ toward the origin from any distance, which slows the drift of a graph's pieces."""

    weight: Schedule

    def bind(self, problem: Problem) -> Force:
        return _GravityForce(masses_of(problem), problem.axes)


class _CoulombForce(Force):
    def __init__(self, problem: Problem) -> None:
        masses = masses_of(problem)
        self.n, self.tree = problem.n, Tree(problem.axes, masses, _THETA)
        self.masses = np.repeat(masses[:, None], len(problem.axes), axis=1)
        self.pushes, self.potentials = np.zeros_like(self.masses), np.zeros_like(masses)

    def prepare(self, positions: np.ndarray, epoch: int) -> None:
        self.tree.build(positions[: self.n])
        self.tree.evaluate(positions[: self.n], self.pushes, self.potentials)

    def add(self, start: int, stop: int, positions: np.ndarray, weight: float, forces: np.ndarray) -> None:
        forces[start:stop] += weight * self.masses[start:stop] * self.pushes[start:stop]


class _GravityForce(Force):
    def __init__(self, masses: np.ndarray, axes: tuple[int, ...]) -> None:
        self.masses, self.axes = masses, axes

    def add(self, start: int, stop: int, positions: np.ndarray, weight: float, forces: np.ndarray) -> None:
        share(_add_gravity, start, stop, positions, self.masses, weight, self.axes, forces)


@tiled(512)
def _add_gravity(
    start: int,
    stop: int,
    positions: np.ndarray,
    masses: np.ndarray,
    weight: float,
    axes: tuple[int, ...],
    forces: np.ndarray,
) -> None:
    for cell in range(start, stop):
        squared = np.float32(1e-12)
        for axis in range(len(axes)):
            squared += positions[cell, axis] * positions[cell, axis]
        pull = np.float32(weight) * masses[cell] / np.sqrt(squared)
        for axis in range(len(axes)):
            forces[cell, axis] -= pull * positions[cell, axis]
