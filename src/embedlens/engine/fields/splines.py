"""Cubic B-splines between cells and a grid. Each cell touches 4 × 4 nodes."""

import numpy as np

from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.simd import WIDTH, Lanes, dot, gather_runs, load, repeat_point, store, store_points

f32 = np.float32

Frame = tuple[float, float, float]  # the least x and y, and nodes for each unit

# A row for each power of t, a cell's place between two nodes; a column for each of the four nodes.
_WEIGHTS = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]], f32) / f32(6)
_DIRECTIONS = np.eye(2, dtype=f32)
_FOUR, _TWO = (0, 1, 2, 3), (0, 1)


def spread(start: int, stop: int, points: np.ndarray, frame: Frame, shape: tuple[int, int]) -> np.ndarray:
    """A grid that holds one unit of charge for each of points[start:stop]."""
    grid = np.zeros(shape, f32)
    _spread(
        *_locate(points[start:stop], frame, shape),
        stop - start,
        _WEIGHTS,
        np.empty((2, WIDTH, 4), f32),
        grid.ravel(),
        shape[1],
    )
    return grid


def read(
    start: int,
    stop: int,
    points: np.ndarray,
    frame: Frame,
    grid: np.ndarray,
    floor: float,
    pushes: np.ndarray,
    potentials: np.ndarray,
) -> None:
    """The grid's value plus `floor`, and −½ of its gradient."""
    places = _locate(points[start:stop], frame, grid.shape)
    _read(
        *places,
        _WEIGHTS,
        _DIRECTIONS,
        grid.ravel(),
        grid.shape[1],
        frame[2],
        floor,
        pushes[start:],
        potentials[start:],
    )


def _locate(points: np.ndarray, frame: Frame, shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """Each cell's first node in the flattened grid, and its t along x and y; padded to whole vectors."""
    size = len(points) + -len(points) % WIDTH
    places = np.zeros(size, np.int32), np.zeros(size, f32), np.zeros(size, f32)
    _fill_places(points.ravel(), *frame, *shape, *places)
    return places


@kernel
def _fill_places(
    flat: np.ndarray,
    low_x: float,
    low_y: float,
    per_unit: float,
    rows: int,
    columns: int,
    corners: np.ndarray,
    along_x: np.ndarray,
    along_y: np.ndarray,
) -> None:
    """Points beyond the grid take its edge."""
    for cell in range(len(flat) // 2):
        x, y = (
            (flat[2 * cell] - f32(low_x)) * f32(per_unit),
            (flat[2 * cell + 1] - f32(low_y)) * f32(per_unit),
        )
        x, y = x if x > 0 else f32(0), y if y > 0 else f32(0)
        x, y = x if x < f32(rows - 4) else f32(rows - 4), y if y < f32(columns - 4) else f32(columns - 4)
        corners[cell] = np.int32(np.floor(x) * f32(columns) + np.floor(y))
        along_x[cell], along_y[cell] = x - np.floor(x), y - np.floor(y)


@inline
def _weights_and_slopes(table: np.ndarray, t: Lanes) -> tuple[Lanes, Lanes]:
    c0, c1 = repeat_point(table, 0, _FOUR), repeat_point(table, 1, _FOUR)
    c2, c3 = repeat_point(table, 2, _FOUR), repeat_point(table, 3, _FOUR)
    return ((c3 * t + c2) * t + c1) * t + c0, (3 * c3 * t + 2 * c2) * t + c1


@kernel
def _spread(
    corners: np.ndarray,
    along_x: np.ndarray,
    along_y: np.ndarray,
    count: int,
    table: np.ndarray,
    weights: np.ndarray,
    grid: np.ndarray,
    columns: int,
) -> None:
    for at in range(0, count, WIDTH):
        store_points(weights, 0, _weights_and_slopes(table, load(along_x, at))[0])
        store_points(weights, WIDTH, _weights_and_slopes(table, load(along_y, at))[0])
        for lane in range(min(WIDTH, count - at)):
            y0, y1, y2, y3 = (
                weights[1, lane, 0],
                weights[1, lane, 1],
                weights[1, lane, 2],
                weights[1, lane, 3],
            )
            for row in range(4):
                x, nodes = weights[0, lane, row], grid[np.uint64(corners[at + lane] + row * columns) :]
                nodes[0], nodes[1], nodes[2], nodes[3] = (
                    nodes[0] + x * y0,
                    nodes[1] + x * y1,
                    nodes[2] + x * y2,
                    nodes[3] + x * y3,
                )


@kernel
def _read(
    corners: np.ndarray,
    along_x: np.ndarray,
    along_y: np.ndarray,
    table: np.ndarray,
    directions: np.ndarray,
    grid: np.ndarray,
    columns: int,
    per_unit: float,
    floor: float,
    pushes: np.ndarray,
    potentials: np.ndarray,
) -> None:
    for at in range(0, len(corners), WIDTH):
        x, y = load(along_x, at), load(along_y, at)
        weights, slopes = _weights_and_slopes(table, y)
        value = by_x = by_y = x * 0
        for row in range(4):
            nodes = gather_runs(grid[row * columns :], corners, at, _FOUR)
            weight = ((table[3, row] * x + table[2, row]) * x + table[1, row]) * x + table[0, row]
            level = dot(nodes, weights)
            value += weight * level
            by_x += ((3 * table[3, row] * x + 2 * table[2, row]) * x + table[1, row]) * level
            by_y += weight * dot(nodes, slopes)
        gradient = repeat_point(directions, 0, _TWO) * by_x + repeat_point(directions, 1, _TWO) * by_y
        store_points(pushes, at, gradient * (-0.5 * per_unit))
        store(potentials, at, value + floor)
