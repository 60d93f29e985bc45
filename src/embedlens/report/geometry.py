"""Where things go in a panel: its limits, the order of drawing, and the cells that labels point at."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from embedlens.numerics.random import generator

N_DIRECTIONS = 12  # in which a label may lie from its group, anticlockwise from the right
_ANGLES = 2 * np.pi * np.arange(N_DIRECTIONS) / N_DIRECTIONS
DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])

_MARGIN = 1.08
_TAIL = 0.01  # at each end of an axis; the rest of the cells are the bulk
_FENCE = 0.75  # a cell farther than this many bulk widths from the bulk does not stretch the view
_MAX_GROUPS = 150
_SAMPLED_CELLS = 100  # of a group, that decide where its label goes
_CROWD_RADIUS = 0.25  # within which a group's cells count as one crowd, in a view that is 2 wide
_DRAWN_NEIGHBORS = 20
_PURE = 0.85  # the least share of a cell's drawn neighbours from its own group, for a label to point at it
_LEAST_PURE_SHARE = 0.15  # of a group's cells; with fewer, its pure spots are luck


@dataclass(frozen=True)
class View:
    """A square around a layout, so that both axes have one scale."""

    center: np.ndarray
    half: float
    flatness: float = 1.0  # the cells' height over the square's

    @classmethod
    def of(cls, points: np.ndarray) -> Self:
        """Holds every cell but far outliers."""
        axes = np.ascontiguousarray(points.T, np.float64)
        tail = max(1, int(_TAIL * len(points))) if len(points) >= 20 else 0
        bulk = np.partition(axes, [tail, -1 - tail])[:, [tail, -1 - tail]]
        fence = _FENCE * np.ptp(bulk, axis=1).max() or np.inf
        is_near = ((axes >= bulk[:, :1] - fence) & (axes <= bulk[:, 1:] + fence)).all(axis=0)
        low, high = axes.compress(is_near, axis=1).min(axis=1), axes.compress(is_near, axis=1).max(axis=1)
        width, height = high - low
        half = float(_MARGIN * max(width, height) / 2) or 1.0
        return cls((low + high) / 2, half, float(height / width) if height < width else 1.0)

    def scaled(self, points: np.ndarray) -> np.ndarray:
        """So that the view runs from -1 to 1."""
        return (points - self.center) / self.half


def count_outside(scaled: np.ndarray) -> int:
    is_beyond = np.abs(scaled) > 1
    return int((is_beyond[:, 0] | is_beyond[:, 1]).sum())


def draw_order(n: int) -> np.ndarray:
    """Shuffled, so that no group lies on top because it came last in the file."""
    return generator("draw order").permutation(n)


def main_body(scaled: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Those of `cells` that lie around their thickest place.

    Their median would not do: it can lie in the void between two islands.
    """
    distances = cdist(scaled[cells], scaled[cells])
    from_thickest = distances[np.maximum(0, _CROWD_RADIUS - distances).sum(axis=1).argmax()]
    return cells[from_thickest <= 5 * np.sort(from_thickest)[len(cells) // 4]]


def sampled(cells: np.ndarray) -> np.ndarray:
    """Few enough for `main_body`."""
    return cells[draw_order(len(cells))[:_SAMPLED_CELLS]]


@dataclass(frozen=True)
class GroupSamples:
    """A few cells of each of the largest groups, which stand for them in every layout."""

    codes: np.ndarray  # of every cell
    sizes: np.ndarray
    cells: dict[int, np.ndarray]  # by code, largest group first

    @classmethod
    def of(cls, codes: np.ndarray, n_groups: int) -> Self:
        """Cells with a code from `n_groups` up belong to no group."""
        sizes = np.bincount(codes, minlength=n_groups)
        members = np.split(np.argsort(codes, kind="stable"), sizes.cumsum())
        largest = np.argsort(-sizes[:n_groups], kind="stable")[:_MAX_GROUPS]
        return cls(codes, sizes, {int(code): sampled(members[code]) for code in largest if sizes[code]})

    def label_targets(self, scaled: np.ndarray, tree: KDTree | None = None) -> dict[int, np.ndarray]:
        """For each group, the outermost cell in each of DIRECTIONS that is drawn among its own kind.

        A group that is mixed with others everywhere has none, since a label there would misname cells.
        """
        tree, targets = tree or KDTree(scaled), {}
        for code, cells in self.cells.items():
            k = min(max(2, self.sizes[code] // 4), _DRAWN_NEIGHBORS, len(scaled) - 1)
            _, around = tree.query(scaled[cells], k + 1)
            is_pure = (self.codes[around.reshape(len(cells), -1)] == code).mean(axis=1) >= _PURE
            if is_pure.mean() >= _LEAST_PURE_SHARE:
                body = main_body(scaled, cells[is_pure])
                targets[code] = body[(scaled[body] @ DIRECTIONS.T).argmax(axis=0)]
        return targets
