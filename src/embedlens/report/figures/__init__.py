"""Matplotlib figures of a record, for papers and notebooks."""

from collections.abc import Callable, Iterator

from matplotlib.figure import Figure

from embedlens.report.colorings import FIDELITY, GENES, colorings
from embedlens.report.figures.charts import NothingToDrawError, distances, label_fidelity, pca, rnx, scores
from embedlens.report.figures.panels import draw_panels, layouts
from embedlens.results import Record

__all__ = ["distances", "every_figure", "label_fidelity", "layouts", "pca", "rnx", "scores"]


def every_figure(record: Record) -> Iterator[tuple[str, Figure]]:
    """Each figure that this record allows, with a name for its file."""
    offered = colorings(record)
    yield "layouts", draw_panels(record, offered[0])
    if fidelity := next((each for each in offered if each.group == FIDELITY), None):
        yield "layouts-fidelity", draw_panels(record, fidelity)
    if record.batch is not None:
        yield "layouts-batch", layouts(record, color=record.batch)
    for number, gene in enumerate(each for each in offered if each.group == GENES):
        yield f"layouts-gene-{number + 1}", draw_panels(record, gene)
    charts: tuple[Callable[[Record], Figure], ...] = (scores, rnx, distances, label_fidelity, pca)
    for chart in charts:
        try:
            yield chart.__name__.replace("_", "-"), chart(record)
        except NothingToDrawError:
            continue
