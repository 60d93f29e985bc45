"""Grids of layouts, with their keys."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.figure import Figure

from embedlens.errors import InputError, check_number
from embedlens.report.figures import choices
from embedlens.report.figures.choices import GeneSource, Names, Palette
from embedlens.report.figures.marks import marks_key
from embedlens.report.figures.painting import Painter, Panel, category_key
from embedlens.report.figures.sheet import EDGE, LINE, Key, PrintSheet, wrapped
from embedlens.report.figures.style import MM_PER_INCH, MUTED, PAGE_WIDTH, styled, write_as_typed
from embedlens.report.names import is_pca
from embedlens.report.reading import advised_layout
from embedlens.results import Record

# Millimetres.
GAP = 2.5  # between panels
TITLE = 4.0
AXIS_NAME = 3.2
_TICKS = 8.0  # with the name of a PCA axis
_LONE_PANEL = 75.0

_TITLE_SIZE = 1.25  # a title's letters over those of small text


@styled
def layouts(
    record: Record,
    color: Names = None,
    *,
    layouts: Names = None,
    split_by: str | None = None,
    seed: int = 0,
    labels: bool = True,
    scores: bool | None = None,
    evidence: bool = False,
    palette: Palette = None,
    cmap: Colormap | str | None = None,
    size: float | None = None,
    columns: int | None = None,
    width: float | None = None,
    ax: Axes | Sequence[Axes] | None = None,
    expression: GeneSource | None = None,
) -> Figure:
    """Checks the choices that `el.pl.layouts` describes, and draws them."""
    chosen = choices.chosen_colorings(record, color, palette, expression)
    compares_layouts = len(chosen) == 1 and split_by is None and not isinstance(ax, Axes)
    default = list(record.layouts) if compares_layouts else [advised_layout(record)]
    panels = choices.panels_of(
        record, chosen, choices.chosen_layouts(record, layouts, default, seed), split_by, seed
    )
    if size is not None:
        check_number("size", size, 0.01, 100)
    has_scores = compares_layouts if scores is None else scores
    painter = Painter(record, seed, labels, has_scores, evidence, size, choices.chosen_cmap(cmap))
    if ax is not None:
        return _into_axes(painter, panels, list(np.ravel(np.array(ax, object))))

    in_a_row = _columns(len(panels), len(chosen), columns)
    keys = _category_keys(panels)
    key_width = max((key.column_width for key in keys), default=0) + (10 if evidence else 0)
    has_key_beside = in_a_row == 1 and sum(key.height(1) for key in keys) < _LONE_PANEL
    if width is None:
        width = min(PAGE_WIDTH, in_a_row * _LONE_PANEL + (key_width + GAP if has_key_beside else 0))
    sheet = PrintSheet(width)
    if has_key_beside and key_width < 0.4 * width:
        left = width - EDGE - key_width
        bottom = draw_grid(sheet, painter, panels, in_a_row, EDGE, EDGE, left - GAP)
        return sheet.finish(max(bottom, draw_keys(sheet, painter, panels, left, EDGE + TITLE, key_width)))
    bottom = draw_grid(sheet, painter, panels, in_a_row, EDGE, EDGE, width - 2 * EDGE)
    return sheet.finish(draw_keys(sheet, painter, panels, EDGE, bottom, width - 2 * EDGE))


def draw_grid(
    sheet: PrintSheet,
    painter: Painter,
    panels: list[Panel],
    columns: int,
    left: float,
    top: float,
    width: float,
) -> float:
    """Returns the lower edge. A colour bar stands under the first panel that uses it."""
    if any(panel.names_axes for panel in panels):
        left, width = left + AXIS_NAME, width - AXIS_NAME
    side = (width - (columns - 1) * GAP) / columns
    if side < 2 * _TICKS:
        raise InputError(f"{columns} panels do not fit in a row. Use fewer columns, or a larger width.")
    first_uses = list({id(panel.coloring): panel for panel in reversed(panels)}.values())
    shape = painter.shape(panels)
    for start in range(0, len(panels), columns):
        row = panels[start : start + columns]
        insets = [_TICKS if is_pca(painter.record.layouts[panel.layout]) else 0.0 for panel in row]
        titles = [
            wrapped(panel.title, (side - inset) / _TITLE_SIZE)
            for panel, inset in zip(row, insets, strict=True)
        ]
        top += TITLE + _TITLE_SIZE * LINE * max(0, *(len(lines) - 1 for lines in titles))
        top, footer = top + LINE * len(painter.headlines), 0.0
        for column, (panel, inset, lines) in enumerate(zip(row, insets, titles, strict=True)):
            axes = sheet.axes(left + column * (side + GAP) + inset, top, side - inset, shape * (side - inset))
            painter.draw(axes, replace(panel, title="\n".join(lines)), side - inset, shape)
            below = AXIS_NAME if axes.get_xlabel() and not inset else inset
            if not panel.coloring.is_categorical and any(panel is first for first in first_uses):
                below += painter.add_color_bar(axes, panel, below + 1, side - inset, shape)
            footer = max(footer, below - shape * inset)
        top += shape * side + footer + 1
    return top


def draw_keys(
    sheet: PrintSheet, painter: Painter, panels: list[Panel], left: float, top: float, width: float
) -> float:
    for key in _keys(painter, panels):
        top = sheet.key(left, top + 1, width, key) + 0.5
    notes = [f"{title}: {row.title.lower()}." for title, row in painter.headlines.items()]
    if notes and any(len(painter.record.layouts[panel.layout].seeds) > 1 for panel in panels):
        notes.append("Means over seeds, with their range.")
    return sheet.paragraph(left, top + 1, width, " ".join(notes), color=MUTED) if notes else top


def even_columns(count: int, most: int) -> int:
    """So that the rows are about equally full."""
    return math.ceil(count / math.ceil(count / most))


def _columns(n_panels: int, n_colorings: int, asked: int | None) -> int:
    """A row for each colouring, where each has several panels and they fit."""
    if asked is not None:
        check_number("columns", asked, 1, whole=True)
        return even_columns(n_panels, asked)
    each = n_panels // n_colorings
    return each if n_colorings > 1 and 1 < each <= 6 else even_columns(n_panels, 4 if n_panels != 5 else 3)


def _category_keys(panels: list[Panel]) -> list[Key]:
    used = {panel.coloring.name: panel.coloring for panel in panels}
    return list(filter(None, map(category_key, used.values())))


def _keys(painter: Painter, panels: list[Panel]) -> list[Key]:
    return _category_keys(panels) + ([marks_key(painter.mark_kinds)] if painter.mark_kinds else [])


def _into_axes(painter: Painter, panels: list[Panel], given: list[Axes]) -> Figure:
    """Each colouring's key goes to the last of its axes."""
    if len(given) != len(panels) or not all(isinstance(axes, Axes) for axes in given):
        raise InputError(f"This figure has {len(panels)} panel(s), so ax must be as many matplotlib Axes.")
    last_uses = {id(panel.coloring): panel for panel in panels}
    for axes, panel in zip(given, panels, strict=True):
        side = min(axes.bbox.size) / axes.figure.dpi * MM_PER_INCH
        painter.draw(axes, panel, side)
        if last_uses[id(panel.coloring)] is panel:
            if not panel.coloring.is_categorical:
                painter.add_color_bar(axes, panel, _TICKS if axes.get_xlabel() else 1, side)
            top = 1.0
            for key in _keys(painter, [panel]):
                legend = key.legend(axes, loc="upper left", bbox_to_anchor=(1.02, top))
                axes.add_artist(legend).set_clip_on(False)
                top -= (key.height(1) + GAP) / side
        write_as_typed(axes)
    return given[0].figure.figure
