"""What the layout estimators share: parameters become a recipe, and input becomes an index."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, Self, TypeVar, dataclass_transform

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from embedlens.engine.graphs import choose_neighbors
from embedlens.errors import InputError
from embedlens.estimators.indexes import Index, index_of, neighbors_needed
from embedlens.neighbors import Neighbors
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.random import Seed, as_seed
from embedlens.numerics.threads import use_threads
from embedlens.recipes import Embedding, Recipe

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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_index")

    def _validated(self, X: Any, *, is_fitting: bool) -> Any:
        """NaN is left for the index to find, as its message says where."""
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
        return self._fit(X, y)

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> np.ndarray:
        """Fit, and return a copy of `embedding_`."""
        return self.fit(X, y, **fit_params).embedding_.copy()

    def transform(self, X: Any) -> np.ndarray:
        """Place new rows on the layout. With metric="precomputed", X holds distances to the fitted rows.

        A row's place depends on nothing else in X, and a fitted row gets its own place back.
        """
        X = self._validated(X, is_fitting=False)
        with use_threads(self.n_jobs):
            return self._index.place(Embedding(self.embedding_, self.recipe_, self.seed_), X)

    def _recipe(self, n: int) -> Recipe:
        """The parameters as a recipe for n cells."""
        raise NotImplementedError

    def _metric(self) -> tuple[str | Callable, dict[str, Any] | None]:
        """The metric and its parameters, which each original names in its own way."""
        raise NotImplementedError

    def _supervision(self, y: Any, n: int) -> dict[str, Any]:
        """Options of `SharedInput.lay_out`. As usual in scikit-learn, an unsupervised method ignores y."""
        return {}

    def _fit(self, X: Any, y: Any, **settings: Any) -> Self:
        self._refuse_what_is_lacking()
        X = self._validated(X, is_fitting=True)
        recipe, supervision = self._recipe(X.shape[0]), self._supervision(y, X.shape[0])
        recipe, seed = recipe.with_settings(**settings), as_seed(self.random_state)
        with use_threads(self.n_jobs):
            index = self._index_of(X, neighbors_needed(recipe, X.shape[0]))
            embedding = index.lay_out(recipe, seed, progress=self._progress(), **supervision)
        self._index, self._supervised, self._lazy = index, supervision, dict[str, Any]()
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

    def _index_of(self, X: Any, k: int) -> Index:
        (metric, metric_params), given = self._metric(), _given_graph(self.precomputed_knn)
        if given is not None and len(given) != X.shape[0]:
            raise InputError(f"precomputed_knn has {len(given):,} rows, but X has {X.shape[0]:,}.")
        if metric != "precomputed":
            return index_of(X, metric, metric_params, given)
        check_non_negative(X, "a fit with metric='precomputed'")
        return Index(None, metric, given=given or Neighbors.from_distances(X, k))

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

    def _edges(self) -> csr_array:
        """The recipe's weighted graph over all fitted rows, in their order."""
        candidates = self._index.neighbors(neighbors_needed(self.recipe_, len(self._index)))
        return self.recipe_.graph.edges(choose_neighbors(self.recipe_.graph, candidates))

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
