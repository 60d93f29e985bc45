"""The rows cut into k-means regions, each stored as a run of panels."""

from typing import NamedTuple

import numpy as np

from embedlens.neighbors.panels import nearest_slot, pack
from embedlens.numerics.jit import kernel
from embedlens.numerics.random import generator
from embedlens.numerics.simd import WIDTH

_TRAINING_ROWS = 12  # a region
_TRAINING_ROUNDS = 2


class Partition(NamedTuple):
    """Every row lies in the region of its nearest centre, which is what lets a search rule regions out."""

    centres: np.ndarray
    region_of: np.ndarray
    radii: np.ndarray
    first_panel: np.ndarray  # of each region, and one past the last
    panels: np.ndarray
    row_in_slot: np.ndarray  # −1 for padding

    def centre_panels(self) -> np.ndarray:
        return pack(self.centres, np.arange(len(self.centres)))

    def as_one_region(self) -> "Partition":
        """The same panels with nothing to rule out: a brute-force search."""
        return self._replace(
            centres=self.centres[:1],
            region_of=np.zeros_like(self.region_of),
            radii=np.full(1, np.inf, np.float32),
            first_panel=self.first_panel[[0, -1]],
        )


def region_count(n: int) -> int:
    """Balances a row's distances to all centres against its scan of the nearest regions."""
    return max(1, min(int(2.5 * np.sqrt(n)), n // 64))


def partition(points: np.ndarray, n_regions: int) -> Partition:
    centres = _train(points, n_regions)
    region_of = _assign(points, centres)
    sizes = np.bincount(region_of, minlength=len(centres))
    first_panel = np.concatenate([[0], np.cumsum(-(-sizes // WIDTH))])
    row_in_slot = np.full(first_panel[-1] * WIDTH, -1, np.int32)
    squared_radii = np.zeros(len(centres), np.float32)
    _fill_regions(points, centres, region_of, first_panel[:-1] * WIDTH, row_in_slot, squared_radii)
    return Partition(
        centres, region_of, np.sqrt(squared_radii), first_panel, pack(points, row_in_slot), row_in_slot
    )


def _assign(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return nearest_slot(points, pack(centres, np.arange(len(centres))))


def _train(points: np.ndarray, n_regions: int) -> np.ndarray:
    size = min(len(points), n_regions * _TRAINING_ROWS)
    sample = points[generator("regions").choice(len(points), size, replace=False)]
    centres = sample[:n_regions]
    for _ in range(_TRAINING_ROUNDS):
        region_of = _assign(sample, centres)
        order = np.argsort(region_of, kind="stable")
        _, starts, sizes = np.unique(region_of[order], return_index=True, return_counts=True)
        centres = np.add.reduceat(sample[order], starts) / sizes[:, None].astype(np.float32)
    return centres


@kernel
def _fill_regions(
    points: np.ndarray,
    centres: np.ndarray,
    region_of: np.ndarray,
    next_slot: np.ndarray,
    row_in_slot: np.ndarray,
    squared_radii: np.ndarray,
) -> None:
    for row in range(len(points)):
        region = region_of[row]
        row_in_slot[next_slot[region]] = row
        next_slot[region] += 1
        squared = np.float32(0)
        for column in range(points.shape[1]):
            gap = points[row, column] - centres[region, column]
            squared += gap * gap
        squared_radii[region] = max(squared_radii[region], squared)
