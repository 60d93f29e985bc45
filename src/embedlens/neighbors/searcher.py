"""Choosing between exact and approximate search, and holding the approximate one to its recall."""

from functools import cached_property

import numpy as np

from embedlens.neighbors.budget import SAMPLE_SIZE, Budget, calibrate, sketch
from embedlens.neighbors.graph import Neighbors
from embedlens.neighbors.partition import Partition, partition, region_count
from embedlens.neighbors.plane import plane_neighbors, suits_plane_search
from embedlens.neighbors.scan import Found, Queries, scan
from embedlens.numerics.memory import require_memory
from embedlens.numerics.pca import PCA
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.space import Space

MIN_RECALL = 0.99

_CHEAP_PRODUCTS = 5e9  # rows² × columns that a brute-force search does in about 0.1 core-seconds
_FEW_COLUMNS = 8  # up to here, ruling regions out exactly is as fast as guessing


class Searcher:
    """Searches distinct rows. What a query finds depends on the data and that query alone."""

    def __init__(self, space: Space, exact: bool | None = None) -> None:
        n, columns = space.exact.shape
        self.space = space
        is_cheap = columns <= _FEW_COLUMNS or n * n * columns <= _CHEAP_PRODUCTS
        self.exact = n <= SAMPLE_SIZE or (is_cheap if exact is None else exact)
        self._budgets: dict[int, Budget] = {}

    def among_themselves(
        self, k: int, rows: np.ndarray | None = None, progress: Progress = silent
    ) -> Neighbors:
        """The k nearest others of the searched rows, or only of `rows`."""
        data = self.space.exact
        n = len(data if rows is None else rows)
        require_memory(8 * n * k, f"Finding {k:,} neighbours of {n:,} cells", "Ask for fewer neighbours.")
        if k == 0:
            return Neighbors(np.empty((n, 0), np.int32), np.empty((n, 0), np.float32))
        if self.exact and suits_plane_search(data, k, n):
            return self._neighbors(Found(*plane_neighbors(data, k, rows)), 1.0)
        queries = self._own(rows)
        if self.exact:
            too_few_to_repay_regions = n <= 2 * region_count(len(data))
            regions = partition(self._points, 1) if too_few_to_repay_regions else self._regions
            return self._neighbors(scan(regions, data, queries, k, progress=progress), 1.0)
        budget = self._budget(k)
        while True:
            found = self._scan(queries, k, budget, progress)
            on_sample = (
                found.indices[budget.sample]
                if rows is None
                else self._scan(self._own(budget.sample), k, budget).indices
            )
            recall = budget.recall(on_sample)
            if recall >= MIN_RECALL or budget.misses_nothing(len(data)):
                return self._neighbors(found, recall)
            budget = budget.widened()

    def query(self, new: Space, k: int) -> Neighbors:
        """The k nearest searched rows of each new row."""
        queries = Queries(
            new.exact, self._project(self.space.to_fast(new.exact)), np.full(len(new), -1, np.int32)
        )
        if self.exact:
            return self._neighbors(scan(self._regions, self.space.exact, queries, k), 1.0)
        return self._neighbors(self._scan(queries, k, self._budget(k)), np.nan)

    def drop_regions(self) -> None:
        """Free the index, which is as large as the data. A later search builds the same one again."""
        vars(self).pop("_regions", None)

    def _scan(self, queries: Queries, k: int, budget: Budget, progress: Progress = silent) -> Found:
        return scan(
            self._regions,
            self.space.exact,
            queries,
            k,
            reach=budget.reach,
            stops=budget.stops,
            keep=budget.keep,
            progress=progress,
        )

    def _neighbors(self, found: Found, recall: float) -> Neighbors:
        is_euclidean = self.space.metric == "euclidean"
        distances = found.distances if is_euclidean else self.space.to_metric(found.distances**2)
        return Neighbors(found.indices, distances, recall, self.exact)

    def _budget(self, k: int) -> Budget:
        if k not in self._budgets:
            self._budgets[k] = calibrate(self.space, self._regions, self._points, min(k, len(self.space) - 1))
        return self._budgets[k]

    def _own(self, rows: np.ndarray | None) -> Queries:
        return Queries.own(self.space, self._points, rows)

    def _project(self, points: np.ndarray) -> np.ndarray:
        return points if self._sketch is None else self._sketch.transform(points)

    @cached_property
    def _sketch(self) -> PCA | None:
        return None if self.exact else sketch(self.space.fast)

    @cached_property
    def _points(self) -> np.ndarray:
        return self._project(self.space.fast)

    @cached_property
    def _regions(self) -> Partition:
        return partition(self._points, region_count(len(self.space)))
