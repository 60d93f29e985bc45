"""An inverted file (IVF): the rows grouped by their nearest k-means centre, each list a run of panels."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from embedlens.neighbors.codes import encode
from embedlens.neighbors.panels import all_distances, nearest_centres, pack
from embedlens.numerics.random import generator
from embedlens.numerics.simd import WIDTH

TRAINING_ROWS = 12  # a list
TRAINING_ROUNDS = 2


class InvertedLists(NamedTuple):
    """Every row is in the list of its nearest centre, which is what lets a search rule lists out."""

    centres: np.ndarray
    centre_panels: np.ndarray
    gaps: np.ndarray  # from each centre to each slot of `centre_panels`
    radii: np.ndarray  # from the centre in each of those slots to its farthest row
    list_of: np.ndarray
    sizes: np.ndarray
    first_panel: np.ndarray  # of each list, and one past the last
    panels: np.ndarray
    row_in_slot: np.ndarray  # −1 for padding

    @property
    def is_coded(self) -> bool:
        return self.panels.dtype == np.int32

    def as_one_list(self) -> "InvertedLists":
        """The same panels with nothing to rule out: a brute-force search."""
        return self._replace(
            centres=self.centres[:1],
            centre_panels=pack(self.centres, np.arange(1)),
            list_of=np.zeros_like(self.list_of),
            sizes=self.sizes.sum(keepdims=True),
            first_panel=self.first_panel[[0, -1]],
        )


def list_count(n: int) -> int:
    """Balances a row's distances to all centres against its scan of the nearest lists."""
    return max(1, min(int(2.5 * np.sqrt(n)), n // 64))


def inverted_lists(points: np.ndarray, n_lists: int, codes: np.ndarray | None = None) -> InvertedLists:
    """Lists of the float32 points or, if they are given, of the points' codes."""
    vectors = points if codes is None else codes
    centres = kmeans(points, n_lists, codes)
    list_of, squared = nearest_centres(vectors, centres)
    sizes = np.bincount(list_of, minlength=len(centres))
    centre_panels = pack(centres, np.arange(len(centres)))
    gaps = np.sqrt(all_distances(centres, centre_panels))
    squared_radii = np.zeros(gaps.shape[1], np.float32)
    np.maximum.at(squared_radii, list_of, squared)
    first_panel = np.concatenate([[0], np.cumsum(-(-sizes // WIDTH))])
    padding_before = first_panel[:-1] * WIDTH - (np.cumsum(sizes) - sizes)
    row_in_slot = np.full(first_panel[-1] * WIDTH, -1, np.int32)
    row_in_slot[np.arange(len(points)) + np.repeat(padding_before, sizes)] = by_list(list_of)
    radii, panels = np.sqrt(squared_radii), pack(vectors, row_in_slot)
    return InvertedLists(
        centres, centre_panels, gaps, radii, list_of, sizes, first_panel, panels, row_in_slot
    )


def by_list(list_of: np.ndarray) -> np.ndarray:
    """The rows in order of their lists. NumPy sorts 16-bit keys in linear time."""
    keys = list_of.astype(np.uint16) if list_of.max() < 2**16 else list_of
    return np.argsort(keys, kind="stable").astype(np.int32)


def kmeans(points: np.ndarray, n_lists: int, codes: np.ndarray | None = None) -> np.ndarray:
    """A few rounds of Lloyd's algorithm on a sample. With `codes`, the centres are coded too."""
    size = min(len(points), n_lists * TRAINING_ROWS)
    rows = generator("k-means sample").choice(len(points), size, replace=False)
    sample = (points if codes is None else codes)[rows]
    centres = sample[:n_lists]
    for _ in range(TRAINING_ROUNDS):
        nearest = nearest_centres(sample, centres)[0]
        _, list_of, sizes = np.unique(nearest, return_inverse=True, return_counts=True)
        shares = (1 / sizes[list_of]).astype(np.float32)
        means = csr_array((shares, (list_of, rows)), (len(sizes), len(points))) @ points
        centres = means if codes is None else encode(means)
    return centres
