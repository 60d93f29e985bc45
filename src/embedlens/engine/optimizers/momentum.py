"""t-SNE's optimiser: gradient descent with momentum and delta-bar-delta gains."""

from dataclasses import dataclass

import numpy as np

from embedlens.engine.loop import Epoch
from embedlens.engine.optimizers.base import MAX_RATE, BatchOptimizer, share_coordinates
from embedlens.engine.parts import register
from embedlens.engine.workers import tiled
from embedlens.errors import check_number

f32 = np.float32


@register("optimizer", "momentum")
@dataclass(frozen=True)
class Momentum(BatchOptimizer):
    """Momentum with a gain for each coordinate, as in t-SNE.

    A `learning_rate` of None is 1 / stiffness. That is openTSNE's n / exaggeration, as forces are n-fold.
    """

    learning_rate: float | None = None
    momentum: float = 0.8
    max_step: float = 5.0  # along each axis

    def __post_init__(self) -> None:
        if self.learning_rate is not None:
            check_number("learning_rate", self.learning_rate, 0, MAX_RATE)
        check_number("momentum", self.momentum, 0, 0.999)
        check_number("max_step", self.max_step, 0, MAX_RATE)

    def first_state(self, positions: np.ndarray) -> np.ndarray:
        return np.stack([np.zeros_like(positions), np.ones_like(positions)])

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
        rate = 1 / (step.stiffness or 1) if self.learning_rate is None else self.learning_rate
        arrays = now, forces, state[0], state[1], out
        share_coordinates(_momentum, start, stop, arrays, rate, self.momentum, self.max_step)


@tiled(512)
def _momentum(
    start: int,
    stop: int,
    now: np.ndarray,
    forces: np.ndarray,
    velocities: np.ndarray,
    gains: np.ndarray,
    out: np.ndarray,
    rate: float,
    momentum: float,
    max_step: float,
) -> None:
    for i in range(np.uint64(start), np.uint64(stop)):
        force, forces[i] = forces[i], 0
        gain = gains[i] + f32(0.2) if force * velocities[i] > 0 else f32(0.8) * gains[i] + f32(0.01)
        velocity = min(
            max(f32(momentum) * velocities[i] + f32(rate) * gain * force, f32(-max_step)), f32(max_step)
        )
        gains[i], velocities[i] = gain, velocity
        out[i] = now[i] + velocity
