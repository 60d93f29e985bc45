"""One frozen matrix for every method, made from the input a chunk of rows at a time."""

from embedlens.reference.expression import Expression
from embedlens.reference.freezing import feature_matrix, freeze
from embedlens.reference.record import PREPROCESSING, Axes, Components, Reference, ReferenceOptions

__all__ = [
    "PREPROCESSING",
    "Axes",
    "Components",
    "Expression",
    "Reference",
    "ReferenceOptions",
    "feature_matrix",
    "freeze",
]
