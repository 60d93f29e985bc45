"""How far an approximate search must look, read off the true neighbours of a sample."""

from dataclasses import dataclass, replace

import numpy as np

from embedlens.neighbors.partition import Partition, partition
from embedlens.neighbors.scan import Queries, scan
from embedlens.numerics.pca import PCA, pca
from embedlens.numerics.random import generator
from embedlens.numerics.space import Space

SAMPLE_SIZE = 512

# Share of the sample's neighbours that may be at risk. Fewer are lost, as limits tighten only gradually.
_AT_RISK = 0.008
_SKETCH_COLUMNS = 128
_SKETCH_ROWS = 3000
_SKETCH_SHARE = 0.8  # of the variance; with less, too many candidates would need checking in full
_MOST_CANDIDATES = 8  # times k, in the first guess


@dataclass(frozen=True)
class Budget:
    reach: float
    keep: int  # candidates from a sketch that are checked against all columns
    sample: np.ndarray
    truth: np.ndarray  # the sample's exact neighbours

    def recall(self, found: np.ndarray) -> float:
        return float(_matches(self.truth, found).any(axis=2).mean())

    def misses_nothing(self, n: int) -> bool:
        return self.reach >= 1 and not 0 < self.keep < n

    def widened(self) -> "Budget":
        return replace(self, reach=min(1.0, 1.2 * self.reach + 0.01), keep=self.keep * 2)


def sketch(points: np.ndarray) -> PCA | None:
    """Leading components in which to find candidates, if the data is wide and they hold most of it."""
    if points.shape[1] < 3 * _SKETCH_COLUMNS or len(points) < 2 * _SKETCH_ROWS:
        return None
    rows = generator("sketch").choice(len(points), _SKETCH_ROWS, replace=False)
    fitted = pca(points[rows], _SKETCH_COLUMNS)
    return fitted if fitted.variance.sum() >= _SKETCH_SHARE * fitted.total_variance else None


def calibrate(space: Space, regions: Partition, points: np.ndarray, k: int) -> Budget:
    rows = generator("recall sample").choice(len(space), SAMPLE_SIZE, replace=False)
    sample, everything = Queries.own(space, points, rows), regions.as_one_region()
    if points is space.fast:
        truth = scan(everything, space.exact, sample, k).indices
        return Budget(_reach(regions, points, sample, truth, truth[:, -1], _AT_RISK), 0, rows, truth)

    truth = scan(partition(space.fast, 1), space.exact, Queries.own(space, space.fast, rows), k).indices
    sketched, most = Space.of(points), min(_MOST_CANDIDATES * max(k, 15), len(space) - 1)
    candidates = scan(everything, sketched.exact, Queries.own(sketched, points, rows), most).indices
    matches = _matches(truth, candidates)
    ranks = np.where(matches.any(axis=2), matches.argmax(axis=2) + 1, most)
    keep = max(k, int(np.quantile(ranks, 1 - _AT_RISK / 2)))
    return Budget(
        _reach(regions, points, sample, truth, candidates[:, keep - 1], _AT_RISK / 2), keep, rows, truth
    )


def _matches(truth: np.ndarray, found: np.ndarray) -> np.ndarray:
    return truth[:, :, None] == found[:, None, :]


def _reach(
    regions: Partition,
    points: np.ndarray,
    sample: Queries,
    truth: np.ndarray,
    farthest: np.ndarray,
    at_risk: float,
) -> float:
    """The least reach at which the regions of all but a share of the true neighbours are sure of a visit."""
    home = regions.centres[regions.region_of[sample.own_rows]][:, None]
    across = regions.centres[regions.region_of[truth]] - home
    gap = np.sqrt(np.einsum("qkc,qkc->qk", across, across))
    to_plane = gap / 2 - np.einsum("qkc,qkc->qk", across, sample.points[:, None] - home) / np.maximum(
        gap, 1e-30
    )
    radius = np.linalg.norm(points[farthest] - sample.points, axis=1)
    return float(np.clip(np.quantile(to_plane / np.maximum(radius, 1e-30)[:, None], 1 - at_risk), 0, 1))
