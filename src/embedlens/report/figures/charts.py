"""Figures of the scores."""

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.ticker import NullLocator, PercentFormatter, StrMethodFormatter

from embedlens.errors import InputError, check_choice
from embedlens.report.figures.style import GREY, INK, MUTED, PaperFigure, add_legend, grid, styled
from embedlens.report.names import layout_titles
from embedlens.report.palettes import CATEGORY_COLORS
from embedlens.report.summaries import Spectrum, distance_densities, label_scores, score_rows
from embedlens.results import Record

_BLUE, _ORANGE = CATEGORY_COLORS[:2]
_MAX_LABEL_ROWS = 200


class NothingToDrawError(InputError):
    """The comparison does not hold what this figure shows."""


@styled
def scores(record: Record) -> PaperFigure:
    """The score behind each verdict: a dot at the mean, a bar over the seeds' range, and chance dashed."""
    rows, titles = score_rows(record.scores.table), layout_titles(record)
    verdicts = record.verdicts[["measure", "k"]].to_numpy(object, na_value=None)
    rows = [row for row in rows if [row.name, row.k] in verdicts.tolist()] or rows
    figure, panels = grid(len(rows), 3, (2.9, 0.75 + 0.22 * len(titles)))
    for row, axes in zip(rows, panels, strict=True):
        found = list(row.scores.values())
        places, values = range(len(found)), [score.value for score in found]
        axes.axvline(row.chance, color=MUTED, linestyle="--", linewidth=0.7)
        axes.hlines(
            places,
            [each.least for each in found],
            [each.most for each in found],
            color=_BLUE,
            alpha=0.4,
            lw=5,
        )
        axes.plot(values, places, "o", color=_BLUE, markersize=3.5, clip_on=False)
        axes.set_yticks(places, [titles[name] for name in row.scores], color=INK)
        axes.set(xlim=(np.nanmin([0, *values]) - 0.03, 1), ylim=(len(found) - 0.4, -0.6))
        axes.set_title(row.title, size=8)
        axes.grid(axis="y", color=GREY, linewidth=0.4)
        axes.set_axisbelow(True)
    note = f"Against {record.scored_against}. Dot: mean over seeds. Bar: their range. Dashed: chance."
    figure.supxlabel(note, size=7, color=MUTED)
    return figure


@styled
def rnx(record: Record) -> PaperFigure:
    """The share of true neighbours kept at every scale, above chance."""
    curves, titles = record.scores.curves, layout_titles(record)
    if curves["k"].nunique() < 2:
        raise NothingToDrawError("There are no R_NX curves: they need features, and the measure rnx_auc.")
    figure, (axes,) = grid(1, 1, (3.8, 2.7), extra_width=0.6 + 0.062 * max(map(len, titles.values())))
    for at, name in enumerate(titles):
        rows = curves[curves["layout"] == name]
        color = CATEGORY_COLORS[at % len(CATEGORY_COLORS)]
        axes.plot(
            rows["k"].to_numpy(float), rows["rnx"], color=color, linestyle="-" if at < 4 else "--", lw=1.4
        )
    axes.set(xscale="log", xlim=(1, curves["k"].max()), ylim=(min(0, curves["rnx"].min()), 1))
    axes.set(xlabel="Neighbourhood size k", ylabel="Neighbours kept (R_NX)")
    axes.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_locator=NullLocator())
    add_legend(figure, list(axes.lines), list(titles.values()))
    return figure


@styled
def distances(record: Record) -> PaperFigure:
    """Layout distance against reference distance, as the density of the scored pairs, for first seeds."""
    densities, titles = distance_densities(record), layout_titles(record)
    if not densities:
        raise NothingToDrawError("No pairs were scored: they need features, and a measure such as spearman.")
    figure, panels = grid(len(densities), 4, (2.1, 2.3))
    for (name, density), axes in zip(densities.items(), panels, strict=True):
        counts, extent = np.ma.masked_equal(density.counts, 0), (0, density.reference_limit, 0, 1)
        axes.imshow(counts, "Blues", PowerNorm(0.5, 0), origin="lower", extent=extent, aspect="auto")
        axes.set(
            title=titles[name], xlabel="Distance in the reference", ylabel="Distance in the layout", yticks=[]
        )
    return figure


@styled
def label_fidelity(record: Record, measure: str | None = None) -> PaperFigure:
    """A label × layout heat map of one measure (by default overlap) at its smallest k, for first seeds."""
    rows, available = score_rows(record.scores.table), record.scores.labels["measure"].unique().tolist()
    if not available:
        raise NothingToDrawError("There are no scores by label. Give the comparison `labels`.")
    check_choice("measure", measure := measure or available[0], available)
    row = next(row for row in rows if row.name == measure)
    matrix = label_scores(record, row)
    title = row.title + f" (first {_MAX_LABEL_ROWS} labels)" * (len(matrix) > _MAX_LABEL_ROWS)
    matrix = matrix.head(_MAX_LABEL_ROWS)
    titles, values = list(layout_titles(record).values()), matrix.to_numpy(np.float64)
    column_width = max(0.55, 0.065 * max(map(len, titles)))
    width = max(2.2, column_width * len(titles)) + 0.3 + 0.062 * max(map(len, matrix.index))
    figure, (axes,) = grid(1, 1, (width, 0.7 + 0.19 * len(matrix)))
    axes.pcolormesh(np.ma.masked_invalid(values), cmap="Blues", vmin=0, vmax=1.15, edgecolors="white", lw=0.5)
    for (y, x), value in np.ndenumerate(values):
        text = "–" if np.isnan(value) else f"{value:.2f}"
        axes.text(
            x + 0.5, y + 0.5, text, ha="center", va="center", size=7, color="white" if value > 0.7 else INK
        )
    axes.set_xticks(np.arange(len(titles)) + 0.5, titles, color=INK)
    axes.set_yticks(np.arange(len(matrix)) + 0.5, list(matrix.index), color=INK)
    axes.set(title=title, ylim=(len(matrix), 0), frame_on=False)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    return figure


@styled
def pca(record: Record) -> PaperFigure:
    """The scree plot, and the features that weigh most on the two PCA axes."""
    spectrum = Spectrum.of(record)
    if spectrum is None:
        raise NothingToDrawError("A precomputed input has no features, and so no principal components.")
    figure, (scree, *panels) = grid(1 + len(spectrum.loadings), 3, (2.8, 2.4))
    numbers = np.arange(len(spectrum.shares)) + 1
    scree.bar(numbers, spectrum.shares, color=[_BLUE if number <= 2 else GREY for number in numbers])
    scree.set(title="Explained variance", xlabel="Component", ylabel="Share of the reference’s variance")
    scree.set_xticks(numbers[(numbers == 1) | (numbers % 5 == 0) | (len(numbers) <= 10)])
    scree.yaxis.set_major_formatter(PercentFormatter(1, 0 if spectrum.shares[0] > 0.1 else 1))
    for (axis, weights), axes in zip(spectrum.loadings.items(), panels, strict=True):
        places = range(len(weights))
        axes.barh(places, weights, height=0.6, color=[_BLUE if weight > 0 else _ORANGE for weight in weights])
        axes.set_yticks(places, list(map(str, weights.index)), color=INK)
        axes.set(title=axis, xlabel="Loading", ylim=(len(weights) - 0.5, -0.5))
    return figure
