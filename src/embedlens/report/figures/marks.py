"""The evidence overlay in matplotlib. report/overlay.py decides what is marked."""

from collections.abc import Collection
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Circle
from matplotlib.path import Path
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Affine2D

from embedlens.report.figures.labels import LabelPlacer
from embedlens.report.figures.sheet import Key
from embedlens.report.figures.style import INK
from embedlens.report.geometry import DIRECTIONS, View
from embedlens.report.overlay import KEY, Marks

_WARNING, _FINE = "#b3261e", "#0b6650"
_NODE: dict[str, Any] = {"marker": "o", "markersize": 2.2, "markerfacecolor": "white", "markeredgewidth": 0.5}
_LINES: dict[str, dict[str, Any]] = {
    "adjoin": {"color": INK, **_NODE},
    "weak": {"color": INK, "linestyle": (0, (2.5, 1.5)), **_NODE},
    "noise": {"color": _WARNING, **_NODE},
    "gap": {"color": _FINE, "linestyle": (0, (1, 1.5))},
}
_BARS: dict[str, Any] = {"color": _FINE, "markersize": 6, "markeredgewidth": 0.8, "linestyle": "none"}


def draw_marks(axes: Axes, marks: Marks, view: View, placer: LabelPlacer, side: float) -> None:
    """They are smaller in a panel whose `side` is few millimetres, and in a crowd."""
    size = min(1.0, np.sqrt(side / 75 * min(1.0, np.sqrt(20 / max(1, len(marks.connections))))))
    for each in marks.connections:
        ends, width = view.center + view.half * np.array(each.ends), size * (0.6 + each.weight)
        style = _LINES[each.kind] | {"markersize": size * _NODE["markersize"]}
        if each.kind == "gap":
            bars = _BARS | {"markersize": size * _BARS["markersize"]}
            axes.plot(*ends.mean(axis=0), marker=_two_bars(ends[1] - ends[0]), **bars)
        else:
            style["path_effects"] = [withStroke(linewidth=width + 0.6, foreground="white", alpha=0.7)]
        axes.plot(*ends.T, linewidth=width, **style)
        placer.avoid(np.linspace(ends[0], ends[1], 40))
    for ring in marks.rings:
        center, radius = view.center + view.half * np.array(ring.center), view.half * ring.radius
        axes.add_patch(Circle(tuple(center), radius, fill=False, color=_WARNING, linewidth=0.7))
        placer.add(ring.tag, center + radius * DIRECTIONS, np.empty(0, int), _WARNING, "italic")


def marks_key(kinds: Collection[str]) -> Key:
    handles = {kind: Line2D([], [], linewidth=0.9, **style) for kind, style in _LINES.items()}
    handles["gap"] = Line2D([], [], marker=_two_bars(np.array([1, 0])), **_BARS)
    handles["misleading"] = Line2D(
        [], [], marker="o", fillstyle="none", color=_WARNING, linestyle="none", mew=0.7
    )
    shown = [kind for kind in KEY if kind in kinds]
    return Key("", [handles[kind] for kind in shown], [KEY[kind] for kind in shown])


def _two_bars(along: np.ndarray) -> Path:
    """A marker that cuts across a line in this direction."""
    bars = Path([(-0.3, -1), (-0.3, 1), (0.3, -1), (0.3, 1)], [Path.MOVETO, Path.LINETO] * 2)
    return bars.transformed(Affine2D().rotate(float(np.arctan2(along[1], along[0]))))
