"""PaCMAP and LocalMAP under pacmap's parameter names."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from embedlens.errors import InputError, check_number
from embedlens.estimators.base import LayoutEstimator, only, parameters
from embedlens.numerics.random import Seed
from embedlens.recipes import Recipe, recipe

_DEFAULT = recipe("pacmap").to_dict()
_OWN_PAIRS = "pairs are drawn here, and neighbours can be given as precomputed_knn"
_FIRST_PHASES = (100, 100)  # what pacmap puts before a num_iters of one number


@parameters
class PaCMAP(LayoutEstimator):
    """PaCMAP. With `apply_pca`, neighbours of input wider than 100 columns are found among its 100 PCs.

    >>> PaCMAP(n_neighbors=5).fit_transform(np.random.default_rng(0).random((50, 5)), init="pca").shape
    (50, 2)
    """

    n_components: int = _DEFAULT["n_components"]
    n_neighbors: int | None = _DEFAULT["n_neighbors"]
    MN_ratio: float = _DEFAULT["mid_near_ratio"]
    FP_ratio: float = _DEFAULT["far_ratio"]
    pair_neighbors: None = only(None, because=_OWN_PAIRS)
    pair_MN: None = only(None, because=_OWN_PAIRS)
    pair_FP: None = only(None, because=_OWN_PAIRS)
    distance: str | Callable = "euclidean"
    lr: float = _DEFAULT["learning_rate"]
    num_iters: int | tuple[int, int, int] | None = None
    verbose: bool = False
    apply_pca: bool = True
    intermediate: bool = only(False, because="only the final layout is kept")
    _: KW_ONLY
    random_state: Seed = 0
    save_tree: bool = False  # the model can always transform
    n_jobs: int | None = -1
    precomputed_knn: Any = None
    knn_backend: str = only("faiss", because="the search is this package's own")

    def fit(self, X: Any, y: Any = None, *, init: Any = None, save_pairs: bool = True) -> Self:
        """Lay the rows of X out, from a start of "pca", "spectral", "random" or an array.

        As in pacmap, the start may be the second argument. The labels that a pipeline passes there are
        ignored. No pairs need saving, as the model can always transform.
        """
        if _is_start(y):
            if init is not None:
                raise InputError("The start is given twice: as the second argument, and as init.")
            init = y
        return self._fit(X) if init is None else self._fit(X, init=init)

    def transform(self, X: Any, basis: Any = None, *, save_pairs: bool = True) -> np.ndarray:
        """Place new rows on the fitted layout. `basis`, pacmap's name for the fitted rows, is not needed."""
        if basis is not None and hasattr(self, "embedding_") and np.shape(basis)[0] != len(self.embedding_):
            raise InputError(
                "basis is not the data that was fitted. Leave it out: the model holds that data."
            )
        return super().transform(X)

    def _recipe(self, n: int) -> Recipe:
        return recipe("pacmap", **self._settings(n))

    def _settings(self, n: int) -> dict[str, Any]:
        by_size = {"n_neighbors": round(10 + 15 * max(0.0, float(np.log10(n)) - 4))}  # pacmap's rule for None
        named = self._picked(
            "n_components", "n_neighbors", mid_near_ratio="MN_ratio", far_ratio="FP_ratio", learning_rate="lr"
        )
        return by_size | named | _phases(self.num_iters) | ({} if self.apply_pca else {"max_columns": None})

    def _metric(self) -> tuple[str | Callable, None]:
        return self.distance, None


@parameters
class LocalMAP(PaCMAP):
    """PaCMAP whose last phase redraws far pairs within `low_dist_thres` of each cell."""

    _: KW_ONLY
    low_dist_thres: float = recipe("localmap").to_dict()["local_radius"]

    def _recipe(self, n: int) -> Recipe:
        return recipe("localmap", **self._settings(n), local_radius=self.low_dist_thres)


def _is_start(second: Any) -> bool:
    """A start is a name, or a table of coordinates. Labels are one column, or a table of 0 and 1."""
    if isinstance(second, str):
        return True
    table = np.asarray(second)
    return (
        table.ndim == 2
        and table.shape[1] > 1
        and table.dtype.kind in "iuf"
        and not np.isin(table, (0, 1)).all()
    )


def _phases(num_iters: Any) -> dict[str, Any]:
    if num_iters is None:
        return {}
    lengths = (*_FIRST_PHASES, num_iters) if np.ndim(num_iters) == 0 else tuple(num_iters)
    if len(lengths) != 3:
        raise InputError(f"num_iters is the lengths of three phases, or of the last one, not {num_iters!r}.")
    for length in lengths:
        check_number("num_iters", length, 0, whole=True)
    return {"n_epochs": sum(lengths), "phase_epochs": lengths[:2]}
