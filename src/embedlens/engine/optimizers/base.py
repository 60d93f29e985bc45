"""What every optimiser offers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from embedlens.engine.loop import Epoch, optimize
from embedlens.engine.parts import Part
from embedlens.engine.problem import Problem, Term
from embedlens.engine.workers import share
from embedlens.numerics.progress import Progress, silent

MAX_RATE = 1e4


@dataclass(frozen=True)
class Optimizer(Part):
    is_per_edge: ClassVar[bool] = False  # serial, and limited to an attraction and sampled negatives

    def run(self, problem: Problem, terms: Sequence[Term], progress: Progress = silent) -> np.ndarray:
        """The positions of the moving cells after the last epoch."""
        raise NotImplementedError


@dataclass(frozen=True)
class BatchOptimizer(Optimizer):
    """Takes one step an epoch, in the shared loop, from the summed forces."""

    def run(self, problem: Problem, terms: Sequence[Term], progress: Progress = silent) -> np.ndarray:
        return optimize(problem, terms, self, progress)

    def first_state(self, positions: np.ndarray) -> np.ndarray:
        """What it remembers between epochs."""
        raise NotImplementedError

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
        """Write out[start:stop] and clear those rows' forces."""
        raise NotImplementedError


def share_coordinates(
    kernel: Any, start: int, stop: int, arrays: Sequence[np.ndarray], *numbers: float
) -> None:
    """Run a `@tiled` kernel over every coordinate of these rows, with the arrays flattened."""
    dims = arrays[0].shape[1]
    share(kernel, start * dims, stop * dims, *[array.ravel() for array in arrays], *map(float, numbers))
