"""The rows that are laid out: their metric space, which of them are copies, and the cut to fewer columns."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from embedlens.errors import InputError
from embedlens.numerics.distinct import Distinct
from embedlens.numerics.pca import PCA, pca
from embedlens.numerics.space import Space


@dataclass(frozen=True)
class Points:
    """One input's cells. Both spaces are None if the input is only a graph."""

    space: Space | None  # every row
    distinct_space: Space | None  # the first appearance of each row
    distinct: Distinct
    n_pcs: int | None = None  # if the rows are the leading PCs of wider ones
    cut_from: tuple[Space, PCA] | None = None  # the wider rows, and the PCA of their `fast` copy

    @classmethod
    def of(cls, X: Any, metric: str = "euclidean", *, n_pcs: int | None = None) -> Self:
        """From a matrix or a `Space`. Give `n_pcs` if X is already a cut made for a method."""
        space = X if isinstance(X, Space) else Space.of(X, metric)
        distinct = space.distinct
        return cls(space, space.take(distinct.first) if distinct.n_copies else space, distinct, n_pcs)

    @classmethod
    def without_features(cls, n: int) -> Self:
        return cls(None, None, Distinct(np.arange(n), np.arange(n)))

    def __len__(self) -> int:
        return len(self.distinct.inverse)

    @property
    def n_distinct(self) -> int:
        return len(self.distinct.first)

    @property
    def n_copies(self) -> int:
        """Rows that repeat an earlier row."""
        return self.distinct.n_copies

    def cut(self, max_columns: int | None) -> "Points":
        """The leading `max_columns` PCs, if the rows are wider than that."""
        if self.space is None or max_columns is None or self.space.n_features <= max_columns:
            return self
        axes = pca(self.space.fast, max_columns)
        return replace(Points.of(axes.scores, n_pcs=max_columns), cut_from=(self.space, axes))

    def project(self, X: Any) -> Space:
        """New rows, as wide as the input was before any cut, in the terms of `space`."""
        if self.space is None:
            raise InputError(
                "This layout was made from a neighbour graph, so new cells need distances to its cells."
            )
        whole, axes = self.cut_from or (self.space, None)
        new = Space.of(X, whole.metric)
        if new.n_features != whole.n_features:
            raise InputError(
                f"The layout has {whole.n_features} features, but the new cells have {new.n_features}."
            )
        return new if axes is None else Space.of(axes.transform(whole.to_fast(new.exact)))

    def check_enough(self) -> None:
        if self.n_distinct >= 2:
            return
        what = "There is only one cell" if len(self) == 1 else f"All {len(self):,} cells have the same values"
        raise InputError(f"{what}, so there is nothing to lay out. At least 2 distinct cells are needed.")

    # A graph from our search joins the distinct rows. One from elsewhere joins all rows, copies too.

    def space_for(self, graph_size: int) -> Space | None:
        """The rows that a graph of this many cells joins."""
        if graph_size not in (len(self), self.n_distinct):
            raise InputError(
                f"The neighbour graph has {graph_size:,} cells, but the matrix has {len(self):,}."
            )
        return self.space if graph_size == len(self) else self.distinct_space

    def to_graph_rows(self, values: np.ndarray, graph_size: int) -> np.ndarray:
        """Of values for every row, those of the rows that the graph joins."""
        return values if graph_size == len(self) else values[self.distinct.first]

    def to_all_rows(self, positions: np.ndarray) -> np.ndarray:
        """From the graph's rows to every row. Copies take the place of their first appearance."""
        if not self.n_copies:
            return positions
        if len(positions) == len(self):
            positions = positions[self.distinct.first]
        return positions[self.distinct.inverse]
