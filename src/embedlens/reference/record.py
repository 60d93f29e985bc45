"""The frozen matrix that every method gets and is scored against, and the choices that lead to it."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from embedlens.errors import InputError, check_choice, check_number
from embedlens.numerics.pca import pca

PREPROCESSING = ("auto", "counts", "normalised", "logged", "arcsinh", "none")
DEFAULT_PCS = 50
DEFAULT_GENES = 2000


@dataclass(frozen=True)
class ReferenceOptions:
    """Each overrides one part of the default rule."""

    preprocess: str = "auto"  # what the values are, and so what is still to be done to them
    layer: str | None = None  # a layer, or "raw"
    use_rep: str | None = None  # a key of obsm, or "X"
    pcs: int | None = None  # 0 keeps every column
    genes: int | None = None  # how many variable genes; 0 keeps all
    scale: bool = False  # each feature to unit variance, clipped at 10
    cofactor: float | None = None  # of arcsinh
    metric: str | None = None  # None: the one stored with an AnnData's neighbours, else euclidean

    def __post_init__(self) -> None:
        if self.preprocess == "normalized":
            object.__setattr__(self, "preprocess", "normalised")
        check_choice("preprocessing", self.preprocess, PREPROCESSING)
        if self.metric is not None:
            from embedlens.numerics.space import METRICS  # loads numba

            check_choice("metric", self.metric, METRICS)
        for name in ("pcs", "genes"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 0, whole=True)
        if self.cofactor is not None:
            check_number("The cofactor", self.cofactor, 1e-12)
        if self.use_rep not in (None, "X") and (
            self.layer or self.genes or self.preprocess not in ("auto", "none")
        ):
            raise InputError(
                f"--use-rep {self.use_rep} is already processed, so --layer, --genes and --preprocess "
                "do not apply. Leave out one or the other."
            )

    @property
    def asks_for_matrix(self) -> bool:
        """Whether a stored representation would ignore something that was asked for."""
        given = (self.layer, self.genes, self.cofactor)
        return self.preprocess != "auto" or self.scale or any(value is not None for value in given)


DEFAULT_OPTIONS = ReferenceOptions()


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
        cls, X: np.ndarray, ids: np.ndarray, metric: str, steps: Iterable[str], **rest: Any
    ) -> "Reference":
        """Takes X for its own, and fingerprints it."""
        digest = hashlib.sha256(f"{X.shape} {X.dtype} {metric} ".encode())
        digest.update("\n".join(map(str, ids.tolist())).encode(errors="replace"))
        digest.update(np.ascontiguousarray(X).reshape(-1).data)
        return cls(X, ids, metric, digest.hexdigest()[:16], tuple(steps), **rest)

    @property
    def summary(self) -> str:
        n, dimensions = self.X.shape
        size = f"{n:,} cells" + f" × {dimensions:,} dimension{'s' * (dimensions > 1)}" * bool(dimensions)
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
