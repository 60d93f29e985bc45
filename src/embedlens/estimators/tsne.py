"""t-SNE, and t-SNE held to its start, under scikit-learn's parameter names."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from embedlens.engine.terms.field import kl_divergence
from embedlens.errors import check_number
from embedlens.estimators.base import LayoutEstimator, is_auto, only, parameters
from embedlens.numerics.random import Seed
from embedlens.recipes import Recipe, recipe

_DEFAULT = recipe("tsne").to_dict()
_BALANCED = recipe("balanced").to_dict()
_NO_EARLY_STOP = "every one of the max_iter steps is run"
_OWN_FIELD = "the way to sum repulsion is chosen by the size of the data"


def engine_rate(learning_rate: float | str | None, n: int) -> float | None:
    """scikit-learn's learning rate in the engine's units: its gradient is 4 / n times the engine's."""
    if learning_rate is None or is_auto(learning_rate):
        return None
    check_number("learning_rate", learning_rate, 0)
    return 4 * float(learning_rate) / n


@parameters
class TSNE(LayoutEstimator):
    """t-SNE. `max_iter` includes the `early_exaggeration_iter` steps. Several perplexities are averaged.

    >>> TSNE(perplexity=10).fit_transform(np.random.default_rng(0).random((50, 5))).shape
    (50, 2)
    """

    n_components: int = _DEFAULT["n_components"]
    _: KW_ONLY
    perplexity: float | tuple[float, ...] = _DEFAULT["perplexity"]
    early_exaggeration: float = _DEFAULT["early_exaggeration"]
    early_exaggeration_iter: int | None = None
    exaggeration: float | None = None
    learning_rate: float | str = "auto"
    max_iter: int | None = _DEFAULT["n_epochs"]
    n_iter_without_progress: int = only(300, because=_NO_EARLY_STOP)
    min_grad_norm: float = only(1e-7, 0, because=_NO_EARLY_STOP)
    metric: str | Callable = "euclidean"
    metric_params: dict[str, Any] | None = None
    init: str | np.ndarray = _DEFAULT["init"]
    verbose: bool | int = 0
    random_state: Seed = 0
    method: str = only("barnes_hut", because=_OWN_FIELD)
    angle: float = only(0.5, because=_OWN_FIELD)
    n_jobs: int | None = -1
    precomputed_knn: Any = None

    @property
    def n_iter_(self) -> int | None:
        return self.recipe_.n_epochs

    @property
    def kl_divergence_(self) -> float:
        """Of the layout's affinities from the data's, without exaggeration."""
        return self._once("kl_divergence", lambda: kl_divergence(self._affinities(), self.embedding_))

    def _recipe(self, n: int) -> Recipe:
        return recipe("tsne", **self._settings(n))

    def _settings(self, n: int) -> dict[str, Any]:
        settings = self._picked("n_components", "perplexity", "exaggeration", "init")
        settings |= self._picked(n_epochs="max_iter", early_epochs="early_exaggeration_iter")
        if not is_auto(self.early_exaggeration):
            settings |= self._picked("early_exaggeration")
        rate = engine_rate(self.learning_rate, n)
        return settings if rate is None else settings | {"learning_rate": rate}

    def _metric(self) -> tuple[str | Callable, dict[str, Any] | None]:
        return self.metric, self.metric_params


@parameters
class Balanced(TSNE):
    """t-SNE with a pull of strength `anchor` toward its start, which keeps more of the far structure."""

    _: KW_ONLY
    max_iter: int | None = _BALANCED["n_epochs"]
    perplexity: float | tuple[float, ...] = _BALANCED["perplexity"]
    early_exaggeration: float = _BALANCED["early_exaggeration"]
    init: str | np.ndarray = _BALANCED["init"]
    anchor: float = _BALANCED["anchor"]

    def _recipe(self, n: int) -> Recipe:
        return recipe("balanced", **self._settings(n), anchor=self.anchor)
