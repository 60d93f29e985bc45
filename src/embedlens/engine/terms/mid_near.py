"""PaCMAP's mid-near pairs, which arrange the layout as a whole in its first phases."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from embedlens.engine.laws import Law, PacmapAttraction
from embedlens.engine.parts import Regularizer, Settings, register
from embedlens.engine.problem import Force, Problem, Schedule, Term
from embedlens.engine.schedules import check_phase_epochs, phase_ends, unfinished_phases
from embedlens.engine.terms.pairs import PairForce
from embedlens.engine.terms.partners import both_ends, other_than, squared_gap
from embedlens.errors import InputError, check_choice, check_number
from embedlens.numerics.jit import kernel
from embedlens.numerics.random import mix
from embedlens.numerics.threads import map_tiles

_MID_NEAR_CANDIDATES = 6
_LAW = PacmapAttraction(10_000.0)
_FIRST_WEIGHT, _SECOND_WEIGHT = 1000, 3  # PaCMAP's, at the start of its first two phases


@register("regularizer", "mid_near_ratio")
@dataclass(frozen=True)
class MidNearRegularizer(Regularizer):
    mid_near_ratio: float = 0.0  # pairs for each neighbour
    mid_near_from: str = "input"  # or "start"
    mid_near_weight: float = 1.0
    phase_epochs: tuple[int, int] | None = None  # the first two phases; None is 2/9 of the epochs each

    inherited = ("phase_epochs",)

    def __post_init__(self) -> None:
        check_number("mid_near_ratio", self.mid_near_ratio, 0, 1000)
        check_choice("mid_near_from", self.mid_near_from, ("input", "start"))
        check_number("mid_near_weight", self.mid_near_weight, 0, 1000)
        check_phase_epochs(self.phase_epochs)

    @property
    def partners_per_neighbor(self) -> float:
        return self.mid_near_ratio

    def check(self, settings: Settings) -> None:
        if self.mid_near_from == "start" and settings["init"] == "random":
            raise InputError(
                "A random start has no structure to draw mid-near pairs from. Use init=pca or init=spectral."
            )

    def unused(self, settings: Settings) -> dict[str, str]:
        return unfinished_phases(self.phase_epochs, settings)

    def without_features(self) -> Self:
        return replace(self, mid_near_from="start")

    def term(self, problem: Problem, settings: Settings) -> Term:
        first_end, second_end = phase_ends(self.phase_epochs, problem.n_epochs)
        count = round(self.mid_near_ratio * problem.affinities.near.k)

        def weight(epoch: int) -> float:
            if count == 0 or epoch >= second_end:
                return 0.0
            if epoch >= first_end:
                return self.mid_near_weight * _SECOND_WEIGHT
            return self.mid_near_weight * (
                _FIRST_WEIGHT + (_SECOND_WEIGHT - _FIRST_WEIGHT) * epoch / first_end
            )

        return MidNearPairs(_LAW, weight, count, self.mid_near_from == "start")


@dataclass(frozen=True)
class MidNearPairs:
    """Each cell's partners are the second nearest of six random cells, in the input or in the start."""

    law: Law
    weight: Schedule
    count: int
    from_start: bool = False

    def bind(self, problem: Problem) -> Force:
        points = problem.start if self.from_start or problem.features is None else problem.features()
        partners = np.empty((problem.n, self.count), np.int32)
        map_tiles(_draw_mid_near, problem.n, 4096, points, problem.key("mid-near"), partners)
        return PairForce(both_ends(partners), self.law, problem.few_axes)


@kernel
def _draw_mid_near(start: int, stop: int, points: np.ndarray, key: int, partners: np.ndarray) -> None:
    for row in range(start, stop):
        for slot in range(partners.shape[1]):
            nearest = second = row
            least = second_least = np.float32(np.inf)
            for draw in range(_MID_NEAR_CANDIDATES):
                other = other_than(row, mix(mix(key, row), slot * _MID_NEAR_CANDIDATES + draw), len(points))
                squared = squared_gap(points, row, other)
                if squared < second_least:
                    second, second_least = other, squared
                if second_least < least:
                    nearest, second, least, second_least = second, nearest, second_least, least
            partners[row, slot] = second
