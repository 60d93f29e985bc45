"""Choosing between exact and approximate search, and holding the approximate one to its recall."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from embedlens.errors import InputError, check_number
from embedlens.neighbors.copies import with_copies
from embedlens.neighbors.graph import Neighbors
from embedlens.neighbors.partition import Partition, partition, region_count
from embedlens.neighbors.scan import Found, Queries, scan
from embedlens.numerics.distinct import distinct_rows
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.random import generator
from embedlens.numerics.space import Space
from embedlens.numerics.threads import use_threads

MIN_RECALL = 0.99

_AIM = 0.9935  # on the sample; the margin covers its sampling error
_SAMPLE = 512
_CHEAP_PRODUCTS = 5e9  # rows² × columns that a brute-force search does in about 0.1 core-seconds
_FEW_COLUMNS = 8  # up to here, ruling regions out exactly is as fast as guessing


def nearest_neighbors(
    X: Any, k: int = 15, *, metric: str = "euclidean", exact: bool | None = None, n_jobs: int | None = -1
) -> Neighbors:
    """Each row's k nearest other rows.

    The search is exact when that is cheap or `exact=True`. Otherwise it is widened until its recall, measured
    against an exact search of a sample, is at least 0.99.

    >>> nearest_neighbors([[0.0], [1.0], [3.0]], k=1).indices.ravel().tolist()
    [1, 0, 1]
    """
    with use_threads(n_jobs):
        return search(Space.of(X, metric), k, exact=exact)


def search(
    space: Space,
    k: int,
    *,
    exact: bool | None = None,
    rows: np.ndarray | None = None,
    progress: Progress = silent,
) -> Neighbors:
    """The k nearest others of every row, or only of `rows`. Exact results equal a float64 brute force."""
    check_number("k", k, 1, whole=True)
    if k >= len(space):
        raise InputError(
            f"k = {k} needs at least {k + 1} cells, and there are {len(space)}. Choose a smaller k."
        )
    distinct = distinct_rows(space.exact)
    if not distinct.n_copies:
        return Searcher(space, exact).among_themselves(k, rows, progress)
    rows = np.arange(len(space)) if rows is None else np.asarray(rows, np.int64)
    values, line = np.unique(distinct.inverse[rows], return_inverse=True)
    searcher = Searcher(space.take(distinct.first), exact)
    found = searcher.among_themselves(min(k, len(distinct.first) - 1), values, progress)
    found = replace(found, indices=found.indices[line], distances=found.distances[line])
    return with_copies(found, space.exact, distinct, rows, k)


@dataclass(frozen=True)
class _Plan:
    """How far to look."""

    reach: float = 1.0
    keep: int = 0
    recall: float = 1.0


class Searcher:
    """Searches distinct rows. What a query finds depends on the data and that query alone."""

    def __init__(self, space: Space, exact: bool | None = None) -> None:
        n, columns = space.exact.shape
        self.space = space
        is_cheap = columns <= _FEW_COLUMNS or n * n * columns <= _CHEAP_PRODUCTS
        self.exact = n <= _SAMPLE or (is_cheap if exact is None else exact)
        self._plans: dict[int, _Plan] = {}

    def among_themselves(
        self, k: int, rows: np.ndarray | None = None, progress: Progress = silent
    ) -> Neighbors:
        """The k nearest others of the searched rows themselves."""
        queries = self._own(rows)
        if k == 0:
            return Neighbors(
                np.empty((len(queries.points), 0), np.int32), np.empty((len(queries.points), 0), np.float32)
            )
        if self.exact and len(queries.points) <= 2 * region_count(len(self.space)):
            return self._neighbors(scan(partition(self._points, 1), self.space.exact, queries, k), _Plan())
        return self._search(queries, k, progress)

    def query(self, new: Space, k: int) -> Neighbors:
        """The k nearest searched rows of each new row."""
        if new.exact.dtype != self.space.exact.dtype:
            new = Space.of(new.exact.astype(np.float64))
        points = self._project(self.space.to_fast(new.exact))
        return self._search(Queries(new.exact, points, np.full(len(new), -1, np.int32)), k, silent)

    def _search(self, queries: Queries, k: int, progress: Progress) -> Neighbors:
        if k not in self._plans:
            self._plans[k] = _Plan() if self.exact else self._calibrate(min(k, len(self.space) - 1))
        plan = self._plans[k]
        found = scan(
            self._regions, self.space.exact, queries, k, reach=plan.reach, keep=plan.keep, progress=progress
        )
        return self._neighbors(found, plan)

    def _neighbors(self, found: Found, plan: _Plan) -> Neighbors:
        distances = (
            found.distances if self.space.metric == "euclidean" else self.space.to_metric(found.distances**2)
        )
        return Neighbors(found.indices, distances, plan.recall, self.exact)

    def _project(self, points: np.ndarray) -> np.ndarray:
        return points

    @cached_property
    def _points(self) -> np.ndarray:
        return self._project(self.space.fast)

    @cached_property
    def _regions(self) -> Partition:
        return partition(self._points, region_count(len(self.space)))

    def _own(self, rows: np.ndarray | None) -> Queries:
        if rows is None:
            return Queries(self.space.exact, self._points, np.arange(len(self.space), dtype=np.int32))
        return Queries(self.space.take(rows).exact, self._points[rows], np.asarray(rows, np.int32))

    def _calibrate(self, k: int) -> _Plan:
        """Read the reach off a sample's true neighbours, then widen it until the sample's recall holds."""
        sample = self._own(generator("recall sample").choice(len(self.space), _SAMPLE, replace=False))
        truth = scan(self._regions.as_one_region(), self.space.exact, sample, k)
        reach = float(
            np.quantile(_reach_needed(self._regions, self._points, sample, truth.indices), _AIM - 0.003)
        )
        while True:
            found = scan(self._regions, self.space.exact, sample, k, reach=reach)
            recall = float((found.indices[:, :, None] == truth.indices[:, None, :]).any(axis=2).mean())
            if recall >= _AIM or reach >= 1:
                return _Plan(reach, 0, recall)
            reach = min(1.0, 1.06 * reach + 0.002)


def _reach_needed(
    regions: Partition, points: np.ndarray, sample: Queries, neighbors: np.ndarray
) -> np.ndarray:
    """For each true neighbour, the least reach at which its region is certain to be visited."""
    home = regions.centres[regions.region_of[sample.own_rows]][:, None]
    across = regions.centres[regions.region_of[neighbors]] - home
    gap = np.linalg.norm(across, axis=2)
    to_plane = gap / 2 - np.einsum("qkc,qkc->qk", across, sample.points[:, None] - home) / np.maximum(
        gap, 1e-30
    )
    radius = np.linalg.norm(points[neighbors[:, -1]] - sample.points, axis=1)
    return np.clip(to_plane / np.maximum(radius, 1e-30)[:, None], 0, 1)
