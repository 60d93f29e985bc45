"""Figures of the scores and the markers. Each `draw_` function fills given axes."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator, PercentFormatter, StrMethodFormatter

from embedlens.errors import InputError, check_choice, check_number
from embedlens.report.figures.sheet import Key
from embedlens.report.figures.style import (
    GREY,
    INK,
    LONGEST_NAME,
    MM_PER_INCH,
    MUTED,
    PAGE_WIDTH,
    SMALL,
    PaperFigure,
    styled,
    text_width,
    write_as_typed,
)
from embedlens.report.names import layout_titles, short_names
from embedlens.report.palettes import EXPRESSION_RAMP, category_colors
from embedlens.report.reading import DotPlot
from embedlens.report.summaries import ScoreRow, Spectrum, distance_densities, label_scores, score_rows
from embedlens.results import Record

SCORES_NOTE = "Dot: mean over seeds. Bar: their range. Tick: chance."
ROW = 3.2  # millimetres for a row of a dot plot

_BLUE, _ORANGE = "#0072b2", "#e69f00"
_MAX_LABEL_ROWS = 200


class NothingToDrawError(InputError):
    """The comparison does not hold what this figure shows."""


@styled
def scores(record: Record, width: float = PAGE_WIDTH) -> Figure:
    """The score behind each verdict: a dot at the mean, a bar over the seeds' range, a tick at chance."""
    rows, titles = deciding_rows(record), layout_titles(record)
    figure, panels = _grid(len(rows), max(1, int(width / 55)), width, 13 + 4 * len(titles))
    for row, axes in zip(rows, panels, strict=True):
        draw_score(axes, row, titles)
        axes.set_title(row.title)
    figure.supxlabel(f"Against {record.scored_against}. {SCORES_NOTE}", size=SMALL, color=MUTED)
    return figure


def deciding_rows(record: Record) -> list[ScoreRow]:
    rows = score_rows(record)
    held_out = next((row for row in rows if row.name == "held_out_overlap"), None)
    decided = record.verdicts[["measure", "k"]].to_numpy(object, na_value=None).tolist()
    return [row for row in rows if [row.name, row.k] in decided or row is held_out] or rows


def draw_score(axes: Axes, row: ScoreRow, titles: dict[str, str]) -> None:
    places, found = [list(titles).index(name) for name in row.scores], list(row.scores.values())
    values, chances = [each.value for each in found], [each.chance for each in found]
    ranges = [each.least for each in found], [each.most for each in found]
    axes.plot(chances, places, "|", color=MUTED, markersize=5, markeredgewidth=0.6)
    axes.hlines(places, *ranges, color=_BLUE, alpha=0.4, linewidth=4)
    axes.plot(values, places, "o", color=_BLUE, markersize=2.5, clip_on=False)
    axes.set_yticks(range(len(titles)), list(titles.values()), color=INK)
    ends = np.nanmin([0, *ranges[0], *chances]) - 0.03, np.nanmax([1, *ranges[1], *chances])
    axes.set(xlim=ends, ylim=(len(titles) - 0.4, -0.6), axisbelow=True)
    axes.grid(axis="y", color=GREY, linewidth=0.4)


@styled
def rnx(record: Record, width: float = 110, ax: Axes | None = None) -> Figure:
    """The share of true neighbours kept at every scale, above chance."""
    curves, titles = record.scores.curves, layout_titles(record)
    if curves["k"].nunique() < 2:
        raise NothingToDrawError("There are no R_NX curves: they need features, and the measure rnx_auc.")
    axes = ax or _grid(1, 1, width, 0.55 * width)[1][0]
    lines = []
    for at, (name, color) in enumerate(zip(titles, category_colors(np.ones(len(titles))), strict=True)):
        rows = curves[curves["layout"] == name]
        style = "-" if at < 4 else "--"
        lines += axes.plot(rows["k"].to_numpy(float), rows["rnx"], color=color, linestyle=style, lw=1.2)
    axes.set(xscale="log", xlim=(1, curves["k"].max()), ylim=(min(0, curves["rnx"].min()), 1))
    axes.set(xlabel="Neighbourhood size k", ylabel="Neighbours kept (R_NX)")
    axes.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_locator=NullLocator())
    return _with_key(axes, Key("", lines, list(titles.values())))


