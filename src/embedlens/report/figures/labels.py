"""Names beside their groups: on empty paper, each with a line to a cell that it is true of."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.text import Text
from scipy.ndimage import maximum_filter

from embedlens.report.figures.style import INK, SMALL
from embedlens.report.geometry import DIRECTIONS

_DISTANCES = (3, 5, 8, 12, 17, 23, 30, 38, 48)  # points, from a cell to its label
_PADDING = 1.0  # points of paper around a label
_CROSSING_COST = 12.0  # for each point of a line over another group's cells, which it would seem to name
# A line meets its label at the middle of a side, or for slanting directions at a corner.
_SIDES = np.clip(1.6 * DIRECTIONS, -1, 1)


@dataclass(frozen=True)
class _Label:
    text: Text
    line: Line2D
    targets: np.ndarray  # in data units: the place to point at from each of DIRECTIONS
    own_rows: np.ndarray  # the cells of its group


class _Place(NamedTuple):
    """In points from the axes' corner."""

    cost: float
    target: np.ndarray
    tip: np.ndarray  # the line's other end
    center: np.ndarray
    half: np.ndarray  # of the label's width and height


class LabelPlacer(Artist):
    """Places the labels whenever the figure is drawn, since only then is the size of the axes settled.

    A label that finds no empty place is left out: the legend still has it. assets/labels.js is its twin.
    """

    def __init__(self, axes: Axes, points: np.ndarray, dot_diameter: float) -> None:
        super().__init__()
        self._host, self._points, self._clearance = axes, points, dot_diameter / 2 + _PADDING
        self._marks = np.empty((0, 2))
        self._labels: list[_Label] = []
        self.set(zorder=0, in_layout=False)
        axes.add_artist(self)

    def add(
        self, name: str, targets: np.ndarray, own_rows: np.ndarray, color: str = INK, style: str = "normal"
    ) -> None:
        """Earlier labels get the better places."""
        x, y = targets[0]
        text = self._host.text(x, y, name, ha="center", va="center", size=SMALL, color=color, style=style)
        line = Line2D([], [], color=color, linewidth=0.4, marker="o", markersize=1.2, mew=0, markevery=[0])
        self._host.add_artist(line)
        text.set_in_layout(False)
        line.set_in_layout(False)
        self._labels.append(_Label(text, line, targets, own_rows))

    def avoid(self, points: np.ndarray) -> None:
        """Keep labels off these places too."""
        self._marks = np.vstack([self._marks, points])

    def draw(self, renderer: RendererBase) -> None:
        if not self._labels:
            return
        axes, pixels = self._host, float(np.asarray(renderer.points_to_pixels(1)))

        def on_paper(positions: np.ndarray) -> np.ndarray:
            return (axes.transData.transform(positions) - axes.bbox.min) / pixels

        def in_data(places: np.ndarray) -> np.ndarray:
            return axes.transData.inverted().transform(places * pixels + axes.bbox.min)

        edges = [np.arange(max(1, int(length / pixels)) + 1) for length in axes.bbox.size]
        cells = on_paper(self._points)
        counts = np.histogramdd(cells, edges)[0]
        is_inked = counts + np.histogramdd(on_paper(self._marks), edges)[0] > 0
        options = []
        for label in self._labels:
            label.text.set_visible(True)
            half = np.divide(label.text.get_window_extent(renderer).size, 2 * pixels)
            own = np.histogramdd(cells[label.own_rows], edges)[0]
            is_others = maximum_filter(counts - own, 3) > maximum_filter(own, 3)
            options.append(self._empty_places(on_paper(label.targets), half, is_inked, is_others))
        for label, place in zip(self._labels, _share_out(options, is_inked.shape), strict=True):
            label.text.set_visible(place is not None)
            label.line.set_visible(place is not None)
            if place is not None:
                label.text.set_position(tuple(in_data(place.center)))
                label.line.set_data(*in_data(np.array([place.target, place.tip])).T)

    def _empty_places(
        self, targets: np.ndarray, half: np.ndarray, is_inked: np.ndarray, is_others: np.ndarray
    ) -> list[_Place]:
        """Where a label would cover no cell, those with the shortest and cleanest line first."""
        places = []
        for distance in _DISTANCES:
            for target, direction, side in zip(targets, DIRECTIONS, _SIDES, strict=True):
                tip = target + distance * direction
                center = tip + side * (half + _PADDING)
                corners = np.array([center - half - _PADDING, center + half + _PADDING, target])
                is_within = (corners >= 0).all() and (corners < is_inked.shape).all()
                if is_within and not is_inked[_box(center, half + self._clearance)].any():
                    cost = distance * (1 + _CROSSING_COST * is_others[_path(target, tip)].mean())
                    places.append(_Place(cost, target, tip, center, half))
        return sorted(places, key=lambda place: place.cost)


def _share_out(options: list[list[_Place]], shape: tuple[int, ...]) -> list[_Place | None]:
    """Each label's best place that is still free. Those left without one choose first in a second round."""

    def in_turn(order: list[int]) -> list[_Place | None]:
        is_written, chosen = np.zeros(shape, bool), {}
        for at in order:
            for place in options[at]:
                path = _path(place.target, place.tip)
                if (
                    not is_written[_box(place.center, place.half + _PADDING)].any()
                    and not is_written[path].any()
                ):
                    is_written[_box(place.center, place.half)] = is_written[path] = True
                    chosen[at] = place
                    break
        return [chosen.get(at) for at in range(len(options))]

    first = in_turn(list(range(len(options))))
    second = in_turn(sorted(range(len(options)), key=lambda at: first[at] is not None))
    return second if all(second[at] for at, place in enumerate(first) if place) else first


def _box(center: np.ndarray, half: np.ndarray) -> tuple[slice, ...]:
    low, high = np.maximum(0, center - half).astype(int), np.ceil(center + half).astype(int)
    return tuple(map(slice, low, high))


def _path(start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, ...]:
    steps = 2 * int(np.hypot(*(end - start))) + 2
    return tuple(np.linspace(start, end, steps).astype(int).T)
