"""The gap test: does the reference separate two sets of cells?"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from embedlens.findings.groups import Groups, components, distance_from_middle, thin
from embedlens.findings.record import Gap
from embedlens.findings.thresholds import (
    DEEP_VALLEY,
    FEW_LINKS,
    MIN_CELLS,
    NO_VALLEY,
    SOME_LINKS,
    VALLEY_NOISE,
    WIDE_NECK,
)
from embedlens.numerics.space import Space
from embedlens.numerics.threads import parallel_map

_VALLEY_SAMPLE = 1500  # cells a set; the density is then good to about 4%
_FAR_OUTLIER = 20  # times the median distance from the middle; such a cell would turn the line
_MIN_NECK_LINKS = 30
# Densities are binned in units of their own bandwidth, so that one matrix smooths every pair's.
_GRID = np.linspace(-10, 10, 81)
_SMOOTHING = np.exp(-0.5 * np.subtract.outer(_GRID, _GRID) ** 2)


@dataclass(frozen=True)
class Gaps:
    """The gap test of every pair of some groups, as symmetric matrices."""

    sizes: np.ndarray
    verdict: np.ndarray
    connectivity: np.ndarray
    valley: np.ndarray
    neck: np.ndarray

    @classmethod
    def between(cls, groups: Groups, space: Space, indices: np.ndarray) -> "Gaps":
        connectivity = groups.connectivity(indices).toarray()
        valley = valleys(groups, space.exact)
        neck = _necks(groups, space, indices, connectivity)
        smaller = np.minimum.outer(groups.sizes, groups.sizes)
        few_links, is_deep = connectivity < FEW_LINKS, is_deep_valley(valley, smaller)
        rules = {
            "too few cells": smaller < MIN_CELLS,
            "continuous": is_sheet(connectivity, neck)
            | ((connectivity >= SOME_LINKS) & (valley >= NO_VALLEY)),
            "separate": (few_links & is_deep) | _never_meet(groups, indices, (connectivity == 0) & ~is_deep),
        }
        verdict = np.select(list(rules.values()), list(rules), "unclear")
        return cls(groups.sizes, verdict, connectivity, valley, neck)

    def __getitem__(self, pair: tuple[Any, Any]) -> Gap:
        values = (float(matrix[pair]) for matrix in (self.connectivity, self.valley, self.neck))
        return Gap(str(self.verdict[pair]), int(self.sizes[pair[0]]), int(self.sizes[pair[1]]), *values)


def with_allowance(valley: Any, n_smaller: Any) -> Any:
    """Less what chance may have dug: a clustering cuts a continuum wherever its sample is thinnest."""
    return valley * (1 + VALLEY_NOISE / np.sqrt(n_smaller))


def is_deep_valley(valley: Any, n_smaller: Any) -> Any:
    return with_allowance(valley, n_smaller) < DEEP_VALLEY


def is_sheet(connectivity: Any, neck: Any) -> Any:
    """Whether two sets join at full width like parts of a thin sheet, which no straight line need follow.

    Few of a sheet's cells lie near any cut. In a compact cloud, a wide neck comes with many links.
    """
    return neck >= np.maximum(WIDE_NECK, connectivity / FEW_LINKS)


def radii(space: Space, indices: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The distance from each of these cells to its last neighbour."""
    offsets = np.subtract(space.exact[rows], space.exact[indices[rows, -1]], dtype=np.float64)
    return np.sqrt(np.einsum("ij,ij->i", offsets, offsets))


def median_radius(space: Space, indices: np.ndarray, rows: np.ndarray) -> float:
    return float(np.median(radii(space, indices, thin(rows, _VALLEY_SAMPLE))))


def _never_meet(groups: Groups, indices: np.ndarray, doubtful: np.ndarray) -> np.ndarray:
    """Of the doubtful pairs, those that no chain of neighbours joins, such as two nested rings."""
    if not np.triu(doubtful, 1).any():
        return np.zeros_like(doubtful)
    component = components(indices)
    counts = [np.bincount(component[rows]) for rows in groups.members]
    home = np.array([count.argmax() for count in counts])
    # Many copies of each cell break the graph into crumbs, which says nothing of gaps.
    holds_together = np.array([count.max() for count in counts]) > groups.sizes / 2
    return doubtful & np.not_equal.outer(home, home) & np.logical_and.outer(holds_together, holds_together)


