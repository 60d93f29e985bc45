"""What every set of forces offers."""

from dataclasses import dataclass

from embedlens.engine import Part, Problem, Term, constant, laws, terms


@dataclass(frozen=True)
class Forces(Part):
    def terms(self, problem: Problem) -> list[Term]:
        """The method's objective. Weigh attractions with `problem.pull`, so that exaggeration applies."""
        raise NotImplementedError

    def placing_terms(self) -> list[Term]:
        """What moves a new cell over a frozen layout. Its edges' weights sum to 1."""
        return [terms.Attraction(laws.TsneAttraction(), constant(1))]
