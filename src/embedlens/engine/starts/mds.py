"""A metric MDS start."""

import numpy as np

from embedlens.engine.affinities import Affinities
from embedlens.engine.starts.base import register_start
from embedlens.engine.starts.principal import drawn_in, principal_start, sample_and_radius
from embedlens.numerics.random import generator
from embedlens.numerics.threads import map_tiles

_LANDMARKS = 96
_MDS_STEPS = (1.0,) * 8 + (0.4,) * 4  # the short ones average out the landmarks' noise


@register_start("mds", needs_features=True)
def mds_start(points: np.ndarray, affinities: Affinities, count: int, seed: int) -> np.ndarray:
    """The PCA start, moved to fit distances by SMACOF, each step against fresh random landmarks.

    It separates groups that PCA projects onto each other.
    """
    layout = principal_start(points, count)
    points = drawn_in(points, 2 * sample_and_radius(points)[1])
    norms = np.einsum("ij,ij->i", points, points)

    def fit(start: int, stop: int, landmarks: np.ndarray, floor: float) -> np.ndarray:
        own, theirs = layout[start:stop], layout[landmarks]
        wanted = points[start:stop] @ (-2 * points[landmarks].T) + norms[landmarks] + norms[start:stop, None]
        present = (
            own @ (-2 * theirs.T) + (theirs * theirs).sum(axis=1) + (own * own).sum(axis=1, keepdims=True)
        )
        ratios = np.sqrt(np.maximum(wanted, 0) / np.maximum(present, floor)) / len(landmarks)
        return theirs.mean(axis=0) + ratios.sum(axis=1, keepdims=True) * own - ratios @ theirs

    rng = generator("landmarks")
    for step in _MDS_STEPS:
        landmarks = rng.choice(len(points), min(_LANDMARKS, len(points)), replace=False)
        floor = 1e-3 * float(np.square(layout).mean()) + 1e-30
        layout += step * (np.concatenate(map_tiles(fit, len(points), 1024, landmarks, floor)) - layout)
    return layout
