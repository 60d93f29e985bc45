"""What the loop and its terms work on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array

from embedlens.engine.blocks import Blocks, pack_edges, padded
from embedlens.neighbors import Neighbors
from embedlens.numerics.random import generator


@dataclass(frozen=True)
class Attachments:
    """Who attracts whom. It does not depend on the seed, so several layouts share one."""

    edges: csr_array  # symmetric, or from new cells to frozen ones
    near: Neighbors  # each cell's own choice, from which the edges were made
    scales: np.ndarray | None = None  # the local σ, if neighbours were chosen by it

    @cached_property
    def mass(self) -> np.ndarray:
        """Each cell's total edge weight."""
        return self.edges @ np.ones(self.edges.shape[1], np.float32)

    @cached_property
    def blocks(self) -> Blocks:
        return pack_edges(self.edges.indptr, self.edges.indices, self.edges.data)


@dataclass(frozen=True)
class Problem:
    """One layout to optimise.

    In the positions that terms see, the moving cells come first, then padding up to a whole window, then any
    frozen cells.
    """

    attachments: Attachments
    start: np.ndarray
    n_epochs: int
    seed: int
    features: Callable[[], np.ndarray] | None = None  # float32 rows, fetched only if a term asks
    frozen: np.ndarray | None = None

    @property
    def n(self) -> int:
        return len(self.start)

    @property
    def axes(self) -> tuple[int, ...]:
        """Kernels take this tuple to be specialised on the number of dimensions."""
        return tuple(range(self.start.shape[1]))

    def pad(self, values: np.ndarray) -> np.ndarray:
        """A float32 copy of per-cell values, with zeros up to a whole window."""
        result = np.zeros((padded(self.n), *values.shape[1:]), np.float32)
        result[: self.n] = values
        return result

    def key(self, purpose: str, *keys: int) -> int:
        """The root of a kernel's random draws."""
        return int(generator(purpose, self.seed, *keys).integers(2**63))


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


class Force:
    """A term at work on one problem."""

    stiffness = 0.0  # the pull on an average cell for each unit of distance, from which step sizes are set
    prepares_serially = False  # if so, the other terms' forces are summed meanwhile

    def prepare(self, positions: np.ndarray, epoch: int) -> None:
        """Work on the whole layout, before any cell's force is added."""

    def add(self, start: int, stop: int, positions: np.ndarray, weight: float, forces: np.ndarray) -> None:
        """Add to forces[start:stop], a run of whole windows. Runs on several threads at once."""
        raise NotImplementedError


class Term(Protocol):
    """One part of an objective."""

    @property
    def weight(self) -> Schedule: ...

    def bind(self, problem: Problem) -> Force: ...
