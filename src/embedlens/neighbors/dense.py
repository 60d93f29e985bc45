"""Dense rows under a metric of the package's own: an exact search, or one held to a measured recall."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import issparse

from embedlens.errors import InputError
from embedlens.neighbors.calibration import (
    LAYOUT_RANK,
    SAMPLE_SIZE,
    SHARED_K,
    Plan,
    plan_for_layout,
    plan_for_scores,
)
from embedlens.neighbors.codes import encode, is_resolved
from embedlens.neighbors.copies import with_copies
from embedlens.neighbors.graph import Neighbors, smallest
from embedlens.neighbors.index import Index, check_storable
from embedlens.neighbors.ivf import InvertedLists, inverted_lists, list_count
from embedlens.neighbors.plane import plane_neighbors, suits_plane_search
from embedlens.neighbors.probing import Found, Queries, scan
from embedlens.neighbors.sparse import dense_batches
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.space import FARTHEST_QUERY, Space
from embedlens.numerics.threads import map_tiles

MIN_RECALL = 0.99

_CHEAP_PRODUCTS = 5e9  # rows² × columns that a brute-force search does in about 0.1 core-seconds
_FEW_COLUMNS = 8  # up to here, ruling lists out exactly is as fast as guessing
_SMALLEST_SPREAD, _LARGEST_SPREAD = 1e-30, 1e50  # beyond these, no distance could be kept in float32


class DenseIndex(Index):
    """Only queries leave anything behind: the lists that they share, which follow from the rows alone."""

    space: Space

    def neighbors(
        self,
        k: int,
        *,
        exact: bool | None = None,
        rows: np.ndarray | None = None,
        for_layout: bool = False,
        progress: Progress = silent,
    ) -> Neighbors:
        self._check_k(k, len(self) if rows is None else len(rows), others=True)
        _check_spread(self.space)
        distinct = self.space.distinct
        if not distinct.n_copies:
            return _among_distinct(self.space, k, exact, rows, for_layout, progress)
        space = self.space.take(distinct.first)
        values = None if rows is None else np.unique(distinct.inverse[rows])
        found = _among_distinct(space, min(k, len(space) - 1), exact, values, for_layout, progress)
        return with_copies(found, self.space.exact, distinct, rows, k)

    def query(self, new: Any, k: int) -> Neighbors:
        if issparse(new):
            return Neighbors.joined([self.query(batch, k) for batch in dense_batches(new)])
        space = self.space
        new = new if isinstance(new, Space) else Space.of(new, space.metric)
        self._check_query((len(new), new.n_features), k, space.n_features)
        _check_spread(space)
        vectors = space.to_fast(new.exact)
        # Squares this large would overflow float32, and the scan would accept no candidate.
        far = np.flatnonzero(np.abs(vectors).max(axis=1) > FARTHEST_QUERY)
        vectors[far] = 0
        queries = Queries(new.exact, vectors, np.full(len(new), -1, np.int32))
        is_exact = _is_cheap(space) or 2 * k >= len(space)
        if is_exact:
            found = scan(self._lists, space.exact, queries, k)
        else:
            if k not in self._plans:
                self._plans[k] = plan_for_scores(space, k)
            found = _approximate(space, self._plans[k], queries, k)
        if len(far):
            found.indices[far], found.distances[far] = _in_float64(space, new.exact[far], k)
        return _in_metric(space, found, 1.0 if is_exact else np.nan, is_exact)

    @cached_property
    def _lists(self) -> InvertedLists:
        return inverted_lists(self.space.fast, list_count(len(self)))

    @cached_property
    def _plans(self) -> dict[int, Plan]:
        return {}


def _among_distinct(
    space: Space, k: int, exact: bool | None, rows: np.ndarray | None, for_layout: bool, progress: Progress
) -> Neighbors:
    if k == 0:
        shape = len(space) if rows is None else len(rows), 0
        return Neighbors(np.empty(shape, np.int32), np.empty(shape, np.float32))
    if len(space) <= SAMPLE_SIZE or (_is_cheap(space) if exact is None else exact):
        return _in_metric(space, _exact(space, k, rows, progress), 1.0, True)

    def run(plan: Plan) -> Neighbors:
        found = _approximate(space, plan, plan.own if rows is None else plan.own.take(rows), k, progress)
        if rows is None:
            on_sample = found.indices[plan.sample]
        else:
            on_sample = _approximate(space, plan, plan.own.take(plan.sample), k).indices
        return _in_metric(space, found, plan.recall(on_sample), False)

    if for_layout:
        return run(plan_for_layout(space, max(k, SHARED_K)))
    plan = plan_for_scores(space, k)
    while (found := run(plan)).recall < MIN_RECALL:
        if plan.effort.n_probe >= len(plan.ivf.centres):
            return _in_metric(space, _exact(space, k, rows, progress), 1.0, True)
        plan = plan.widened()
    return found


def _is_cheap(space: Space) -> bool:
    n, columns = space.given.shape
    return n <= SAMPLE_SIZE or columns <= _FEW_COLUMNS or n * n * columns <= _CHEAP_PRODUCTS


def _exact(space: Space, k: int, rows: np.ndarray | None, progress: Progress) -> Found:
    if suits_plane_search(space.exact, k, len(space) if rows is None else len(rows)):
        return Found(*plane_neighbors(space.exact, k, rows))
    own = Queries.own(space)
    return _scan_all(space, own if rows is None else own.take(rows), k, progress)


def _scan_all(space: Space, queries: Queries, k: int, progress: Progress = silent) -> Found:
    n_lists = list_count(len(space))
    too_few_to_repay_lists = len(queries.vectors) <= 2 * n_lists
    ivf = inverted_lists(space.fast, 1 if too_few_to_repay_lists else n_lists)
    return scan(ivf, space.exact, queries, k, progress=progress)


def _approximate(space: Space, plan: Plan, queries: Queries, k: int, progress: Progress = silent) -> Found:
    """Rows whose neighbours are too close for their codes to tell apart are searched again, exactly."""
    if not plan.ivf.is_coded:
        return scan(plan.ivf, plan.own.exact, queries, k, plan.effort, progress)
    is_own = queries.vectors.dtype == np.int32
    coded = queries if is_own else queries._replace(vectors=encode(queries.vectors))
    width = max(k, LAYOUT_RANK)
    indices, distances = scan(plan.ivf, plan.own.exact, coded, width, plan.effort, progress)
    if not plan.effort.rerank:
        distances /= space.scale
    again = np.flatnonzero(~is_resolved(coded.vectors, distances[:, LAYOUT_RANK - 1] * space.scale))
    if len(again):
        unresolved = Queries.own(space).take(queries.own_rows[again]) if is_own else queries.take(again)
        indices[again], distances[again] = _scan_all(space, unresolved, width)
    return Found(np.ascontiguousarray(indices[:, :k]), np.ascontiguousarray(distances[:, :k]))


@np.errstate(over="ignore")  # `check_storable` names what overflows
def _in_float64(space: Space, new: np.ndarray, k: int) -> Found:
    from scipy.spatial.distance import cdist

    def nearest(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        return smallest(cdist(new[start:stop], space.exact), k)

    indices, distances = map(np.concatenate, zip(*map_tiles(nearest, len(new), 16), strict=True))
    return Found(indices, distances.astype(np.float32))


def _in_metric(space: Space, found: Found, recall: float, is_exact: bool) -> Neighbors:
    check_storable(found.distances[:, -1:], space.metric)
    is_euclidean = space.metric == "euclidean"
    distances = found.distances if is_euclidean else space.to_metric(found.distances**2)
    return Neighbors(found.indices, distances, recall, is_exact)


def _check_spread(space: Space) -> None:
    if not _SMALLEST_SPREAD <= 1 / space.scale <= _LARGEST_SPREAD:
        raise InputError(
            f"The data's values, from {space.exact.min():g} to {space.exact.max():g}, give distances beyond "
            "the range of float32. Remove any fill value, or rescale the data."
        )
