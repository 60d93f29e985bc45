"""The two sides of every score: the reference and a layout. Each part is computed when first needed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from embedlens.errors import InputError
from embedlens.measures.sampling import Categories, CellSample, draw_triplets, squared_between
from embedlens.measures.scores import (
    RANK_ALL_UP_TO,
    RANKED_CELLS,
    SAMPLED_CELLS,
    SCORE_ALL_UP_TO,
    ScoringOptions,
)
from embedlens.measures.ties import ShuffledSpace, TieOrder, tied_lines
from embedlens.neighbors import Neighbors
from embedlens.numerics.matrix import as_matrix
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.random import generator
from embedlens.numerics.space import Space

MIN_CELLS = 3
TRIPLETS = 20  # a cell


@dataclass(frozen=True)
class HeldOut:
    """Layouts of some cells from one half of the genes, and the same cells in the other half."""

    rows: np.ndarray  # ascending
    layouts: dict[str, np.ndarray]
    other_half: np.ndarray  # its PCs
    metric: str = "euclidean"


class ReferenceSide:
    """The reference, what is known of its cells, and which of them are scored.

    `cells` are scored at the least k. `ranked` are among them, and are also scored at larger k and by far
    ranks, which cost much more. In small data both hold every cell.
    """

    def __init__(
        self,
        space: Space | None,
        graph: Neighbors | None,
        options: ScoringOptions,
        *,
        labels: Any = None,
        clusters: Any = None,
        batch: Any = None,
        depth: np.ndarray | None = None,
        held_out: HeldOut | None = None,
        progress: Progress = silent,
    ) -> None:
        self._space, self.graph, self.options, self.progress = space, graph, options, progress
        self.has_features = space is not None
        self.n = len(space or graph or ())
        if self.n < MIN_CELLS:
            raise InputError(f"Scoring needs at least {MIN_CELLS} cells, and there are {self.n}.")
        options.check(self.n, has_labels=labels is not None)
        self.labels = Categories.of(labels, self.n, "label")
        self.groups = self.labels or Categories.of(clusters, self.n, "cluster")
        self.batches = Categories.of(batch, self.n, "batch")
        self.depth, self.held_out = depth, held_out

        self.notes: list[str] = []
        self.largest_k = min(self.n - 2, graph.k if graph and not space else self.n)
        self.ks = self._possible_ks()
        size = options.sample or (self.n if self.n <= SCORE_ALL_UP_TO else SAMPLED_CELLS)
        self.cells = CellSample.of_all(self.n).subsample(size, self.groups, self.rng("cells"))
        size = options.sample or (self.n if self.n <= RANK_ALL_UP_TO else RANKED_CELLS)
        self.ranked = self.cells.subsample(size, self.groups, self.rng("ranked cells"))
        self.samples = {"cells": self.cells.rows, "ranked_cells": self.ranked.rows}
        self._nearest: dict[int, Neighbors] = {}

    @property
    def space(self) -> Space:
        assert self._space is not None
        return self._space

    def wants(self, *measures: str) -> bool:
        return any(measure in self.options.measures for measure in measures)

    def rng(self, purpose: str) -> np.random.Generator:
        return generator(f"scoring {purpose}", self.options.sample_seed)

    def of_ranked(self, table: np.ndarray) -> np.ndarray:
        """The ranked cells' lines of a table that has a line for each of `cells`, or for them alone."""
        if len(table) == len(self.ranked):
            return table
        return table[np.searchsorted(self.cells.rows, self.ranked.rows)]

    def sample_at(self, k: int) -> CellSample:
        return self.cells if k == self.ks[0] else self.ranked

    def search_size(self, k: int) -> int:
        """The k of the one search that serves every size with the same sample as this one."""
        return self.ks[-1] if self.sample_at(k) is self.ranked else k

    def nearest(self, k: int) -> Neighbors:
        """The true neighbours of `sample_at(k)`: k of them or more."""
        k = self.search_size(k)
        if k not in self._nearest:
            self._nearest[k] = self._find_nearest(self.sample_at(k).rows, k)
        return self._nearest[k]

    def _find_nearest(self, rows: np.ndarray, k: int) -> Neighbors:
        graph = self.graph
        if graph and not self.has_features:
            return self.tie_order.nearest_in(graph, rows, k)
        if not (graph and graph.exact and graph.k > k):
            return self.shuffled.nearest(rows, k, self.progress)
        # An exact graph serves, except where it had to break a tie by its own rule.
        indices, tied = graph.indices[rows, :k], tied_lines(graph.distances[rows, : k + 1])
        if len(tied):
            indices[tied] = self.shuffled.nearest(rows[tied], k, self.progress).indices
        return Neighbors(indices, graph.distances[rows, :k])

    @cached_property
    def tie_order(self) -> TieOrder:
        values = self.graph.distances if self.graph and not self.has_features else self.space.exact
        return TieOrder.of(values, [each.codes for each in (self.labels, self.batches) if each])

    @cached_property
    def shuffled(self) -> ShuffledSpace:
        return ShuffledSpace(self.space, self.tie_order)

    @cached_property
    def partners(self) -> np.ndarray:
        """The other two cells of each ranked cell's triplets: first those that would win a tie."""
        couples = draw_triplets(self.ranked.rows, self.n, TRIPLETS, self.rng("triplets"))
        places = self.tie_order.place_of[couples]
        return self.tie_order.row_at[np.hstack([places.min(axis=0), places.max(axis=0)])]

    @cached_property
    def to_partners(self) -> np.ndarray:
        return squared_between(self.space, self.ranked.rows, self.partners)

    def _possible_ks(self) -> list[int]:
        if too_large := ", ".join(str(k) for k in self.options.k if k > self.largest_k):
            cause = f"{self.n:,} cells allow" if self.largest_k == self.n - 2 else "the given graph holds"
            self.notes.append(f"k = {too_large} was lowered to {self.largest_k}, the most that {cause}.")
        return sorted({min(k, self.largest_k) for k in self.options.k})


