"""Kernels that copy and add rows of positions or forces."""

import numpy as np

from embedlens.engine.workers import share, tiled

_GRAIN = 256


@tiled(_GRAIN)
def take_rows(
    start: int, stop: int, source: np.ndarray, rows: np.ndarray, axes: tuple[int, ...], out: np.ndarray
) -> None:
    """out = source[rows]. `axes` is `Problem.few_axes`."""
    for at in range(np.uint64(start), np.uint64(stop)):
        for axis in range(len(axes) or source.shape[1]):
            out[at, axis] = source[np.uint64(rows[at]), axis]


@tiled(2 * _GRAIN)
def add_scaled(start: int, stop: int, source: np.ndarray, weight: float, out: np.ndarray) -> None:
    """out += weight × source, for flat arrays"""
    for at in range(np.uint64(start), np.uint64(stop)):
        out[at] += np.float32(weight) * source[at]


def add_weighted(start: int, stop: int, pushes: np.ndarray, weight: float, forces: np.ndarray) -> None:
    """forces[start:stop] += weight × pushes[start:stop], on all workers"""
    dims = forces.shape[1]
    share(add_scaled, start * dims, stop * dims, pushes.ravel(), weight, forces.ravel())
