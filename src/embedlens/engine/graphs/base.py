"""What every graph offers, and the choice of neighbours by local scale."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from embedlens.engine.parts import Part
from embedlens.neighbors import Neighbors
from embedlens.numerics.threads import map_tiles

SMALL_DATA = 10_000  # cells

_EXTRA_CANDIDATES = 50
_SCALE_NEIGHBORS = slice(3, 6)  # the 4th to 6th


@dataclass(frozen=True)
class GraphRule(Part):
    """A rule that turns nearest neighbours into a symmetric matrix of affinities.

    `scaled_neighbors` picks them as PaCMAP does: from 50 more candidates, those of least δ² / (σᵢσⱼ).
    """

    scaled_neighbors: bool = field(default=False, kw_only=True)

    inherited = ("n_neighbors", "scaled_neighbors")

    @property
    def n_others(self) -> int:
        """How many neighbours a cell has, not counting itself."""
        raise NotImplementedError

    def for_size(self, n: int) -> Self:
        """With no more neighbours than n cells allow."""
        raise NotImplementedError

    def edges(self, near: Neighbors) -> csr_array:
        """The affinities, from each cell's chosen neighbours."""
        raise NotImplementedError

    def neighbors_needed(self, n: int) -> int:
        """How many of each cell's nearest others `choose` reads."""
        extra = _EXTRA_CANDIDATES if self.scaled_neighbors else 0
        return min(self.n_others + extra, n - 1)

    def choose(self, candidates: Neighbors) -> Neighbors:
        """Each cell's neighbours among its candidates, in order of distance."""
        k = min(self.n_others, candidates.k)
        return _least_scaled(candidates, k) if self.scaled_neighbors else candidates.trim(k)


def local_scales(neighbors: Neighbors) -> np.ndarray:
    """Each cell's σ: its mean distance to its 4th, 5th and 6th neighbours."""
    columns = _SCALE_NEIGHBORS if neighbors.k > _SCALE_NEIGHBORS.start else slice(-1, None)

    def mean(start: int, stop: int) -> np.ndarray:
        return neighbors.distances[start:stop, columns].mean(axis=1, dtype=np.float64)

    scales = np.concatenate(map_tiles(mean, len(neighbors), 4096))
    return np.maximum(scales, 1e-10 * (scales.mean() or 1))


def _least_scaled(candidates: Neighbors, k: int) -> Neighbors:
    roots = np.sqrt(local_scales(candidates)).astype(np.float32)
    chosen = replace(
        candidates,
        indices=np.empty((len(candidates), k), np.int32),
        distances=np.empty((len(candidates), k), np.float32),
    )

    def choose(start: int, stop: int) -> None:
        indices, distances = candidates.indices[start:stop], candidates.distances[start:stop]
        # Positive floats order as their bits. With the column appended, one plain sort does it.
        keys = (distances / roots.take(indices)).view(np.int32).astype(np.int64) << 32 | np.arange(
            candidates.k
        )
        keys.sort(axis=1)
        columns = np.sort(keys[:, :k].astype(np.int32), axis=1)
        chosen.indices[start:stop] = np.take_along_axis(indices, columns, 1)
        chosen.distances[start:stop] = np.take_along_axis(distances, columns, 1)

    map_tiles(choose, len(candidates), 2048)
    return chosen
