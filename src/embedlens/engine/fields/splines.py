"""Cubic B-splines between cells and a grid. Each cell touches 4 × 4 nodes."""

from typing import NamedTuple

import numpy as np

from embedlens.engine.workers import share, tiled
from embedlens.numerics.jit import inline
from embedlens.numerics.simd import (
    WIDTH,
    Lanes,
    add_run,
    at_most,
    dot,
    gather_runs,
    load,
    lowest_bit,
    repeat_point,
    spill,
    splat,
    store,
    store_points,
)

f32 = np.float32

# A row for each power of t, a cell's place between two nodes; a column for each of the four nodes.
_WEIGHTS = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]], f32) / f32(6)
# The same for the 4 × 4 nodes as sixteen lanes: first along x, then along y.
_SQUARE_WEIGHTS = np.stack([np.repeat(_WEIGHTS, 4, axis=1), np.tile(_WEIGHTS, 4)])
_DIRECTIONS = np.eye(2, dtype=f32)
_FOUR, _TWO = (0, 1, 2, 3), (0, 1)
_ROWS_A_STRIP = 16  # at least; a cell on a strip's border is weighed twice


class Frame(NamedTuple):
    """Where a grid lies."""

    low_x: float
    low_y: float
    per_unit: float  # nodes
    rows: int
    columns: int


class Places:
    """Where n cells lie on a grid. The arrays are padded to whole vectors."""

    def __init__(self, n: int) -> None:
        self.n, size = n, n + -n % WIDTH
        corners = np.zeros(size, np.int32)  # each cell's first node in the flattened grid
        first_rows = np.full(size, np.inf, f32)  # and that node's row
        self.arrays = corners, first_rows, np.zeros(size, f32), np.zeros(size, f32)  # then t along x and y

    def locate(self, points: np.ndarray, frame: Frame) -> None:
        self.frame = frame
        share(_locate, 0, self.n, points.ravel(), *frame, *self.arrays)

    def spread(self, grid: np.ndarray) -> None:
        """Fill the grid with one unit of charge for each cell."""
        share(_spread, 0, len(grid), *self.arrays, _SQUARE_WEIGHTS, grid)

    def read(
        self,
        grid: np.ndarray,
        floor: float,
        own_slope: tuple[float, float],
        pushes: np.ndarray,
        potentials: np.ndarray,
    ) -> None:
        """At each cell, −½ of the grid's gradient less `own_slope`, and the grid's value plus `floor`."""
        corners, _, along_x, along_y = self.arrays
        field = grid, self.frame.per_unit, floor, own_slope
        share(_read, 0, self.n, corners, along_x, along_y, _WEIGHTS, _DIRECTIONS, *field, pushes, potentials)


def own_slope(kernel: np.ndarray) -> tuple[float, float]:
    """The slope that a cell reads off its own charge is t(1 − t)(1 − 2t) × (a + b t(1 − t)). Returns a and b.

    A true cell does not push itself. Left in, this error changes sign every few epochs, which resets the
    optimiser's gains and stalls the layout's growth. `kernel` holds the values at offsets of 0 to 3 nodes.
    """
    return tuple((_OWN_SLOPE @ kernel.ravel()).tolist())


def _own_slope_table() -> np.ndarray:
    """How each of the kernel's 4 × 4 values enters a and b, for the average place along the other axis."""
    at_offset = np.abs(np.arange(4)[:, None] - np.arange(4)) == np.arange(4)[:, None, None]
    t = (np.arange(16) + 0.5) / 16
    weights = np.vander(t, 4, increasing=True) @ _WEIGHTS
    slopes = np.vander(t, 3, increasing=True) * [1, 2, 3] @ _WEIGHTS[1:]
    along = np.einsum("ti,tj,oij->to", slopes, weights, at_offset)
    across = np.einsum("ti,tj,oij->o", weights, weights, at_offset) / len(t)
    shapes = (t * (1 - t) * (1 - 2 * t))[:, None] * np.vander(t * (1 - t), 2, increasing=True)
    return np.kron(np.linalg.lstsq(shapes, along)[0], across)


_OWN_SLOPE = _own_slope_table()


@inline
def _own_slope_at(t: Lanes, coefficients: tuple[float, float]) -> Lanes:
    a, b = coefficients
    return t * (1 - t) * (1 - 2 * t) * (a + b * (t * (1 - t)))


