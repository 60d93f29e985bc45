"""The one loop: sum the terms' forces, then take an optimiser step."""

from collections.abc import Sequence

import numpy as np

from embedlens.engine.blocks import WINDOW, padded
from embedlens.engine.optimizers import Adam, Momentum, Step
from embedlens.engine.problem import Force, Problem, Term
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.threads import map_tiles, thread_count

_LEAST_TILE = 4 * WINDOW  # under this, handing work to another thread costs more than it saves
_LARGEST_TILE = 64 * WINDOW
_TILES_A_THREAD = 4
_CENTRE_EVERY = 10
_LEAST_SIZE = 1e-5


def optimize(
    problem: Problem, terms: Sequence[Term], optimizer: Adam | Momentum, progress: Progress = silent
) -> np.ndarray:
    """The positions of the moving cells after the last epoch.

    Each cell gathers its own forces from the last epoch's positions, so the cut into tiles changes no bit.
    """
    bound = [(term.weight, term.bind(problem)) for term in terms]
    positions = problem.pad(problem.start)
    forces, state = np.zeros_like(positions), optimizer.first_state(positions)
    if problem.frozen is not None:
        positions = np.concatenate([positions, problem.frozen], dtype=np.float32)
    following = positions.copy()

    def advance(start: int, stop: int, active: list[tuple[float, Force]], step: Step) -> None:
        for weight, force in active:
            force.add(start, stop, positions, weight, forces)
        optimizer.move(start, min(stop, problem.n), positions, forces, state, step, following)

    tile = _tile_size(problem.n)
    for epoch in range(problem.n_epochs):
        active = [(weight, force) for schedule, force in bound if (weight := float(schedule(epoch)))]
        for _, force in active:
            force.prepare(positions, epoch)
        step = Step(epoch, problem.n_epochs, sum(weight * force.stiffness for weight, force in active))
        map_tiles(advance, padded(problem.n), tile, active, step)
        positions, following = following, positions
        if problem.frozen is None and epoch % _CENTRE_EVERY == 0:
            _recentre(positions[: problem.n])
        progress("layout", epoch + 1, problem.n_epochs)
    return positions[: problem.n]


def _recentre(positions: np.ndarray) -> None:
    """Exaggeration can shrink a layout until float32 merges its cells. Keep it at the origin, and not too small.

    Forces are linear at that size, so enlarging it changes nothing else.
    """
    for axis in positions.T:
        axis -= axis.mean()
    if 0 < (size := positions.max()) < _LEAST_SIZE:
        positions *= _LEAST_SIZE / size


def _tile_size(n: int) -> int:
    n_tiles = thread_count() * max(1, min(_TILES_A_THREAD, n // (2 * _LEAST_TILE * thread_count())))
    return min(max(padded(-(-n // n_tiles)), _LEAST_TILE), _LARGEST_TILE)
