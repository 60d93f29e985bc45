"""The unweighted k-nearest-neighbour graph of PaCMAP and TriMap."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from embedlens.engine.graphs.base import GraphRule
from embedlens.engine.graphs.edges import symmetrize
from embedlens.engine.parts import register
from embedlens.errors import check_number
from embedlens.neighbors import Neighbors


@register("weights", "binary")
@dataclass(frozen=True)
class BinaryGraph(GraphRule):
    """Every edge weighs 1, or 2 if it is mutual and `mutual_twice`. `n_neighbors` does not count the cell."""

    n_neighbors: int = 10
    mutual_twice: bool = False

    def __post_init__(self) -> None:
        check_number("n_neighbors", self.n_neighbors, 1, whole=True)

    @property
    def n_others(self) -> int:
        return self.n_neighbors

    def for_size(self, n: int) -> Self:
        return replace(self, n_neighbors=min(self.n_neighbors, n - 1))

    def edges(self, near: Neighbors) -> csr_array:
        ones = np.ones(near.indices.shape, np.float32)
        return symmetrize(near.indices, ones, products=0 if self.mutual_twice else -1)
