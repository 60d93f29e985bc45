"""One look for every figure, with users' text drawn as typed. Matplotlib's global settings are left alone."""

import io
import math
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec

import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.text import Text

from embedlens.report.palettes import RAMP

Arguments = ParamSpec("Arguments")

INK, MUTED, GREY = "#1b2128", "#5b6570", "#d5d9de"
COLORMAP = ListedColormap(RAMP).with_extremes(bad=GREY)
_FONT = "DejaVu Sans"  # ships with matplotlib, so figures look the same everywhere
_DPI = 300
_STYLE: Any = {
    "text.parse_math": False,  # a label such as $x$ is not a formula
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "font.family": _FONT,
    "font.size": 8,
    "text.color": INK,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.labelsize": 7.5,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": MUTED,
    "axes.facecolor": "white",
    "axes.linewidth": 0.6,
    "axes.grid": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.facecolor": "white",
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    **{f"{axis}tick.{key}": value for axis in "xy" for key, value in (("color", MUTED), ("labelsize", 7))},
    **{f"{axis}tick.major.{key}": value for axis in "xy" for key, value in (("size", 2.5), ("width", 0.6))},
}


class PaperFigure(Figure):
    """Saves text as text, and shows itself in a notebook. pyplot does not hold it, so it needs no closing."""

    has_fallback_fonts = False

    def savefig(self, fname: Any, **options: Any) -> None:
        # Journals ask for Type 42, but it holds only TrueType outlines, which CJK fonts often lack.
        with matplotlib.rc_context(
            {"pdf.fonttype": 3 if self.has_fallback_fonts else 42, "svg.fonttype": "none"}
        ):
            super().savefig(fname, **{"dpi": _DPI, "bbox_inches": "tight", **options})

    def _repr_png_(self) -> bytes:
        self.savefig(stream := io.BytesIO(), format="png", dpi=110)
        return stream.getvalue()


def styled(draw: Callable[Arguments, PaperFigure]) -> Callable[Arguments, PaperFigure]:
    """Decorates a function that makes a figure."""

    @wraps(draw)
    def draw_in_style(*arguments: Arguments.args, **options: Arguments.kwargs) -> PaperFigure:
        with matplotlib.rc_context(_STYLE):
            figure = draw(*arguments, **options)
            for text in figure.findobj(Text):
                if fallbacks := _fallback_fonts(text.get_text()):
                    text.set_fontfamily([_FONT, *fallbacks])
                    figure.has_fallback_fonts = True
        return figure

    return draw_in_style


def grid(
    count: int, columns: int, size: tuple[float, float], extra_width: float = 0
) -> tuple[PaperFigure, list[Axes]]:
    """`count` panels of `size` inches each, in even rows of at most `columns`."""
    rows = math.ceil(count / columns)
    columns = math.ceil(count / rows)
    figure = PaperFigure((columns * size[0] + extra_width, rows * size[1]), layout="compressed")
    places = figure.add_gridspec(rows, columns)
    return figure, [figure.add_subplot(places[at]) for at in range(count)]


def add_legend(figure: Figure, handles: list[Any], names: list[str], **options: Any) -> None:
    """To the right. Names are set afterwards, as matplotlib drops those that start with an underscore."""
    legend = figure.legend(
        handles, ["-"] * len(names), loc="outside right upper", alignment="left", **options
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)


def _fallback_fonts(text: str) -> list[str]:
    lacking = (
        []
        if text.isascii()
        else [letter for letter in text if letter.isprintable() and not _has(_FONT, letter)]
    )
    return list(dict.fromkeys(filter(None, map(_font_with, lacking))))


@cache
def _font_with(letter: str) -> str | None:
    """An installed font that has this letter; a sans-serif one if there is any."""
    families = {
        font.name for font in fontManager.ttflist if font.weight == 400 and "Last Resort" not in font.name
    }
    ranked = sorted(families, key=lambda name: ("Sans" not in name, "Mono" in name, name))
    return next((name for name in ranked if _has(name, letter)), None)


def _has(family: str, letter: str) -> bool:
    return bool(get_font(findfont(FontProperties(family=[family]))).get_char_index(ord(letter)))
