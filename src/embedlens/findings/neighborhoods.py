"""What a neighbour table, the reference's or a picture's, says of the groups."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse

from embedlens.findings.groups import NO_GROUP, Groups, thin
from embedlens.findings.thresholds import MIN_RARE_CELLS

PROBES_A_GROUP = 1000  # a share of neighbours is then good to about 0.01


def probes_of(groups: Groups) -> np.ndarray:
    """The cells whose neighbours stand for their group's."""
    judged = np.flatnonzero(groups.sizes >= MIN_RARE_CELLS)
    samples = [thin(groups.members[code], PROBES_A_GROUP) for code in judged]
    return np.sort(np.concatenate([np.empty(0, np.int32), *samples]))


@dataclass(frozen=True)
class Neighborhoods:
    groups: Groups
    probes: np.ndarray
    indices: np.ndarray  # the probes' neighbours, among all cells
    purity: np.ndarray  # each group's share of its own among its nearest min(k, size − 1); 0 if too small
    connectivity: scipy.sparse.csr_array  # of each pair of groups

    @classmethod
    def of(cls, groups: Groups, probes: np.ndarray, indices: np.ndarray) -> "Neighborhoods":
        k, own = indices.shape[1], groups.codes[probes]
        n_probes = np.bincount(own, minlength=len(groups))
        counted = np.minimum(k, groups.sizes - 1)
        is_own = (groups.codes.take(indices) == own[:, None]) & (np.arange(k) < counted[own, None])
        purity = np.bincount(own, is_own.sum(axis=1), len(groups)) / np.maximum(1, counted * n_probes)
        return cls(groups, probes, indices, purity, _connectivity(groups, probes, indices, n_probes))

    def composition(self, code: int) -> np.ndarray:
        """Each other group's share of one group's nearest min(k, size − 1) neighbours."""
        own = self.indices[self.groups.codes[self.probes] == code]
        around = self.groups.codes[own[:, : self.groups.sizes[code] - 1]]
        others = around[(around != code) & (around != NO_GROUP)]
        return np.bincount(others, minlength=len(self.groups)) / max(1, around.size)

    def shares(self, rows: np.ndarray, codes: list[int]) -> np.ndarray:
        """For each of these probes, the share of its neighbours that are in some groups."""
        around = self.groups.codes[self.indices[np.searchsorted(self.probes, rows)]]
        return np.isin(around, codes).mean(axis=1)


def _connectivity(
    groups: Groups, probes: np.ndarray, indices: np.ndarray, n_probes: np.ndarray
) -> scipy.sparse.csr_array:
    """As `Groups.connectivity`, with both groups' probes pooled.

    A thinly sampled group counts for little, or one link of its sample would stand for hundreds.
    """
    links = groups.links(indices, probes)
    both = (links + links.T).tocoo()
    sampled = n_probes / np.maximum(1, groups.sizes)
    smaller = np.minimum(groups.sizes[both.row], groups.sizes[both.col])
    most = indices.shape[1] * smaller * (sampled[both.row] + sampled[both.col])
    return scipy.sparse.csr_array((both.data / most, (both.row, both.col)), shape=both.shape)
