"""Shapes whose true structure is known, for seeing what a method does to it."""

from typing import NamedTuple

import numpy as np
import scipy.linalg

from embedlens.errors import check_number
from embedlens.numerics.random import Seed, as_seed, generator

_HOLE_CENTRE = (0.0, 1.0, 0.0)
_HOLE_SQUARED_RADIUS = 0.3


class Sheet(NamedTuple):
    """Points on a curved sheet, and the same points with the sheet laid flat, unstretched."""

    X: np.ndarray
    unrolled: np.ndarray


class Clusters(NamedTuple):
    """Points, and the cluster that each was drawn from."""

    X: np.ndarray
    labels: np.ndarray


def swiss_roll(n: int = 3000, *, height: float = 30.0, rng: Seed = 0) -> Sheet:
    """One and a half turns of the spiral (θ cos θ, θ sin θ), drawn out along a third axis.

    >>> X, unrolled = swiss_roll(500)
    >>> X.shape, unrolled.shape
    ((500, 3), (500, 2))
    """
    check_number("n", n, 1, whole=True)
    check_number("height", height, 0)
    random = generator("swiss roll", as_seed(rng))
    angle = random.uniform(1.5 * np.pi, 4.5 * np.pi, n)
    depth = random.uniform(0, height, n)
    arc_length = (angle * np.hypot(1, angle) + np.arcsinh(angle)) / 2
    X = np.column_stack([angle * np.cos(angle), angle * np.sin(angle), depth])
    return Sheet(X, np.column_stack([arc_length, depth]))


def s_curve_with_hole(n: int = 10_000, *, rng: Seed = 0) -> Sheet:
    """An S-shaped sheet with a round hole in its middle, which removes about 5% of the n points drawn."""
    check_number("n", n, 1, whole=True)
    random = generator("s curve", as_seed(rng))
    angle = random.uniform(-1.5 * np.pi, 1.5 * np.pi, n)
    depth = random.uniform(0, 2, n)
    X = np.column_stack([np.sin(angle), depth, np.sign(angle) * (np.cos(angle) - 1)])
    kept = np.square(X - _HOLE_CENTRE).sum(axis=1) > _HOLE_SQUARED_RADIUS
    return Sheet(X[kept], np.column_stack([angle, depth])[kept])


def fuzzy_simplex(n: int = 1000, *, dimensions: int = 9, noise: float = 0.5, rng: Seed = 0) -> Clusters:
    """Gaussian clusters on the corners of a regular simplex with edge 2, which no flat picture can hold.

    The first `dimensions + 1` rows are the corners themselves. The defaults follow Melville's s1k.
    """
    check_number("dimensions", dimensions, 1, whole=True)
    check_number("n", n, dimensions + 1, whole=True)
    check_number("noise", noise, 0)
    corners = np.sqrt(2) * scipy.linalg.helmert(dimensions + 1).T
    labels = np.arange(n) % len(corners)
    offsets = generator("fuzzy simplex", as_seed(rng)).normal(0, noise, (n, dimensions))
    offsets[: len(corners)] = 0
    return Clusters(corners[labels] + offsets, labels)
