"""A particle mesh for two dimensions.

Cells are spread on a grid by cubic B-splines, and one FFT convolution gives the potential Σκ. The force is −½
of its gradient, which the splines' derivatives read back, so no second field is transformed.
"""

from functools import lru_cache, reduce
from operator import iadd
from typing import NamedTuple

import numpy as np
import scipy.fft

from embedlens.engine.fields import splines
from embedlens.engine.fields.convolution import convolve, fitting_size, spectrum_of
from embedlens.numerics.jit import kernel
from embedlens.numerics.simd import WIDTH, load, maximum, minimum, store
from embedlens.numerics.threads import map_tiles

SPACING = 0.5  # κ is about 1 wide
_LEAST_NODES = 32  # along the longer side, for a layout that is still small
_MOST_NODES = 2048
_MARGIN = 5  # nodes beyond the cells: the splines' width, and room for the wrap-around to fade
_CELLS_A_GRID = 100_000
_MOST_GRIDS = 4
_CELLS_A_TILE = 16384


class _Kernel(NamedTuple):
    spectrum: np.ndarray
    floor: float  # κ's least value, left out because it would drown a small layout's gradient in float32


class Mesh:
    def build(self, sources: np.ndarray) -> None:
        (low_x, low_y), (high_x, high_y) = _bounds(sources)
        spacing = _spacing(max(high_x - low_x, high_y - low_y))
        shape = tuple(
            fitting_size(int(span / spacing + _MARGIN)) for span in (high_x - low_x, high_y - low_y)
        )
        self.frame, self.kernel, self.n_sources = (
            (low_x, low_y, 1 / spacing),
            _kernel(shape, spacing),
            len(sources),
        )
        n_grids = min(-(-len(sources) // _CELLS_A_GRID), _MOST_GRIDS)
        grids = map_tiles(
            splines.spread, len(sources), -(-len(sources) // n_grids), sources, self.frame, shape
        )
        self.potential = reduce(iadd, grids)
        convolve(self.potential, self.kernel.spectrum)

    def evaluate(self, targets: np.ndarray, pushes: np.ndarray, potentials: np.ndarray) -> None:
        field = self.frame, self.potential, self.kernel.floor * self.n_sources
        map_tiles(splines.read, len(targets), _CELLS_A_TILE, targets, *field, pushes, potentials)


def _spacing(span: float) -> float:
    """Powers of two times SPACING, so that a kernel's spectrum serves many epochs."""
    finest, coarsest = (np.log2(max(span, 1e-12) / nodes / SPACING) for nodes in (_MOST_NODES, _LEAST_NODES))
    return float(SPACING * 2 ** max(np.ceil(finest), min(np.floor(coarsest), 0)))


@lru_cache(4)
def _kernel(shape: tuple[int, int], spacing: float) -> _Kernel:
    x, y = np.ogrid[: shape[0] + 1, : shape[1] + 1]
    d2 = (x * x + y * y) * spacing**2
    kappa = 1 / (1 + d2)
    quarter = scipy.fft.dctn((d2[-1, -1] - d2) * kappa * kappa[-1, -1], type=1)  # κ is even along both axes
    quarter *= _influence(x / (2 * shape[0]), y / (2 * shape[1]))
    return _Kernel(spectrum_of(scipy.fft.idctn(quarter, type=1)[:-1, :-1]), float(kappa[-1, -1]))


def _influence(along_x: np.ndarray, along_y: np.ndarray) -> np.ndarray:
    """The filter that undoes the splines' blur with least force error (Hockney and Eastwood).

    Frequencies are in cycles a node. Each stands for its aliases too, so dividing by the blur is too much.
    """

    def shares(frequency: np.ndarray) -> tuple[np.ndarray, ...]:
        aliases = np.add.outer(np.arange(-3, 4), frequency + 1e-9)
        power = np.sinc(aliases) ** 8
        return power[3], aliases[3] ** 2, power.sum(axis=0), (power * aliases**2).sum(axis=0)

    (own_x, f2_x, all_x, slope_x), (own_y, f2_y, all_y, slope_y) = shares(along_x), shares(along_y)
    return own_x * own_y * (f2_x + f2_y) / (all_x * all_y * (slope_x * all_y + all_x * slope_y))


def _bounds(points: np.ndarray) -> list[list[float]]:
    """NumPy reduces two long columns slowly, and this runs every epoch."""
    extremes = np.empty((2, WIDTH // 2, 2), np.float32)
    _lane_extremes(points, extremes)
    return [extremes[0].min(axis=0).tolist(), extremes[1].max(axis=0).tolist()]


@kernel
def _lane_extremes(points: np.ndarray, extremes: np.ndarray) -> None:
    low = high = load(points, points.size - WIDTH)
    for at in range(0, points.size - WIDTH, WIDTH):
        low, high = minimum(low, load(points, at)), maximum(high, load(points, at))
    store(extremes, 0, low)
    store(extremes, WIDTH, high)
