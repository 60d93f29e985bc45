"""How unlike the fitted cells a new cell is, by its distance to the nearest of them."""

import logging
from dataclasses import dataclass
from typing import Self

import numpy as np

from embedlens.neighbors import Neighbors

NOVEL = 0.99  # `transform` counts the rows with a novelty above this

_K = 14  # what UMAP's default graph holds, so that a fit needs no search of its own for this
_LEAST_SHARE = 0.02
_LEAST_COUNT = 5
_STANDARD_ERRORS = 4  # above what rows like the fitted ones would give

_log = logging.getLogger("embedlens")


@dataclass(frozen=True)
class Spacing:
    """Each fitted cell's mean distance to its k nearest others, sorted."""

    distances: np.ndarray
    k: int

    @classmethod
    def of(cls, neighbors: Neighbors) -> Self:
        k = min(_K, neighbors.k)
        return cls(np.sort(_mean_distances(neighbors, k)), k)

    def novelty(self, near: Neighbors) -> np.ndarray:
        """For each new cell, the share of fitted cells that lie nearer to their own neighbours."""
        nearer = np.searchsorted(self.distances, _mean_distances(near, self.k))
        return nearer / len(self.distances)

    def report(self, near: Neighbors, model: str) -> None:
        """Say so if more new cells are novel than chance explains."""
        n_fitted, n_new, n_novel = len(self.distances), len(near), int((self.novelty(near) > NOVEL).sum())
        # For cells from one source the count is beta-binomial.
        share = np.ceil((1 - NOVEL) * n_fitted) / (n_fitted + 1)
        variance = n_new * share * (1 - share) * (1 + (n_new - 1) / (n_fitted + 2))
        by_chance = n_new * share + _STANDARD_ERRORS * np.sqrt(variance)
        if n_novel >= max(_LEAST_COUNT, _LEAST_SHARE * n_new, by_chance):
            _log.warning(
                f"{model}.transform: {n_novel:,} of {n_new:,} new cells ({n_novel / n_new:.0%}) are novel: "
                f"they lie farther from the fitted cells than {NOVEL:.0%} of those lie from each other. They "
                "were placed beside the nearest fitted cells, but may be of another type or batch. "
                f"Find them with model.novelty(X) > {NOVEL}."
            )


def _mean_distances(near: Neighbors, k: int) -> np.ndarray:
    return near.distances[:, :k].mean(axis=1, dtype=np.float64)
