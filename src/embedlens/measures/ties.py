"""Neighbours and ranks in which ties do not follow the order of the rows.

Files are often sorted by label or batch. If the lower row won every tie, discrete data would take its
neighbours from the first label. Instead, cells are shuffled once by a hash of their values, and the cell that
comes first in that shuffle wins: in the reference and in every layout alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from embedlens.measures.ranks import Ranker
from embedlens.neighbors import Neighbors, search
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.random import generator, mix
from embedlens.numerics.space import Space
from embedlens.numerics.threads import map_tiles


@dataclass(frozen=True)
class TieOrder:
    """A permutation of the cells, both ways. The lower place wins a tie."""

    row_at: np.ndarray
    place_of: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, annotations: Sequence[np.ndarray] = ()) -> Self:
        """The same order of cells however their rows are sorted.

        Copies have one hash, so they are told apart by their `annotations` (codes of labels and batches).
        Each kind of copy is spread evenly over the order, so that the first few represent them all.
        """
        hashes = _row_hashes(values)
        _, value_of, n_equal = np.unique(hashes, return_inverse=True, return_counts=True)
        copies = np.flatnonzero(n_equal[value_of] > 1)
        for codes in annotations:
            hashes[copies] = mix(hashes[copies], codes[copies] + 1)
        keys = hashes / 2.0**64
        copies = copies[np.argsort(hashes[copies], kind="stable")]
        _, starts, sizes = np.unique(hashes[copies], return_index=True, return_counts=True)
        n_earlier = np.arange(len(copies)) - starts.repeat(sizes)
        keys[copies] = (n_earlier + keys[copies]) / sizes.repeat(sizes)
        row_at = np.argsort(keys).astype(np.int32)
        place_of = np.empty_like(row_at)
        place_of[row_at] = np.arange(len(row_at))
        return cls(row_at, place_of)

    def nearest_in(self, graph: Neighbors, rows: np.ndarray, k: int) -> Neighbors:
        """The first k neighbours of `rows` in a finished graph, with its ties put in this order."""
        head = graph.distances[rows, : k + 1]
        indices = graph.indices[rows, :k]
        tied = tied_lines(head)
        candidates = graph.indices[rows[tied]]
        columns = np.lexsort((self.place_of[candidates], graph.distances[rows[tied]]))
        indices[tied] = np.take_along_axis(candidates, columns[:, :k], axis=1)
        return Neighbors(indices, np.ascontiguousarray(head[:, :k]), graph.recall, graph.exact)


def tied_lines(distances: np.ndarray) -> np.ndarray:
    """The lines of a table of rising distances in which two are equal."""
    return np.flatnonzero((distances[:, 1:] == distances[:, :-1]).any(axis=1))


def _row_hashes(values: np.ndarray) -> np.ndarray:
    multipliers = generator("tie order").integers(2**64, size=values[0].nbytes // 4, dtype=np.uint64)

    def hash_tile(start: int, stop: int) -> np.ndarray:
        words = np.ascontiguousarray(values[start:stop] + 0).view(np.uint32)  # adding 0 turns −0.0 into 0.0
        return mix(words.astype(np.uint64) @ multipliers, np.zeros(1))

    return np.concatenate(map_tiles(hash_tile, len(values), 1 + 2**18 // len(multipliers)))


class ShuffledSpace:
    """Searches and ranks a copy of a space that is stored in tie order. Row numbers are the original ones."""

    def __init__(self, space: Space, order: TieOrder) -> None:
        self.space, self.order = space.take(order.row_at), order
        self._ranker: Ranker | None = None

    def nearest(
        self, rows: np.ndarray, k: int, progress: Progress = silent, exact: bool | None = True
    ) -> Neighbors:
        """The k nearest others of `rows`, which are distinct."""
        places = self.order.place_of[rows]
        if len(rows) < len(self.space):
            found = search(self.space, k, exact=exact, rows=places, progress=progress)
            indices, distances = found.indices, found.distances
        else:
            found = search(self.space, k, exact=exact, progress=progress)
            indices, distances = found.indices.take(places, axis=0), found.distances.take(places, axis=0)
        return Neighbors(self.order.row_at.take(indices), distances, found.recall, found.exact)

    def ranks(
        self, rows: np.ndarray, tables: Sequence[np.ndarray], progress: Progress = silent
    ) -> list[np.ndarray]:
        """For each table, the exact rank of table[i, j] as seen from rows[i]."""
        place_of = self.order.place_of
        self._ranker = self._ranker or Ranker(self.space, len(rows))
        return self._ranker.ranks(place_of[rows], [place_of.take(table) for table in tables], progress)
