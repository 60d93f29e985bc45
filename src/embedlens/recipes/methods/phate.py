"""PHATE (Moon et al. 2019), with the phate package's settings and defaults."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from embedlens.engine import register
from embedlens.engine.diffusion import Diffusion, alpha_decay_kernel
from embedlens.engine.scaling import Stress, along_principal_axes, classical_mds
from embedlens.errors import check_number
from embedlens.neighbors import Neighbors
from embedlens.numerics.progress import Progress
from embedlens.numerics.random import generator
from embedlens.recipes.method import Method
from embedlens.recipes.points import Points

MAX_LANDMARKS = 10_000  # time grows with their cube

_NEIGHBORS_PER_KNN = 6  # the kernel is cut here; only a cell far from all others reaches farther
_MDS_STEPS = 50
_JITTER = 0.01  # of the start's size
_STAGES = 4


@register("kind", "phate")
@dataclass(frozen=True)
class Phate(Method):
    """Metric MDS of diffusion potential distances. It has no forces, and so none of a `Recipe`'s parts."""

    knn: int = 5  # the neighbour whose distance is a cell's bandwidth
    decay: float = 40.0  # how sharply the kernel falls beyond the bandwidth
    t: int | str = "auto"  # steps of diffusion
    gamma: float = 1.0  # 1 takes the logarithm of the probabilities, 0 their root, and −1 leaves them
    n_landmark: int = 2000
    max_columns: int | None = field(default=100, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("knn", self.knn, 1, whole=True)
        check_number("decay", self.decay, 1, 1000)
        check_number("gamma", self.gamma, -1, 1)
        check_number("n_landmark", self.n_landmark, 10, MAX_LANDMARKS, whole=True)
        if self.t != "auto":
            check_number("t (unless it is auto)", self.t, 1, 10_000, whole=True)

    def neighbors_needed(self, n: int) -> int:
        return min(_NEIGHBORS_PER_KNN * self.knn, n - 1)

    def for_size(self, n: int) -> Self:
        return replace(self, knn=min(self.knn, n - 1))

    def fit(
        self, points: Points, neighbors: Neighbors | None, seed: int, progress: Progress
    ) -> tuple[np.ndarray, Self]:
        """The settings that come back hold the `t` that was chosen."""
        assert neighbors is not None
        n = len(neighbors)
        used = self.for_size(n)
        kernel = alpha_decay_kernel(neighbors.trim(used.neighbors_needed(n)), used.knn, used.decay)
        diffusion = Diffusion.of(kernel, used.n_landmark, seed)
        progress("layout", 1, _STAGES)
        t = diffusion.best_time() if used.t == "auto" else int(used.t)
        progress("layout", 2, _STAGES)
        distances = diffusion.potential_distances(t, used.gamma)
        progress("layout", 3, _STAGES)
        start = classical_mds(distances, used.n_components)
        start += _JITTER * start.std() * generator("jitter", seed).standard_normal(start.shape, np.float32)
        landmarks = Stress(distances).minimize(start, _MDS_STEPS)[0]
        progress("layout", _STAGES, _STAGES)
        return along_principal_axes(diffusion.to_landmarks @ landmarks), replace(used, t=t)


PHATE = Phate("phate")
