"""The frozen matrix that every method gets and is scored against."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from embedlens.numerics.pca import pca

DEFAULT_PCS = 50


def counted(n: int, noun: str) -> str:
    """
    >>> counted(1, "PC"), counted(2700, "cell")
    ('1 PC', '2,700 cells')
    """
    return f"1 {noun}" if n == 1 else f"{n:,} {noun}s"


@dataclass(frozen=True)
class Components:
    """How the reference's columns, being principal components, lead back to the features."""

    loadings: np.ndarray  # features × components
    variance: np.ndarray
    total_variance: float  # of the features


@dataclass(frozen=True)
class Axes:
    """The two axes of the PCA layout."""

    share_of_reference: np.ndarray  # of its variance, along each axis
    share_of_features: np.ndarray | None  # of the variance before PCA; None if there was no such step
    loadings: pd.DataFrame | None  # features × axes


@dataclass(frozen=True)
class Uncorrected:
    """The same cells as the reference, before integration."""

    X: np.ndarray
    name: str


@dataclass(frozen=True)
class Reference:
    X: np.ndarray  # cells × dimensions, read-only
    ids: np.ndarray
    metric: str
    fingerprint: str  # of the values, the ids and the metric
    steps: tuple[str, ...]  # from the input to X
    notes: tuple[str, ...] = ()  # what was decided, in reading and after
    feature_names: np.ndarray | None = None  # of the rows of `pca.loadings`, or else of X's columns
    pca: Components | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # the options as really used

    def __post_init__(self) -> None:
        self.X.flags.writeable = False

    @classmethod
    def build(
        cls,
        X: np.ndarray,
        ids: np.ndarray,
        metric: str,
        steps: Iterable[str],
        graph: Iterable[np.ndarray] = (),
        **rest: Any,
    ) -> "Reference":
        """Takes X for its own and fingerprints it, with the arrays of a `graph` that stands in for it."""
        digest = hashlib.sha256(f"{X.shape} {X.dtype} {metric} ".encode())
        digest.update("\n".join(map(str, ids.tolist())).encode(errors="replace"))
        for array in (X, *graph):
            digest.update(np.ascontiguousarray(array).reshape(-1).data)
        return cls(X, ids, metric, digest.hexdigest()[:16], tuple(steps), **rest)

    @property
    def summary(self) -> str:
        n, dimensions = self.X.shape
        size = f"{n:,} cells"
        if dimensions:
            size += f" × {counted(dimensions, 'dimension')}"
        return f"{size}, {self.metric}: {' → '.join(self.steps)}"

    def leading_axes(self) -> Axes:
        from embedlens.numerics.space import Space

        axes = pca(Space.of(self.X, self.metric).exact, 2)
        directions = axes.loadings[: self.X.shape[1]]
        # Under cosine or correlation the axes are those of unit rows, whose variance is not the features'.
        has_share = self.pca is not None and self.metric == "euclidean"
        of_features = axes.variance / self.pca.total_variance if self.pca and has_share else None
        loadings = None
        if self.feature_names is not None:
            weights = directions if self.pca is None else self.pca.loadings @ directions
            loadings = pd.DataFrame(
                weights, self.feature_names, [f"PC{n + 1}" for n in range(weights.shape[1])]
            )
        return Axes(axes.variance / axes.total_variance, of_features, loadings)
