"""One panel of cells, drawn into given axes."""

import base64
import io
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, ListedColormap, Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from embedlens.findings.words import plural
from embedlens.report.colorings import GENES, OTHER, Coloring, colorings, expression_unit, find, group_name
from embedlens.report.figures.labels import LabelPlacer
from embedlens.report.figures.marks import draw_marks
from embedlens.report.figures.sheet import LINE, Key, wrapped
from embedlens.report.figures.style import GREY, LONGEST_NAME, MUTED, SMALL, text_width
from embedlens.report.geometry import GroupSamples, View, count_outside, draw_order
from embedlens.report.names import UNVERIFIED, is_pca, layout_titles, short_names
from embedlens.report.overlay import Overlay
from embedlens.report.palettes import EXPRESSION_RAMP, RAMP
from embedlens.report.summaries import ScoreRow, Spectrum, headline_rows, score_rows
from embedlens.results import Record

_PALE = "#e9ebee"  # cells that another panel shows
_ROOM_FOR_LABELS = 1.14
_BAR = 1.4  # millimetres: a colour bar's thickness
_FLATTEST = 0.6
_LEGEND_ENTRIES = 150
_THUMBNAIL_PIXELS = 400


@dataclass(frozen=True)
class Panel:
    layout: str
    coloring: Coloring
    title: str
    subset: np.ndarray | None = None  # a mask of the cells that it shows
    names_axes: bool = False  # where no title names the layout
    names_coloring: bool = False  # whether its title does


