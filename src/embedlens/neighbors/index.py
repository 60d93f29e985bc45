"""What every kind of input offers: the neighbours of its own rows, and of new rows."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from embedlens.errors import InputError, check_number
from embedlens.neighbors.graph import Neighbors
from embedlens.neighbors.metrics import Metric
from embedlens.numerics.memory import require_memory
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.space import Space


@dataclass(frozen=True, eq=False)
class Index:
    """Rows under a metric, made by `index_of`. An answer never depends on what was asked before."""

    rows: Any  # dense or CSR; None if only distances are known
    metric: Metric
    metric_params: dict[str, Any] = field(default_factory=dict)
    space: Space | None = None  # of dense rows under a metric of the package's own search

    def __len__(self) -> int:
        return self.rows.shape[0]

    def __getstate__(self) -> dict[str, Any]:
        """Search structures are as large as the rows, and quick to build again."""
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def neighbors(
        self,
        k: int,
        *,
        exact: bool | None = None,
        rows: np.ndarray | None = None,
        for_layout: bool = False,
        progress: Progress = silent,
    ) -> Neighbors:
        """The k nearest others of every row, or only of `rows`. The options are those of `search`."""
        self._check_k(k, len(self) if rows is None else len(rows), others=True)
        found = self._neighbors(k)
        if rows is None:
            return found
        return replace(found, indices=found.indices[rows], distances=found.distances[rows])

    def query(self, new: Any, k: int) -> Neighbors:
        """The k nearest rows of each new row. What a row finds does not depend on the other new rows."""
        raise NotImplementedError

    def _neighbors(self, k: int) -> Neighbors:
        raise NotImplementedError

    def _check_k(self, k: int, n_queries: int, *, others: bool = False) -> None:
        check_number("k", k, 1, whole=True)
        needed = k + 1 if others else k
        if needed > len(self):
            raise InputError(
                f"k = {k} needs at least {needed} cells, and there are {len(self)}. Choose a smaller k."
            )
        what = f"Finding {k:,} neighbours of {n_queries:,} cells"
        require_memory(8 * n_queries * k, what, "Ask for fewer neighbours.")

    def _check_query(self, shape: tuple[int, ...], k: int, n_features: int) -> None:
        self._check_k(k, shape[0])
        if shape[1] != n_features:
            raise InputError(f"The cells have {n_features:,} features, but the new ones have {shape[1]:,}.")


def as_float32(distances: np.ndarray, metric: Metric) -> np.ndarray:
    """Distances as they are stored, with any that were rounded below zero at zero."""
    check_storable(distances, metric)
    return np.maximum(distances, 0).astype(np.float32)


def check_storable(distances: np.ndarray, metric: Metric) -> None:
    """Refuse NaN, and a distance too large for float32."""
    is_valid = distances <= np.finfo(np.float32).max
    if not is_valid.all():
        row, column = np.unravel_index(is_valid.argmin(), is_valid.shape)
        raise InputError(
            f"The {getattr(metric, '__name__', metric)} distance from row {row} to a neighbour is "
            f"{distances[row, column]:g}. Look in that row for a fill value, or for values that the metric "
            "does not allow."
        )


def with_exact_zeros(near: Neighbors, rows: Any, new: Any) -> Neighbors:
    """Distances made from dot products leave a copy of a row a rounding error away from it."""
    distances = near.distances.copy()
    distances[(rows[near.indices[:, 0]] != new).sum(axis=1) == 0, 0] = 0
    return replace(near, distances=distances)
