"""Every pair, which is the fastest way for a few thousand cells."""

import numpy as np

from embedlens.engine.workers import share, tiled
from embedlens.numerics.jit import inline
from embedlens.numerics.simd import WIDTH, Lanes, dot, load_points, repeat_point, splat, store, store_points


class ExactSum:
    def __init__(self, axes: tuple[int, ...]) -> None:
        self.axes = axes

    def build(self, sources: np.ndarray) -> None:
        self.sources = sources

    def evaluate(self, targets: np.ndarray, pushes: np.ndarray, potentials: np.ndarray) -> None:
        share(_sum_all, 0, len(targets), targets, self.sources, self.axes, pushes, potentials)


@inline
def repel(gap: Lanes, count: float, push: Lanes, potential: Lanes) -> tuple[Lanes, Lanes]:
    """Add the share of `count` cells at one place."""
    kappa = 1 / (1 + dot(gap, gap))
    return push + gap * (kappa * kappa * count), potential + kappa * count


@tiled(WIDTH)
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
