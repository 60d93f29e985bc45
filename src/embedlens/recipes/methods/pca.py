"""PCA: the one linear method, and the one without a seed."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from embedlens.engine import register
from embedlens.neighbors import Neighbors
from embedlens.numerics.pca import pca
from embedlens.numerics.progress import Progress
from embedlens.recipes.method import Method
from embedlens.recipes.points import Points


@register("kind", "pca")
@dataclass(frozen=True)
class PcaMethod(Method):
    """Principal component scores of all rows, copies included. Axes beyond the data's rank are 0."""

    max_columns: None = field(default=None, init=False)  # a cut would change none of the leading PCs

    is_random = False
    is_linear = True

    @property
    def needs_features(self) -> bool:
        return True

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"forces": None}  # how stored results of every version mark PCA

    def fit(
        self, points: Points, neighbors: Neighbors | None, seed: int, progress: Progress
    ) -> tuple[np.ndarray, Self]:
        assert points.space is not None
        scores = pca(points.space.exact, self.n_components).scores
        return np.pad(scores, ((0, 0), (0, self.n_components - scores.shape[1]))), self


PCA_METHOD = PcaMethod("pca")
