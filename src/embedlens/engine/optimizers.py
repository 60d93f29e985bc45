"""Batch optimisers. `move` writes a tile's next positions and clears its forces."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from embedlens.errors import check_number
from embedlens.numerics.jit import kernel

f32 = np.float32

_EPSILON = 1e-7
_MAX_RATE = 1e4


class Step(NamedTuple):
    epoch: int
    n_epochs: int
    stiffness: float  # of this epoch's terms together


@dataclass(frozen=True)
class Adam:
    """Kingma and Ba 2015. The rate follows (share of epochs left) ** `decay`. The defaults are uwot's."""

    learning_rate: float = 1.0
    beta1: float = 0.5
    beta2: float = 0.9
    decay: float = 1.0

    def __post_init__(self) -> None:
        check_number("learning_rate", self.learning_rate, 0, _MAX_RATE)
        check_number("decay", self.decay, 0, 10)
        check_number("beta1", self.beta1, 0, 0.9999)
        check_number("beta2", self.beta2, 0, 0.9999)

    def first_state(self, positions: np.ndarray) -> np.ndarray:
        return np.zeros((2, *positions.shape), f32)

    def move(
        self,
        start: int,
        stop: int,
        now: np.ndarray,
        forces: np.ndarray,
        state: np.ndarray,
        step: Step,
        out: np.ndarray,
    ) -> None:
        count = step.epoch + 1
        rate = self.learning_rate * (1 - step.epoch / step.n_epochs) ** self.decay
        rate *= (1 - self.beta2**count) ** 0.5 / (1 - self.beta1**count)
        _adam(*_flat(start, stop, now, forces, *state, out), rate, float(self.beta1), float(self.beta2))


@dataclass(frozen=True)
class Momentum:
    """Momentum with a gain for each coordinate, as in t-SNE.

    A `learning_rate` of None is 1 / stiffness. That is openTSNE's n / exaggeration, as forces are n-fold.
    """

    learning_rate: float | None = None
    momentum: float = 0.8
    max_step: float = 5.0  # along each axis

    def __post_init__(self) -> None:
        if self.learning_rate is not None:
            check_number("learning_rate", self.learning_rate, 0, _MAX_RATE)
        check_number("momentum", self.momentum, 0, 0.999)
        check_number("max_step", self.max_step, 0, _MAX_RATE)

    def first_state(self, positions: np.ndarray) -> np.ndarray:
        return np.stack([np.zeros_like(positions), np.ones_like(positions)])

    def move(
        self,
        start: int,
        stop: int,
        now: np.ndarray,
        forces: np.ndarray,
        state: np.ndarray,
        step: Step,
        out: np.ndarray,
    ) -> None:
        rate = 1 / (step.stiffness or 1) if self.learning_rate is None else self.learning_rate
        _momentum(
            *_flat(start, stop, now, forces, *state, out),
            float(rate),
            float(self.momentum),
            float(self.max_step),
        )


def _flat(start: int, stop: int, *arrays: np.ndarray) -> list[np.ndarray]:
    return [array[start:stop].ravel() for array in arrays]


@kernel
def _adam(
    now: np.ndarray,
    forces: np.ndarray,
    means: np.ndarray,
    squares: np.ndarray,
    out: np.ndarray,
    rate: float,
    beta1: float,
    beta2: float,
) -> None:
    for i in range(len(now)):
        force, forces[i] = forces[i], 0
        mean = f32(beta1) * means[i] + f32(1 - beta1) * force
        square = f32(beta2) * squares[i] + f32(1 - beta2) * force * force
        means[i], squares[i] = mean, square
        out[i] = now[i] + f32(rate) * mean / (np.sqrt(square) + f32(_EPSILON))


@kernel
def _momentum(
    now: np.ndarray,
    forces: np.ndarray,
    velocities: np.ndarray,
    gains: np.ndarray,
    out: np.ndarray,
    rate: float,
    momentum: float,
    max_step: float,
) -> None:
    for i in range(len(now)):
        force, forces[i] = forces[i], 0
        gain = gains[i] + f32(0.2) if force * velocities[i] > 0 else f32(0.8) * gains[i] + f32(0.01)
        velocity = min(
            max(f32(momentum) * velocities[i] + f32(rate) * gain * force, f32(-max_step)), f32(max_step)
        )
        gains[i], velocities[i] = gain, velocity
        out[i] = now[i] + velocity
