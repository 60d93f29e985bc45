"""The short way to add a measure: one function of the reference and a layout."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np

from embedlens.errors import InputError
from embedlens.measures.catalog import Measure, register_family
from embedlens.measures.estimates import without_interval
from embedlens.measures.family import Measurement, mean_over_cells
from embedlens.measures.sides import LayoutSide, ReferenceSide

MeasureFunction = Callable[[np.ndarray, np.ndarray], Any]


def register(name: str, measure: Measure, *, chance: float = np.nan) -> Callable[[MeasureFunction], Any]:
    """Decorate `function(X, Y)` to add it to every later scoring, as the measure `name`.

    X is the reference (as unit rows under cosine and correlation) and Y a layout; both are read-only. The
    function returns one number, or one for each cell. Values by cell are averaged, and also give scores by
    label and a colouring. It may be called from several threads at once.
    """
    if not measure.needs_features:
        raise InputError(f"{name!r} is a function of the features, so `needs_features` must be True.")

    def decorate(function: MeasureFunction) -> MeasureFunction:
        class FromFunction:
            __module__ = getattr(function, "__module__", None) or "__main__"
            measures: ClassVar = {name: measure}

            def __init__(self, reference: ReferenceSide, layouts: list[LayoutSide]) -> None:
                self._reference = reference

            def score(self, layout: LayoutSide) -> Iterator[Measurement]:
                values = function(self._reference.space.exact, layout.space.exact)
                yield _measurement(self._reference, name, np.asarray(values, np.float64), chance)

        register_family(FromFunction)
        return function

    return decorate


def _measurement(reference: ReferenceSide, name: str, values: np.ndarray, chance: float) -> Measurement:
    pairs, ties = "chosen by the measure", "not stated"
    if values.ndim == 0:
        return Measurement(name, None, without_interval(float(values)), chance, reference.n, pairs, ties)
    if values.shape != (reference.n,):
        raise InputError(
            f"The measure {name!r} must return one number, or one for each of the {reference.n:,} cells; "
            f"it returned shape {values.shape}."
        )
    sample = reference.cells
    return mean_over_cells(
        reference, sample, name, None, values[sample.rows], chance=chance, pairs=pairs, ties=ties
    )
