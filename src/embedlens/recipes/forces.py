"""Each method's attraction and repulsion, as terms over any graph."""

from dataclasses import dataclass
from typing import NamedTuple

from embedlens.engine import Attachments, Term, constant, laws, phases, terms
from embedlens.engine.problem import Schedule
from embedlens.errors import InputError, check_choice, check_number

_UMAP_LIMIT = 4.0
_NEGATIVE_SAMPLE_RATE = 5.0
_NEAR = laws.PacmapAttraction(reach=10.0)
_REDRAW_EVERY = 10


class Setting(NamedTuple):
    """What forces need to know about the run."""

    attachments: Attachments
    exaggeration: Schedule
    phase_ends: tuple[int, int]  # of PaCMAP's first two phases
    n_epochs: int

    def pull(self, scale: float, schedule: Schedule | None = None) -> Schedule:
        return lambda epoch: scale * self.exaggeration(epoch) * (schedule(epoch) if schedule else 1)

    @property
    def per_heaviest_edge(self) -> float:
        return 1 / (float(self.attachments.edges.data.max(initial=0)) or 1)

    @property
    def per_mean_mass(self) -> float:
        return 1 / (float(self.attachments.mass.mean(dtype=float)) or 1)


@dataclass(frozen=True)
class UmapForces:
    """The expected forces of an epoch of UMAP. `a` and `b`, if given, replace `min_dist` and `spread`."""

    min_dist: float = 0.1
    spread: float = 1.0
    a: float | None = None
    b: float | None = None
    negative_sample_rate: float = _NEGATIVE_SAMPLE_RATE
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
        if self.a is None or self.b is None:
            return laws.fit_umap_kernel(self.min_dist, self.spread)
        return float(self.a), float(self.b)

    def terms(self, setting: Setting) -> list[Term]:
        # An edge fires from both its ends, and each firing moves both, but pushes only its head.
        unit = setting.per_heaviest_edge
        return self._terms(setting.pull(2 * unit), unit)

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


@dataclass(frozen=True)
class PacmapForces:
    """PaCMAP's near and far forces. Far pairs are "fixed", `far_ratio` a neighbour, or "sampled".

    `phased` weighs near pairs 2, 3 and 1 in the three phases. A `local_radius` makes the last LocalMAP's.
    """

    far_pairs: str = "fixed"
    far_ratio: float = 2.0
    phased: bool = False
    local_radius: float | None = None

    def __post_init__(self) -> None:
        check_choice("far_pairs", self.far_pairs, ("fixed", "sampled"))
        check_number("far_ratio", self.far_ratio, 0, 100)
        if self.local_radius is not None:
            check_number("local_radius", self.local_radius, 1e-3, 1e4)
            if self.far_pairs != "fixed":
                raise InputError("local_radius redraws fixed far pairs, so it needs far_pairs='fixed'.")

    def terms(self, setting: Setting) -> list[Term]:
        first_end, second_end = setting.phase_ends
        near = phases((0, 2), (first_end, 3), (second_end, 1)) if self.phased else constant(1)
        if self.far_pairs == "sampled":
            unit = setting.per_heaviest_edge
            push = terms.Negatives(laws.PacmapRepulsion(), constant(_NEGATIVE_SAMPLE_RATE * unit))
            return [terms.Attraction(_NEAR, setting.pull(2 * unit, near)), push]
        k = setting.attachments.near.k
        unit, count = 2 * k * setting.per_mean_mass, round(self.far_ratio * k)
        if self.local_radius is None:
            push_far = terms.FarPairs(laws.PacmapRepulsion(), constant(1), count)
            return [terms.Attraction(_NEAR, setting.pull(unit, near)), push_far]
        local = laws.LocalmapAttraction(_NEAR.reach, float(self.local_radius))
        redraw = range(second_end + _REDRAW_EVERY + 1, setting.n_epochs, _REDRAW_EVERY)
        return [
            terms.Attraction(_NEAR, setting.pull(unit, lambda epoch: near(epoch) * (epoch <= second_end))),
            terms.Attraction(local, setting.pull(unit, lambda epoch: epoch > second_end)),
            terms.FarPairs(laws.PacmapRepulsion(), constant(1), count, redraw, self.local_radius),
        ]

    def placing_terms(self) -> list[Term]:
        return [terms.Attraction(_NEAR, constant(1))]


@dataclass(frozen=True)
class TsneForces:
    """The gradient of t-SNE's Kullback-Leibler divergence, with the edge weights as P."""

    def terms(self, setting: Setting) -> list[Term]:
        return [
            terms.Attraction(laws.TsneAttraction(), setting.pull(setting.per_mean_mass)),
            terms.Field(constant(1)),
        ]

    def placing_terms(self) -> list[Term]:
        return [terms.Attraction(laws.TsneAttraction(), constant(1.5)), terms.Field(constant(1))]


@dataclass(frozen=True)
class TrimapForces:
    """TriMap's triplets: `n_outliers` for each neighbour, and `n_random` more for each cell."""

    n_outliers: int = 4
    n_random: int = 3

    def __post_init__(self) -> None:
        check_number("n_outliers", self.n_outliers, 1, 100, whole=True)
        check_number("n_random", self.n_random, 0, 100, whole=True)

    def terms(self, setting: Setting) -> list[Term]:
        return [terms.Triplets(setting.pull(1), self.n_outliers, self.n_random)]

    def placing_terms(self) -> list[Term]:
        return [terms.Attraction(laws.TsneAttraction(), constant(1))]


Forces = UmapForces | PacmapForces | TsneForces | TrimapForces
