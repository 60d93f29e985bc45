"""Matplotlib figures of a record, for papers and notebooks."""

from collections.abc import Callable, Iterator

from matplotlib.figure import Figure

from embedlens.report.colorings import FIDELITY, colorings
from embedlens.report.figures import charts
from embedlens.report.figures.charts import distances, label_fidelity, markers, pca, rnx, scores
from embedlens.report.figures.painting import thumbnail
from embedlens.report.figures.panels import layouts
from embedlens.report.figures.plates import audit, overview
from embedlens.results import Record

__all__ = [
    "audit",
    "distances",
    "every_figure",
    "label_fidelity",
    "layouts",
    "markers",
    "overview",
    "pca",
    "rnx",
    "scores",
    "thumbnail",
]

_MOST_BATCHES_SIDE_BY_SIDE = 6


def every_figure(record: Record) -> Iterator[tuple[str, Figure]]:
    """Each figure that this record allows, with a name for its file."""
    genes = list(map(str, record.genes))
    has_few_batches = (
        record.batch and record.annotations[record.batch].nunique() <= _MOST_BATCHES_SIDE_BY_SIDE
    )
    yield "overview", overview(record, split_by=record.batch if has_few_batches else None, genes=genes)
    yield "layouts", layouts(record)
    if fidelity := next((each for each in colorings(record) if each.section == FIDELITY), None):
        yield "layouts-fidelity", layouts(record, fidelity.name)
    if record.batch is not None:
        yield "layouts-batch", layouts(record, record.batch)
    for number, gene in enumerate(genes, 1):
        yield f"layouts-gene-{number}", layouts(record, gene)
    others: tuple[Callable[[Record], Figure], ...] = (
        audit,
        markers,
        scores,
        rnx,
        distances,
        label_fidelity,
        pca,
    )
    for draw in others:
        try:
            yield draw.__name__.replace("_", "-"), draw(record)
        except charts.NothingToDrawError:
            continue
