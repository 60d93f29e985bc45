"""Exact ranks of chosen rows among all rows, with no n × n matrix."""

from collections.abc import Sequence

import numpy as np

from embedlens.measures.rank_kernels import (
    BinBuffers,
    Collected,
    RankTargets,
    collect,
    count_copies,
    count_nearer,
    set_targets,
)
from embedlens.neighbors.ivf import inverted_lists, list_count
from embedlens.neighbors.panels import QUAD, pack
from embedlens.numerics.distinct import distinct_rows
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.simd import WIDTH
from embedlens.numerics.space import Space
from embedlens.numerics.threads import map_tiles, tiles

_BATCH = 64  # queries that share one reading of the data
_ROOM = 4096  # panels that a query collects before they are counted
_MANY_COPIES = 128  # this many copies of a row are counted at one stroke
_PRODUCTS_A_TILE = 2**31  # about 0.1 s, which keeps Ctrl-C prompt


class Ranker:
    """Ranks by float64 distance and then by row number. The nearest other row has rank 1."""

    def __init__(self, space: Space, n_queries: int) -> None:
        self._space = space
        self._copy_sets = _copy_sets(space.exact)
        is_listed = np.ones(len(space), bool)
        for copies in self._copy_sets:
            is_listed[copies] = False
        listed = np.flatnonzero(is_listed).astype(np.int32)
        # Cutting the data finer pays only while the queries outnumber the lists by far.
        n_lists = min(list_count(len(listed)), n_queries // 8 + 1)
        lists = inverted_lists(space.fast[listed] if self._copy_sets else space.fast, n_lists)
        self._list_of = lists.list_of[np.cumsum(is_listed) - 1]
        self._panels, self._row_in_slot = lists.panels, listed[lists.row_in_slot]
        self._first_panel = np.unique(lists.first_panel).astype(np.int64)
        self._boxes = _boxes(lists.panels, self._first_panel)
        self._resolution = space.scale**2 / 4 if _is_whole(space.exact) else 0.0

    def ranks(
        self, rows: np.ndarray, tables: Sequence[np.ndarray], progress: Progress = silent
    ) -> list[np.ndarray]:
        """For each table, the rank of table[i, j] as seen from rows[i]. One pass serves all the tables."""
        order = np.argsort(self._list_of[rows], kind="stable")
        results = [np.empty(table.shape, np.int32) for table in tables]
        edges = np.cumsum([0, *(table.shape[1] for table in tables)])

        def rank_tile(start: int, stop: int) -> None:
            lines = order[start:stop]
            wanted = np.concatenate([table[lines] for table in tables], axis=1, dtype=np.int32)
            found = self._rank(rows[lines].astype(np.int32), wanted)
            for result, left, right in zip(results, edges, edges[1:], strict=False):
                result[lines] = found[:, left:right]
            progress("exact ranks", stop, len(rows))

        work = len(self._space) * (self._space.exact.shape[1] + 8) + 500 * int(edges[-1])
        batches = np.clip(_PRODUCTS_A_TILE // (work * _BATCH), 1, len(rows) // (8 * _BATCH) + 1)
        map_tiles(rank_tile, len(rows), int(batches) * _BATCH)
        return results

    def _rank(self, queries: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Overwrite the rows in `wanted` with their ranks."""
        space = self._space
        targets, collected, scratch = self._buffers(wanted.shape[1])
        slot_of = np.zeros(len(space), np.uint32)
        masks, visitors = np.empty(_BATCH, np.int64), np.empty(_BATCH + QUAD, np.uint32)
        points = space.fast[queries]
        noise = np.linalg.norm(points.astype(np.float64), axis=1) * 2.0**-22 + 1e-17
        lists = self._panels, self._first_panel, self._boxes
        for start, stop in tiles(len(queries), _BATCH):
            batch, slots = queries[start:stop], wanted[start:stop]
            set_targets(space.exact, space.scale, batch, noise[start:stop], slots, slot_of, targets)
            group = 0
            while group < len(self._boxes):
                group = collect(
                    group, *lists, points[start:stop], targets.limit, masks, visitors, collected, _ROOM
                )
                count_nearer(
                    space.exact, self._row_in_slot, self._resolution, batch, targets, collected, scratch
                )
            for copies in self._copy_sets:
                count_copies(space.exact, batch, targets, copies)
            slots[:] = targets.ranks.take(slots)
        return wanted

    def _buffers(self, width: int) -> tuple[RankTargets, Collected, BinBuffers]:
        targets = RankTargets(
            sizes=np.empty(_BATCH, np.int64),
            rows=np.empty((_BATCH, width), np.int32),
            squared=np.empty((_BATCH, width)),
            low=np.empty((_BATCH, width), np.float32),
            high=np.empty((_BATCH, width), np.float32),
            limit=np.empty(_BATCH, np.float32),
            ranks=np.empty((_BATCH, width), np.int32),
        )
        largest_group = np.diff(self._first_panel[::WIDTH], append=self._first_panel[-1]).max()
        panels = int(min(_ROOM + largest_group, len(self._panels)) + 1) | 1  # odd: lines share no cache set
        collected = Collected(
            sizes=np.zeros(_BATCH, np.int64),
            panels=np.empty((_BATCH, panels), np.int32),
            keys=np.empty((_BATCH, panels * WIDTH), np.float32),
        )
        bins, entries = min(4096, 256 + 8 * width, len(self._space)) + WIDTH, (panels + 1) * WIDTH
        scratch = BinBuffers(
            counts=np.empty(bins, np.uint32),
            below=np.empty(bins, np.uint32),
            cursor=np.zeros(bins, np.uint32),
            first_bin=np.empty(width, np.uint32),
            last_bin=np.empty(width, np.uint32),
            bins=np.empty(entries, np.uint32),
            doubtful=np.empty(entries, np.uint32),
            keys=np.empty(entries, np.float32),
            rows=np.empty(entries, np.int32),
            squared=np.empty(entries),
        )
        return targets, collected, scratch


def _copy_sets(exact: np.ndarray) -> list[np.ndarray]:
    """The later copies of each row that has many."""
    value_of = distinct_rows(exact).inverse
    repeated = np.flatnonzero(np.bincount(value_of)[value_of] > _MANY_COPIES).astype(np.int32)
    repeated = repeated[np.argsort(value_of[repeated], kind="stable")]
    starts = np.flatnonzero(np.diff(value_of[repeated], prepend=-1))
    return [copies[1:] for copies in np.split(repeated, starts)[1:]]


def _boxes(panels: np.ndarray, first_panel: np.ndarray) -> np.ndarray:
    """Each list's least and greatest values, as groups × columns × 2 × WIDTH. Padding is NaN."""
    corners = [
        pack(extreme.reduce(extreme.reduceat(panels, first_panel[:-1]), 2), np.arange(len(first_panel) - 1))
        for extreme in (np.fmin, np.fmax)
    ]
    return np.stack(corners, axis=2)


def _is_whole(exact: np.ndarray) -> bool:
    return all((exact[a:b] == np.rint(exact[a:b])).all() for a, b in tiles(len(exact), 1024))
