"""ForceAtlas2's optimiser, with Gephi's rules and constants (Jacomy, Venturini, Heymann and Bastian 2014)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from embedlens.engine.loop import Epoch, optimize
from embedlens.engine.optimizers.base import BatchOptimizer, Optimizer
from embedlens.engine.parts import register
from embedlens.engine.problem import Problem, Term
from embedlens.engine.terms.forceatlas2 import masses_of
from embedlens.engine.workers import share, tiled
from embedlens.errors import check_number
from embedlens.numerics.progress import Progress, silent

f32 = np.float32

_LEAST_EFFICIENCY = 0.05
_MOST_JITTER = 10.0
_MOST_SPEED = 1000.0
_MOST_RISE = 1.5  # of the speed in one epoch


@register("optimizer", "adaptive_speed")
@dataclass(frozen=True)
class AdaptiveSpeed(Optimizer):
    """A cell slows down as its force swings, and all speed up while forces keep their direction (traction).

    A higher `jitter_tolerance` is faster and less exact.
    """

    jitter_tolerance: float = 1.0

    def __post_init__(self) -> None:
        check_number("jitter_tolerance", self.jitter_tolerance, 0.01, 100)

    def run(self, problem: Problem, terms: Sequence[Term], progress: Progress = silent) -> np.ndarray:
        stepper = _SpeedStepper(problem, self.jitter_tolerance)

        def after_epoch(stage: str, done: int, total: int) -> None:
            stepper.adapt()
            progress(stage, done, total)

        return optimize(problem, terms, stepper, after_epoch)


class _SpeedStepper(BatchOptimizer):
    """One run's speed. It follows the last epoch's forces, so that cells need not wait for each other."""

    def __init__(self, problem: Problem, tolerance: float) -> None:
        self.n, self.axes, self.tolerance = problem.n, problem.axes, tolerance
        self.masses = masses_of(problem)
        self.swings, self.tractions = np.zeros((2, problem.n), f32)
        self.speed = self.efficiency = 1.0

    def first_state(self, positions: np.ndarray) -> np.ndarray:
        return np.zeros_like(positions)

    def move(
        self,
        start: int,
        stop: int,
        now: np.ndarray,
        forces: np.ndarray,
        state: np.ndarray,
        step: Epoch,
        out: np.ndarray,
    ) -> None:
        measured = self.swings, self.tractions
        share(_move, start, stop, now, forces, state, self.masses, self.speed, self.axes, *measured, out)

    def adapt(self) -> None:
        swing, traction = float(self.swings.sum()), float(self.tractions.sum())
        if not swing > 0:
            return
        usual = 0.05 * self.n**0.5
        jitter = self.tolerance * max(usual**0.5, min(_MOST_JITTER, usual * traction / self.n**2))
        if swing > 2 * traction:
            self._lower_efficiency(0.5)
            jitter = max(jitter, self.tolerance)
        target = jitter * self.efficiency * traction / swing
        if swing > jitter * traction:
            self._lower_efficiency(0.7)
        elif self.speed < _MOST_SPEED:
            self.efficiency *= 1.3
        self.speed = min(target, _MOST_RISE * self.speed)

    def _lower_efficiency(self, factor: float) -> None:
        if self.efficiency > _LEAST_EFFICIENCY:
            self.efficiency *= factor


@tiled(512)
def _move(
    start: int,
    stop: int,
    now: np.ndarray,
    forces: np.ndarray,
    last_forces: np.ndarray,
    masses: np.ndarray,
    speed: float,
    axes: tuple[int, ...],
    swings: np.ndarray,
    tractions: np.ndarray,
    out: np.ndarray,
) -> None:
    for cell in range(start, stop):
        changed = kept = 0.0
        for axis in range(len(axes)):
            force, last = np.float64(forces[cell, axis]), last_forces[cell, axis]
            changed += (force - last) ** 2
            kept += (force + last) ** 2
        swings[cell], tractions[cell] = masses[cell] * np.sqrt(changed), masses[cell] * np.sqrt(kept) / 2
        own_speed = f32(speed) / (f32(1) + np.sqrt(f32(speed) * swings[cell]))
        for axis in range(len(axes)):
            out[cell, axis] = now[cell, axis] + own_speed * forces[cell, axis]
            last_forces[cell, axis], forces[cell, axis] = forces[cell, axis], 0
