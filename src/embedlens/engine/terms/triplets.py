"""TriMap's term: in each triplet, an anchor should lie nearer its inlier than its outlier."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from embedlens.engine.blocks import Blocks, pack_edges
from embedlens.engine.problem import Force, Problem, Schedule
from embedlens.engine.terms.partners import draw_non_neighbors, squared_gaps
from embedlens.engine.workers import share, tiled
from embedlens.errors import InputError
from embedlens.numerics.random import generator
from embedlens.numerics.simd import WIDTH, dot, gather_points, load, scatter_add_points

_ANCHOR, _INLIER, _OUTLIER = range(3)
_RANDOM_SHARE = 0.1  # of a random triplet's margin


@dataclass(frozen=True)
class Triplets:
    """Loss ½ Σ ω·Dᵢⱼ / (Dᵢⱼ + Dᵢₗ), with D = 1 + d² (Amid and Warmuth 2019).

    Each neighbour is the inlier of `n_outliers` triplets, and each cell anchors `n_random` more.
    """

    weight: Schedule
    n_outliers: int
    n_random: int

    def bind(self, problem: Problem) -> Force:
        return TripletForce(*self._draw(problem), problem)

    def _draw(self, problem: Problem) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Inliers, outliers and weights, one row an anchor."""
        near, scales = problem.affinities.near, problem.affinities.scales
        assert problem.features is not None
        if scales is None:
            raise InputError("TriMap weighs its triplets by local scale, which these affinities do not hold.")
        random = generator("triplets", problem.seed).integers(
            problem.n, size=(2, problem.n, self.n_random), dtype=np.int32
        )
        inliers = np.hstack([np.repeat(near.indices, self.n_outliers, axis=1), random[0]])
        outliers = np.hstack([draw_non_neighbors(problem, near.k * self.n_outliers, "outliers"), random[1]])
        features = problem.features()
        to_neighbors = np.sqrt(squared_gaps(features, near.indices)).mean(dtype=np.float64)
        scales = (scales * to_neighbors / near.distances.mean(dtype=np.float64)).astype(
            np.float32
        )  # as features
        margins = (
            squared_gaps(features, outliers) / scales[outliers]
            - squared_gaps(features, inliers) / scales[inliers]
        )
        margins /= scales[:, None]
        is_random = np.arange(margins.shape[1]) >= near.k * self.n_outliers
        swap = is_random & (margins < 0)
        inliers[swap], outliers[swap] = outliers[swap], inliers[swap]
        margins[:, is_random] = _RANDOM_SHARE * np.abs(margins[:, is_random])
        weights = 2 * (np.sqrt(1 + margins - margins.min()) - 1)
        anchors = np.arange(problem.n)[:, None]
        return inliers, outliers, weights * ((inliers != anchors) & (outliers != anchors))


class TripletForce(Force):
    """Holds each triplet three times, so that every cell gathers its own share in each role."""

    def __init__(
        self, inliers: np.ndarray, outliers: np.ndarray, weights: np.ndarray, problem: Problem
    ) -> None:
        n, count = inliers.shape
        cells = [np.repeat(np.arange(n, dtype=np.int32), count), inliers.ravel(), outliers.ravel()]
        self.axes, self.roles = problem.axes, []
        for role, heads in enumerate(cells):
            by_head = csr_array((weights.ravel(), heads, np.arange(len(heads) + 1)), (len(heads), n)).tocsc()
            first, second = (
                pack_edges(by_head.indptr, others.take(by_head.indices), by_head.data)
                for others in cells[:role] + cells[role + 1 :]
            )
            self.roles.append((first, second.tails))

    def add(self, start: int, stop: int, positions: np.ndarray, weight: float, forces: np.ndarray) -> None:
        for role, (blocks, seconds) in enumerate(self.roles):
            share(_add_triplets, start, stop, positions, blocks, seconds, role, weight, self.axes, forces)


@tiled(4 * WIDTH)
def _add_triplets(
    start: int,
    stop: int,
    positions: np.ndarray,
    blocks: Blocks,
    seconds: np.ndarray,
    role: int,
    weight: float,
    axes: tuple[int, ...],
    forces: np.ndarray,
) -> None:
    for block in range(start // WIDTH, stop // WIDTH):
        cells = gather_points(positions, blocks.heads, block * WIDTH, axes)
        summed = cells * 0
        for at in range(blocks.offsets[block], blocks.offsets[block + 1], WIDTH):
            first, second = (
                gather_points(positions, blocks.tails, at, axes),
                gather_points(positions, seconds, at, axes),
            )
            if role == _ANCHOR:
                inward, outward = cells - first, cells - second
            elif role == _INLIER:
                inward, outward = first - cells, first - second
            else:
                inward, outward = first - second, first - cells
            inner, outer = 1 + dot(inward, inward), 1 + dot(outward, outward)
            share = load(blocks.weights, at) / ((inner + outer) * (inner + outer))
            if role == _ANCHOR:
                summed += outward * (share * inner) - inward * (share * outer)
            elif role == _INLIER:
                summed += inward * (share * outer)
            else:
                summed -= outward * (share * inner)
        scatter_add_points(forces, blocks.heads, block * WIDTH, summed * weight)
