"""Every pair, which is the fastest way for a few thousand cells."""

import numpy as np

from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.simd import WIDTH, Lanes, dot, load_points, repeat_point, splat, store, store_points
from embedlens.numerics.threads import map_tiles

_PAIRS_A_TILE = 2**19


class ExactSum:
    def __init__(self, axes: tuple[int, ...]) -> None:
        self.axes = axes

    def build(self, sources: np.ndarray) -> None:
        self.sources = sources

    def evaluate(self, targets: np.ndarray, pushes: np.ndarray, potentials: np.ndarray) -> None:
        tile = WIDTH * max(1, _PAIRS_A_TILE // (WIDTH * len(self.sources)))
        map_tiles(_sum_all, len(targets), tile, targets, self.sources, self.axes, pushes, potentials)


@inline
def repel(gap: Lanes, count: float, push: Lanes, potential: Lanes) -> tuple[Lanes, Lanes]:
    """Add the share of `count` cells at one place."""
    kappa = 1 / (1 + dot(gap, gap))
    return push + gap * (kappa * kappa * count), potential + kappa * count


@kernel
def _sum_all(
    start: int,
    stop: int,
    targets: np.ndarray,
    sources: np.ndarray,
    axes: tuple[int, ...],
    pushes: np.ndarray,
    potentials: np.ndarray,
) -> None:
    for row in range(start, stop, WIDTH):
        cells = load_points(targets, row, axes)
        push, potential = cells * 0, splat(0.0)
        for source in range(len(sources)):
            push, potential = repel(cells - repeat_point(sources, source, axes), 1.0, push, potential)
        store_points(pushes, row, push)
        store(potentials, row, potential)
