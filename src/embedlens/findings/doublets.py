"""Doublets: a mixture of two separate clusters, with no genes of its own, and deeper than either."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from embedlens.findings.genes import GeneSample, Profile
from embedlens.findings.groups import Groups
from embedlens.findings.leiden import by_size, leiden
from embedlens.findings.thresholds import (
    CHOSEN_DOUBLET_DEPTH,
    DOUBLET_DEPTH,
    DOUBLET_MISFIT,
    DOUBLET_SHARE,
    MAX_PAIRED_GROUPS,
    MIN_TESTED_CELLS,
    RESOLUTION,
    SOME_LINKS,
    SUSPECT_DEPTH,
)
from embedlens.neighbors import search
from embedlens.numerics.space import Space
from embedlens.numerics.threads import parallel_map

_SHALLOWER = 1.15  # a cluster that is as deep as the suspects may be doublets itself


@dataclass(frozen=True)
class Doublets:
    parents: tuple[str, str]  # the clusters that they are made of
    depth: float  # their median
    parents_depth: float


@dataclass(frozen=True)
class DoubletTest:
    indices: np.ndarray
    genes: GeneSample
    clusters: Groups
    means: np.ndarray  # folds × clusters × genes, times `scale`
    scale: np.ndarray  # so that no abundant gene dominates
    depths: np.ndarray

    @classmethod
    def of(cls, indices: np.ndarray, genes: GeneSample, clusters: Groups) -> "DoubletTest | None":
        """None where there are no two clusters to mix."""
        clusters = clusters.largest(MAX_PAIRED_GROUPS, MIN_TESTED_CELLS)
        if len(clusters) < 2:
            return None
        profiles = [genes.profile(rows) for rows in clusters.members]
        means = np.stack([_fold_means(profile) for profile in profiles], axis=1)
        highest = means.max(axis=(0, 1))
        scale = 1 / np.sqrt(highest + highest.mean())
        depths = np.array([np.median(profile.depth) for profile in profiles])
        return cls(indices, genes, clusters, means * scale, scale, depths)

    def __call__(self, rows: np.ndarray) -> Doublets | None:
        if len(rows) < MIN_TESTED_CELLS:
            return None
        clusters, profile = self.clusters, self.genes.profile(rows)
        depth = float(np.median(profile.depth))
        inside = np.bincount(clusters.codes[rows] + 1, minlength=len(clusters) + 1)[1:]
        candidates = np.flatnonzero((inside < clusters.sizes / 2) & (_SHALLOWER * self.depths < depth))
        if len(candidates) < 2 or depth < DOUBLET_DEPTH * self.depths[candidates].min():
            return None
        # Products across the two folds are free of sampling noise.
        offsets = self.means - (_fold_means(profile) * self.scale)[:, None]
        products = (offsets[0] @ offsets[1].T).astype(np.float64)
        # If a shallower or far larger cluster matches alone, these are its deep cells, or a step on a path.
        rivals = np.union1d(
            candidates, np.flatnonzero((inside < clusters.sizes / 2) & (clusters.sizes > 3 * len(rows)))
        )
        mixture = _two_sided_mixture(
            (products + products.T)[np.ix_(candidates, candidates)] / 2, products[rivals, rivals].min()
        )
        if mixture is None:
            return None
        shares, ends = mixture
        first, second = candidates[list(ends)]
        parents_depth = float(shares @ self.depths[candidates])
        if depth < DOUBLET_DEPTH * parents_depth:
            return None
        pair = Groups.from_members([clusters.members[first], clusters.members[second]], len(self.indices))
        if pair.connectivity(self.indices)[0, 1] >= SOME_LINKS:
            return None
        return Doublets((clusters.names[first], clusters.names[second]), depth, parents_depth)


def split_off_doublets(space: Space, indices: np.ndarray, genes: GeneSample, codes: np.ndarray) -> np.ndarray:
    """Give doublets clusters of their own: in the graph of all cells they cling to one parent.

    The cells that are deep for their cluster are clustered alone, and each such cluster is tested. A doublet
    score would not do for choosing them: it is low wherever doublets outnumber the simulated ones.
    """
    clusters, depth = Groups.numbered(codes), genes.expression.depth
    test = DoubletTest.of(indices, genes, clusters)
    usual = np.array([np.median(depth[rows]) for rows in clusters.members])
    suspects = np.flatnonzero(depth > SUSPECT_DEPTH * usual[codes])
    if test is None or len(suspects) <= MIN_TESTED_CELLS:
        return codes
    kinds = Groups.numbered(leiden(search(space.take(suspects), MIN_TESTED_CELLS).indices, RESOLUTION))
    sets, codes = [suspects[rows] for rows in kinds.members], codes.copy()
    for rows, found in zip(sets, parallel_map(test, sets), strict=True):
        if found and found.depth >= CHOSEN_DOUBLET_DEPTH * found.parents_depth:
            # A cluster that is mostly these cells goes with them, rather than stay as a remnant.
            taken = np.bincount(clusters.codes[rows], minlength=len(clusters))
            goes_along = (taken > 0) & (clusters.sizes - taken < np.maximum(taken, MIN_TESTED_CELLS))
            codes[rows] = codes[goes_along[clusters.codes]] = codes.max() + 1
    return by_size(codes)


def _two_sided_mixture(products: np.ndarray, nearest: float) -> tuple[np.ndarray, tuple[int, int]] | None:
    """The shares in which some clusters mix to give a set, and the two main ones; None if they do not.

    `products` are those of the offsets from the set to each cluster. `nearest` is the squared distance to
    the best single cluster, which must not match.
    """
    values, vectors = np.linalg.eigh(products)
    root = (vectors * np.sqrt(np.maximum(values, 0) / max(values[-1], 1e-30))).T
    # The added row asks the shares to sum to 1.
    shares = nnls(np.vstack([root, np.ones(len(root))]), np.append(np.zeros(len(root)), 1))[0]
    shares /= shares.sum()
    squares = np.diag(products)
    apart = np.add.outer(squares, squares) - 2 * products
    first, second = np.unravel_index(np.argmax(np.outer(shares, shares) * apart), apart.shape)
    first_share = shares[apart[first] < apart[second]].sum()
    matches = shares @ products @ shares < DOUBLET_MISFIT * (shares @ squares) < nearest
    return (
        (shares, (int(first), int(second)))
        if matches and DOUBLET_SHARE <= first_share <= 1 - DOUBLET_SHARE
        else None
    )


def _fold_means(profile: Profile) -> np.ndarray:
    return profile.sums / profile.sums.sum(axis=1, keepdims=True).clip(1e-9)
