"""Exact neighbours under the metrics that only scikit-learn computes, and under a caller's function."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from scipy.sparse import issparse

from embedlens.errors import InputError
from embedlens.neighbors.graph import Neighbors
from embedlens.neighbors.index import Index, as_float32, with_exact_zeros
from embedlens.neighbors.metrics import BINARY_METRICS
from embedlens.neighbors.sparse import canonical_csr
from embedlens.numerics.matrix import as_matrix
from embedlens.numerics.threads import thread_count


class ScikitIndex(Index):
    """Dense or CSR rows, searched by `sklearn.neighbors.NearestNeighbors`."""

    def query(self, new: Any, k: int) -> Neighbors:
        new = canonical_csr(new) if issparse(self.rows) else as_matrix(new)
        self._check_query(new.shape, k, self.rows.shape[1])
        return with_exact_zeros(self._nearest(self._typed(new), k), self.rows, new)

    def _neighbors(self, k: int) -> Neighbors:
        return self._nearest(None, k)

    def _nearest(self, new: Any, k: int) -> Neighbors:
        from joblib import parallel_config

        with self._naming_the_metric(), parallel_config("threading", n_jobs=thread_count()):
            distances, indices = self._model.kneighbors(new, k)
        return Neighbors(indices.astype("int32"), as_float32(distances, self.metric))

    def _typed(self, rows: Any) -> Any:
        return rows != 0 if self.metric in BINARY_METRICS else rows

    @cached_property
    def _model(self) -> Any:
        from sklearn.neighbors import NearestNeighbors

        metric, keywords = self.metric, dict(self.metric_params)
        if metric == "matching":
            metric = "hamming"  # the same, on the truth values that `_typed` gives
        p = keywords.pop("p", 2) if metric == "minkowski" else None
        # A tree would rely on the triangle inequality, which these need not obey.
        algorithm = "brute" if callable(metric) or metric in ("braycurtis", "dice") else "auto"
        model = NearestNeighbors(algorithm=algorithm, metric=metric, p=p, metric_params=keywords or None)
        return model.fit(self._typed(self.rows))

    @contextmanager
    def _naming_the_metric(self) -> Iterator[None]:
        try:
            yield
        except (TypeError, ValueError) as error:
            if callable(self.metric):  # the traceback leads to the caller's own code
                raise
            raise InputError(
                f"The {self.metric} metric cannot be computed for this data and these keywords: {error}"
            ) from None
