"""Every kind of input behind one interface: search it, lay it out, and place new rows on the layout."""

from copy import copy
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse, safely_cast_index_arrays
from sklearn.metrics.pairwise import PAIRWISE_BOOLEAN_FUNCTIONS
from sklearn.preprocessing import normalize

from embedlens.engine.graphs import candidates_needed
from embedlens.errors import InputError
from embedlens.neighbors import Neighbors, Searcher, search
from embedlens.neighbors.sparse import sparse_neighbors
from embedlens.numerics.matrix import as_matrix, check_finite
from embedlens.numerics.pca import PCA, pca
from embedlens.numerics.space import METRICS, Space
from embedlens.numerics.threads import thread_count, tiles
from embedlens.recipes import PLACING_K, Embedding, Recipe, SharedInput, place, place_by_neighbors

_ALIASES = {"l2": "euclidean", "angular": "cosine"}
_START_PCS = 50  # of wide sparse rows, for the start and the mid-near pairs

# A sparse matrix is made dense if it is within any one of these.
_DENSE_VALUES = 2**25
_DENSE_COLUMNS = 1024
_DENSE_SHARE = 0.25


def index_of(
    X: Any, metric: Any, metric_params: dict[str, Any] | None = None, given: Neighbors | None = None
) -> "Index":
    """The index that suits a matrix and a metric. It holds a copy, so the caller may go on to change X."""
    metric = _ALIASES.get(metric, metric) if isinstance(metric, str) else metric
    if metric in METRICS and metric_params:
        raise InputError(f"The {metric} metric has no parameters, but {sorted(metric_params)} were given.")
    if issparse(X) and _is_wide(X):
        kind = SparseIndex if metric in METRICS else ScikitIndex
        return kind(_canonical(X), metric, metric_params, given)
    rows = as_matrix(X)
    rows = rows.copy() if not issparse(X) and np.may_share_memory(rows, X) else rows
    return (DenseIndex if metric in METRICS else ScikitIndex)(rows, metric, metric_params, given)


def neighbors_needed(recipe: Recipe, n: int) -> int:
    """How many of each cell's nearest others a layout of n cells reads."""
    return candidates_needed(recipe.for_size(n).graph, n)


@dataclass(eq=False)
class Index:
    """Cells known by a neighbour graph alone. Subclasses hold their rows too, and can search them."""

    X: Any
    metric: Any
    metric_params: dict[str, Any] | None = None
    given: Neighbors | None = None

    def __len__(self) -> int:
        return self.X.shape[0] if self.given is None else len(self.given)

    def __getstate__(self) -> dict[str, Any]:
        """Search structures take twice the room of the rows, and are quick to build again."""
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def neighbors(self, k: int) -> Neighbors:
        """Each cell's k nearest others."""
        if self.given is None and k >= len(self):
            raise InputError(f"{k} neighbours need at least {k + 1} cells, and there are {len(self)}.")
        return self._search(k) if self.given is None else self.given.trim(k)

    def query(self, new: Any, k: int) -> Neighbors:
        """The k nearest cells of each new row."""
        return Neighbors.from_distances(new, k, new_rows=True)

    def lay_out(self, recipe: Recipe, seed: int, **options: Any) -> Embedding:
        """`options` are those of `SharedInput.lay_out`."""
        self.given = self.neighbors(neighbors_needed(recipe, len(self)))
        return SharedInput(self._features(), neighbors=self.given).lay_out(recipe, seed, **options)

    def place(self, embedding: Embedding, new: Any) -> np.ndarray:
        return place_by_neighbors(embedding, self.query(new, min(PLACING_K, len(self))))

    def _search(self, k: int) -> Neighbors:
        raise NotImplementedError

    def _features(self) -> np.ndarray | None:
        """What the start and the mid-near pairs are taken from."""
        if not issparse(self.X):
            return self.X
        return self._principal_axes(_START_PCS)[1].scores

    def _principal_axes(self, count: int) -> tuple[np.ndarray, PCA]:
        """The sparse columns that hold anything, and their PCA."""
        used = np.unique(self.X.indices) if self.X.nnz else np.arange(1)
        return used, pca(self._directions(self.X)[:, used], count)

    def _directions(self, rows: csr_array) -> csr_array:
        return normalize(rows) if self.metric in ("cosine", "correlation") else rows

    def _with_exact_zeros(self, near: Neighbors, new: Any) -> Neighbors:
        """Distances made from dot products leave a row a rounding error away from itself."""
        near.distances[(self.X[near.indices[:, 0]] != new).sum(axis=1) == 0, 0] = 0
        return near


