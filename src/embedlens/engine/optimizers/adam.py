"""Adam, with a decaying rate."""

from dataclasses import dataclass

import numpy as np

from embedlens.engine.loop import Epoch
from embedlens.engine.optimizers.base import MAX_RATE, BatchOptimizer, share_coordinates
from embedlens.engine.parts import register
from embedlens.engine.workers import tiled
from embedlens.errors import check_number

f32 = np.float32

_EPSILON = 1e-7


@register("optimizer", "adam")
@dataclass(frozen=True)
class Adam(BatchOptimizer):
    """Kingma and Ba 2015, with uwot's defaults. The rate follows (share of epochs left) ** `decay`.

    Adam's first steps are as long as the rate, however weak the force. Over the first `warmup` epochs the
    rate therefore rises from 0, so that they do not scatter the start.
    """

    learning_rate: float = 1.0
    beta1: float = 0.5
    beta2: float = 0.9
    decay: float = 1.0
    warmup: int = 0

    def __post_init__(self) -> None:
        check_number("learning_rate", self.learning_rate, 0, MAX_RATE)
        check_number("decay", self.decay, 0, 10)
        check_number("warmup", self.warmup, 0, whole=True)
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
        step: Epoch,
        out: np.ndarray,
    ) -> None:
        count = step.number + 1
        rate = self.learning_rate * (1 - step.number / step.n_epochs) ** self.decay
        rate *= min(1, count / (self.warmup + 1))
        rate *= (1 - self.beta2**count) ** 0.5 / (1 - self.beta1**count)
        share_coordinates(
            _adam, start, stop, (now, forces, state[0], state[1], out), rate, self.beta1, self.beta2
        )


@tiled(512)
def _adam(
    start: int,
    stop: int,
    now: np.ndarray,
    forces: np.ndarray,
    means: np.ndarray,
    squares: np.ndarray,
    out: np.ndarray,
    rate: float,
    beta1: float,
    beta2: float,
) -> None:
    for i in range(np.uint64(start), np.uint64(stop)):
        force, forces[i] = forces[i], 0
        mean = f32(beta1) * means[i] + f32(1 - beta1) * force
        square = f32(beta2) * squares[i] + f32(1 - beta2) * force * force
        means[i], squares[i] = mean, square
        out[i] = now[i] + f32(rate) * mean / (np.sqrt(square) + f32(_EPSILON))
