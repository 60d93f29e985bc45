"""Metacells: a hundred or so tight sets of cells, which stand for the data when whole groups are arranged."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from embedlens.engine.affinities import Affinities
from embedlens.engine.coarsening import METACELLS, at_most, by_row_shares, contract

FAR = 1.0  # the largest of `Metacells.spacing`

_CELLS_A_CENTRE = 128
_TRIMMED_SHARE = 0.1  # of a metacell's cells, the farthest, which could drag its centre anywhere
_FAR_QUANTILE = 0.8  # of pairs of cells; a few outlying groups must not set the size of the picture
_CONTRAST = 1.5  # a power: in many dimensions, distances within a group are nearly those between groups


@dataclass(frozen=True)
class Metacells:
    """Cells are in the affinities' order."""

    metacell_of: np.ndarray
    sizes: np.ndarray
    membership: csr_array  # cells × metacells: the share of each cell's edge weight that leads there
    ties: np.ndarray  # the edge weight between two metacells, in units of one cell's
    distances: np.ndarray  # between their centres, or along the graph if there are no features
    spacing: np.ndarray  # how far apart to draw them, from 0 to FAR, which means "at least this far"

    @classmethod
    def of(cls, affinities: Affinities, features: np.ndarray | None) -> Self:
        n = len(affinities)
        metacell_of = at_most(affinities.metacell_of, 2 * METACELLS, features)
        sizes = np.bincount(metacell_of).astype(np.float64)
        reached = contract(affinities.edges, None, metacell_of)
        ties = contract(reached, metacell_of, np.arange(len(sizes), dtype=np.int32)).toarray().astype(float)
        ties *= n / (ties.sum() or 1)
        np.fill_diagonal(ties, 0)
        if features is None:
            distances = _path_lengths(ties, sizes)
        else:
            centres = _centres(features, metacell_of)
            distances = cdist(centres, centres)
        lone = np.flatnonzero(affinities.weighted_degree == 0)
        if len(lone):
            reached += csr_array((np.ones(len(lone), np.float32), (lone, metacell_of[lone])), reached.shape)
        return cls(metacell_of, sizes, by_row_shares(reached), ties, distances, _spacing(distances, sizes))

    @property
    def pair_shares(self) -> np.ndarray:
        """The share of all pairs of cells that each pair of different metacells stands for."""
        shares = np.outer(self.sizes, self.sizes) / self.sizes.sum() ** 2
        np.fill_diagonal(shares, 0)
        return shares


def _centres(features: np.ndarray, metacell_of: np.ndarray) -> np.ndarray:
    """Trimmed means."""
    centres = []
    for cells in np.split(np.argsort(metacell_of, kind="stable"), np.cumsum(np.bincount(metacell_of))[:-1]):
        rows = features[cells[:: -(-len(cells) // _CELLS_A_CENTRE)]].astype(np.float64)
        nearest_first = np.argsort(np.square(rows - rows.mean(axis=0)).sum(axis=1), kind="stable")
        centres.append(rows[nearest_first[: len(rows) - round(_TRIMMED_SHARE * len(rows))]].mean(axis=0))
    return np.array(centres)


def _path_lengths(ties: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Shortest paths, in which a step is the longer the weaker its tie. Pieces lie farthest of all."""
    from scipy.sparse.csgraph import shortest_path

    shares = np.minimum(ties / np.minimum.outer(sizes, sizes), 1)
    lengths = shortest_path(1 - np.log(shares, out=np.ones_like(shares), where=shares > 0), directed=False)
    is_joined = np.isfinite(lengths)
    return np.where(is_joined, lengths, 2 * lengths[is_joined].max() + 1)


def _spacing(distances: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    order = np.argsort(distances, axis=None)
    pairs_within = np.cumsum((np.outer(sizes, sizes) * (distances > 0)).ravel()[order])
    far = distances.ravel()[order[np.searchsorted(pairs_within, _FAR_QUANTILE * pairs_within[-1])]]
    return np.minimum(distances / (far or 1), FAR) ** _CONTRAST
