"""What the loop and its terms work on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from embedlens.engine.blocks import padded
from embedlens.numerics.random import generator

if TYPE_CHECKING:
    from embedlens.engine.affinities import Affinities

# A term's weight in each epoch. At 0 the term is skipped.
Schedule = Callable[[int], float]


def phases(*weights: tuple[float, float]) -> Schedule:
    """A weight that steps at each (first epoch, weight), and is 0 before the first.

    >>> [phases((1, 12.0), (3, 1.0))(epoch) for epoch in range(4)]
    [0.0, 12.0, 12.0, 1.0]
    """
    return lambda epoch: next((weight for first, weight in reversed(weights) if epoch >= first), 0.0)


def constant(weight: float) -> Schedule:
    return phases((0, weight))


_UNCHANGED = constant(1)


@dataclass(frozen=True)
class Problem:
    """One layout to optimise.

    In the positions that terms see, the moving cells come first, then padding up to a whole window, then any
    frozen cells.
    """

    affinities: Affinities
    start: np.ndarray
    n_epochs: int
    seed: int
    features: Callable[[], np.ndarray] | None = None  # float32 rows, fetched only if a term asks
    frozen: np.ndarray | None = None  # a finished layout, on which the moving cells are placed
    exaggeration: Schedule = _UNCHANGED

    @property
    def n(self) -> int:
        return len(self.start)

    @property
    def axes(self) -> tuple[int, ...]:
        """Kernels take this tuple to be specialised on the number of dimensions."""
        return tuple(range(self.start.shape[1]))

    @property
    def few_axes(self) -> tuple[int, ...]:
        """`axes`, but empty above three, for terms that then use one kernel for any number (`many_axes`)."""
        return self.axes if len(self.axes) <= 3 else ()

    def empty_points(self, count: int) -> np.ndarray:
        """Room for positions, in the memory order that the kernels for `few_axes` read."""
        return np.empty((count, self.start.shape[1]), np.float32, order="C" if self.few_axes else "F")

    @property
    def per_heaviest_edge(self) -> float:
        """The factor that brings the heaviest edge's weight to 1."""
        return 1 / (float(self.affinities.edges.data.max(initial=0)) or 1)

    @property
    def per_mean_degree(self) -> float:
        """The factor that brings the mean weighted degree to 1."""
        return 1 / (float(self.affinities.weighted_degree.mean(dtype=float)) or 1)

    def pull(self, scale: float, schedule: Schedule = _UNCHANGED) -> Schedule:
        """The weight of an attraction: `scale` times `schedule`, with the recipe's exaggeration."""
        return lambda epoch: scale * self.exaggeration(epoch) * schedule(epoch)

    def pad(self, values: np.ndarray) -> np.ndarray:
        """A float32 copy of per-cell values, with zeros up to a whole window."""
        result = np.zeros((padded(self.n), *values.shape[1:]), np.float32)
        result[: self.n] = values
        return result

    def key(self, purpose: str, *keys: int) -> int:
        """The root of a kernel's random draws."""
        return int(generator(purpose, self.seed, *keys).integers(2**63))


class Force:
    """A term at work on one problem."""

    stiffness = 0.0  # the pull on an average cell for each unit of distance, from which step sizes are set
    prepares_aside = False  # if so, `prepare` runs on some of the threads while the others sum other terms

    def prepare(self, positions: np.ndarray, epoch: int) -> None:
        """Work on the whole layout, before any cell's force is added."""

    def add(self, start: int, stop: int, positions: np.ndarray, weight: float, forces: np.ndarray) -> None:
        """Add to forces[start:stop], a run of whole windows. `workers.share` puts a kernel on all threads."""
        raise NotImplementedError


class Term(Protocol):
    """One part of an objective."""

    @property
    def weight(self) -> Schedule: ...

    def bind(self, problem: Problem) -> Force: ...
