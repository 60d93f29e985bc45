"""What the layout estimators share: parameters become a recipe, and any input becomes fitted rows."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, Self, TypeVar, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from embedlens.engine import Affinities
from embedlens.errors import InputError
from embedlens.estimators.fitted import FittedRows, prepare
from embedlens.estimators.novelty import Spacing
from embedlens.estimators.pickling import from_state, to_state
from embedlens.estimators.targets import Target
from embedlens.neighbors import Neighbors
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.random import Seed, as_seed
from embedlens.numerics.threads import use_threads
from embedlens.recipes import PLACING_K, Embedding, Recipe, all_rows, lay_out, place_by_neighbors

Estimator = TypeVar("Estimator")


@dataclass_transform()
def parameters(estimator: type[Estimator]) -> type[Estimator]:
    """Make an estimator's annotated attributes its constructor's parameters."""
    return dataclass(repr=False, eq=False)(estimator)


def only(*values: Any, because: str) -> Any:
    """A parameter of the original that is accepted only where it restates what happens here."""
    return field(default=values[0], metadata={"accepted": values, "because": because})


class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Takes dense, sparse and DataFrame input, and gives float32."""

    _fitted: FittedRows

    def __getstate__(self) -> dict[str, Any]:
        return to_state(self.__dict__)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(from_state(state))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def _validated(self, X: Any, *, is_fitting: bool) -> Any:
        """NaN is left for the search to find, as its message says where."""
        if not is_fitting:
            check_is_fitted(self)
        return validate_data(
            self,
            X,
            reset=is_fitting,
            accept_sparse="csr",
            ensure_all_finite=False,
            ensure_min_samples=2 if is_fitting else 1,
        )


class LayoutEstimator(Transformer):
    """After `fit`: `embedding_` (float32), `recipe_` (the settings as really used) and `seed_`."""

    n_jobs: int | None
    random_state: Seed
    verbose: bool | int
    precomputed_knn: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self._metric()[0] == "precomputed"
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Lay the rows of X out. With metric="precomputed", X holds distances, dense or sparse."""
        return self._fit(X)

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> np.ndarray:
        """Fit, and return a copy of `embedding_`."""
        return self.fit(X, y, **fit_params).embedding_.copy()

    def transform(self, X: Any) -> np.ndarray:
        """Place new rows on the layout. With metric="precomputed", X holds distances to the fitted rows.

        A row's place depends on nothing else in X, and a fitted row gets its own place back. If many rows
        are unlike all the fitted ones, the `embedlens` logger says so.
        """
        near = self._nearest_fitted(X)
        self._spacing.report(near, type(self).__name__)
        with use_threads(self.n_jobs):
            frozen = self._fitted.graph_rows(self.embedding_)
            return place_by_neighbors(Embedding(frozen, self.recipe_, self.seed_), near)

    def novelty(self, X: Any) -> np.ndarray:
        """For each new row, from 0 to 1: the share of fitted cells that lie nearer to their own neighbours.

        Rows like the fitted ones get values spread evenly over that range. A cell of a type that the fit
        lacked gets one near 1, and its place in the layout says little.
        """
        near = self._nearest_fitted(X)
        return self._spacing.novelty(near)

    def _nearest_fitted(self, X: Any) -> Neighbors:
        X = self._validated(X, is_fitting=False)
        with use_threads(self.n_jobs):
            return self._fitted.query(X, PLACING_K)

    def _recipe(self, n: int) -> Recipe:
        """The parameters as a recipe for n cells."""
        raise NotImplementedError

    def _metric(self) -> tuple[str | Callable, dict[str, Any] | None]:
        """The metric and its parameters, which each original names in its own way."""
        raise NotImplementedError

    def _fit(self, X: Any, target: Callable[[int], Target] | None = None, **settings: Any) -> Self:
        """`target` makes the supervision for n rows, and `settings` change the recipe."""
        self._refuse_what_is_lacking()
        X = self._validated(X, is_fitting=True)
        recipe, seed = self._recipe(X.shape[0]).with_settings(**settings), as_seed(self.random_state)
        supervision, progress = None if target is None else target(X.shape[0]), self._progress()
        with use_threads(self.n_jobs):
            fitted = prepare(X, *self._metric(), _given_graph(self.precomputed_knn), recipe)
            near, affinities = fitted.neighbors(recipe, progress), None
            if supervision is not None:
                affinities = Affinities.of(near, recipe.for_size(len(near)).graph)
                affinities = supervision.applied_to(affinities, fitted.points)
            embedding = lay_out(fitted.points, near, recipe, seed, progress, affinities=affinities)
        self._fitted, self._target, self._spacing = fitted, supervision, Spacing.of(near)
        self._lazy: dict[str, Any] = {}
        self.embedding_, self.recipe_, self.seed_ = embedding.coordinates, embedding.recipe, seed
        self._n_features_out = recipe.n_components
        return self

    def _refuse_what_is_lacking(self) -> None:
        for item in fields(self):
            value, accepted = getattr(self, item.name), item.metadata.get("accepted")
            if accepted and (isinstance(value, np.ndarray) or value not in accepted):
                shown = f"={value!r}" if np.isscalar(value) else ""
                raise InputError(
                    f"{type(self).__name__} does not offer {item.name}{shown}: {item.metadata['because']}. "
                    "Leave it out."
                )

    def _progress(self) -> Progress:
        def report(stage: str, done: int, total: int) -> None:
            if done * 5 // total > (done - 1) * 5 // total:
                print(f"{type(self).__name__}: {stage} {done:,} of {total:,}", file=sys.stderr)

        return report if self.verbose else silent

    def _once(self, name: str, compute: Callable[[], Any]) -> Any:
        """A fitted attribute that costs nothing until it is first read."""
        check_is_fitted(self)
        if name not in self._lazy:
            with use_threads(self.n_jobs):
                self._lazy[name] = compute()
        return self._lazy[name]

    def _affinities(self) -> Affinities:
        """The recipe's weighted graph over all fitted rows, copies included."""
        fitted, recipe = self._fitted, self.recipe_
        near = all_rows(fitted.points, fitted.neighbors(recipe), recipe.neighbors_needed(len(fitted)))
        affinities = Affinities.of(near, recipe.graph)
        return affinities if self._target is None else self._target.applied_to(affinities, fitted.points)

    def _picked(self, *names: str, **renamed: str) -> dict[str, Any]:
        """Parameters as a recipe's settings; `renamed` is setting=parameter. None keeps the recipe's own."""
        values = {setting: getattr(self, name) for setting, name in ({n: n for n in names} | renamed).items()}
        return {setting: value for setting, value in values.items() if value is not None}


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def _given_graph(knn: Any) -> Neighbors | None:
    if knn is None or isinstance(knn, Neighbors):
        return knn
    if not isinstance(knn, tuple | list) or len(knn) not in (2, 3):
        raise InputError("precomputed_knn is (indices, distances), or the result of el.nearest_neighbors.")
    return None if knn[0] is None else Neighbors.from_arrays(knn[0], knn[1])
