"""The plain record of a run, and its stored format."""

from embedlens.results.checkpoints import LONG_RUN, Checkpoints, digest
from embedlens.results.record import Graph, Layout, Record
from embedlens.results.sharing import shown_columns
from embedlens.results.storage import FILES, read_record, write_record
from embedlens.results.tables import cell_table, score_summary

__all__ = [
    "FILES",
    "LONG_RUN",
    "Checkpoints",
    "Graph",
    "Layout",
    "Record",
    "cell_table",
    "digest",
    "read_record",
    "score_summary",
    "shown_columns",
    "write_record",
]
