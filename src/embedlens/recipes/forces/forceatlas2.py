"""ForceAtlas2's forces (Jacomy, Venturini, Heymann and Bastian 2014)."""

from dataclasses import dataclass

from embedlens.engine import Problem, Term, constant, register
from embedlens.engine.parts import Settings
from embedlens.engine.terms.forceatlas2 import CoulombRepulsion, Gravity, Springs
from embedlens.errors import InputError, check_number
from embedlens.recipes.forces.base import Forces


@register("forces", "forceatlas2")
@dataclass(frozen=True)
class ForceAtlas2Forces(Forces):
    """Springs along the edges, repulsion of strength `scaling_ratio` between all cells, and gravity.

    A spring's stiffness is its edge's weight to the power `edge_weight_influence`.
    """

    scaling_ratio: float = 2.0
    gravity: float = 1.0
    edge_weight_influence: float = 1.5  # Gephi's is 1; this makes UMAP's weights as sharp as manifolds-rs's

    def __post_init__(self) -> None:
        check_number("scaling_ratio", self.scaling_ratio, 1e-3, 1e3)
        check_number("gravity", self.gravity, 0, 1e3)
        check_number("edge_weight_influence", self.edge_weight_influence, 0, 10)

    @property
    def allows_edge_sgd(self) -> bool:
        return False

    def check(self, settings: Settings) -> None:
        if settings["n_components"] > 3:
            raise InputError("ForceAtlas2 has at most 3 components. Use UMAP or PHATE for more.")

    def terms(self, problem: Problem) -> list[Term]:
        return [
            Springs(problem.pull(1), self.edge_weight_influence),
            CoulombRepulsion(constant(self.scaling_ratio)),
            Gravity(constant(self.gravity)),
        ]

    def placing_terms(self) -> list[Term]:
        """None: springs alone would hold a new cell at the weighted mean of its neighbours."""
        return []
