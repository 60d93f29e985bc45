"""The local forces of `balanced`."""

from dataclasses import dataclass

from embedlens.engine import Problem, Term, constant, register, terms
from embedlens.engine.terms.tension import TenseAttraction
from embedlens.errors import check_number
from embedlens.recipes.forces.tsne import TsneForces


@register("forces", "balanced")
@dataclass(frozen=True)
class BalancedForces(TsneForces):
    """t-SNE's, with a `tension` on every edge that keeps groups whole and round. At 0 they are t-SNE's."""

    tension: float = 0.04

    def __post_init__(self) -> None:
        check_number("tension", self.tension, 0, 1)

    def terms(self, problem: Problem) -> list[Term]:
        law = TenseAttraction(float(self.tension))
        return [terms.Attraction(law, problem.pull(problem.per_mean_degree)), terms.Field(constant(1))]
