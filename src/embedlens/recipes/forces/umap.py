"""UMAP's forces (McInnes, Healy and Melville 2018)."""

from dataclasses import dataclass

from embedlens.engine import Problem, Term, constant, laws, register, terms
from embedlens.engine.parts import Settings
from embedlens.engine.problem import Schedule
from embedlens.errors import InputError, check_number
from embedlens.recipes.forces.base import Forces

NEGATIVE_SAMPLE_RATE = 5.0

_UMAP_LIMIT = 4.0  # umap-learn's clip of each coordinate of a gradient


@register("forces", "umap")
@dataclass(frozen=True)
class UmapForces(Forces):
    """The expected forces of an epoch of UMAP. `a` and `b`, if given, replace `min_dist` and `spread`."""

    min_dist: float = 0.1
    spread: float = 1.0
    a: float | None = None
    b: float | None = None
    negative_sample_rate: float = NEGATIVE_SAMPLE_RATE
    repulsion_strength: float = 1.0

    def __post_init__(self) -> None:
        check_number("spread", self.spread, 1e-3, 1e3)
        check_number("min_dist (at most spread)", self.min_dist, 0, self.spread)
        check_number("negative_sample_rate", self.negative_sample_rate, 0, 1e3)
        check_number("repulsion_strength", self.repulsion_strength, 0, 1e3)
        if (self.a is None) != (self.b is None):
            raise InputError("Give both a and b, or neither.")
        if self.a is not None:
            check_number("a", self.a, 1e-6, 1e6)
            check_number("b", self.b, 0.05, 5)

    @property
    def kernel(self) -> tuple[float, float]:
        return laws.umap_kernel(self.min_dist, self.spread, self.a, self.b)

    def unused(self, settings: Settings) -> dict[str, str]:
        reasons = {} if self.a is None else dict.fromkeys(("min_dist", "spread"), "a and b are given")
        if self.negative_sample_rate == 0:
            reasons["repulsion_strength"] = "negative_sample_rate is 0"
        return reasons

    def terms(self, problem: Problem) -> list[Term]:
        # An edge fires from both its ends, and each firing moves both, but pushes only its head.
        unit = problem.per_heaviest_edge
        return self._terms(problem.pull(2 * unit), unit)

    def placing_terms(self) -> list[Term]:
        return self._terms(constant(1), 1)

    def _terms(self, pull: Schedule, unit: float) -> list[Term]:
        push = constant(self.negative_sample_rate * unit)
        return [
            terms.Attraction(laws.UmapAttraction(*self.kernel), pull, _UMAP_LIMIT),
            terms.Negatives(
                laws.UmapRepulsion(*self.kernel), push, _UMAP_LIMIT, float(self.repulsion_strength)
            ),
        ]
