"""One frozen matrix for every method, made from the input by a list of steps, a chunk of rows at a time."""

from embedlens.reference.building import (
    OUTCOME_CLASSES,
    Built,
    Outcome,
    build,
    build_from_graph,
    compute,
    feature_matrix,
    freeze,
)
from embedlens.reference.choosing import annotations_read
from embedlens.reference.expression import Expression
from embedlens.reference.options import PREPROCESSING, ReferenceOptions
from embedlens.reference.record import Axes, Components, Reference, Uncorrected

__all__ = [
    "OUTCOME_CLASSES",
    "PREPROCESSING",
    "Axes",
    "Built",
    "Components",
    "Expression",
    "Outcome",
    "Reference",
    "ReferenceOptions",
    "Uncorrected",
    "annotations_read",
    "build",
    "build_from_graph",
    "compute",
    "feature_matrix",
    "freeze",
]
