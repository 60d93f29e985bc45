"""A reference in the making, which each step takes and returns."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from embedlens.io.dataset import Dataset
from embedlens.numerics.pca import PCA
from embedlens.reference.features import Features
from embedlens.reference.record import Components, Uncorrected

if TYPE_CHECKING:
    from embedlens.neighbors import Neighbors


@dataclass(frozen=True)
class Draft:
    dataset: Dataset  # the chosen cells, with their annotations
    rows: np.ndarray  # of the input
    quality: dict[str, np.ndarray] = field(default_factory=dict)  # annotations computed from the counts
    features: Features | None = None  # the matrix before PCA
    X: np.ndarray | None = None
    pca: PCA | None = None  # of `features`, before any integration
    components: Components | None = None  # of X
    feature_names: np.ndarray | None = None
    uncorrected: Uncorrected | None = None
    graph: "Neighbors | None" = None  # in place of X
    steps: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)  # options as really used

    @classmethod
    def of(cls, dataset: Dataset) -> "Draft":
        return cls(dataset, np.arange(dataset.n_cells))

    def after(
        self, *steps: str, notes: Iterable[str] = (), settings: dict[str, Any] | None = None, **changes: Any
    ) -> "Draft":
        """With what a step changed, and its words for the methods paragraph."""
        return replace(
            self,
            steps=(*self.steps, *steps),
            notes=(*self.notes, *notes),
            settings=self.settings | (settings or {}),
            **changes,
        )

    def through(self, steps: Iterable["ReferenceStep"]) -> "Draft":
        draft = self
        for step in steps:
            draft = step.apply(draft)
        return draft

    def require_features(self) -> Features:
        assert self.features is not None, "the values are read first"
        return self.features


class ReferenceStep(Protocol):
    def apply(self, draft: Draft) -> Draft:
        """Do the step, and describe it through `Draft.after`."""
