"""One look for every figure, with users' text drawn as typed. Matplotlib's global settings are left alone."""

import io
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import matplotlib
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

Arguments = ParamSpec("Arguments")
Drawn = TypeVar("Drawn", bound=Figure)

INK, MUTED, GREY = "#1b2128", "#4d5660", "#d5d9de"
MM_PER_INCH = 25.4
MM_PER_POINT = MM_PER_INCH / 72
PAGE_WIDTH = 180.0  # mm: two columns of most journals
# In points. Journals ask for 5 to 7 at the printed size, and 8 for a panel's letter.
SMALL, NORMAL, LARGE = 6, 7, 8
LONGEST_NAME = 40  # letters of a group's name that are written out, beside it or on an axis

_BUILT_IN_FONT = "DejaVu Sans"  # ships with matplotlib
_JOURNAL_FONTS = ("Arial", "Liberation Sans")
_DPI = 450
_STYLE: Any = {
    "text.parse_math": False,  # a label such as $x$ is not a formula
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "font.size": NORMAL,
    "text.color": INK,
    "axes.titlesize": NORMAL,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titlepad": 3,
    "axes.labelsize": SMALL,
    "axes.labelpad": 2,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": MUTED,
    "axes.facecolor": "white",
    "axes.linewidth": 0.5,
    "axes.grid": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.facecolor": "white",
    "legend.frameon": False,
    "legend.fontsize": SMALL,
    "legend.title_fontsize": SMALL,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0,
    "legend.labelspacing": 0.45,
    **{
        f"{axis}tick.{key}": value for axis in "xy" for key, value in (("color", MUTED), ("labelsize", SMALL))
    },
    **{
        f"{axis}tick.major.{key}": value
        for axis in "xy"
        for key, value in (("size", 2), ("width", 0.5), ("pad", 1.5))
    },
}


class PaperFigure(Figure):
    """Saves at its own size with text as text, and shows itself in a notebook. pyplot does not hold it."""

    caption = ""  # of a figure with lettered parts, a draft of its legend

    def savefig(self, fname: Any, **options: Any) -> None:
        texts = self.findobj(Text)
        # Journals ask for Type 42, but it holds only TrueType outlines, which CJK fonts often lack.
        is_truetype = all(set(text.get_fontfamily()) <= {_font(), _BUILT_IN_FONT} for text in texts)
        saving: Any = {"pdf.fonttype": 42 if is_truetype else 3, "svg.fonttype": "none", "savefig.bbox": None}
        with matplotlib.rc_context(saving), _without_glyph_warnings():
            super().savefig(fname, **{"dpi": _DPI, **options})
        if options.get("format", Path(str(fname)).suffix[1:]) != "svg":  # whose viewer brings the fonts
            _report_missing_letters(texts)

    def _repr_png_(self) -> bytes:
        self.savefig(stream := io.BytesIO(), format="png", dpi=150)
        return stream.getvalue()


def styled(draw: Callable[Arguments, Drawn]) -> Callable[Arguments, Drawn]:
    """Decorates a function that makes a figure, or draws into a user's."""

    @wraps(draw)
    def draw_in_style(*arguments: Arguments.args, **options: Arguments.kwargs) -> Drawn:
        with matplotlib.rc_context(_STYLE | {"font.family": _font()}), _without_glyph_warnings():
            figure = draw(*arguments, **options)
            if isinstance(figure, PaperFigure):
                write_as_typed(figure)
        return figure

    return draw_in_style


def write_as_typed(parent: Artist) -> None:
    """Keep matplotlib from reading these texts as formulas, and find fonts for their letters."""
    for text in parent.findobj(Text):
        if "$" in text.get_text() and not text.get_text().startswith("$\\mathdefault"):  # its own ticks
            text.set_parse_math(False)
        if not text.get_text().isascii():
            text.set_fontfamily(_fonts_for(text.get_text()))


@lru_cache(4096)
def text_width(text: str, size: float = SMALL) -> float:
    """In millimetres."""
    font = FontProperties(family=_fonts_for(text), size=size)
    lines = text.split("\n")
    return MM_PER_POINT * max(
        text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines
    )


@contextmanager
def _without_glyph_warnings() -> Iterator[None]:
    """Matplotlib warns of each missing letter whenever it measures it. One message on saving says more."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support")
        yield


def _report_missing_letters(texts: list[Text]) -> None:
    letters = dict.fromkeys(letter for text in texts for letter in text.get_text() if not letter.isascii())
    if missing := [letter for letter in letters if letter.isprintable() and _font_with(letter) is None]:
        logging.getLogger("embedlens").warning(
            "No installed font has %s, so the figure shows boxes in their place. "
            "Install one, such as Noto Sans CJK, or save as SVG.",
            " ".join(missing[:10]),
        )


@cache
def _font() -> str:
    installed = {font.name for font in fontManager.ttflist}
    return next((name for name in _JOURNAL_FONTS if name in installed), _BUILT_IN_FONT)


def _fonts_for(text: str) -> list[str]:
    others = (_font_with(letter) for letter in text if not letter.isascii() and letter.isprintable())
    return list(dict.fromkeys([_font(), *filter(None, others)]))


@cache
def _font_with(letter: str) -> str | None:
    """An installed font that has this letter: ours if it does, or else a sans-serif one if there is any."""
    families = {
        font.name for font in fontManager.ttflist if font.weight == 400 and "Last Resort" not in font.name
    }
    ranked = sorted(families, key=lambda name: ("Sans" not in name, "Mono" in name, name))
    return next((name for name in (_font(), _BUILT_IN_FONT, *ranked) if _has(name, letter)), None)


def _has(family: str, letter: str) -> bool:
    return bool(get_font(findfont(FontProperties(family=[family]))).get_char_index(ord(letter)))
