"""What `y` does in supervised UMAP: it weakens the edges between cells whose labels or values differ."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from embedlens.engine import Affinities
from embedlens.errors import InputError, check_choice, check_number
from embedlens.recipes import Points

# On one number, these are all the same.
NUMERIC_METRICS = ("l2", "euclidean", "l1", "manhattan")

_MOST_CLASSES = 0.5  # as a share of the labelled cells; with more, most classes hold one cell
_FEW_CELLS = 50


@dataclass(frozen=True)
class Target:
    values: np.ndarray  # integer classes with −1 for unknown, or float values with NaN
    weight: float

    @classmethod
    def of(cls, y: Any, n: int, metric: str, weight: float) -> Self:
        """Numbers with fractions are continuous, as in scikit-learn. −1, NaN and None mark no class."""
        import pandas as pd

        check_choice("target_metric", metric, ("categorical", *NUMERIC_METRICS))
        check_number("target_weight", weight, 0, 1)
        labels = np.asarray(y, object if isinstance(y, list) else None)
        if labels.shape not in ((n,), (n, 1)):
            raise InputError(
                f"y must hold one label for each of the {n:,} rows; its shape is {labels.shape}."
            )
        codes, names = pd.factorize(labels.ravel())
        names = np.asarray(pd.Series(names).infer_objects())
        is_numeric = names.dtype.kind in "biuf"
        if metric in NUMERIC_METRICS and not is_numeric:
            raise InputError(f"target_metric={metric!r} needs numbers in y, not {names[0]!r}.")
        if is_numeric and not np.isfinite(names).all():
            raise InputError("y holds an infinite value. Use NaN for a row without one.")
        is_declared = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
        is_fractional = is_numeric and not is_declared and (names % 1 != 0).any()
        has_too_many = len(names) > max(_FEW_CELLS, _MOST_CLASSES * (codes >= 0).sum())
        if metric in NUMERIC_METRICS or is_fractional or (is_numeric and has_too_many):
            return cls(np.append(names.astype(np.float64), np.nan)[codes], weight)
        if has_too_many:
            raise InputError(
                f"y has {len(names):,} different labels for {n:,} rows, so it holds no classes. "
                "If these are numbers written as text, convert them."
            )
        return cls(np.where(np.isin(codes, np.flatnonzero(names.astype(object) == -1)), -1, codes), weight)

    def applied_to(self, affinities: Affinities, points: Points) -> Affinities:
        values = points.to_graph_rows(self.values, len(affinities))
        if values.dtype.kind != "f":
            return affinities.supervised(values, self.weight)
        edges, ordered = affinities.edges.copy(), affinities.from_input_order(values)
        gaps = np.abs(np.repeat(ordered, np.diff(edges.indptr)) - ordered[edges.indices])
        # Values twice their spread apart are as unlike as two classes, which gives an even 0/1 target the
        # same graph either way.
        unlike = np.minimum(gaps / (2 * _spread(values)), 1)
        edges.data *= np.exp(-np.where(np.isnan(gaps), 1, unlike * 2.5 / max(1 - self.weight, 0.05)))
        one_class = np.zeros(len(affinities), np.int64)  # leaves only the rescaling of each cell's edges
        return replace(affinities, edges=edges).supervised(one_class, self.weight)


def _spread(values: np.ndarray) -> float:
    """The mean absolute deviation from the median."""
    known = values[~np.isnan(values)]
    return (float(np.abs(known - np.median(known)).mean()) if len(known) else 0.0) or 1.0
