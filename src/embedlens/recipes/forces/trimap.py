"""TriMap's forces (Amid and Warmuth 2019)."""

from dataclasses import dataclass

from embedlens.engine import Problem, Term, register, terms
from embedlens.engine.parts import Settings
from embedlens.errors import InputError, check_number
from embedlens.recipes.forces.base import Forces


@register("forces", "trimap")
@dataclass(frozen=True)
class TrimapForces(Forces):
    """TriMap's triplets: `n_outliers` for each neighbour, and `n_random` more for each cell."""

    n_outliers: int = 4
    n_random: int = 3

    def __post_init__(self) -> None:
        check_number("n_outliers", self.n_outliers, 1, 100, whole=True)
        check_number("n_random", self.n_random, 0, 100, whole=True)

    @property
    def needs_features(self) -> bool:
        return True

    @property
    def allows_edge_sgd(self) -> bool:
        return False

    def check(self, settings: Settings) -> None:
        if not settings["scaled_neighbors"]:
            raise InputError("TriMap weighs its triplets by local scale, so it needs scaled_neighbors=true.")

    def terms(self, problem: Problem) -> list[Term]:
        return [terms.Triplets(problem.pull(1), self.n_outliers, self.n_random)]
