"""Which annotations may go into a report. It is made to be mailed, and `obs` often identifies patients."""

import re
from collections.abc import Iterable

import pandas as pd

from embedlens.io.columns import find_column, words

MAX_RECOGNISED = 3  # an atlas can hold dozens of clusterings

# Every word of a recognised name is known, so "cell_type_annotator" and "donor_cluster" are not recognised.
_TYPE_OR_CLUSTER = r"cell ?(?:sub)?types?|(?:sub|meta)?clusters?|leiden|louvain|snn res|seurat annotations"
_QUALIFIER = (
    r"seurat|rna|sct|integrated|predicted|author|major|minor|broad|coarse|fine|final|annotations?|labels?"
    r"|names?|level|res|resolution|[lr]"
)
_RECOGNISED = re.compile(
    rf"(?:(?:{_QUALIFIER})\d* )*(?:{_TYPE_OR_CLUSTER})\d*(?: (?:{_TYPE_OR_CLUSTER}|{_QUALIFIER})?\d*)*"
)


def shown_columns(annotations: pd.DataFrame, named: Iterable[str | None]) -> tuple[str, ...]:
    """The columns that were named, and the first few that hold cell types or clusters."""
    chosen = {find_column(annotations, name) for name in named if name is not None}
    recognised = [name for name in annotations.select_dtypes("category") if names_cell_types(name)]
    chosen.update(recognised[:MAX_RECOGNISED])
    return tuple(name for name in annotations if name in chosen)


def names_cell_types(column: str) -> bool:
    """Whether a column's name says that it holds cell types or clusters.

    >>> [names_cell_types(name) for name in ("CellType", "RNA_snn_res.0.8", "sample_type", "donor_cluster")]
    [True, True, False, False]
    """
    return _RECOGNISED.fullmatch(words(column)) is not None
