"""Technical causes of a difference between two sets of cells: doublets, damage, depth or a batch."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from embedlens.findings.differences import by_category, by_number
from embedlens.findings.evidence import Evidence
from embedlens.findings.genes import Profile
from embedlens.findings.replication import Replication, replicate
from embedlens.findings.thresholds import (
    COINCIDES,
    DOUBLET_DEPTH,
    DOUBLET_MISFIT,
    DOUBLET_SHARE,
    MIN_TESTED_CELLS,
    MITOCHONDRIAL_GAIN,
    MITOCHONDRIAL_RATIO,
    STRONG_REPLICATION,
)


@dataclass(frozen=True)
class Cause:
    name: str  # "doublets", "mitochondrial share", "depth" or "batch"
    side: int | None  # 0 or 1: the set that is at fault, if one is
    values: tuple[float, float] | None = None  # each set's median; for doublets, theirs and their parents'
    parents: tuple[str, ...] = ()  # the clusters that doublets are made of


def technical_cause(
    evidence: Evidence, a: np.ndarray, b: np.ndarray, replication: Replication | None
) -> Cause | None:
    if replication is not None and replication.holds:
        for side, rows in enumerate((a, b)):
            if doublets := as_doublets(evidence, rows, side):
                return doublets
    return (
        _damage(evidence, a, b, replication) or _depth(evidence, a, b, replication) or _batch(evidence, a, b)
    )


def as_doublets(evidence: Evidence, rows: np.ndarray, side: int = 0) -> Cause | None:
    """Doublets are a mixture of separate clusters, with no genes of their own, and deeper than either."""
    if evidence.genes is None or len(rows) < MIN_TESTED_CELLS:
        return None
    view, profile = evidence.cluster_reference, evidence.genes.profile(rows)
    clusters, depth = view.paired, float(np.median(profile.depth))
    if len(clusters) < 2:
        return None
    means, depths, scale = evidence.once(_cluster_means)
    inside = np.bincount(clusters.codes[rows] + 1, minlength=len(clusters) + 1)[1:]
    candidates = np.flatnonzero((inside < clusters.sizes / 2) & (inside < len(rows) / 2) & (depths < depth))
    if len(candidates) < 2 or depth < DOUBLET_DEPTH * depths[candidates].min():
        return None
    offsets = means[:, candidates] - (_fold_means(profile) * scale)[:, None]
    shares, misfit, products = _best_mixture(offsets)
    squares = np.diag(products)
    apart = np.add.outer(squares, squares) - 2 * products
    first, second = np.unravel_index(np.argmax(np.outer(shares, shares) * apart), apart.shape)
    on_first_side = shares[apart[first] < apart[second]].sum()
    parents = candidates[first], candidates[second]
    usual_depth = float(shares @ depths[candidates])
    is_mixture = (
        DOUBLET_SHARE <= on_first_side <= 1 - DOUBLET_SHARE and misfit < DOUBLET_MISFIT * shares @ squares
    )
    if is_mixture and depth >= DOUBLET_DEPTH * usual_depth and view.group_gaps.verdict[parents] == "separate":
        return Cause("doublets", side, (depth, usual_depth), tuple(clusters.names[code] for code in parents))
    return None


def _best_mixture(offsets: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
    """The shares of the mixture nearest to the origin, its squared distance, and the offsets' products.

    `offsets` is folds × parts × genes. Products across the two folds are free of sampling noise.
    """
    across = np.float64(offsets[0] @ offsets[1].T)
    products = (across + across.T) / 2
    values, vectors = np.linalg.eigh(products)
    root = (vectors * np.sqrt(np.maximum(values, 0) / max(values[-1], 1e-30))).T
    # The added row asks the shares to sum to 1.
    shares = nnls(np.vstack([root, np.ones(len(root))]), np.append(np.zeros(len(root)), 1))[0]
    shares /= shares.sum()
    return shares, float(shares @ products @ shares), products


def _cluster_means(evidence: Evidence) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Folds × clusters × genes, scaled so that no abundant gene dominates; the depths; and that scale."""
    assert evidence.genes is not None
    profiles = [evidence.genes.profile(rows) for rows in evidence.cluster_reference.paired.members]
    means = np.stack([_fold_means(profile) for profile in profiles], axis=1)
    highest = means.max(axis=(0, 1))
    scale = 1 / np.sqrt(highest + highest.mean())
    return means * scale, np.array([np.median(profile.depth) for profile in profiles]), scale


def _fold_means(profile: Profile) -> np.ndarray:
    return profile.sums / profile.sums.sum(axis=1, keepdims=True).clip(1e-9)


def _damage(
    evidence: Evidence, a: np.ndarray, b: np.ndarray, replication: Replication | None
) -> Cause | None:
    """A damaged cell loses its cytoplasm, so that its mitochondrial share rises."""
    if "mito_percent" not in evidence.quality:
        return None
    found = by_number("", evidence.quality["mito_percent"].to_numpy(float), a, b)
    if found is None or found.sides is None or max(found.sides) < MITOCHONDRIAL_RATIO * min(found.sides):
        return None
    side = int(np.argmax(found.sides))
    if evidence.genes is not None and replication is not None and replication.holds:
        damaged, intact = (evidence.genes.profile(rows).mean for rows in ((a, b)[side], (b, a)[side]))
        gain = np.maximum(damaged - intact, 0) ** 2 / (damaged + intact + 1e-9)
        is_mitochondrial = np.char.startswith(np.char.upper(evidence.genes.names.astype(str)), "MT-")
        if (
            gain[is_mitochondrial].sum() < MITOCHONDRIAL_GAIN * gain.sum()
        ):  # a cell type with genes of its own
            return None
    return Cause("mitochondrial share", side, found.sides)


def _depth(evidence: Evidence, a: np.ndarray, b: np.ndarray, replication: Replication | None) -> Cause | None:
    """Cell types differ in depth too, so it is blamed only where little else replicates."""
    if evidence.genes is None or replication is None:
        return None
    found = by_number("", evidence.genes.expression.depth, a, b)
    if found is None or found.sides is None:
        return None
    if replication.holds:
        profiles = evidence.genes.profile(a), evidence.genes.profile(b)
        if replication.agreement >= STRONG_REPLICATION or replicate(*profiles, without_depth=True).holds:
            return None
    return Cause("depth", int(np.argmin(found.sides)), found.sides)


def _batch(evidence: Evidence, a: np.ndarray, b: np.ndarray) -> Cause | None:
    found = None if evidence.batches is None else by_category("", evidence.batches, a, b)
    return Cause("batch", None) if found and found.share >= COINCIDES else None
