"""Dense rows under a metric of the package's own search."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import issparse

from embedlens.neighbors.copies import with_copies
from embedlens.neighbors.graph import Neighbors
from embedlens.neighbors.index import Index
from embedlens.neighbors.searcher import Searcher
from embedlens.neighbors.sparse import DENSE_VALUES
from embedlens.numerics.distinct import distinct_rows
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.space import Space
from embedlens.numerics.threads import tiles

SHARED_K = 90


class DenseIndex(Index):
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
        space, distinct = self.space, distinct_rows(self.space.exact)
        searcher = Searcher(space.take(distinct.first) if distinct.n_copies else space, exact)
        width = min(max(k, SHARED_K) if for_layout and not searcher.exact else k, len(distinct.first) - 1)
        if not distinct.n_copies:
            return searcher.among_themselves(width, rows, progress).trim(k)
        values = None if rows is None else np.unique(distinct.inverse[rows])
        return with_copies(searcher.among_themselves(width, values, progress), space.exact, distinct, rows, k)

    def query(self, new: Any, k: int) -> Neighbors:
        if issparse(new):
            height = max(1, DENSE_VALUES // new.shape[1])
            parts = [self.query(new[a:b].toarray(), k) for a, b in tiles(new.shape[0], height)]
            indices, distances = zip(*((part.indices, part.distances) for part in parts), strict=True)
            return replace(parts[0], indices=np.concatenate(indices), distances=np.concatenate(distances))
        new = new if isinstance(new, Space) else Space.of(new, self.space.metric)
        self._check_query((len(new), new.n_features), k, self.space.n_features)
        return self._searcher.query(new, k)

    @cached_property
    def _searcher(self) -> Searcher:
        return Searcher(self.space)
