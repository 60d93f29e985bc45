"""From a recipe to the terms that the loop sums."""

from embedlens.engine import Problem, Term, constant, laws, phases, terms
from embedlens.engine.problem import Schedule
from embedlens.recipes.definition import Recipe
from embedlens.recipes.forces import Setting, UmapForces

_MID_NEAR = laws.PacmapAttraction(reach=10_000.0)
_MID_NEAR_FIRST, _MID_NEAR_SECOND = 1000, 3  # PaCMAP's weights at the start of its first two phases


def objective(recipe: Recipe, problem: Problem) -> list[Term]:
    assert recipe.forces is not None
    first, second = recipe.phase_epochs or (round(problem.n_epochs * 2 / 9),) * 2
    exaggeration = phases((0, recipe.early_exaggeration), (recipe.early_epochs, recipe.exaggeration))
    setting = Setting(problem.attachments, exaggeration, (first, first + second), problem.n_epochs)
    summed = recipe.forces.terms(setting)
    if count := round(recipe.mid_near_ratio * problem.attachments.near.k):
        weight = _fading(recipe.mid_near_weight, *setting.phase_ends)
        summed.append(terms.MidNearPairs(_MID_NEAR, weight, count, recipe.mid_near_from == "start"))
    if recipe.anchor:
        summed.append(terms.Anchor(constant(recipe.anchor)))
    if recipe.dens_lambda:
        kernel = recipe.forces.kernel if isinstance(recipe.forces, UmapForces) else (1, 1)
        summed.append(
            terms.Density(phases(((1 - recipe.dens_frac) * problem.n_epochs, recipe.dens_lambda)), *kernel)
        )
    return [*summed, *recipe.extra_terms]


def _fading(scale: float, first_end: int, second_end: int) -> Schedule:
    def weight(epoch: int) -> float:
        if epoch < first_end:
            return scale * (_MID_NEAR_FIRST + (_MID_NEAR_SECOND - _MID_NEAR_FIRST) * epoch / first_end)
        return scale * _MID_NEAR_SECOND * (epoch < second_end)

    return weight
