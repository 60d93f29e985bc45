"""Where the cells begin."""

from dataclasses import dataclass

import numpy as np

from embedlens.errors import InputError, check_choice, check_number
from embedlens.numerics.matrix import as_matrix
from embedlens.numerics.pca import pca
from embedlens.numerics.random import generator
from embedlens.numerics.threads import map_tiles

KINDS = ("pca", "mds", "spectral", "random")
SCALINGS = ("larger", "smaller", "axes", "range", "none")

_OUTLYING = 5  # times the distance from the centre within which 90% of cells lie
_PCA_ROWS = 10_000  # enough to fix two axes of a start
_LANDMARKS = 96
_MDS_STEPS = (1.0,) * 8 + (0.4,) * 4  # the short ones average out the landmarks' noise


@dataclass(frozen=True)
class Start:
    """`init` is "pca", "mds", "spectral", "random" or an array with one row a cell.

    `init_scale` says what is brought to `init_size`: the sd of the "larger" or "smaller" axis, keeping the
    aspect; the sd of all "axes"; the "range" of all axes; or "none".
    """

    init: str | np.ndarray = "pca"
    init_scale: str = "larger"
    init_size: float = 1.0
    init_jitter: float = 0.01  # sd of seeded noise, as a share of the larger axis's sd
    init_gain_if_cut: float = 1.0  # multiplies the size when the input was cut to `max_columns`

    def __post_init__(self) -> None:
        if isinstance(self.init, str):
            check_choice("init", self.init, KINDS)
        else:
            object.__setattr__(self, "init", as_matrix(self.init, "The start").copy())
        check_choice("init_scale", self.init_scale, SCALINGS)
        check_number("init_size", self.init_size, 1e-8, 1e4)
        check_number("init_gain_if_cut", self.init_gain_if_cut, 1e-4, 1e4)
        check_number("init_jitter", self.init_jitter, 0, 100)

    @property
    def kind(self) -> str:
        return self.init if isinstance(self.init, str) else "given"

    def scaled(self, raw: np.ndarray) -> np.ndarray:
        if self.init_scale == "none":
            if np.abs(raw).max() > 1e6:
                raise InputError("An unscaled start cannot reach beyond ±1e6. Choose another init_scale.")
            return raw.astype(np.float32)
        by_axis = np.array(raw.T, np.float64, order="C")
        by_axis -= by_axis.mean(axis=1, keepdims=True)
        sizes = np.ptp(by_axis, axis=1) if self.init_scale == "range" else by_axis.std(axis=1, ddof=1)
        sizes[sizes <= 1e-6 * sizes.max()] = sizes.max() or 1  # a flat axis stays flat
        if self.init_scale in ("larger", "smaller"):
            sizes[:] = sizes.max() if self.init_scale == "larger" else sizes.min()
        return np.ascontiguousarray(by_axis.T * (self.init_size / sizes), np.float32)

    def jittered(self, start: np.ndarray, seed: int) -> np.ndarray:
        spread = max(float(axis.std()) for axis in start.T) or self.init_size
        noise = generator("jitter", seed).standard_normal(start.shape, np.float32)
        return start + np.float32(self.init_jitter * spread) * noise


def principal_start(points: np.ndarray, count: int) -> np.ndarray:
    """Leading PCA scores of roughly centred points, with far outliers drawn in so that they set no axis."""
    sample, radius = _sample_and_radius(points)
    scores = _drawn_in(pca(_drawn_in(sample, radius), count).transform(points), 2 * radius)
    return np.pad(scores, ((0, 0), (0, count - scores.shape[1])))


def stress_start(points: np.ndarray, count: int) -> np.ndarray:
    """The PCA start, moved to fit distances: stress majorisation, each step against fresh random landmarks.

    It separates groups that PCA projects onto each other.
    """
    layout = principal_start(points, count)
    points = _drawn_in(points, 2 * _sample_and_radius(points)[1])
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


def _sample_and_radius(points: np.ndarray) -> tuple[np.ndarray, float]:
    """Some of the points, and the distance from the origin beyond which a point is an outlier."""
    if len(points) > _PCA_ROWS:
        points = points[np.sort(generator("start").choice(len(points), _PCA_ROWS, replace=False))]
    return points, _OUTLYING * float(np.quantile(np.linalg.norm(points, axis=1), 0.9, method="lower"))


def _drawn_in(points: np.ndarray, radius: float) -> np.ndarray:
    lengths = np.sqrt(np.einsum("ij,ij->i", points, points))
    if radius == 0 or lengths.max() <= radius:
        return points
    return points * (radius / np.maximum(lengths, radius))[:, None]
