"""densMAP's term: cells that are crowded in the input should be crowded in the layout."""

from dataclasses import dataclass

import numpy as np

from embedlens.engine.blocks import WINDOW, Blocks, padded
from embedlens.engine.graphs import directed
from embedlens.engine.problem import Attachments, Force, Problem, Schedule
from embedlens.engine.terms.pairs import TINY
from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.simd import WIDTH, Lanes, clip, dot, gather_points, load, minimum, scatter_add_points
from embedlens.numerics.threads import map_tiles

_FLOOR = 1e-8
_VARIANCE_SHIFT = 0.1
_LIMIT = 4.0  # on each coordinate, for an edge of weight 1
_ONE = (0,)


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


def input_radii(attachments: Attachments) -> np.ndarray:
    near = attachments.near
    squared = directed(near.indices, np.square(near.distances / (near.distances.mean(dtype=np.float64) or 1)))
    weighted = (attachments.edges * squared.maximum(squared.T)).sum(axis=1)
    radii = np.log(_FLOOR + weighted / np.maximum(attachments.mass, _FLOOR))
    return (radii - radii.mean()) / (radii.std() or 1)


class _DensityForce(Force):
    def __init__(self, term: Density, problem: Problem) -> None:
        self.problem, self.radii = problem, input_radii(problem.attachments)
        self.shared = problem.attachments.blocks, float(term.a), float(term.b), problem.axes

    def prepare(self, positions: np.ndarray, epoch: int) -> None:
        n = self.problem.n
        sums = np.full((2, padded(n)), _FLOOR**2, np.float32)
        map_tiles(_sum_edges, padded(n), 16 * WINDOW, positions, *self.shared, *sums)
        spread, closeness = sums[:, :n].astype(np.float64)
        centred = np.log(_FLOOR + spread / closeness)
        centred -= centred.mean()
        variance = centred @ centred / n + _VARIANCE_SHIFT
        by_radius = (self.radii - centred * (self.radii @ centred / n / variance)) / np.sqrt(variance)
        by_radius *= self.problem.attachments.mass.mean()
        self.by_spread = self.problem.pad(by_radius / (spread + _FLOOR * closeness))
        self.by_closeness = self.problem.pad(by_radius / closeness)

    def add(self, start: int, stop: int, positions: np.ndarray, weight: float, forces: np.ndarray) -> None:
        _add_density(start, stop, positions, *self.shared, self.by_spread, self.by_closeness, weight, forces)


@inline
def _closeness(d2: Lanes, a: float, b: float, edge_weights: Lanes) -> Lanes:
    """φ for an edge, and 0 for padding."""
    return minimum(edge_weights * 1e30, 1) / (1 + a * d2**b)


@kernel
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


@kernel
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
