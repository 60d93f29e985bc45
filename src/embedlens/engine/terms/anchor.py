"""The `anchor` setting, which holds a layout to the global structure that it started from."""

from dataclasses import dataclass

import numpy as np

from embedlens.engine.parts import Regularizer, Settings, register
from embedlens.engine.problem import Force, Problem, Schedule, Term, constant, phases
from embedlens.engine.terms.arrangement import Arrangement
from embedlens.errors import InputError, check_number

_SMOOTHINGS = 3
_LEAST_RADIUS = 10.0  # keeps the springs soft while the layout is still small


@register("regularizer", "anchor")
@dataclass(frozen=True)
class AnchorRegularizer(Regularizer):
    """A metacell start is held to the distances that it was fitted to, and any other to its positions."""

    anchor: float = 0.0  # from 0, which is local, to 1, which is global

    def __post_init__(self) -> None:
        check_number("anchor", self.anchor, 0, 1)

    def check(self, settings: Settings) -> None:
        if settings["init"] == "random":
            raise InputError("A random start has no structure to anchor to. Use init=pca or init=spectral.")

    def term(self, problem: Problem, settings: Settings) -> Term:
        if settings["init"] == "metacells":
            return Arrangement(phases((settings["early_epochs"] or 0, self.anchor)))
        return Anchor(constant(self.anchor))


@dataclass(frozen=True)
class Anchor:
    """A spring from each cell to its place in the start, after DREAMS (Kury, Kobak and Damrich 2025).

    The loss is ‖y − target‖² / 2R. R is the layout's root mean square radius, to which the target is scaled.
    The target is the start averaged over the graph, so that neighbours are pulled the same way.
    """

    weight: Schedule

    def bind(self, problem: Problem) -> Force:
        target, affinities = problem.start, problem.affinities
        for _ in range(_SMOOTHINGS):
            target = (
                0.2 * target
                + 0.8 * (affinities.edges @ target) / np.maximum(affinities.weighted_degree, 1e-12)[:, None]
            )
        target = target - target.mean(axis=0, dtype=np.float64)
        return AnchorForce(problem.pad(target / (_radius(target) or 1)), problem.n)


class AnchorForce(Force):
    def __init__(self, unit_target: np.ndarray, n: int) -> None:
        self.unit_target, self.n = unit_target, n

    def prepare(self, positions: np.ndarray, epoch: int) -> None:
        self.radius = _radius(positions[: self.n])

    def add(self, start: int, stop: int, positions: np.ndarray, weight: float, forces: np.ndarray) -> None:
        stretch = self.radius * self.unit_target[start:stop] - positions[start:stop]
        forces[start:stop] += weight / max(self.radius, _LEAST_RADIUS) * stretch


def _radius(points: np.ndarray) -> float:
    return float(np.linalg.norm(points) / np.sqrt(len(points)))
