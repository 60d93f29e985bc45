"""Files and objects in, joined by cell id; outputs out, whole or not at all."""

from embedlens.io.annotations import Annotations, annotate
from embedlens.io.columns import find_column
from embedlens.io.dataset import Dataset
from embedlens.io.h5ad_output import write_annotated
from embedlens.io.layouts import notes_on_stored_layouts, read_layout, read_pairs, stored_layouts
from embedlens.io.matrices import in_memory
from embedlens.io.several import is_several
from embedlens.io.sources import CELLS_IN, read
from embedlens.io.subsets import take_cells

__all__ = [
    "CELLS_IN",
    "Annotations",
    "Dataset",
    "annotate",
    "find_column",
    "in_memory",
    "is_several",
    "notes_on_stored_layouts",
    "read",
    "read_layout",
    "read_pairs",
    "stored_layouts",
    "take_cells",
    "write_annotated",
]