@dataclass
class Painter:
    """Holds what the panels of one figure have in common."""

    record: Record
    seed: int = 0
    labels: bool = True
    scores: bool = False
    evidence: bool = False
    size: float | None = None
    cmap: Colormap | None = None
    mark_kinds: set[str] = field(default_factory=set)  # of the evidence drawn so far

    def draw(self, axes: Axes, panel: Panel, side: float, shape: float = 1.0) -> None:
        """`side` is about how wide the axes will be, in millimetres, and `shape` their height over that."""
        layout, coloring, order = self.record.layouts[panel.layout], panel.coloring, self._order
        picture = panel.layout, min(self.seed, len(layout.coordinates) - 1)
        points, layer = layout.coordinates[picture[1]], coloring.layer(np.arange(len(order)), picture)
        shown = order if panel.subset is None else order[panel.subset[order]]
        colors, depths = np.tile(to_rgba_array(_PALE), (len(order), 1)), np.zeros(len(order), int)
        colors[shown], depths[shown] = self._colors(coloring, layer[shown])
        # The cells of other panels give a split its outline, except where grey means a value.
        drawn = order if coloring.is_categorical else shown
        stacked, view = drawn[np.argsort(depths[drawn], kind="stable")], View.of(points)
        diameter = self.size or dot_diameter(len(points), side)
        has_labels = self.evidence or (self.labels and coloring.names_groups)
        room = (_ROOM_FOR_LABELS if has_labels else 1) * np.array([1, shape])
        draw_cells(axes, points[stacked], colors[stacked], diameter, view, room)
        self._write_around(axes, panel)

        placer = LabelPlacer(axes, points, diameter)
        if self.evidence:
            marks = self._overlay.marks(picture, view.scaled(points))
            draw_marks(axes, marks, view, placer, side)
            self.mark_kinds |= marks.kinds
        if self.labels and coloring.names_groups:
            names = short_names([each.name for each in coloring.categories], LONGEST_NAME)
            samples = GroupSamples.of(layer[shown], len(names) - 1)
            for code, cells in samples.label_targets(view.scaled(points[shown])).items():
                placer.add(names[code], points[shown[cells]], np.flatnonzero(layer == code))

    def shape(self, panels: list[Panel]) -> float:
        """The height over the width of panels that hold all of these layouts."""
        seeds = [self.record.layouts[name].coordinates for name in {panel.layout for panel in panels}]
        flatness = max(View.of(each[min(self.seed, len(each) - 1)]).flatness for each in seeds)
        return float(np.clip(flatness + 0.06, _FLATTEST, 1))

    def add_color_bar(self, axes: Axes, panel: Panel, below: float, side: float, shape: float = 1.0) -> float:
        """`below` the axes by so many millimetres. Returns its height."""
        coloring, scale, length = panel.coloring, panel.coloring.scale, min(0.7 * side, 20)
        bar_axes = axes.inset_axes(
            (0, -(below + _BAR) / (side * shape), length / side, _BAR / (side * shape))
        )
        bar = axes.figure.colorbar(self._mapping(coloring), bar_axes, orientation="horizontal")
        low = f"≤ {_rough(scale.low)}" if scale.has_lower else _rough(scale.low)
        high = f"≥ {_rough(scale.high)}" if scale.has_higher else _rough(scale.high)
        bar.set_ticks([scale.low, scale.high], labels=[low, high])
        bar_axes.get_xticklabels()[0].set_horizontalalignment("left")
        bar_axes.get_xticklabels()[1].set_horizontalalignment("right")
        bar_axes.tick_params(length=0)
        bar.outline.set_visible(False)

        name = coloring.title
        if panel.names_coloring:
            name = expression_unit(self.record) if coloring.section == GENES else ""
        style: dict[str, Any] = {"transform": bar_axes.transAxes, "size": SMALL, "color": MUTED}
        if length + 1.5 + text_width(name) <= side:
            bar_axes.text(1 + 1.5 / length, 0.4, name, va="center", **style)
            if coloring.is_expression:
                note = "Grey: 0, behind" if coloring.is_rare else "Grey: 0"
                bar_axes.text(1 + 1.5 / length, -0.4, note, va="top", **style)
            return _BAR + LINE + 1.5
        lines = wrapped(name, side)
        bar_axes.text(0, -(LINE + 0.7) / _BAR, "\n".join(lines), va="top", **style)
        return _BAR + LINE * (1 + len(lines)) + 1.5

    @cached_property
    def headlines(self) -> dict[str, ScoreRow]:
        return headline_rows(score_rows(self.record)) if self.scores else {}

    def _mapping(self, coloring: Coloring) -> ScalarMappable:
        cmap = self.cmap or ListedColormap(EXPRESSION_RAMP if coloring.is_expression else RAMP)
        return ScalarMappable(Normalize(coloring.scale.low, coloring.scale.high), cmap)

    def _colors(self, coloring: Coloring, layer: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's colour, and its depth: 1 for grey, 2 for coloured, 3 for the category on top."""
        if coloring.is_categorical:
            colors = to_rgba_array([each.color or GREY for each in coloring.categories])[layer]
            is_colored = np.array([each.color is not None for each in coloring.categories])[layer]
            return colors, 1 + is_colored + (layer == coloring.on_top)
        is_colored = layer > 0 if coloring.is_expression else np.isfinite(layer)
        colors = np.where(is_colored[:, None], self._mapping(coloring).to_rgba(layer), to_rgba_array(GREY))
        return colors, 1 + (is_colored if coloring.is_rare else np.isfinite(layer))

    def _write_around(self, axes: Axes, panel: Panel) -> None:
        layout, lines = self.record.layouts[panel.layout], []
        for title, row in self.headlines.items():
            if score := row.scores.get(panel.layout):
                spread = f" ({score.least:.3f}–{score.most:.3f})" if score.n_seeds > 1 else ""
                lines.append(f"{title} {score.value:.2f}{spread}")
        if lines:
            above: dict[str, Any] = {
                "xycoords": "axes fraction",
                "xytext": (0, 2),
                "textcoords": "offset points",
            }
            axes.annotate("\n".join(lines), (0, 1), va="bottom", size=SMALL, color=MUTED, **above)
        is_gene = panel.coloring.section == GENES and panel.title == panel.coloring.title
        pad = 3 + 1.25 * SMALL * len(self.headlines)
        axes.set_title(panel.title, pad=pad, style="italic" if is_gene else "normal")
        if is_pca(layout) and self._spectrum:
            for number, axis in enumerate((axes.xaxis, axes.yaxis)):
                axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
                axis.set_label_text(f"PC{number + 1} ({[*self._spectrum.shares, 0][number]:.1%})")
        elif panel.names_axes:
            name = layout_titles(self.record)[panel.layout]
            axes.set_xlabel(f"{name} 1", loc="left")
            axes.set_ylabel(f"{name} 2", loc="bottom")
        if self.scores and not layout.verified:
            axes.set_xlabel(UNVERIFIED, style="italic", loc="right")

    @cached_property
    def _order(self) -> np.ndarray:
        return draw_order(len(self.record.reference.ids))

    @cached_property
    def _spectrum(self) -> Spectrum | None:
        return Spectrum.of(self.record)

    @cached_property
    def _overlay(self) -> Overlay:
        offered = colorings(self.record)
        groups = find(offered, group_name(self.record))
        return Overlay(self.record, None if groups is None else offered[groups])


def category_key(coloring: Coloring) -> Key | None:
    """None for a colouring that has no groups to name."""
    if not coloring.is_categorical or coloring.section == OTHER:
        return None
    *named, missing = coloring.categories
    present = [each for each in named if each.count or coloring.per_picture]
    shown = present[:_LEGEND_ENTRIES] + ([missing] if missing.count else [])
    title = coloring.title
    if len(present) > _LEGEND_ENTRIES:
        title += f" (first {_LEGEND_ENTRIES} of {len(present):,})"
    dot: dict[str, Any] = {"marker": "o", "markersize": 4, "markeredgewidth": 0, "linestyle": "none"}
    handles = [Line2D([], [], color=each.color or GREY, **dot) for each in shown]
    return Key(title, handles, [each.name for each in shown])


def dot_diameter(n_cells: int, side: float) -> float:
    """In points, for a panel of `side` millimetres."""
    return float(np.clip(15 / n_cells**0.28, 0.35, 4.5) * np.sqrt(side / 55))


def draw_cells(
    axes: Axes, points: np.ndarray, colors: np.ndarray, diameter: float, view: View, room: np.ndarray
) -> None:
    """Rasterised dots in the order given, at equal aspect. `room` stretches the view along each axis."""
    x, y = points.T
    axes.scatter(x, y, s=diameter**2, c=colors, linewidths=0, alpha=0.9, rasterized=True)
    (left, bottom), (right, top) = view.center - room * view.half, view.center + room * view.half
    axes.set(xlim=(left, right), ylim=(bottom, top), xticks=[], yticks=[], aspect="equal")
    axes.grid(False)
    axes.spines[:].set(visible=True, color=GREY, linewidth=0.5)
    if outside := count_outside(view.scaled(points) / room):
        note = f"{plural(outside, 'cell')} out of view"
        axes.text(0.98, 0.98, note, transform=axes.transAxes, ha="right", va="top", size=SMALL, color=MUTED)


def thumbnail(points: np.ndarray, colors: np.ndarray) -> str:
    """A layout as a small PNG on a clear ground, in a data URL. `colors` has a "#rrggbb" for each cell."""
    figure, order, file = Figure((2, 2)), draw_order(len(points)), io.BytesIO()
    axes = figure.add_axes((0, 0, 1, 1))
    distinct, codes = np.unique(colors, return_inverse=True)
    diameter = 1.2 * dot_diameter(len(points), 50)
    draw_cells(
        axes, points[order], to_rgba_array(distinct)[codes[order]], diameter, View.of(points), np.ones(2)
    )
    axes.set_axis_off()
    figure.savefig(file, format="png", dpi=_THUMBNAIL_PIXELS / 2, transparent=True)
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def _rough(value: float) -> str:
    text = f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}"
    return text.replace("-", "−")