class DenseIndex(Index):
    """Dense rows under a metric of the package's own search."""

    def query(self, new: Any, k: int) -> Neighbors:
        parts = [self._searcher.query(Space.of(batch, self.metric), k) for batch in _batches(new)]
        indices, distances = zip(*((part.indices, part.distances) for part in parts), strict=True)
        return replace(parts[0], indices=np.concatenate(indices), distances=np.concatenate(distances))

    def lay_out(self, recipe: Recipe, seed: int, **options: Any) -> Embedding:
        embedding = self._shared.lay_out(recipe, seed, **options)
        reduction = self._shared.reduction(recipe)
        searched = reduction[1] if reduction else self._shared
        searched.cells = copy(searched.cells)  # a copy keeps the search structure, and frees the edges
        return embedding

    def place(self, embedding: Embedding, new: Any) -> np.ndarray:
        return np.concatenate([place(self._shared, embedding, batch) for batch in _batches(new)])

    def _search(self, k: int) -> Neighbors:
        return search(self._searcher.space, k)

    @cached_property
    def _shared(self) -> SharedInput:
        return SharedInput(self.X, self.metric, k=0, neighbors=self.given)

    @cached_property
    def _searcher(self) -> Searcher:
        return Searcher(Space.of(self.X, self.metric))


class SparseIndex(Index):
    """Wide sparse rows under a metric of the package's own: searched exactly, or cut to PCs by the recipe."""

    _cut: tuple[np.ndarray, PCA, DenseIndex] | None = None

    def query(self, new: Any, k: int) -> Neighbors:
        new = _canonical(new)
        return self._with_exact_zeros(sparse_neighbors(self.X, new, k, self.metric), new)

    def lay_out(self, recipe: Recipe, seed: int, **options: Any) -> Embedding:
        # Centring each row for correlation would make the matrix dense.
        if recipe.max_columns is None or self.given is not None or self.metric == "correlation":
            return super().lay_out(recipe, seed, **options)
        embedding = self._cut_to(recipe.max_columns)[2].lay_out(recipe.after_cut(), seed, **options)
        return replace(embedding, recipe=replace(embedding.recipe, max_columns=recipe.max_columns))

    def place(self, embedding: Embedding, new: Any) -> np.ndarray:
        if embedding.recipe.max_columns is None:
            return super().place(embedding, new)
        used, axes, index = self._cut_to(embedding.recipe.max_columns)
        return index.place(embedding, _scores(axes, self._directions(_canonical(new))[:, used]))

    def _search(self, k: int) -> Neighbors:
        return sparse_neighbors(self.X, None, k, self.metric)

    def _cut_to(self, count: int) -> tuple[np.ndarray, PCA, DenseIndex]:
        if self._cut is None:
            used, axes = self._principal_axes(count)
            scores = _scores(axes, self._directions(self.X)[:, used])
            self._cut = used, axes, DenseIndex(scores, "euclidean")
        return self._cut


class ScikitIndex(Index):
    """Rows under any other metric that scikit-learn's `NearestNeighbors` takes."""

    def query(self, new: Any, k: int) -> Neighbors:
        new = _canonical(new) if issparse(self.X) else as_matrix(new)
        return self._with_exact_zeros(self._nearest(self._typed(new), k), new)

    def _search(self, k: int) -> Neighbors:
        return self._nearest(None, k)

    def _nearest(self, new: Any, k: int) -> Neighbors:
        distances, indices = self._searcher.set_params(n_jobs=thread_count()).kneighbors(new, k)
        check_finite(distances, f"The table of {self.metric} distances")
        return Neighbors(indices.astype(np.int32), distances.astype(np.float32))

    def _typed(self, rows: Any) -> Any:
        return rows != 0 if self.metric in PAIRWISE_BOOLEAN_FUNCTIONS else rows

    @cached_property
    def _searcher(self) -> Any:
        from sklearn.neighbors import NearestNeighbors

        params = dict(self.metric_params or {})
        searcher = NearestNeighbors(metric=self.metric, p=params.pop("p", 2), metric_params=params or None)
        return searcher.fit(self._typed(self.X))


def _is_wide(X: Any) -> bool:
    n, columns = X.shape
    return columns > _DENSE_COLUMNS and n * columns > max(_DENSE_VALUES, X.nnz / _DENSE_SHARE)


def _canonical(X: Any) -> csr_array:
    """A float64 CSR copy in which equal rows are stored alike."""
    rows = csr_array(X, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    if max(rows.nnz, *rows.shape) < 2**31:  # scikit-learn's sparse distances take no other indices
        rows.indices, rows.indptr = safely_cast_index_arrays(rows, np.int32)
    check_finite(rows, "The data")
    return rows


def _scores(axes: PCA, rows: csr_array) -> np.ndarray:
    """`PCA.transform` picks its arithmetic by a batch's density, on which a place must not depend."""
    return (rows @ axes.loadings - np.einsum("i,ij->j", axes.mean, axes.loadings)).astype(np.float32)


def _batches(X: Any) -> list[Any]:
    """Pieces that are small enough to make dense."""
    return [X[a:b] for a, b in tiles(X.shape[0], max(1, _DENSE_VALUES // X.shape[1]))] if issparse(X) else [X]