class LayoutSide:
    """One seed of one layout. The first seed is the one shown, so it is also scored by label."""

    def __init__(
        self, reference: ReferenceSide, name: str, seed: int | None, rows: Any, is_first: bool
    ) -> None:
        self.reference, self.name, self.seed, self.is_first = reference, name, seed, is_first
        self.space = Space.of(as_matrix(rows, f"Layout {name!r}"))
        if len(self.space) != reference.n:
            raise InputError(
                f"Layout {name!r} has {len(self.space):,} rows, but the reference has {reference.n:,} cells. "
                "Give one row for each cell, in the same order."
            )
        self.shuffled = ShuffledSpace(self.space, reference.tie_order)
        # These are not cached properties, which before Python 3.12 would let one layout compute at a time.
        self._neighbors: dict[int, np.ndarray] = {}
        self._radii: dict[int, np.ndarray] = {}
        self._ranks_of_true: np.ndarray | None = None

    def neighbors(self, k: int) -> np.ndarray:
        """The k drawn neighbours of each cell of `reference.sample_at(k)`."""
        reference = self.reference
        size = reference.search_size(k)
        if size not in self._neighbors:
            found = self.shuffled.nearest(reference.sample_at(k).rows, size)
            self._neighbors[size] = found.indices
            served = [each for each in reference.ks if reference.search_size(each) == size]
            self._radii |= {each: found.distances[:, each - 1].copy() for each in served}
        return self._neighbors[size][:, :k]

    def radii(self, k: int) -> np.ndarray:
        """The same cells' distances to their k-th drawn neighbour."""
        self.neighbors(k)
        return self._radii[k]

    def ranks_of_true(self) -> np.ndarray:
        """Where the true neighbours of the ranked cells, at the largest k, rank in the layout."""
        if self._ranks_of_true is None:
            reference = self.reference
            true = reference.of_ranked(reference.nearest(reference.ks[-1]).indices)
            [self._ranks_of_true] = self.shuffled.ranks(reference.ranked.rows, [true])
        return self._ranks_of_true
