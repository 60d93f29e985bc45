"""t-SNE's joint probabilities P (openTSNE: `PerplexityBasedNN` and `Multiscale`)."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from embedlens.engine.graphs.base import SMALL_DATA, GraphRule
from embedlens.engine.graphs.calibration import perplexity_weights
from embedlens.engine.graphs.edges import symmetrize
from embedlens.engine.parts import register
from embedlens.errors import check_number
from embedlens.neighbors import Neighbors
from embedlens.numerics.threads import map_tiles


@register("weights", "perplexity")
@dataclass(frozen=True)
class PerplexityGraph(GraphRule):
    """t-SNE's p(j|i) + p(i|j), calibrated on 3 × perplexity neighbours. Several perplexities are averaged.

    The nearest `kept_share` of those neighbours become edges. None is all of them for small data, and half
    for large, where the faint rest would cost most of the time.
    """

    perplexity: float | tuple[float, ...] = 30.0
    kept_share: float | None = None

    def __post_init__(self) -> None:
        for perplexity in self.perplexities or (None,):
            check_number("perplexity", perplexity, 1)
        if self.kept_share is not None:
            check_number("kept_share", self.kept_share, 0.01, 1)

    @property
    def perplexities(self) -> tuple[float, ...]:
        return self.perplexity if isinstance(self.perplexity, tuple) else (self.perplexity,)

    @property
    def n_others(self) -> int:
        return int(3 * max(self.perplexities) + 1e-9)

    def for_size(self, n: int) -> Self:
        lowered = tuple(min(perplexity, max(1, (n - 1) / 3)) for perplexity in self.perplexities)
        return replace(
            self,
            perplexity=lowered if isinstance(self.perplexity, tuple) else lowered[0],
            kept_share=self.kept_share or (1.0 if n <= SMALL_DATA else 0.5),
        )

    def edges(self, near: Neighbors) -> csr_array:
        kept = int(np.ceil(near.k * (self.kept_share or 1)))
        tails, weights = np.empty((len(near), kept), np.int32), np.empty((len(near), kept), np.float32)

        def weigh(start: int, stop: int) -> None:
            distances = near.distances[start:stop]
            summed = sum(perplexity_weights(distances, each)[:, :kept] for each in self.perplexities)
            weights[start:stop] = summed / np.sum(summed, axis=1, keepdims=True)
            tails[start:stop] = near.indices[start:stop, :kept]

        map_tiles(weigh, len(near), 1024)
        return symmetrize(tails, weights)
