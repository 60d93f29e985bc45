"""How far an approximate search must look, read off the true neighbours of a sample."""

from dataclasses import dataclass, replace

import numpy as np

from embedlens.neighbors.panels import all_distances
from embedlens.neighbors.partition import Partition, partition
from embedlens.neighbors.scan import Queries, scan
from embedlens.numerics.pca import PCA, rough_axes
from embedlens.numerics.random import generator
from embedlens.numerics.space import Space
from embedlens.numerics.threads import map_tiles

SAMPLE_SIZE = 512

# Share of the sample's neighbours that may be at risk. Fewer are lost, as limits tighten only gradually.
_AT_RISK = 0.008
_SURE_IN_EVERY_ROW = 0.25
_BEYOND_THE_TOUR = 0.001
_SKETCH_COLUMNS = 128
_SKETCH_ROWS = 3000
_SKETCH_SHARE = 0.8  # of the variance; with less, too many candidates would need checking in full
_MOST_CANDIDATES = 8  # times k, in the first guess


@dataclass(frozen=True)
class Budget:
    reach: float
    keep: int  # candidates from a sketch that are checked against all columns
    stops: int | None  # regions that are considered at all
    sample: np.ndarray
    truth: np.ndarray  # the sample's exact neighbours

    def recall(self, found: np.ndarray) -> float:
        return float((_ranks_among(self.truth, found) > 0).mean())

    def misses_nothing(self, n: int) -> bool:
        return self.reach >= 1 and self.stops is None and not 0 < self.keep < n

    def widened(self) -> "Budget":
        return replace(self, reach=min(1.0, 1.2 * self.reach + 0.01), keep=self.keep * 2, stops=None)


def sketch(points: np.ndarray) -> PCA | None:
    """Leading components in which to find candidates, if the data is wide and they hold most of it."""
    if points.shape[1] < 3 * _SKETCH_COLUMNS or len(points) < 2 * _SKETCH_ROWS:
        return None
    rows = generator("sketch").choice(len(points), _SKETCH_ROWS, replace=False)
    fitted = rough_axes(points[rows], _SKETCH_COLUMNS)
    return fitted if fitted.variance.sum() >= _SKETCH_SHARE * fitted.total_variance else None


def calibrate(space: Space, regions: Partition, points: np.ndarray, k: int) -> Budget:
    rows = generator("recall sample").choice(len(space), SAMPLE_SIZE, replace=False)
    sample, everything = Queries.own(space, points, rows), regions.as_one_region()
    if points is space.fast:
        truth = scan(everything, space.exact, sample, k).indices
        return Budget(
            _reach(regions, points, sample, truth, truth[:, -1], _AT_RISK),
            0,
            _stops(regions, rows, truth),
            rows,
            truth,
        )

    truth = scan(partition(space.fast, 1), space.exact, Queries.own(space, space.fast, rows), k).indices
    sketched, most = Space.of(points), min(_MOST_CANDIDATES * max(k, 15), len(space) - 1)
    candidates = scan(everything, sketched.exact, Queries.own(sketched, points, rows), most).indices
    ranks = _ranks_among(truth, candidates)
    keep = max(k, int(np.quantile(np.where(ranks > 0, ranks, most), 1 - _AT_RISK / 2)))
    return Budget(
        _reach(regions, points, sample, truth, candidates[:, keep - 1], _AT_RISK / 2),
        keep,
        _stops(regions, rows, truth),
        rows,
        truth,
    )


def _ranks_among(truth: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Each true neighbour's place in its row of `found`, from 1; 0 if it is not there."""
    row_bits = np.arange(len(truth))[:, None] << 32
    wanted, keys = truth + row_bits, (found + row_bits).ravel()
    order = np.argsort(keys)
    at = order.take(np.searchsorted(keys[order], wanted), mode="clip")
    return np.where(keys[at] == wanted, at % found.shape[1] + 1, 0)


def _stops(regions: Partition, rows: np.ndarray, truth: np.ndarray) -> int:
    """Enough regions, in order of distance from a row's own, for nearly every true neighbour."""
    between = all_distances(regions.centres[regions.region_of[rows]], regions.centre_panels())
    tours = np.argsort(between[:, : len(regions.centres)], axis=1)
    needed = np.quantile(_ranks_among(regions.region_of[truth], tours), 1 - _BEYOND_THE_TOUR)
    sizes = np.sort(np.bincount(regions.region_of, minlength=len(regions.centres)))
    return max(
        int(1.2 * needed), 1 + int(np.searchsorted(sizes.cumsum(), truth.shape[1] + 2))
    )  # k rows, anywhere


def _reach(
    regions: Partition,
    points: np.ndarray,
    sample: Queries,
    truth: np.ndarray,
    farthest: np.ndarray,
    at_risk: float,
) -> float:
    """The least reach at which the regions of all but a share of the true neighbours are sure of a visit."""

    def needed(start: int, stop: int) -> np.ndarray:
        queries, home = (
            sample.points[start:stop],
            regions.centres[regions.region_of[sample.own_rows[start:stop]]],
        )
        across = regions.centres[regions.region_of[truth[start:stop]]] - home[:, None]
        gap = np.sqrt(np.einsum("qkc,qkc->qk", across, across))
        to_plane = gap / 2 - np.einsum("qkc,qc->qk", across, queries - home) / np.maximum(gap, 1e-30)
        radius = np.linalg.norm(points[farthest[start:stop]] - queries, axis=1, keepdims=True)
        return to_plane / np.maximum(radius, 1e-30)

    reaches = np.vstack(map_tiles(needed, len(truth), 32))
    # In noise, a few rows bear all the loss, and the sample holds too few of them to tell their share.
    for_the_worst_row = np.quantile(reaches, _SURE_IN_EVERY_ROW, axis=1).max()
    return float(np.clip(max(np.quantile(reaches, 1 - at_risk), for_the_worst_row), 0, 1))
