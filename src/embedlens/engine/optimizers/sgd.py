"""UMAP's original optimiser (umap-learn: `optimize_layout_euclidean`): one edge at a time, serially."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from embedlens.engine.laws import Law, force_of, kernel_for
from embedlens.engine.optimizers.base import MAX_RATE, Optimizer
from embedlens.engine.parts import register
from embedlens.engine.problem import Problem, Term
from embedlens.engine.terms import Attraction, Negatives
from embedlens.errors import InputError, check_number
from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.random import below, mix


@register("optimizer", "sgd")
@dataclass(frozen=True)
class EdgeSGD(Optimizer):
    """An edge fires in proportion to its weight, moves both ends, and pushes its head from random cells."""

    learning_rate: float = 1.0

    is_per_edge = True

    def __post_init__(self) -> None:
        check_number("learning_rate", self.learning_rate, 0, MAX_RATE)

    def run(self, problem: Problem, terms: Sequence[Term], progress: Progress = silent) -> np.ndarray:
        match terms:
            case [Attraction() as pull, Negatives() as push]:
                pass
            case _:
                raise InputError("Per-edge SGD takes one attraction and sampled negatives, nothing else.")
        edges, positions = problem.affinities.edges, problem.start.astype(np.float32)
        heaviest = float(edges.data.max(initial=0))
        graph = edges.indptr.astype(np.int64), edges.indices.astype(np.int32), edges.data / heaviest
        fire = kernel_for(kernel_for(_epoch, pull.law), push.law)
        for epoch in range(1, problem.n_epochs):  # as in the original, nothing is due in epoch 0
            rate = self.learning_rate * (1 - (epoch - 1) / problem.n_epochs)
            # A batch weight counts both directions of an edge, each of which fires here.
            rates = rate * pull.weight(epoch) * heaviest / 2, rate * push.strength
            n_negatives = round(push.weight(epoch) * heaviest)
            limit = float(pull.limit or np.inf)
            fire(
                positions,
                *graph,
                epoch,
                problem.key("sgd", epoch),
                pull.law,
                push.law,
                *rates,
                n_negatives,
                limit,
            )
            progress("layout", epoch + 1, problem.n_epochs)
        return positions


@kernel
def _epoch(
    positions: np.ndarray,
    offsets: np.ndarray,
    tails: np.ndarray,
    frequencies: np.ndarray,
    epoch: int,
    key: int,
    pull: Law,
    push: Law,
    pull_rate: float,
    push_rate: float,
    n_negatives: int,
    limit: float,
) -> None:
    for head in range(len(positions)):
        for edge in range(offsets[head], offsets[head + 1]):
            if int(epoch * frequencies[edge]) == int((epoch - 1) * frequencies[edge]):
                continue
            _nudge(positions, head, tails[edge], pull, limit, pull_rate, pull_rate)
            for draw in range(n_negatives):
                other = below(mix(key, edge * n_negatives + draw), len(positions))
                _nudge(positions, head, other, push, limit, push_rate, 0.0)


@inline
def _nudge(positions: np.ndarray, i: int, j: int, law: Law, limit: float, rate: float, recoil: float) -> None:
    d2 = 1e-12
    for axis in range(positions.shape[1]):
        d2 += (positions[i, axis] - positions[j, axis]) ** 2
    coefficient = force_of(law, d2)
    for axis in range(positions.shape[1]):
        force = min(max(coefficient * (positions[i, axis] - positions[j, axis]), -limit), limit)
        positions[i, axis] += rate * force
        positions[j, axis] -= recoil * force
