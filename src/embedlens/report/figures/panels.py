"""The layouts side by side."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from embedlens.errors import InputError, check_choice, check_number
from embedlens.findings.wording import plural
from embedlens.report.colorings import ANNOTATIONS, PLAIN, Coloring, colorings
from embedlens.report.figures.style import COLORMAP, GREY, MUTED, PaperFigure, add_legend, grid, styled
from embedlens.report.geometry import Anchors, View, count_outside, draw_order
from embedlens.report.names import UNVERIFIED, is_pca, layout_titles
from embedlens.report.summaries import ScoreRow, Spectrum, headline_rows, score_rows
from embedlens.results import Record

_PANEL = (2.35, 3.05)  # inches, with the title and scores
_LEGEND_ROWS = 14  # for each row of panels
_LEGEND_ENTRIES = 120
_LABEL_POINTS = 6
_LETTER = 0.05  # the width of a label's letter, where the view is 2 wide
_LINE = 0.095
_MAX_LABELS = 30


def layouts(
    record: Record,
    color: str | None = None,
    *,
    layouts: Sequence[str] | str | None = None,
    seed: int = 0,
    labels: bool = True,
    size: float | None = None,
    columns: int = 4,
) -> PaperFigure:
    """Checks the choices that `el.pl.layouts` describes, and draws them."""
    offered = colorings(record)
    by_name = {each.name: each for each in reversed(offered)}
    if color is not None:
        check_choice("colour", color, list(dict.fromkeys(each.name for each in offered)))
    names = [layouts] if isinstance(layouts, str) else list(layouts or record.layouts)
    for name in names:
        check_choice("layout", name, record.layouts)
    check_number(
        "seed", seed, 0, max(len(record.layouts[name].coordinates) for name in names) - 1, whole=True
    )
    check_number("columns", columns, 1, whole=True)
    if size is not None:
        check_number("size", size, 0.01, 100)
    coloring = offered[0] if color is None else by_name[color]
    if coloring.per_layout and seed:
        raise InputError(f"{color!r} is kept for each layout's first seed only. Use seed=0.")
    return draw_panels(record, coloring, names, seed, labels, size, columns)


@styled
def draw_panels(
    record: Record,
    coloring: Coloring,
    names: list[str] | None = None,
    seed: int = 0,
    labels: bool = True,
    size: float | None = None,
    columns: int = 4,
) -> PaperFigure:
    names, titles = names or list(record.layouts), layout_titles(record)
    order = draw_order(len(record.reference.ids))
    layers = coloring.layers(order)
    headlines = headline_rows(record, score_rows(record.scores.table))
    figure, panels = grid(len(names), columns, _PANEL)
    for name, axes in zip(names, panels, strict=True):
        layout = record.layouts[name]
        points = layout.coordinates[min(seed, len(layout.coordinates) - 1)][order]
        layer = layers[list(record.layouts).index(name) if coloring.per_layout else 0]
        view = draw_cells(axes, points, _colors(coloring, layer), size)
        axes.set_title(titles[name], pad=21)  # above its scores
        if not layout.verified:
            axes.set_xlabel(UNVERIFIED, style="italic")
        if labels and coloring.group == ANNOTATIONS and coloring.is_categorical:
            _label_groups(axes, view.scaled(points), layer, coloring)
        if is_pca(layout) and (spectrum := Spectrum.of(record)):
            _show_axes(axes, spectrum)
        _write_scores(axes, name, headlines)
    _add_key(figure, panels, coloring, math.ceil(len(names) / columns))
    return figure


def draw_cells(axes: Axes, points: np.ndarray, colors: np.ndarray, size: float | None = None) -> View:
    """Rasterised dots at equal aspect, without ticks, in the order given but with grey ones behind."""
    view = View.of(points)
    order = np.argsort(~(colors == to_rgba_array(GREY)).all(axis=1), kind="stable")
    diameter = size or float(np.clip(15 / len(points) ** 0.28, 0.35, 4.5))
    x, y = points[order].T
    axes.scatter(x, y, s=diameter**2, c=colors[order], linewidths=0, alpha=0.9, rasterized=True)
    (left, bottom), (right, top) = view.center - view.half, view.center + view.half
    axes.set(xlim=(left, right), ylim=(bottom, top), xticks=[], yticks=[], aspect="equal")
    axes.spines[:].set(visible=True, color=GREY)
    if outside := count_outside(view.scaled(points)):
        note = f"{plural(outside, 'cell')} out of view"
        axes.text(0.98, 0.98, note, transform=axes.transAxes, ha="right", va="top", size=6, color=MUTED)
    return view


def _colors(coloring: Coloring, layer: np.ndarray) -> np.ndarray:
    if coloring.is_categorical:
        return to_rgba_array([each.color or GREY for each in coloring.categories])[layer]
    return COLORMAP(Normalize(*coloring.limits[:2])(layer))


def _label_groups(axes: Axes, scaled: np.ndarray, codes: np.ndarray, coloring: Coloring) -> None:
    """Largest group first: on a wide group, next to a small one, and left out where there is no room."""
    anchors = Anchors(codes, len(coloring.categories) - 1)
    taken: list[tuple[float, float, float]] = []
    backing = {"boxstyle": "round,pad=0.12", "facecolor": "white", "linewidth": 0, "alpha": 0.6}
    for code, (x, y, radius) in zip(anchors.groups[:_MAX_LABELS], anchors.place(scaled), strict=False):
        name = coloring.categories[code].name
        reach = len(name) * _LETTER / 2
        if max(abs(x), abs(y), reach) > 1:
            continue
        x, beside = float(np.clip(x, reach - 1, 1 - reach)), radius + _LINE * 0.6
        for height in [y] * bool(radius > _LINE) + [y + beside, y - beside]:
            is_free = all(abs(x - u) > reach + other or abs(height - v) > _LINE for u, v, other in taken)
            if is_free and abs(height) < 1 - _LINE / 2:
                taken.append((x, height, reach))
                place = (x + 1) / 2, (height + 1) / 2
                options = {"ha": "center", "va": "center", "size": _LABEL_POINTS, "in_layout": False}
                axes.text(*place, name, transform=axes.transAxes, bbox=backing, **options)  # type: ignore[arg-type]
                break


def _show_axes(axes: Axes, spectrum: Spectrum) -> None:
    for axis, title in zip((axes.xaxis, axes.yaxis), spectrum.axis_titles, strict=True):
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axis.set_label_text(title.replace(", ", ",\n"), size=6)


def _write_scores(axes: Axes, name: str, headlines: dict[str, ScoreRow]) -> None:
    lines = []
    for title, row in headlines.items():
        if score := row.scores.get(name):
            spread = f" ({score.least:.3f}–{score.most:.3f})" * (score.n_seeds > 1)
            lines.append(f"{title} {score.value:.2f}{spread}")
    axes.text(0, 1.015, "\n".join(lines), transform=axes.transAxes, va="bottom", size=6.5, color=MUTED)


def _add_key(figure: PaperFigure, panels: list[Axes], coloring: Coloring, n_rows: int) -> None:
    if coloring.name == PLAIN and coloring.group != ANNOTATIONS:
        return
    if not coloring.is_categorical:
        low, high, is_clipped = coloring.limits
        scale = ScalarMappable(Normalize(low, high), COLORMAP)
        extend = "max" if is_clipped else "neither"
        bar = figure.colorbar(scale, ax=panels, shrink=0.6 / n_rows, aspect=14, pad=0.015, extend=extend)
        bar.set_label(coloring.title)
        bar.outline.set_visible(False)
        figure.set_figwidth(figure.get_figwidth() + 0.9)
        return
    present = [each for each in coloring.categories if each.count]
    shown = present[:_LEGEND_ENTRIES]
    title = coloring.title + f" (first {len(shown)} of {len(present):,})" * (len(shown) < len(present))
    handles = [
        Line2D([], [], marker="o", markersize=4.5, linewidth=0, color=each.color or GREY) for each in shown
    ]
    n_columns = math.ceil(len(shown) / (_LEGEND_ROWS * n_rows))
    names = [each.name for each in shown]
    add_legend(figure, handles, names, title=title, ncols=n_columns, handletextpad=0.1, columnspacing=0.8)
    letters = max(n_columns * (7 + max(map(len, names))), len(title) + 3)
    figure.set_figwidth(figure.get_figwidth() + 0.062 * letters)
