"""densMAP's term: cells that are crowded in the input should be crowded in the layout."""

from dataclasses import dataclass

import numpy as np

from embedlens.engine.affinities import Affinities
from embedlens.engine.blocks import Blocks, padded
from embedlens.engine.graphs import directed
from embedlens.engine.laws import TINY, umap_kernel
from embedlens.engine.parts import Regularizer, Settings, register
from embedlens.engine.problem import Force, Problem, Schedule, Term, phases
from embedlens.engine.workers import share, tiled
from embedlens.errors import InputError, check_number
from embedlens.numerics.jit import inline
from embedlens.numerics.simd import WIDTH, Lanes, clip, dot, gather_points, load, minimum, scatter_add_points

_FLOOR = 1e-8
_VARIANCE_SHIFT = 0.1
_LIMIT = 4.0  # on each coordinate, for an edge of weight 1
_ONE = (0,)


@register("regularizer", "dens_lambda")
@dataclass(frozen=True)
class DensityRegularizer(Regularizer):
    dens_lambda: float = 0.0
    dens_frac: float = 0.3  # the last share of the epochs, in which the term acts

    extra_epochs = 200

    def __post_init__(self) -> None:
        check_number("dens_lambda", self.dens_lambda, 0, 1000)
        check_number("dens_frac", self.dens_frac, 0, 1)

    def term(self, problem: Problem, settings: Settings) -> Term:
        weight = phases(((1 - self.dens_frac) * problem.n_epochs, self.dens_lambda))
        if "min_dist" not in settings:
            return Density(weight)
        return Density(weight, *umap_kernel(*(settings[key] for key in ("min_dist", "spread", "a", "b"))))


@dataclass(frozen=True)
class Density:
    """Raises Cov(R, r) / √(Var r + 0.1), times the graph's weight (Narayan, Berger and Cho 2021).

    R is the standardised log of a cell's mean squared edge length in the input. r is the same in the layout,
    with edges weighted by φ = 1 / (1 + a·d^2b).
    """

    weight: Schedule
    a: float = 1.0
    b: float = 1.0

    def bind(self, problem: Problem) -> Force:
        return _DensityForce(self, problem)


def input_radii(affinities: Affinities) -> np.ndarray:
    near = affinities.near
    if np.isnan(near.distances).any():
        raise InputError("densMAP needs the neighbours' distances, and these affinities came without them.")
    squared = directed(near.indices, np.square(near.distances / (near.distances.mean(dtype=np.float64) or 1)))
    weighted = (affinities.edges * squared.maximum(squared.T)).sum(axis=1)
    radii = np.log(_FLOOR + weighted / np.maximum(affinities.weighted_degree, _FLOOR))
    return (radii - radii.mean()) / (radii.std() or 1)


class _DensityForce(Force):
    def __init__(self, term: Density, problem: Problem) -> None:
        self.problem, self.radii = problem, input_radii(problem.affinities)
        self.shared = problem.affinities.blocks, float(term.a), float(term.b), problem.axes

    def prepare(self, positions: np.ndarray, epoch: int) -> None:
        n = self.problem.n
        sums = np.full((2, padded(n)), _FLOOR**2, np.float32)
        share(_sum_edges, 0, padded(n), positions, *self.shared, *sums)
        spread, closeness = sums[:, :n].astype(np.float64)
        centred = np.log(_FLOOR + spread / closeness)
        centred -= centred.mean()
        variance = centred @ centred / n + _VARIANCE_SHIFT
        by_radius = (self.radii - centred * (self.radii @ centred / n / variance)) / np.sqrt(variance)
        by_radius *= self.problem.affinities.weighted_degree.mean()
        self.by_spread = self.problem.pad(by_radius / (spread + _FLOOR * closeness))
        self.by_closeness = self.problem.pad(by_radius / closeness)

    def add(self, start: int, stop: int, positions: np.ndarray, weight: float, forces: np.ndarray) -> None:
        share(
            _add_density,
            start,
            stop,
            positions,
            *self.shared,
            self.by_spread,
            self.by_closeness,
            weight,
            forces,
        )


@inline
def _closeness(d2: Lanes, a: float, b: float, edge_weights: Lanes) -> Lanes:
    """φ for an edge, and 0 for padding."""
    return minimum(edge_weights * 1e30, 1) / (1 + a * d2**b)


@tiled(4 * WIDTH)
def _sum_edges(
    start: int,
    stop: int,
    positions: np.ndarray,
    blocks: Blocks,
    a: float,
    b: float,
    axes: tuple[int, ...],
    spreads: np.ndarray,
    closenesses: np.ndarray,
) -> None:
    """Σφd² and Σφ over each cell's edges."""
    for block in range(start // WIDTH, stop // WIDTH):
        cells = gather_points(positions, blocks.heads, block * WIDTH, axes)
        spread = closeness = dot(cells, cells) * 0
        for at in range(blocks.offsets[block], blocks.offsets[block + 1], WIDTH):
            gap = cells - gather_points(positions, blocks.tails, at, axes)
            d2 = dot(gap, gap) + TINY
            phi = _closeness(d2, a, b, load(blocks.weights, at))
            spread += phi * d2
            closeness += phi
        scatter_add_points(spreads, blocks.heads, block * WIDTH, spread)
        scatter_add_points(closenesses, blocks.heads, block * WIDTH, closeness)


@tiled(4 * WIDTH)
def _add_density(
    start: int,
    stop: int,
    positions: np.ndarray,
    blocks: Blocks,
    a: float,
    b: float,
    axes: tuple[int, ...],
    by_spread: np.ndarray,
    by_closeness: np.ndarray,
    weight: float,
    forces: np.ndarray,
) -> None:
    """An edge's length enters the radii of both its ends, through their Σφd² and their Σφ."""
    for block in range(start // WIDTH, stop // WIDTH):
        first = block * WIDTH
        cells = gather_points(positions, blocks.heads, first, axes)
        own_spread = gather_points(by_spread, blocks.heads, first, _ONE)
        own_closeness = gather_points(by_closeness, blocks.heads, first, _ONE)
        summed = cells * 0
        for at in range(blocks.offsets[block], blocks.offsets[block + 1], WIDTH):
            gap, edge_weights = (
                cells - gather_points(positions, blocks.tails, at, axes),
                load(blocks.weights, at),
            )
            d2 = dot(gap, gap) + TINY
            phi = _closeness(d2, a, b, edge_weights)
            falloff = b * phi * (1 - phi)  # −d² × dφ/dd²
            slope = (phi - falloff) * (own_spread + gather_points(by_spread, blocks.tails, at, _ONE))
            slope += falloff / d2 * (own_closeness + gather_points(by_closeness, blocks.tails, at, _ONE))
            summed += clip(gap * (slope * (2 * weight)), edge_weights * (2 * _LIMIT))
        scatter_add_points(forces, blocks.heads, first, summed)