@tiled(16 * WIDTH)
def _locate(
    start: int,
    stop: int,
    flat: np.ndarray,
    low_x: float,
    low_y: float,
    per_unit: float,
    rows: int,
    columns: int,
    corners: np.ndarray,
    first_rows: np.ndarray,
    along_x: np.ndarray,
    along_y: np.ndarray,
) -> None:
    """Points beyond the grid take its edge, and so does NaN."""
    one, last_x, last_y = np.uint64(1), f32(rows - 4), f32(columns - 4)
    for cell in range(np.uint64(start), np.uint64(stop)):
        x = (flat[cell + cell] - f32(low_x)) * f32(per_unit)
        y = (flat[cell + cell + one] - f32(low_y)) * f32(per_unit)
        x, y = x if x > 0 else f32(0), y if y > 0 else f32(0)
        x, y = x if x < last_x else last_x, y if y < last_y else last_y
        corners[cell], first_rows[cell] = np.int32(np.floor(x) * f32(columns) + np.floor(y)), np.floor(x)
        along_x[cell], along_y[cell] = x - np.floor(x), y - np.floor(y)


@inline
def _cubic(table: np.ndarray, t: float) -> Lanes:
    return ((load(table, 3 * WIDTH) * t + load(table, 2 * WIDTH)) * t + load(table, WIDTH)) * t + load(
        table, 0
    )


@tiled(_ROWS_A_STRIP)
def _spread(
    start: int,
    stop: int,
    corners: np.ndarray,
    first_rows: np.ndarray,
    along_x: np.ndarray,
    along_y: np.ndarray,
    table: np.ndarray,
    grid: np.ndarray,
) -> None:
    """Fills a strip of rows. Every node adds its cells in their order, so the cut changes no bit."""
    columns = grid.shape[1]
    for at in range(start * columns, stop * columns, WIDTH):
        store(grid, at, splat(0.0))
    for at in range(0, len(corners), WIDTH):
        rows = load(first_rows, at)
        touching = at_most(rows, stop - 1) & at_most(start - 3, rows)
        while touching:
            cell = np.uint64(at + lowest_bit(touching))
            touching &= touching - 1
            square = spill(_cubic(table[0], along_x[cell]) * _cubic(table[1], along_y[cell]))
            first, corner = np.int64(first_rows[cell]), corners[cell]
            for row in range(4):
                if start <= first + row < stop:
                    add_run(grid, corner + row * columns, square, 4 * row)


@inline
def _weights_and_slopes(table: np.ndarray, t: Lanes) -> tuple[Lanes, Lanes]:
    c0, c1 = repeat_point(table, 0, _FOUR), repeat_point(table, 1, _FOUR)
    c2, c3 = repeat_point(table, 2, _FOUR), repeat_point(table, 3, _FOUR)
    return ((c3 * t + c2) * t + c1) * t + c0, (3 * c3 * t + 2 * c2) * t + c1


@tiled(16 * WIDTH)
def _read(
    start: int,
    stop: int,
    corners: np.ndarray,
    along_x: np.ndarray,
    along_y: np.ndarray,
    table: np.ndarray,
    directions: np.ndarray,
    grid: np.ndarray,
    per_unit: float,
    floor: float,
    own_slope: tuple[float, float],
    pushes: np.ndarray,
    potentials: np.ndarray,
) -> None:
    for at in range(start, stop, WIDTH):
        x, y = load(along_x, at), load(along_y, at)
        weights, slopes = _weights_and_slopes(table, y)
        value, by_x, by_y = x * 0, -_own_slope_at(x, own_slope), -_own_slope_at(y, own_slope)
        for row in range(4):
            nodes = gather_runs(grid, corners, at, 1, row * grid.shape[1])
            weight = ((table[3, row] * x + table[2, row]) * x + table[1, row]) * x + table[0, row]
            level = dot(nodes, weights)
            value += weight * level
            by_x += ((3 * table[3, row] * x + 2 * table[2, row]) * x + table[1, row]) * level
            by_y += weight * dot(nodes, slopes)
        gradient = repeat_point(directions, 0, _TWO) * by_x + repeat_point(directions, 1, _TWO) * by_y
        store_points(pushes, at, gradient * (-0.5 * per_unit))
        store(potentials, at, value + floor)
