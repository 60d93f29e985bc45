"""A figure that is laid out in millimetres from its top left corner, so that it prints at a known size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.legend import Legend
from matplotlib.transforms import Affine2D, ScaledTranslation

from embedlens.errors import check_number
from embedlens.report.figures.style import (
    LARGE,
    MM_PER_INCH,
    MM_PER_POINT,
    SMALL,
    PaperFigure,
    text_width,
)

EDGE = 1.0  # left free around the figure
_LEGEND_ROW = 1.45 * SMALL * MM_PER_POINT
_LEGEND_HANDLE = 7.5  # a symbol, and the space on either side of it
_LINE_SPACING = 1.25
LINE = _LINE_SPACING * SMALL * MM_PER_POINT  # of small text


@dataclass(frozen=True)
class Key:
    """A legend's content."""

    title: str
    handles: Sequence[Artist]
    names: Sequence[str]

    @property
    def column_width(self) -> float:
        return max(text_width(self.title) + 2, _LEGEND_HANDLE + max(map(text_width, self.names)))

    def height(self, columns: int) -> float:
        return _LEGEND_ROW * (math.ceil(len(self.names) / columns) + bool(self.title))

    def legend(self, parent: Any, **options: Any) -> Legend:
        """Names are set afterwards, as matplotlib drops those that start with an underscore."""
        spacing: dict[str, Any] = {"handlelength": 1.5, "handletextpad": 0.4, "columnspacing": 1.4}
        legend = Legend(parent, self.handles, ["-"] * len(self.names), alignment="left", **spacing, **options)
        legend.set_title(self.title, FontProperties(size=SMALL, weight="bold"))
        for text, name in zip(legend.get_texts(), self.names, strict=True):
            text.set_text(name)
        return legend


def wrapped(text: str, width: float) -> list[str]:
    """Lines of small text. They leave some slack, since letters are wider once fitted to pixels."""
    space, lines, room = text_width("i i") - text_width("ii"), [], 0.0
    for word in filter(None, text.split(" ")):
        if text_width(word) > room:
            lines.append(word)
            room = 0.96 * width
        else:
            lines[-1] += f" {word}"
        room -= text_width(word) + space
    return lines


class PrintSheet:
    """Its width is fixed, and it grows downward. Methods that add a block return the block's lower edge."""

    def __init__(self, width: float) -> None:
        check_number("The width in millimetres", width, 40, 2000)
        self.width = width
        self.figure = PaperFigure((width / MM_PER_INCH, 1))
        self.figure.set_layout_engine("none")
        inches = Affine2D().scale(1 / MM_PER_INCH, -1 / MM_PER_INCH)
        corner = ScaledTranslation(0, 1, self.figure.transFigure)  # type: ignore[arg-type]
        self._from_corner = inches + self.figure.dpi_scale_trans + corner
        self._boxes: dict[Axes, tuple[float, float, float, float]] = {}

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        axes = self.figure.add_axes((0, 0, 1, 1))
        self._boxes[axes] = left, top, width, height
        return axes

    def text(self, left: float, top: float, text: str, **style: Any) -> None:
        self.figure.text(left, top, text, transform=self._from_corner, va="top", **style)

    def letter(self, left: float, top: float, letter: str, title: str = "") -> None:
        self.text(left, top, letter, size=LARGE, weight="bold")
        self.text(left + 4, top + 0.2, title, weight="bold")

    def paragraph(self, left: float, top: float, width: float, text: str, **style: Any) -> float:
        lines = wrapped(text, width)
        self.text(left, top, "\n".join(lines), size=SMALL, linespacing=_LINE_SPACING, **style)
        return top + len(lines) * LINE

    def key(self, left: float, top: float, width: float, key: Key) -> float:
        """In as many columns as fit."""
        columns = max(1, min(len(key.names), int(width / key.column_width)))
        columns = math.ceil(len(key.names) / math.ceil(len(key.names) / columns))
        place = {"loc": "upper left", "bbox_to_anchor": (left, top), "bbox_transform": self._from_corner}
        self.figure.legends.append(key.legend(self.figure, ncols=columns, **place))
        return top + key.height(columns)

    def finish(self, bottom: float) -> PaperFigure:
        height = bottom + EDGE
        self.figure.set_figheight(height / MM_PER_INCH)
        for axes, (left, top, wide, high) in self._boxes.items():
            axes.set_position(
                (left / self.width, 1 - (top + high) / height, wide / self.width, high / height)
            )
        return self.figure
