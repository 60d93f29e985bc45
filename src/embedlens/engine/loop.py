"""The one loop: sum the terms' forces, then take an optimiser step."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from embedlens.engine.problem import Force, Problem, Term
from embedlens.engine.workers import Team, workers
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.threads import thread_count

if TYPE_CHECKING:
    from embedlens.engine.optimizers import BatchOptimizer

_CELLS_A_THREAD = 450  # with fewer, another thread costs more than it saves
_CENTRE_EVERY = 25
_LEAST_SIZE = 1e-5


class Epoch(NamedTuple):
    number: int  # from 0
    n_epochs: int
    stiffness: float  # of this epoch's terms together


def optimize(
    problem: Problem, terms: Sequence[Term], optimizer: BatchOptimizer, progress: Progress = silent
) -> np.ndarray:
    """The positions of the moving cells after the last epoch.

    Each cell gathers its own forces from the last epoch's positions, so the number of threads changes no bit.
    """
    bound = [(term.weight, term.bind(problem)) for term in terms]
    positions = problem.pad(problem.start)
    forces, state = np.zeros_like(positions), optimizer.first_state(positions)
    if problem.frozen is not None:
        positions = np.concatenate([positions, problem.frozen], dtype=np.float32)
    following = positions.copy()
    with workers(max(1, min(thread_count(), problem.n // _CELLS_A_THREAD))) as team:
        for epoch in range(problem.n_epochs):
            active = [(weight, force) for schedule, force in bound if (weight := float(schedule(epoch)))]
            _sum_forces(active, positions, epoch, forces, team)
            step = Epoch(epoch, problem.n_epochs, sum([weight * force.stiffness for weight, force in active]))
            optimizer.move(0, problem.n, positions, forces, state, step, following)
            positions, following = following, positions
            if problem.frozen is None and epoch % _CENTRE_EVERY == 0:
                _recentre(positions[: problem.n])
            progress("layout", epoch + 1, problem.n_epochs)
    return positions[: problem.n]


def _sum_forces(
    active: list[tuple[float, Force]], positions: np.ndarray, epoch: int, forces: np.ndarray, team: Team
) -> None:
    aside = [(weight, force) for weight, force in active if force.prepares_aside]

    def prepare_aside() -> None:
        for _, force in aside:
            force.prepare(positions, epoch)

    def add_the_others() -> None:
        for weight, force in active:
            if not force.prepares_aside:
                force.prepare(positions, epoch)
                force.add(0, len(forces), positions, weight, forces)

    if aside:
        team.meanwhile(prepare_aside, add_the_others)
    else:
        add_the_others()
    for weight, force in aside:
        force.add(0, len(forces), positions, weight, forces)


def _recentre(positions: np.ndarray) -> None:
    """Keep the layout centred and not too small, or exaggeration shrinks it until float32 merges its cells.

    Forces are linear at that size, so enlarging it changes nothing else.
    """
    for axis in positions.T:
        axis -= axis.mean()
    if 0 < (size := positions.max()) < _LEAST_SIZE:
        positions *= _LEAST_SIZE / size
