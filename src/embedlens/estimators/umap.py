"""UMAP under umap-learn's parameter names."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from embedlens.engine.graphs import supervise
from embedlens.errors import InputError, check_choice, check_number
from embedlens.estimators.base import LayoutEstimator, is_auto, only, parameters
from embedlens.numerics.random import Seed
from embedlens.recipes import Recipe, recipe

_DEFAULT = recipe("umap").to_dict()
_DENSMAP = recipe("densmap").to_dict()
_FLAT = "layouts are Euclidean"
_OWN_SEARCH = "the search sets its own effort to reach a measured recall"
_CLASSES = "y is taken as classes"


def with_rate_times(method: Recipe, factor: float) -> Recipe:
    """umap-learn's learning rate of 1 stands for the optimiser's own, which need not be 1."""
    check_number("learning_rate", factor, 0)
    rate = method.optimizer.learning_rate
    return method if rate is None else method.with_settings(learning_rate=factor * rate)


@parameters
class UMAP(LayoutEstimator):
    """UMAP and densMAP. `n_neighbors` counts the cell itself. With `y`, the layout is supervised.

    >>> X = np.random.default_rng(0).random((60, 5))
    >>> UMAP(min_dist=0.3).fit(X[:50]).transform(X[50:]).shape
    (10, 2)
    """

    n_neighbors: int = _DEFAULT["n_neighbors"]
    n_components: int = _DEFAULT["n_components"]
    metric: str | Callable = "euclidean"
    metric_kwds: dict[str, Any] | None = None
    output_metric: str = only("euclidean", because=_FLAT)
    output_metric_kwds: dict[str, Any] | None = only(None, {}, because=_FLAT)
    n_epochs: int | None = None
    learning_rate: float = 1.0
    init: str | np.ndarray = "auto"
    min_dist: float = _DEFAULT["min_dist"]
    spread: float = _DEFAULT["spread"]
    low_memory: bool = True  # changes no result in umap-learn either
    n_jobs: int | None = -1
    set_op_mix_ratio: float = _DEFAULT["set_op_mix_ratio"]
    local_connectivity: float = _DEFAULT["local_connectivity"]
    repulsion_strength: float = _DEFAULT["repulsion_strength"]
    negative_sample_rate: float = _DEFAULT["negative_sample_rate"]
    transform_queue_size: float = only(4.0, because=_OWN_SEARCH)
    a: float | None = None
    b: float | None = None
    random_state: Seed = 0
    angular_rp_forest: bool = only(False, because=_OWN_SEARCH)
    target_n_neighbors: int = only(-1, because=_CLASSES)
    target_metric: str = only("categorical", because=_CLASSES)
    target_metric_kwds: dict[str, Any] | None = only(None, {}, because=_CLASSES)
    target_weight: float = 0.5
    transform_seed: int = only(42, because="random_state seeds transform too")
    transform_mode: str = only("embedding", because="the graph is in graph_")
    force_approximation_algorithm: bool = only(False, because=_OWN_SEARCH)
    verbose: bool = False
    tqdm_kwds: dict[str, Any] | None = only(None, {}, because="verbose prints plain lines")
    unique: bool = False  # equal rows always get one place
    densmap: bool = False
    dens_lambda: float = _DENSMAP["dens_lambda"]
    dens_frac: float = _DENSMAP["dens_frac"]
    dens_var_shift: float = only(0.1, because="the shift is fixed at 0.1")
    output_dens: bool = only(False, because="local radii are not returned")
    disconnection_distance: float | None = only(None, np.inf, because="no edge is cut by its length")
    precomputed_knn: Any = None
    compatibility_layout: bool | None = only(None, False, because="the per-edge optimiser is optimizer='sgd'")
    optimizer: str | None = None

    @property
    def graph_(self) -> csr_matrix:
        """The symmetric fuzzy graph of the fitted rows."""

        def graph() -> csr_matrix:
            edges = supervise(self._edges(), **self._supervised) if self._supervised else self._edges()
            return csr_matrix(edges).sorted_indices()

        return self._once("graph", graph)

    def _recipe(self, n: int) -> Recipe:
        check_choice("optimizer", self.optimizer or "adam", ("adam", "sgd"))
        settings = self._picked(
            *("n_neighbors", "set_op_mix_ratio", "local_connectivity"),
            *("min_dist", "spread", "a", "b", "repulsion_strength", "negative_sample_rate"),
            *("n_components", "n_epochs", "optimizer"),
            *([] if is_auto(self.init) else ["init"]),
            *(["dens_lambda", "dens_frac"] if self.densmap else []),
        )
        return with_rate_times(recipe("densmap" if self.densmap else "umap", **settings), self.learning_rate)

    def _metric(self) -> tuple[str | Callable, dict[str, Any] | None]:
        return self.metric, self.metric_kwds

    def _supervision(self, y: Any, n: int) -> dict[str, Any]:
        return {} if y is None else {"classes": _classes(y, n), "target_weight": self.target_weight}


def _classes(y: Any, n: int) -> np.ndarray:
    """Labels as integers, with −1 for the unlabelled: −1, NaN or None."""
    import pandas as pd

    labels = np.asarray(y, object if isinstance(y, list) else None)
    if labels.shape not in ((n,), (n, 1)):
        raise InputError(f"y must hold one label for each of the {n:,} rows; its shape is {labels.shape}.")
    codes, names = pd.factorize(labels.ravel())
    return np.where(np.isin(codes, np.flatnonzero(names.astype(object) == -1)), -1, codes)
