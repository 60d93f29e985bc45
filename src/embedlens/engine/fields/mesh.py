"""A particle mesh for two dimensions.

Cells are spread on a grid by cubic B-splines, and one FFT convolution gives the potential Σκ. The force is −½
of its gradient, which the splines' derivatives read back, so no second field is transformed.
"""

from functools import lru_cache

import numpy as np
import scipy.fft

from embedlens.numerics.jit import inline, lean
from embedlens.numerics.threads import map_tiles

f32 = np.float32

SPACING = 0.6  # κ is about 1 wide
_LEAST_NODES = 32  # along the longer side, for a layout that is still small
_MOST_NODES = 2048
_MARGIN = 5  # nodes beyond the cells: the splines' width, and room for the wrap-around to fade
_CELLS_A_GRID = 40_000
_MOST_GRIDS = 4
_VALUES_A_STRIP = 2**15


class Mesh:
    def build(self, sources: np.ndarray) -> None:
        low_x, low_y, high_x, high_y = _bounds(sources)
        spacing = _spacing(max(high_x - low_x, high_y - low_y))
        shape = _nodes(high_x - low_x, spacing), _nodes(high_y - low_y, spacing)
        self.frame = low_x, low_y, 1 / spacing

        def spread(start: int, stop: int) -> np.ndarray:
            grid = np.zeros(shape, f32)
            _spread(sources[start:stop], *self.frame, grid)
            return grid

        n_grids = min(-(-len(sources) // _CELLS_A_GRID), _MOST_GRIDS)
        grids = map_tiles(spread, len(sources), -(-len(sources) // n_grids))
        spectrum, floor = _kernel_spectrum(shape, spacing)
        self.potential, self.floor = _convolve(grids, spectrum), floor * len(sources)

    def evaluate(self, targets: np.ndarray, pushes: np.ndarray, potentials: np.ndarray) -> None:
        map_tiles(
            _read, len(targets), 8192, targets, *self.frame, self.potential, self.floor, pushes, potentials
        )


def _spacing(span: float) -> float:
    """Powers of two times SPACING, so that a kernel's spectrum serves many epochs."""
    finest, coarsest = (np.log2(max(span, 1e-12) / nodes / SPACING) for nodes in (_MOST_NODES, _LEAST_NODES))
    return float(SPACING * 2 ** max(np.ceil(finest), min(np.floor(coarsest), 0)))


def _nodes(span: float, spacing: float) -> int:
    return scipy.fft.next_fast_len(-(-int(span / spacing + _MARGIN) // 8) * 8, real=True)


@lru_cache(4)
def _kernel_spectrum(shape: tuple[int, int], spacing: float) -> tuple[np.ndarray, float]:
    """The transform of κ less its least value, which would drown a small layout's gradient in float32."""
    x, y = np.ogrid[: shape[0] + 1, : shape[1] + 1]
    d2 = (x * x + y * y) * spacing**2
    kappa = 1 / (1 + d2)
    quarter = scipy.fft.dctn((d2[-1, -1] - d2) * kappa * kappa[-1, -1], type=1)  # κ is even along both axes
    quarter *= (np.sinc(x / (2 * shape[0])) * np.sinc(y / (2 * shape[1]))) ** -8  # undoes both splines' blur
    return np.concatenate([quarter, quarter[-2:0:-1]]).astype(f32), float(kappa[-1, -1])


def _convolve(grids: list[np.ndarray], spectrum: np.ndarray) -> np.ndarray:
    """Zero-padded to twice the size. Rows that are all padding are never transformed."""
    rows, columns = grids[0].shape
    half = np.empty((rows, columns + 1), np.complex64)

    def forward(start: int, stop: int) -> None:
        half[start:stop] = scipy.fft.rfft(
            sum((grid[start:stop] for grid in grids[1:]), grids[0][start:stop]), 2 * columns
        )

    def filter_columns(start: int, stop: int) -> None:
        strip = scipy.fft.fft(half[:, start:stop], 2 * rows, axis=0)
        strip *= spectrum[:, start:stop]
        half[:, start:stop] = scipy.fft.ifft(strip, axis=0, overwrite_x=True)[:rows]

    def backward(start: int, stop: int) -> None:
        grids[0][start:stop] = scipy.fft.irfft(half[start:stop])[:, :columns]

    n_strips = 2 * -(-rows * columns // _VALUES_A_STRIP // 2) if rows * columns > _VALUES_A_STRIP // 4 else 1
    for stage, size in (forward, rows), (filter_columns, columns + 1), (backward, rows):
        map_tiles(stage, size, -(-size // n_strips))
    return grids[0]


@lean
def _bounds(points: np.ndarray) -> tuple[float, float, float, float]:
    low_x = high_x = points[0, 0]
    low_y = high_y = points[0, 1]
    for row in range(len(points)):
        x, y = points[row, 0], points[row, 1]
        low_x, low_y = x if x < low_x else low_x, y if y < low_y else low_y
        high_x, high_y = x if x > high_x else high_x, y if y > high_y else high_y
    return low_x, low_y, high_x, high_y


@inline
def _spline(coordinate: float, origin: float, per_unit: float, nodes: int) -> tuple:
    """The first of four nodes, their weights, and the weights' slopes. Points beyond the grid take its edge."""
    place = min(max((coordinate - f32(origin)) * f32(per_unit), f32(0)), f32(nodes - 4))
    node = np.uint64(np.int32(place))
    t = place - f32(np.int32(place))
    s = f32(1) - t
    weights = (
        f32(1 / 6) * s * s * s,
        f32(2 / 3) + t * t * (f32(0.5) * t - f32(1)),
        f32(2 / 3) + s * s * (f32(0.5) * s - f32(1)),
        f32(1 / 6) * t * t * t,
    )
    return (
        node,
        weights,
        (f32(-0.5) * s * s, t * (f32(1.5) * t - f32(2)), s * (f32(2) - f32(1.5) * s), f32(0.5) * t * t),
    )


@lean
def _spread(points: np.ndarray, low_x: float, low_y: float, per_unit: float, grid: np.ndarray) -> None:
    for row in range(len(points)):
        i, along_x, _ = _spline(points[row, 0], low_x, per_unit, grid.shape[0])
        j, along_y, _ = _spline(points[row, 1], low_y, per_unit, grid.shape[1])
        for a in range(4):
            for b in range(4):
                grid[i + np.uint64(a), j + np.uint64(b)] += along_x[a] * along_y[b]


@lean
def _read(
    start: int,
    stop: int,
    points: np.ndarray,
    low_x: float,
    low_y: float,
    per_unit: float,
    grid: np.ndarray,
    floor: float,
    pushes: np.ndarray,
    potentials: np.ndarray,
) -> None:
    for row in range(np.uint64(start), np.uint64(stop)):
        i, along_x, slope_x = _spline(points[row, 0], low_x, per_unit, grid.shape[0])
        j, along_y, slope_y = _spline(points[row, 1], low_y, per_unit, grid.shape[1])
        value = by_x = by_y = f32(0)
        for b in range(4):
            level = rise = f32(0)
            for a in range(4):
                level += along_x[a] * grid[i + np.uint64(a), j + np.uint64(b)]
                rise += slope_x[a] * grid[i + np.uint64(a), j + np.uint64(b)]
            value += along_y[b] * level
            by_x += along_y[b] * rise
            by_y += slope_y[b] * level
        pushes[row, 0], pushes[row, 1] = f32(-0.5 * per_unit) * by_x, f32(-0.5 * per_unit) * by_y
        potentials[row] = value + f32(floor)
