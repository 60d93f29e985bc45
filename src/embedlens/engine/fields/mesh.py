"""A particle mesh for two dimensions: FFT-accelerated interpolation, as in FIt-SNE (Linderman et al. 2019).

Cells are spread on a grid by cubic B-splines, and one FFT convolution gives the potential Σκ. The force is −½
of its gradient, which the splines' derivatives read back, so no second field is transformed.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy.fft

from embedlens.engine.fields.convolution import Convolution, fitting_size, spectrum_of
from embedlens.engine.fields.splines import Frame, Places, own_slope
from embedlens.errors import InputError
from embedlens.numerics.jit import kernel
from embedlens.numerics.simd import WIDTH, load, maximum, minimum, spill

COARSE_SPACING = 0.5  # κ is about 1 wide
_LEAST_NODES = 32  # along the longer side, for a layout that is still small
_MOST_NODES = 2048
_MARGIN = 5  # nodes beyond the cells: the splines' width, and room for the wrap-around to fade
_HEADROOM = 1.12  # for a layout that has outgrown its grid: a new one costs as much as several epochs


class _Kernel(NamedTuple):
    spectrum: np.ndarray
    floor: float  # κ's least value, left out because it would drown a small layout's gradient in float32
    own_slope: tuple[float, float]


class Mesh:
    """Its grid is kept from one `build` to the next while the cells fit it."""

    def __init__(self, usual_spacing: float = COARSE_SPACING) -> None:
        self.usual_spacing = usual_spacing
        self.spacing, self.shape = 0.0, (0, 0)
        self.source_places: Places | None = None

    def build(self, sources: np.ndarray) -> None:
        low_x, low_y, high_x, high_y = _bounds(sources)
        self._fit_grid(high_x - low_x, high_y - low_y)
        self.sources, self.frame = sources, Frame(low_x, low_y, 1 / self.spacing, *self.shape)
        self.source_places = self.source_places or Places(len(sources))
        self.source_places.locate(sources, self.frame)
        self.source_places.spread(self.convolution.grid)
        self.convolution.run(self.kernel.spectrum)

    def evaluate(self, targets: np.ndarray, pushes: np.ndarray, potentials: np.ndarray) -> None:
        places, own = self.source_places, self.kernel.own_slope
        if places is None or targets is not self.sources:
            places, own = Places(len(targets)), (0.0, 0.0)
            places.locate(targets, self.frame)
        places.read(self.convolution.grid, self.kernel.floor * len(self.sources), own, pushes, potentials)

    def _fit_grid(self, width: float, height: float) -> None:
        spacing = _spacing(max(width, height), self.usual_spacing)
        rows, columns = int(width / spacing + _MARGIN), int(height / spacing + _MARGIN)
        if spacing == self.spacing:
            if rows <= self.shape[0] and columns <= self.shape[1]:
                return
            rows, columns = int(_HEADROOM * rows), int(_HEADROOM * columns)
        self.spacing, self.shape = spacing, (fitting_size(rows), fitting_size(columns))
        self.kernel, self.convolution = _kernel(self.shape, spacing), Convolution(self.shape)


def _spacing(span: float, usual: float) -> float:
    """Powers of two times the usual one, so that a kernel's spectrum serves many epochs."""
    finest, coarsest = (math.log2(max(span, 1e-12) / nodes / usual) for nodes in (_MOST_NODES, _LEAST_NODES))
    return usual * 2.0 ** max(math.ceil(finest), min(math.floor(coarsest), 0))


@lru_cache(4)
def _kernel(shape: tuple[int, int], spacing: float) -> _Kernel:
    x, y = np.ogrid[: shape[0] + 1, : shape[1] + 1]
    d2 = (x * x + y * y) * spacing**2
    kappa = 1 / (1 + d2)
    quarter = scipy.fft.dctn((d2[-1, -1] - d2) * kappa * kappa[-1, -1], type=1)  # κ is even along both axes
    quarter *= _influence(shape)
    values = scipy.fft.idctn(quarter, type=1)[:-1, :-1]
    return _Kernel(spectrum_of(values), float(kappa[-1, -1]), own_slope(values[:4, :4]))


def _influence(shape: tuple[int, int]) -> np.ndarray:
    """The filter that undoes the splines' blur with least force error (Hockney and Eastwood).

    Each frequency stands for its aliases too, so dividing by the blur would be too much.
    """
    own_x, f2_x, all_x, slope_x = _alias_sums(shape[0])[:, :, None]
    own_y, f2_y, all_y, slope_y = _alias_sums(shape[1])
    return own_x * own_y * (f2_x + f2_y) / (all_x * all_y * (slope_x * all_y + all_x * slope_y))


@lru_cache(64)
def _alias_sums(side: int) -> np.ndarray:
    """For each frequency f of a side: the splines' power, f², and their power and power × f² over aliases."""
    aliases = np.add.outer(np.arange(-3, 4), np.arange(side + 1) / (2 * side) + 1e-9)  # in cycles a node
    power = np.sinc(aliases) ** 8
    return np.stack([power[3], aliases[3] ** 2, power.sum(axis=0), (power * aliases**2).sum(axis=0)])


def _bounds(points: np.ndarray) -> tuple[float, float, float, float]:
    """The least x and y, then the greatest. NumPy reduces two long columns slowly."""
    bounds = _extremes(points)
    if not math.isfinite(sum(bounds)):
        raise InputError("The layout diverged with these settings. Lower its learning_rate or its weights.")
    return bounds


@kernel
def _extremes(points: np.ndarray) -> tuple[float, float, float, float]:
    low = high = load(points, points.size - WIDTH)
    for at in range(0, points.size - WIDTH, WIDTH):
        low, high = minimum(low, load(points, at)), maximum(high, load(points, at))
    lows, highs = spill(low), spill(high)
    for lane in range(2, WIDTH):
        lows[lane % 2], highs[lane % 2] = min(lows[lane % 2], lows[lane]), max(highs[lane % 2], highs[lane])
    return lows[0], lows[1], highs[0], highs[1]
