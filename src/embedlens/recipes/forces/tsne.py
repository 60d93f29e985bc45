"""t-SNE's forces (van der Maaten and Hinton 2008)."""

from dataclasses import dataclass

from embedlens.engine import Problem, Term, constant, laws, register, terms
from embedlens.engine.parts import Settings
from embedlens.errors import InputError
from embedlens.recipes.forces.base import Forces


@register("forces", "tsne")
@dataclass(frozen=True)
class TsneForces(Forces):
    """The gradient of t-SNE's Kullback-Leibler divergence, with the edge weights as P."""

    @property
    def allows_edge_sgd(self) -> bool:
        return False

    def check(self, settings: Settings) -> None:
        if settings["n_components"] > 3:
            raise InputError("t-SNE has at most 3 components. Use UMAP or PaCMAP for more.")

    def terms(self, problem: Problem) -> list[Term]:
        return [
            terms.Attraction(laws.TsneAttraction(), problem.pull(problem.per_mean_degree)),
            terms.Field(constant(1)),
        ]

    def placing_terms(self) -> list[Term]:
        return [terms.Attraction(laws.TsneAttraction(), constant(1.5)), terms.Field(constant(1))]
