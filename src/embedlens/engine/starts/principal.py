"""The PCA start."""

import numpy as np

from embedlens.engine.affinities import Affinities
from embedlens.engine.starts.base import register_start
from embedlens.numerics.pca import pca
from embedlens.numerics.random import generator

_OUTLYING = 5  # times the distance from the centre within which 90% of cells lie
_PCA_ROWS = 10_000  # enough to fix two axes of a start


@register_start("pca", needs_features=True)
def pca_start(features: np.ndarray, affinities: Affinities, count: int, seed: int) -> np.ndarray:
    return principal_start(features, count)


def principal_start(points: np.ndarray, count: int) -> np.ndarray:
    """Leading PCA scores of roughly centred points, with far outliers drawn in so that they set no axis."""
    sample, radius = sample_and_radius(points)
    scores = drawn_in(pca(drawn_in(sample, radius), count).transform(points), 2 * radius)
    return np.pad(scores, ((0, 0), (0, count - scores.shape[1])))


def sample_and_radius(points: np.ndarray) -> tuple[np.ndarray, float]:
    """Some of the points, and the distance from the origin beyond which a point is an outlier."""
    if len(points) > _PCA_ROWS:
        points = points[np.sort(generator("start").choice(len(points), _PCA_ROWS, replace=False))]
    return points, _OUTLYING * float(np.quantile(np.linalg.norm(points, axis=1), 0.9, method="lower"))


def drawn_in(points: np.ndarray, radius: float) -> np.ndarray:
    """With the points beyond `radius` moved in to it."""
    lengths = np.sqrt(np.einsum("ij,ij->i", points, points))
    if radius == 0 or lengths.max() <= radius:
        return points
    return points * (radius / np.maximum(lengths, radius))[:, None]
