"""UMAP's fuzzy simplicial set (umap-learn: `fuzzy_simplicial_set`; scanpy: `connectivities`)."""

from dataclasses import dataclass, replace
from typing import Self

from scipy.sparse import csr_array

from embedlens.engine.graphs.base import GraphRule
from embedlens.engine.graphs.calibration import fuzzy_weights
from embedlens.engine.graphs.edges import symmetrize
from embedlens.engine.parts import register
from embedlens.errors import check_number
from embedlens.neighbors import Neighbors


@register("weights", "fuzzy")
@dataclass(frozen=True)
class FuzzyGraph(GraphRule):
    """The fuzzy union of membership strengths. As in umap-learn, `n_neighbors` counts the cell itself."""

    n_neighbors: int = 15
    local_connectivity: float = 1.0
    set_op_mix_ratio: float = 1.0  # 1 is the union of the two directions, 0 their intersection

    def __post_init__(self) -> None:
        check_number("n_neighbors", self.n_neighbors, 2, whole=True)
        check_number("local_connectivity", self.local_connectivity, 0)
        check_number("set_op_mix_ratio", self.set_op_mix_ratio, 0, 1)

    @property
    def n_others(self) -> int:
        return self.n_neighbors - 1

    def for_size(self, n: int) -> Self:
        return replace(self, n_neighbors=min(self.n_neighbors, n))

    def edges(self, near: Neighbors) -> csr_array:
        weights = fuzzy_weights(near.distances, self.local_connectivity)
        mix = self.set_op_mix_ratio
        return symmetrize(near.indices, weights, sums=mix, products=1 - 2 * mix)
