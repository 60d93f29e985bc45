"""UMAP under umap-learn's parameter names."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix

from embedlens.errors import InputError, check_choice, check_number
from embedlens.estimators.base import LayoutEstimator, is_auto, only, parameters
from embedlens.estimators.targets import Target
from embedlens.numerics.random import Seed
from embedlens.recipes import Recipe, recipe

_DEFAULT = recipe("umap").to_dict()
_DENSMAP = recipe("densmap").to_dict()
_FLAT = "layouts are Euclidean"
_OWN_SEARCH = "the search sets its own effort to reach a measured recall"
_OWN_TARGET = "y weakens the edges between cells that differ in it, and has no graph of its own"
_OWN_NEGATIVES = "negative samples are drawn from all cells, at UMAP's usual strength"
_OWN_START = "there is no recursive start, and every start is scaled alike"
_NO_UMATO = "UMATO is another method"


def with_rate_times(method: Recipe, factor: float) -> Recipe:
    """umap-learn's learning rate of 1 stands for the optimiser's own, which need not be 1."""
    check_number("learning_rate", factor, 0)
    rate = method.to_dict()["learning_rate"]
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
    target_n_neighbors: int = only(-1, because=_OWN_TARGET)
    target_metric: str = "categorical"
    target_metric_kwds: dict[str, Any] | None = only(None, {}, because=_OWN_TARGET)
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
    negative_selection_range: str = only("auto", because=_OWN_NEGATIVES)
    negative_sample_scale: float | None = only(None, because=_OWN_NEGATIVES)
    exclude_graph_neighbors: bool = only(False, because=_OWN_NEGATIVES)
    negative_sample_scale_adaptation_samples: int = only(128, because=_OWN_NEGATIVES)
    recursive_coarsening_ratio: int = only(4, because=_OWN_START)
    nearest_neighbor_backend: str = only("auto", because=_OWN_SEARCH)
    coarse_layout_weights: str = only("transition", because=_OWN_START)
    coarsen_on_layout_weights: bool = only(True, because=_OWN_START)
    init_rescale: str = only("balance", because=_OWN_START)
    init_scale_factor: float = only(1.0, because=_OWN_START)
    recursive_init_kwds: dict[str, Any] | None = only(None, {}, because=_OWN_START)
    umato: bool = only(False, because=_NO_UMATO)
    umato_n_hubs: int | None = only(None, because=_NO_UMATO)
    umato_global_epochs: int | None = only(None, because=_NO_UMATO)

    def fit(self, X: Any, y: Any = None, ensure_all_finite: bool | str = True) -> Self:
        """Lay the rows of X out, supervised by y if it is given: classes, or continuous values.

        With metric="precomputed", X holds distances. Infinity there always means "no edge", and NaN is always
        refused, so umap-learn's `ensure_all_finite` changes nothing.
        """
        if y is not None:
            return self._fit(X, lambda n: Target.of(y, n, self.target_metric, self.target_weight))
        if self.target_metric != "categorical":
            raise InputError(f"target_metric={self.target_metric!r} has no effect without y. Call fit(X, y).")
        return self._fit(X)

    def transform(self, X: Any, ensure_all_finite: bool | str = True) -> np.ndarray:
        """Place new rows on the layout. A row's place depends on nothing else in X."""
        return super().transform(X)

    @property
    def graph_(self) -> csr_matrix:
        """The fuzzy simplicial set of the fitted rows (umap-learn: `fuzzy_simplicial_set`)."""
        return self._once("graph", lambda: csr_matrix(self._affinities().matrix()))

    def _recipe(self, n: int) -> Recipe:
        check_choice("optimizer", self.optimizer or "adam", ("adam", "sgd"))
        settings = self._picked("n_neighbors", "set_op_mix_ratio", "local_connectivity")
        settings |= self._picked("a", "b", "repulsion_strength", "negative_sample_rate")
        settings |= self._picked("n_components", "n_epochs", "optimizer")
        if self.a is None or self.b is None:  # as in umap-learn, these two replace the others
            settings |= self._picked("min_dist", "spread")
        if not is_auto(self.init):
            settings |= self._picked("init")
        if self.densmap:
            settings |= self._picked("dens_lambda", "dens_frac")
        elif (self.dens_lambda, self.dens_frac) != (UMAP.dens_lambda, UMAP.dens_frac):
            raise InputError("dens_lambda and dens_frac have no effect without densmap=True.")
        return with_rate_times(recipe("densmap" if self.densmap else "umap", **settings), self.learning_rate)

    def _metric(self) -> tuple[str | Callable, dict[str, Any] | None]:
        return self.metric, self.metric_kwds
