"""The neighbour search as a transformer, for scanpy and for scikit-learn's pipelines."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix

from embedlens.errors import InputError, check_choice, check_number
from embedlens.estimators.base import Transformer, parameters
from embedlens.estimators.fitted import FittedRows
from embedlens.neighbors import Neighbors
from embedlens.numerics.threads import use_threads
from embedlens.recipes import recipe


@parameters
class KNeighborsTransformer(Transformer):
    """A CSR matrix of each row's nearest fitted rows, in order of distance.

    As in scikit-learn, a row holds `n_neighbors` + 1 distances, or `n_neighbors` ones with
    mode="connectivity". In `fit_transform` its first entry is the row itself, as a stored zero.

    >>> KNeighborsTransformer(1).fit_transform([[0.0], [1.0], [3.0]]).indices.tolist()
    [0, 1, 1, 0, 2, 1]
    """

    n_neighbors: int = recipe("umap").to_dict()["n_neighbors"]
    _: KW_ONLY
    mode: str = "distance"
    metric: str | Callable = "euclidean"
    metric_params: dict[str, Any] | None = None
    n_jobs: int | None = -1

    def fit(self, X: Any, y: Any = None) -> Self:
        check_number("n_neighbors", self.n_neighbors, 1, whole=True)
        check_choice("mode", self.mode, ("distance", "connectivity"))
        if self.metric == "precomputed":
            raise InputError("Precomputed distances need no search. Use el.Neighbors.from_distances.")
        self._fitted = FittedRows.of(self._validated(X, is_fitting=True), self.metric, self.metric_params)
        self.n_samples_fit_ = self._n_features_out = len(self._fitted)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> csr_matrix:
        width = self.fit(X)._width()
        with use_threads(self.n_jobs):
            others = self._fitted.index.neighbors(max(1, width - 1)).trim(width - 1)
        indices = np.column_stack([np.arange(len(others), dtype=np.int32), others.indices])
        return self._matrix(Neighbors(indices, np.pad(others.distances, ((0, 0), (1, 0)))))

    def transform(self, X: Any) -> csr_matrix:
        X = self._validated(X, is_fitting=False)
        with use_threads(self.n_jobs):
            return self._matrix(self._fitted.index.query(X, self._width()))

    def _width(self) -> int:
        width = self.n_neighbors + (self.mode == "distance")
        if width > self.n_samples_fit_:
            raise InputError(
                f"n_neighbors = {self.n_neighbors} needs at least {width} fitted rows, "
                f"and there are {self.n_samples_fit_}. Choose fewer neighbours."
            )
        return width

    def _matrix(self, near: Neighbors) -> csr_matrix:
        matrix = near.to_sparse(self.n_samples_fit_)
        if self.mode == "connectivity":
            matrix.data[:] = 1
        return matrix