@styled
def distances(record: Record, width: float = PAGE_WIDTH) -> Figure:
    """Layout distance against the data's, as the density of the scored pairs, for first seeds."""
    densities, titles = distance_densities(record), layout_titles(record)
    if not densities:
        raise NothingToDrawError("No pairs were scored: they need features, and a measure such as spearman.")
    figure, panels = _grid(len(densities), max(1, int(width / 35)), width, 45)
    for (name, density), axes in zip(densities.items(), panels, strict=True):
        counts, extent = np.ma.masked_equal(density.counts, 0), (0, density.reference_limit, 0, 1)
        axes.imshow(counts, "Blues", PowerNorm(0.5, 0), origin="lower", extent=extent, aspect="auto")
        axes.set(
            title=titles[name], xlabel="Distance in the data", ylabel="Distance in the layout", yticks=[]
        )
    return figure


@styled
def label_fidelity(
    record: Record, measure: str | None = None, width: float | None = None, ax: Axes | None = None
) -> Figure:
    """A label × layout heat map of one measure (by default overlap) at its smallest k, for first seeds."""
    rows, available = score_rows(record), record.scores.labels["measure"].unique().tolist()
    if not available:
        raise NothingToDrawError("There are no scores by label. Give the comparison `labels`.")
    check_choice("measure", measure := measure or available[0], available)
    row = next(row for row in rows if row.name == measure)
    matrix = label_scores(record, row)
    title = f"{row.title} (first {_MAX_LABEL_ROWS} labels)" if len(matrix) > _MAX_LABEL_ROWS else row.title
    matrix = matrix.head(_MAX_LABEL_ROWS)
    titles, values = list(layout_titles(record).values()), matrix.to_numpy(np.float64)
    table_width = max(50, len(titles) * max(12, 2 + max(map(text_width, titles))))
    width = width or table_width + 6 + max(map(text_width, matrix.index))
    axes = ax or _grid(1, 1, width, 14 + 4 * len(matrix))[1][0]
    axes.pcolormesh(np.ma.masked_invalid(values), cmap="Blues", vmin=0, vmax=1.15, edgecolors="white", lw=0.5)
    for (y, x), value in np.ndenumerate(values):
        text, color = "–" if np.isnan(value) else f"{value:.2f}", "white" if value > 0.7 else INK
        axes.text(x + 0.5, y + 0.5, text, ha="center", va="center", size=SMALL, color=color)
    axes.set_xticks(np.arange(len(titles)) + 0.5, titles, color=INK)
    axes.set_yticks(np.arange(len(matrix)) + 0.5, list(matrix.index), color=INK)
    axes.set(title=title, ylim=(len(matrix), 0), frame_on=False)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    write_as_typed(axes)
    return axes.figure.figure


@styled
def markers(record: Record, width: float = PAGE_WIDTH, ax: Axes | None = None) -> Figure:
    """A dot plot of each group's marker genes."""
    dots = DotPlot.of(record, max(5, int((width - 50) / ROW)))
    if dots is None:
        raise NothingToDrawError("These results hold no marker genes: they need expression and two groups.")
    axes = ax or _grid(1, 1, width, 22 + ROW * max(7, len(dots.means)))[1][0]
    return _with_key(axes, draw_dot_plot(axes, dots))


