"""Matplotlib figures of a comparison, with rasterised points, real text and widths in millimetres."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.figure import Figure

from embedlens.comparison import Comparison
from embedlens.errors import InputError
from embedlens.report import figures
from embedlens.report.figures.choices import Names, Palette
from embedlens.report.figures.style import PAGE_WIDTH
from embedlens.results import Record

__all__ = ["audit", "distances", "label_fidelity", "layouts", "markers", "overview", "pca", "rnx", "scores"]


def layouts(
    result: Comparison,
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
) -> Figure:
    """A grid with a panel for each colouring, layout and value of `split_by`.

    color: one or several of: an annotation, "cluster", a gene, a per-cell score such as "overlap_15" or
        "reliability_flag", and "none". By default the labels, or else the clusters.
    layouts: the names of those to draw. By default all, or the advised one if there are several colourings,
        a split or a single `ax`.
    split_by: an annotation. Its values' panels share their limits and their colour scale.
    seed: which of each layout's seeds, counted from 0.
    labels: whether to write the groups' names beside them.
    scores: whether to write each layout's headline scores above it. By default only when comparing layouts.
    evidence: whether to mark real gaps, groups that adjoin, and islands that mislead.
    palette: colours for groups: a dict by name, a list, or a colour map's name. By default the AnnData's.
    cmap: the colour map for numbers and genes.
    size: a dot's diameter in points. By default it shrinks with the number of cells.
    columns: the most panels in a row.
    width: of the figure, in millimetres. By default 180, or less for one or two columns.
    ax: matplotlib axes to draw into, one for each panel.
    """
    return figures.layouts(
        _record(result),
        color,
        layouts=layouts,
        split_by=split_by,
        seed=seed,
        labels=labels,
        scores=scores,
        evidence=evidence,
        palette=palette,
        cmap=cmap,
        size=size,
        columns=columns,
        width=width,
        ax=ax,
        expression=result.expression,
    )


def overview(
    result: Comparison,
    color: str | None = None,
    *,
    split_by: str | None = None,
    genes: Names = None,
    layout: str | None = None,
    seed: int = 0,
    evidence: bool = False,
    palette: Palette = None,
    cmap: Colormap | str | None = None,
    size: float | None = None,
    width: float = PAGE_WIDTH,
) -> Figure:
    """A paper's first figure: (a) the named groups, (b) the values of `split_by` side by side, (c) `genes`.

    `layout` is by default the advised one. The other options are those of `layouts`.
    """
    return figures.overview(
        _record(result),
        color,
        split_by=split_by,
        genes=genes,
        layout=layout,
        seed=seed,
        evidence=evidence,
        palette=palette,
        cmap=cmap,
        size=size,
        width=width,
        expression=result.expression,
    )


def audit(result: Comparison, *, width: float = PAGE_WIDTH) -> Figure:
    """One supplementary page: every layout with its evidence, the scores, the markers and the conclusions."""
    return figures.audit(_record(result), width)


def markers(result: Comparison, *, width: float = PAGE_WIDTH, ax: Axes | None = None) -> Figure:
    """A dot plot of each group's marker genes."""
    return figures.markers(_record(result), width, ax)


def scores(result: Comparison, *, width: float = PAGE_WIDTH) -> Figure:
    """The score behind each verdict, with its range over seeds and its chance level."""
    return figures.scores(_record(result), width)


def rnx(result: Comparison, *, width: float = 110, ax: Axes | None = None) -> Figure:
    """The share of true neighbours kept at every scale, above chance."""
    return figures.rnx(_record(result), width, ax)


def distances(result: Comparison, *, width: float = PAGE_WIDTH) -> Figure:
    """Layout distance against reference distance, as the density of the scored pairs."""
    return figures.distances(_record(result), width)


def label_fidelity(
    result: Comparison, measure: str | None = None, *, width: float | None = None, ax: Axes | None = None
) -> Figure:
    """A label × layout heat map of one measure, by default overlap, at its smallest k."""
    return figures.label_fidelity(_record(result), measure, width, ax)


def pca(result: Comparison, *, width: float = PAGE_WIDTH) -> Figure:
    """The scree plot, and the features that weigh most on the two PCA axes."""
    return figures.pca(_record(result), width)


def _record(result: Comparison) -> Record:
    if not isinstance(result, Comparison):
        raise InputError(
            f"el.pl draws the result of el.compare, el.score or el.load, not a {type(result).__name__}."
        )
    return result.record