def valleys(groups: Groups, points: np.ndarray) -> np.ndarray:
    """How far the density of each pair's cells dips, along the line between the two centroids."""
    samples = [_valley_sample(points, rows) for rows in groups.members]
    centroids = np.array([points[rows].mean(axis=0, dtype=np.float64) for rows in samples])
    codes = range(len(groups))

    def project(a: int) -> np.ndarray:
        """Row b: group a's cells on the line towards group b, measured from halfway between them."""
        lines = centroids - centroids[a]
        lengths = np.linalg.norm(lines, axis=1, keepdims=True)
        lines /= np.where(lengths > 0, lengths, 1)
        offsets = points[samples[a]] - centroids[a]
        # Cells pull their own centroid their way, which in many dimensions digs a valley in a small sample.
        own_pull = np.vdot(offsets, offsets) / len(offsets) / max(1, len(offsets) - 1)
        shift = np.minimum(own_pull / np.where(lengths > 0, lengths, 1), lengths / 2)
        return lines @ offsets.T + (shift - lengths / 2)

    def summarise(a: int) -> tuple[np.ndarray, np.ndarray]:
        places = project(a)
        return np.median(places, axis=1), places.var(axis=1) * places.shape[1]

    medians, squares = (np.array(part) for part in zip(*parallel_map(summarise, codes), strict=True))
    counts = np.array([len(rows) for rows in samples])
    pooled = np.add.outer(counts, counts)
    apart = np.abs(medians + medians.T)  # group b's line towards a points the other way
    silverman = 1.06 * np.sqrt((squares + squares.T) / pooled) * pooled**-0.2
    bandwidth = np.maximum(apart / 8, silverman)
    bandwidth[bandwidth == 0] = 1
    middle = (medians - medians.T) / 2

    def density(a: int) -> np.ndarray:
        places = (project(a) - middle[a, :, None]) / bandwidth[a, :, None]
        return _histograms(places) @ _SMOOTHING * (groups.sizes[a] / counts[a])

    one_side = np.array(parallel_map(density, codes))
    return _lowest_dip(one_side + one_side.transpose(1, 0, 2)[..., ::-1], apart / bandwidth / 2)


def _valley_sample(points: np.ndarray, members: np.ndarray) -> np.ndarray:
    rows = thin(members, _VALLEY_SAMPLE)
    distances = distance_from_middle(points[rows].astype(np.float64))
    return rows[distances <= (_FAR_OUTLIER * np.median(distances) or np.inf)]


def _histograms(places: np.ndarray) -> np.ndarray:
    """Each row's counts at the nearest grid points. Places beyond the grid are left out."""
    width = len(_GRID) + 2
    bins = np.clip((places - _GRID[0]) / (_GRID[1] - _GRID[0]) + 1.5, 0, width - 1).astype(np.intp)
    bins += width * np.arange(len(places))[:, None]
    return np.bincount(bins.ravel(), minlength=width * len(places)).reshape(-1, width)[:, 1:-1]


def _lowest_dip(density: np.ndarray, half_width: np.ndarray) -> np.ndarray:
    """The least ratio, within `half_width` of the middle, of a density to the lower peak on either side."""
    left = np.maximum.accumulate(density, axis=-1)
    right = np.maximum.accumulate(density[..., ::-1], axis=-1)[..., ::-1]
    peak = np.minimum(left, right)
    between = (np.abs(_GRID) <= half_width[..., None]) & (peak > 0)
    return np.divide(density, peak, out=np.ones_like(density), where=between).min(axis=-1)


def _necks(groups: Groups, space: Space, indices: np.ndarray, connectivity: np.ndarray) -> np.ndarray:
    """The neck of each pair that has few links. NaN elsewhere, where the links speak for themselves."""
    necks = np.where(connectivity < FEW_LINKS, 0.0, np.nan)
    links = connectivity * 2 * indices.shape[1] * np.minimum.outer(groups.sizes, groups.sizes)
    order = np.argsort(np.argsort(groups.sizes, kind="stable"))
    wanted = (necks == 0) & (links >= _MIN_NECK_LINKS) & np.less.outer(order, order)

    def measure(small: int) -> None:
        neighbors = indices.take(groups.members[small], axis=0)
        codes = groups.codes.take(neighbors)
        inside = np.where(codes == small, groups.places.take(neighbors), -1)
        # A cell with hardly a neighbour in its own set is mislabelled, not on its border.
        attached = (inside >= 0).mean(axis=1) >= 0.25
        spacing = median_radius(space, indices, groups.members[small])
        for large in np.flatnonzero(wanted[small]):
            leaving = np.count_nonzero(codes == large, axis=1) * attached
            if leaving.sum() >= _MIN_NECK_LINKS:
                # Links grow longer where cells thin out, which would hide the thinning.
                at_border = median_radius(space, indices, groups.members[small][leaving > 0])
                thinning = spacing / at_border if at_border > spacing else 1
                necks[small, large] = necks[large, small] = _neck(leaving, inside) * thinning

    parallel_map(measure, np.flatnonzero(wanted.any(axis=1)).tolist())
    return necks


def _neck(leaving: np.ndarray, inside: np.ndarray) -> float:
    """Links that leave a set, over the most that a wave sent back through the set crosses in one step.

    `inside` is the set's own neighbour table, with -1 for neighbours outside it.
    """
    wave = np.flatnonzero(leaving)
    unreached = np.append(leaving == 0, False)
    last_visit = np.empty(len(inside), np.intp)
    widest = 0
    while len(wave):
        ahead = inside.take(wave, axis=0).ravel()
        ahead = ahead[unreached.take(ahead)]
        widest = max(widest, len(ahead))
        visits = np.arange(len(ahead))
        last_visit[ahead] = visits
        wave = ahead[last_visit[ahead] == visits]  # each cell once, without a sort
        unreached[wave] = False
    if unreached.sum() > len(inside) / 2:  # the links leave from a stray clump, not from the body
        return 0.0
    return float(leaving.sum() / max(widest, leaving.sum()))
