"""Exact neighbours in two dimensions: walk outwards through vertical strips, each sorted by height."""

import numpy as np

from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.simd import squared_distance
from embedlens.numerics.threads import map_tiles

_LEAST_POINTS = 20_000
_MOST_K = 30
_TILE = 4096
_SLACK = 1 + 1e-12  # a bound must not lose a tie to rounding


def suits_plane_search(points: np.ndarray, k: int, n_queries: int) -> bool:
    """The general search wins on long lists for many rows, and is as good on small data."""
    return points.shape[1] == 2 and len(points) > _LEAST_POINTS and k * n_queries <= _MOST_K * len(points)


def plane_neighbors(points: np.ndarray, k: int, rows: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Indices and distances of the k nearest others of every point, or of `rows`; ties go by index."""
    n = len(points)
    length = int(np.sqrt(n * k)) + 1  # strips about as wide as a neighbourhood
    order = np.argsort(points[:, 0]).astype(np.int32)
    edges = points[order[np.minimum(np.arange(0, n + length, length), n - 1)], 0].astype(np.float64)
    for start in range(0, n, length):
        strip = order[start : start + length]
        strip[:] = strip[np.argsort(points[strip, 1])]
    places = np.empty(n, np.int64)
    places[order] = np.arange(n)
    wanted = places if rows is None else places[rows]
    turn = order.astype(np.int64) if rows is None else np.argsort(wanted)  # near queries run together
    ordered, asked = points.take(order, axis=0).astype(np.float64), wanted[turn]
    indices, distances = np.empty((len(turn), k), np.int32), np.empty((len(turn), k), np.float32)

    def search(start: int, stop: int) -> None:
        found, squares = np.empty((stop - start, k), np.int32), np.full((stop - start, k), np.inf)
        _search(ordered, order, edges, length, asked[start:stop], found, squares)
        indices[turn[start:stop]], distances[turn[start:stop]] = found, np.sqrt(squares)

    map_tiles(search, len(turn), _TILE)
    return indices, distances


@kernel
def _search(
    points: np.ndarray,
    ids: np.ndarray,
    edges: np.ndarray,
    length: int,
    asked: np.ndarray,
    found: np.ndarray,
    squares: np.ndarray,
) -> None:
    last = found.shape[1] - 1
    for query in range(len(asked)):
        own = asked[query]
        x, y = points[own, 0], points[own, 1]
        left, right, strip, gap = own // length, own // length + 1, own // length, 0.0
        while gap < np.inf and gap * gap <= squares[query, last] * _SLACK:
            start, stop = strip * length, min((strip + 1) * length, len(points))
            above = _first_above(points, start, stop, y)
            below = above - 1
            while True:  # always the nearer in height next, so that the list fills nearly in order
                up = points[above, 1] - y if above < stop else np.inf
                down = y - points[below, 1] if below >= start else np.inf
                rise, other = (up, above) if up < down else (down, below)
                if rise == np.inf or gap * gap + rise * rise > squares[query, last] * _SLACK:
                    break
                above, below = above + (up < down), below - (up >= down)
                square = squared_distance(points, own, points, other)
                if square <= squares[query, last] and other != own:
                    _insert(found[query], squares[query], ids[other], square)
            to_left = x - edges[left] if left > 0 else np.inf
            to_right = edges[right] - x if right < len(edges) - 1 else np.inf
            if to_left < to_right:
                left, strip, gap = left - 1, left - 1, to_left
            else:
                right, strip, gap = right + 1, right, to_right


@inline
def _first_above(points: np.ndarray, low: int, high: int, y: float) -> int:
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if points[middle, 1] < y else (low, middle)
    return low


@inline
def _insert(found: np.ndarray, squares: np.ndarray, index: int, square: float) -> None:
    slot = len(found) - 1
    if square == squares[slot] and index > found[slot]:
        return
    while slot > 0 and (
        square < squares[slot - 1] or (square == squares[slot - 1] and index < found[slot - 1])
    ):
        found[slot], squares[slot] = found[slot - 1], squares[slot - 1]
        slot -= 1
    found[slot], squares[slot] = index, square
