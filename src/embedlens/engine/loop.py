"""The one loop: sum the terms' forces, then take an optimiser step."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from embedlens.engine.blocks import WINDOW, padded
from embedlens.engine.problem import Force, Problem, Term
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.threads import map_tiles, run_beside, thread_count, tiles

if TYPE_CHECKING:
    from embedlens.engine.optimizers import BatchOptimizer

_LEAST_TILE = 4 * WINDOW  # under this, handing work to another thread costs more than it saves
_LARGEST_TILE = 64 * WINDOW
_TILES_A_THREAD = 4
_CENTRE_EVERY = 10
_LEAST_SIZE = 1e-5

Weighted = list[tuple[float, Force]]


class Step(NamedTuple):
    epoch: int
    n_epochs: int
    stiffness: float  # of this epoch's terms together


def optimize(
    problem: Problem, terms: Sequence[Term], optimizer: BatchOptimizer, progress: Progress = silent
) -> np.ndarray:
    """The positions of the moving cells after the last epoch.

    Each cell gathers its own forces from the last epoch's positions, so the cut into tiles changes no bit.
    """
    bound = [(term.weight, term.bind(problem)) for term in terms]
    positions = problem.pad(problem.start)
    size, tile = len(positions), _tile_size(problem.n)
    forces, state = np.zeros_like(positions), optimizer.first_state(positions)
    if problem.frozen is not None:
        positions = np.concatenate([positions, problem.frozen], dtype=np.float32)
    following = positions.copy()

    def prepare(group: Weighted, epoch: int) -> None:
        for _, force in group:
            force.prepare(positions, epoch)

    def add(start: int, stop: int, group: Weighted) -> None:
        for weight, force in group:
            force.add(start, stop, positions, weight, forces)

    def add_and_move(start: int, stop: int, group: Weighted, step: Step) -> None:
        add(start, stop, group)
        optimizer.move(start, min(stop, problem.n), positions, forces, state, step, following)

    for epoch in range(problem.n_epochs):
        active = [(weight, force) for schedule, force in bound if (weight := float(schedule(epoch)))]
        step = Step(epoch, problem.n_epochs, sum(weight * force.stiffness for weight, force in active))
        quick, slow = (
            [each for each in active if each[1].prepares_serially is kind] for kind in (False, True)
        )
        prepare(quick, epoch)
        if slow:
            run_beside(
                partial(prepare, slow, epoch), [partial(add, *each, quick) for each in tiles(size, tile)]
            )
            map_tiles(add_and_move, size, _LARGEST_TILE, slow, step)
        else:
            map_tiles(add_and_move, size, tile, quick, step)
        positions, following = following, positions
        if problem.frozen is None and epoch % _CENTRE_EVERY == 0:
            _recentre(positions[: problem.n])
        progress("layout", epoch + 1, problem.n_epochs)
    return positions[: problem.n]


def _recentre(positions: np.ndarray) -> None:
    """Keep the layout centred and not too small, or exaggeration shrinks it until float32 merges its cells.

    Forces are linear at that size, so enlarging it changes nothing else.
    """
    for axis in positions.T:
        axis -= axis.mean()
    if 0 < (size := positions.max()) < _LEAST_SIZE:
        positions *= _LEAST_SIZE / size


def _tile_size(n: int) -> int:
    n_tiles = thread_count() * max(1, min(_TILES_A_THREAD, n // (2 * _LEAST_TILE * thread_count())))
    return min(max(padded(-(-n // n_tiles)), _LEAST_TILE), _LARGEST_TILE)