def draw_dot_plot(axes: Axes, dots: DotPlot) -> Key:
    cmap, full = ListedColormap(EXPRESSION_RAMP), 7.5**2
    y, x = np.indices(dots.means.shape).reshape(2, -1)
    areas, shades = full * dots.shares.to_numpy().ravel(), dots.relative_means.to_numpy().ravel()
    axes.scatter(x, y, areas, shades, cmap=cmap, vmin=0, vmax=1, linewidths=0, clip_on=False)
    axes.set_xticks(range(dots.means.shape[1]), list(dots.means), rotation=90, style="italic", color=INK)
    axes.set_yticks(range(len(dots.means)), short_names(list(dots.means.index), LONGEST_NAME), color=INK)
    axes.set(xlim=(-0.7, x.max() + 0.7), ylim=(y.max() + 0.7, -0.7))

    def dot(area: float, color: Any) -> Line2D:
        return Line2D([], [], marker="o", markersize=math.sqrt(area), color=color, mew=0, linestyle="none")

    handles = [
        *(dot(full * share, MUTED) for share in (0.25, 1)),
        *(dot(full / 2, cmap(end)) for end in (0.0, 1.0)),
    ]
    return Key("", handles, ["25% of cells", "All cells", "Mean of 0", "Highest mean"])


def draw_mixing(axes: Axes, integration: pd.DataFrame, names: list[str]) -> Key:
    """For each group: its mixing before and after correction, and how much of its structure was kept."""
    series: dict[str, tuple[str, dict[str, Any]]] = {
        "Before correction": ("mixing_before", {"marker": "o", "color": MUTED, "fillstyle": "none"}),
        "In the data laid out": ("mixing_after", {"marker": "o", "color": _BLUE}),
        "Own neighbours kept": ("conservation", {"marker": "_", "color": _ORANGE, "markeredgewidth": 1.2}),
    }
    places, lines = np.arange(len(names)), {}
    for title, (column, style) in series.items():
        if integration[column].notna().any():
            (lines[title],) = axes.plot(places, integration[column], ls="none", ms=3, clip_on=False, **style)
    axes.set_xticks(places, names, rotation=35, ha="right", rotation_mode="anchor", color=INK)
    axes.set(xlim=(-0.7, len(names) - 0.3), ylim=(0, 1), yticks=[0, 0.5, 1], axisbelow=True)
    axes.grid(axis="x", color=GREY, linewidth=0.4)
    return Key("", list(lines.values()), list(lines))


@styled
def pca(record: Record, width: float = PAGE_WIDTH) -> Figure:
    """The scree plot, and the features that weigh most on the two PCA axes."""
    spectrum = Spectrum.of(record)
    if spectrum is None:
        raise NothingToDrawError("A precomputed input has no features, and so no principal components.")
    figure, (scree, *panels) = _grid(1 + len(spectrum.loadings), 3, width, 50)
    numbers = np.arange(len(spectrum.shares)) + 1
    scree.bar(numbers, spectrum.shares, color=[_BLUE if number <= 2 else GREY for number in numbers])
    scree.set(title="Explained variance", xlabel="Component", ylabel="Share of the data’s variance")
    scree.set_xticks(numbers[(numbers == 1) | (numbers % 5 == 0) | (len(numbers) <= 10)])
    scree.yaxis.set_major_formatter(PercentFormatter(1, 0 if spectrum.shares[0] > 0.1 else 1))
    for (axis, weights), axes in zip(spectrum.loadings.items(), panels, strict=True):
        places = range(len(weights))
        axes.barh(places, weights, height=0.6, color=[_BLUE if weight > 0 else _ORANGE for weight in weights])
        axes.set_yticks(places, list(map(str, weights.index)), color=INK)
        axes.set(title=axis, xlabel="Loading", ylim=(len(weights) - 0.5, -0.5))
    return figure


def _grid(count: int, columns: int, width: float, row_height: float) -> tuple[PaperFigure, list[Axes]]:
    """`count` axes in even rows of at most `columns`. Sizes are in millimetres."""
    check_number("The width in millimetres", width, 40, 2000)
    rows = math.ceil(count / columns)
    figure = PaperFigure((width / MM_PER_INCH, rows * row_height / MM_PER_INCH), layout="constrained")
    places = figure.add_gridspec(rows, math.ceil(count / rows))
    return figure, [figure.add_subplot(places[at]) for at in range(count)]


def _with_key(axes: Axes, key: Key) -> Figure:
    axes.add_artist(key.legend(axes, loc="upper left", bbox_to_anchor=(1.02, 1))).set_clip_on(False)
    write_as_typed(axes)
    return axes.figure.figure
