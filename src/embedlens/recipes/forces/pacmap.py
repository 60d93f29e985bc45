"""The forces of PaCMAP (Wang, Huang, Rudin and Shaposhnik 2021) and LocalMAP."""

from dataclasses import dataclass

from embedlens.engine import Problem, Term, constant, laws, phases, register, terms
from embedlens.engine.parts import Settings
from embedlens.engine.schedules import check_phase_epochs, phase_ends, unfinished_phases
from embedlens.errors import InputError, check_choice, check_number
from embedlens.recipes.forces.base import Forces
from embedlens.recipes.forces.umap import NEGATIVE_SAMPLE_RATE

_NEAR = laws.PacmapAttraction(10.0)
_REDRAW_EVERY = 10  # epochs


@register("forces", "pacmap")
@dataclass(frozen=True)
class PacmapForces(Forces):
    """PaCMAP's near and far forces. Far pairs are "fixed", `far_ratio` a neighbour, or "sampled".

    `phased` weighs near pairs 2, 3 and 1 in the three phases. A `local_radius` makes the last LocalMAP's.
    """

    far_pairs: str = "fixed"
    far_ratio: float = 2.0
    phased: bool = False
    local_radius: float | None = None
    phase_epochs: tuple[int, int] | None = None  # the first two phases; None is 2/9 of the epochs each

    inherited = ("phase_epochs",)

    def __post_init__(self) -> None:
        check_choice("far_pairs", self.far_pairs, ("fixed", "sampled"))
        check_number("far_ratio", self.far_ratio, 0, 100)
        check_phase_epochs(self.phase_epochs)
        if self.local_radius is not None:
            check_number("local_radius", self.local_radius, 1e-3, 1e4)
            if self.far_pairs != "fixed":
                raise InputError("local_radius redraws fixed far pairs, so it needs far_pairs='fixed'.")

    @property
    def partners_per_neighbor(self) -> float:
        return self.far_ratio if self.far_pairs == "fixed" else 0.0

    @property
    def allows_edge_sgd(self) -> bool:
        return self.far_pairs == "sampled"

    def unused(self, settings: Settings) -> dict[str, str]:
        reasons = unfinished_phases(self.phase_epochs, settings)
        if self.far_pairs == "sampled":
            reasons["far_ratio"] = "far_pairs is sampled"
        if not (self.phased or self.local_radius or "mid_near_ratio" in settings):
            reasons["phase_epochs"] = "nothing in it has phases"
        return reasons

    def terms(self, problem: Problem) -> list[Term]:
        first_end, second_end = phase_ends(self.phase_epochs, problem.n_epochs)
        near = phases((0, 2), (first_end, 3), (second_end, 1)) if self.phased else constant(1)
        if self.far_pairs == "sampled":
            unit = problem.per_heaviest_edge
            push = terms.Negatives(laws.PacmapRepulsion(), constant(NEGATIVE_SAMPLE_RATE * unit))
            return [terms.Attraction(_NEAR, problem.pull(2 * unit, near)), push]
        k = problem.affinities.near.k
        unit, count = 2 * k * problem.per_mean_degree, round(self.far_ratio * k)
        if self.local_radius is None:
            push_far = terms.FarPairs(laws.PacmapRepulsion(), constant(1), count)
            return [terms.Attraction(_NEAR, problem.pull(unit, near)), push_far]
        local = laws.LocalmapAttraction(_NEAR.saturation, float(self.local_radius))
        redraw = range(second_end + _REDRAW_EVERY + 1, problem.n_epochs, _REDRAW_EVERY)
        last_phase = phases((second_end + 1, 1))
        return [
            terms.Attraction(
                _NEAR, problem.pull(unit, lambda epoch: 0 if last_phase(epoch) else near(epoch))
            ),
            terms.Attraction(local, problem.pull(unit, last_phase)),
            terms.FarPairs(laws.PacmapRepulsion(), constant(1), count, redraw, self.local_radius),
        ]

    def placing_terms(self) -> list[Term]:
        return [terms.Attraction(_NEAR, constant(1))]
