"""Names beside their groups: on empty paper, each with a line to a cell that it is true of."""

from dataclasses import dataclass

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.text import Text

from embedlens.report.figures.style import INK, SMALL
from embedlens.report.geometry import DIRECTIONS

_DISTANCES = (3, 5, 8, 12, 17, 23, 30, 38, 48)  # points, from a cell to its label
_PADDING = 1.0  # points of paper around a label
_CROSSING_COST = 2.0  # of a line, for each point of its length that runs over cells
# A line meets its label at the middle of a side, or for slanting directions at a corner.
_SIDES = np.clip(1.6 * DIRECTIONS, -1, 1)


@dataclass(frozen=True)
class _Label:
    text: Text
    line: Line2D
    targets: np.ndarray  # in data units: the place to point at from each of DIRECTIONS


class LabelPlacer(Artist):
    """Places the labels whenever the figure is drawn, since only then is the size of the axes settled.

    A label that finds no empty place is left out: the legend still has it. assets/labels.js is its twin.
    """

    def __init__(self, axes: Axes, points: np.ndarray, dot_diameter: float) -> None:
        super().__init__()
        self._host, self._points, self._clearance = axes, points, dot_diameter / 2 + _PADDING
        self._labels: list[_Label] = []
        self.set(zorder=0, in_layout=False)
        axes.add_artist(self)

    def add(self, name: str, targets: np.ndarray, color: str = INK, style: str = "normal") -> None:
        """Earlier labels get the better places."""
        x, y = targets[0]
        text = self._host.text(x, y, name, ha="center", va="center", size=SMALL, color=color, style=style)
        line = Line2D([], [], color=color, linewidth=0.4, solid_capstyle="butt")
        self._host.add_artist(line)
        text.set_in_layout(False)
        line.set_in_layout(False)
        self._labels.append(_Label(text, line, targets))

    def avoid(self, points: np.ndarray) -> None:
        """Keep labels off these places too."""
        self._points = np.vstack([self._points, points])

    def draw(self, renderer: RendererBase) -> None:
        axes, pixels = self._host, float(np.asarray(renderer.points_to_pixels(1)))

        def on_paper(positions: np.ndarray) -> np.ndarray:
            return (axes.transData.transform(positions) - axes.bbox.min) / pixels

        def in_data(places: np.ndarray) -> np.ndarray:
            return axes.transData.inverted().transform(places * pixels + axes.bbox.min)

        size = np.floor(np.divide(axes.bbox.size, pixels)).astype(int)
        edges = [np.arange(max(1, length) + 1) for length in size]
        is_inked = np.histogramdd(on_paper(self._points), edges)[0] > 0
        is_written = np.zeros_like(is_inked)
        for label in self._labels:
            label.text.set_visible(True)
            half = np.divide(label.text.get_window_extent(renderer).size, 2 * pixels)
            found = self._best_place(on_paper(label.targets), half, is_inked, is_written)
            label.text.set_visible(found is not None)
            label.line.set_visible(found is not None)
            if found is not None:
                target, tip, center = found
                is_written[_box(center, half)] = is_written[_path(target, tip)] = True
                label.text.set_position(tuple(in_data(center)))
                label.line.set_data(*in_data(np.array([target, tip])).T)

    def _best_place(
        self, targets: np.ndarray, half: np.ndarray, is_inked: np.ndarray, is_written: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """The cell pointed at, the line's other end and the label's centre, for the shortest clean line."""
        best, least, size = None, np.inf, np.array(is_inked.shape)
        for distance in _DISTANCES:
            for target, direction, side in zip(targets, DIRECTIONS, _SIDES, strict=True):
                tip = target + distance * direction
                center = tip + side * (half + _PADDING)
                corners = np.array([center - half - _PADDING, center + half + _PADDING, target])
                if distance >= least or (corners < 0).any() or (corners >= size).any():
                    continue
                path = _path(target, tip)
                if is_inked[_box(center, half + self._clearance)].any():
                    continue
                if is_written[_box(center, half + _PADDING)].any() or is_written[path].any():
                    continue
                cost = distance * (1 + _CROSSING_COST * is_inked[path].mean())
                if cost < least:
                    best, least = (target, tip, center), cost
        return best


def _box(center: np.ndarray, half: np.ndarray) -> tuple[slice, ...]:
    low, high = np.maximum(0, center - half).astype(int), np.ceil(center + half).astype(int)
    return tuple(map(slice, low, high))


def _path(start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, ...]:
    steps = 2 * int(np.hypot(*(end - start))) + 2
    return tuple(np.linspace(start, end, steps).astype(int).T)
