"""Where things go in a panel: its limits, the order of drawing, and the places of group labels."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from embedlens.numerics.random import generator

_MARGIN = 1.08
_TAIL = 0.01  # at each end of an axis; the rest of the cells are the bulk
_FENCE = 0.75  # a cell farther than this many bulk widths from the bulk does not stretch the view
_ANCHOR_CELLS = 200  # of a group, that decide where its label goes
_ANCHOR_GRID = 10
_MAX_ANCHORS = 300


@dataclass(frozen=True)
class View:
    """A square around a layout, so that both axes have one scale."""

    center: np.ndarray
    half: float

    @classmethod
    def of(cls, points: np.ndarray) -> Self:
        """Holds every cell but far outliers."""
        axes = np.ascontiguousarray(points.T, np.float64)
        tail = max(1, int(_TAIL * len(points))) if len(points) >= 20 else 0
        bulk = np.partition(axes, [tail, -1 - tail])[:, [tail, -1 - tail]]
        reach = _FENCE * np.ptp(bulk, axis=1).max() or np.inf
        is_near = ((axes >= bulk[:, :1] - reach) & (axes <= bulk[:, 1:] + reach)).all(axis=0)
        low, high = axes.compress(is_near, axis=1).min(axis=1), axes.compress(is_near, axis=1).max(axis=1)
        return cls((low + high) / 2, float(_MARGIN * (high - low).max() / 2) or 1.0)

    def scaled(self, points: np.ndarray) -> np.ndarray:
        """So that the view runs from -1 to 1."""
        return (points - self.center) / self.half


def count_outside(scaled: np.ndarray) -> int:
    is_beyond = np.abs(scaled) > 1
    return int((is_beyond[:, 0] | is_beyond[:, 1]).sum())


def draw_order(n: int) -> np.ndarray:
    """Shuffled, so that no group lies on top because it came last in the file."""
    return generator("draw order").permutation(n)


class Anchors:
    """Finds where each group is thickest. Its median could lie in the void between two of its islands."""

    def __init__(self, codes: np.ndarray, n_groups: int) -> None:
        """`codes` are in draw order; those from `n_groups` up get no label."""
        sizes = np.bincount(codes, minlength=n_groups)
        members = np.split(
            np.argsort(codes.astype(np.min_scalar_type(len(sizes))), kind="stable"), sizes.cumsum()
        )
        largest = np.argsort(-sizes[:n_groups], kind="stable")[:_MAX_ANCHORS]
        self.groups = largest[sizes[largest] > 0]
        picked = [members[group][:_ANCHOR_CELLS] for group in self.groups]
        self._cells = np.concatenate([np.empty(0, np.intp), *picked])
        self._owner = np.repeat(np.arange(len(picked)), [len(cells) for cells in picked])

    def place(self, scaled: np.ndarray) -> np.ndarray:
        """For each of `groups`: x, y, and the radius of its cells around there."""
        points, n_boxes = scaled[self._cells], _ANCHOR_GRID**2
        steps = np.clip((points + 1) * _ANCHOR_GRID / 2, 0, _ANCHOR_GRID - 1).astype(np.intp)
        boxes = self._owner * n_boxes + steps[:, 0] * _ANCHOR_GRID + steps[:, 1]
        crowding = np.bincount(boxes, minlength=len(self.groups) * n_boxes).reshape(-1, n_boxes)
        thickest = self._means(points.T, boxes % n_boxes == crowding.argmax(axis=1)[self._owner])
        distances = np.linalg.norm(points - thickest[self._owner], axis=1)
        nearness = np.exp(-(np.minimum(distances * _ANCHOR_GRID / 3, 20) ** 2))
        centers = self._means(points.T, nearness)
        spreads = self._means([np.linalg.norm(points - centers[self._owner], axis=1)], nearness)
        return np.hstack([centers, 1.5 * spreads])  # the radius of an even disc

    def _means(self, columns: Iterable[np.ndarray], weights: np.ndarray) -> np.ndarray:
        sums = [np.bincount(self._owner, weights * values) for values in columns]
        return np.column_stack(sums) / np.bincount(self._owner, weights)[:, None]
