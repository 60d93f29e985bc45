"""Matplotlib figures of a comparison. Each is a Figure with rasterised points and real text."""

from typing import Any

from matplotlib.figure import Figure

from embedlens.comparison import Comparison
from embedlens.errors import InputError
from embedlens.report import figures
from embedlens.results import Record

__all__ = ["distances", "label_fidelity", "layouts", "pca", "rnx", "scores"]


def layouts(result: Comparison, color: str | None = None, **options: Any) -> Figure:
    """The layouts side by side, each with its headline scores.

    color: an annotation, a gene that the comparison was given, a per-cell score such as "overlap_15" or
        "reliability_flag", or "none". By default the labels.
    layouts: the names of those to draw, if not all.
    seed: which of each layout's seeds, counted from 0.
    labels: whether to write the groups' names on them.
    size: a dot's diameter in points. By default it shrinks with the number of cells.
    columns: the most panels in a row.
    """
    return figures.layouts(_record(result), color, **options)


def scores(result: Comparison) -> Figure:
    """The score behind each verdict, with its range over seeds and its chance level."""
    return figures.scores(_record(result))


def rnx(result: Comparison) -> Figure:
    """The share of true neighbours kept at every scale, above chance."""
    return figures.rnx(_record(result))


def distances(result: Comparison) -> Figure:
    """Layout distance against reference distance, as the density of the scored pairs."""
    return figures.distances(_record(result))


def label_fidelity(result: Comparison, measure: str | None = None) -> Figure:
    """A label × layout heat map of one measure, by default overlap, at its smallest k."""
    return figures.label_fidelity(_record(result), measure)


def pca(result: Comparison) -> Figure:
    """The scree plot, and the features that weigh most on the two PCA axes."""
    return figures.pca(_record(result))


def _record(result: Comparison) -> Record:
    if not isinstance(result, Comparison):
        raise InputError(
            f"el.pl draws the result of el.compare, el.score or el.load, not a {type(result).__name__}."
        )
    return result.record
