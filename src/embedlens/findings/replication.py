"""Does the difference between two sets of cells show again in other cells, and in other genes?

The genes that differ most are chosen on half of the cells. On the other half, a real difference makes those
genes rise and fall together, so that any two halves of them give the same score. Noise does not, even when
the same noise chose the two sets. Molecules are never split: overdispersion would pass that test.
"""

from dataclasses import dataclass

import numpy as np

from embedlens.findings.genes import Profile
from embedlens.findings.thresholds import (
    AXIS_GENES,
    NOISE,
    NOISE_ERRORS,
    REPLICATES,
    REPLICATES_ERRORS,
    SEPARATES,
    TOO_NOISY,
)

_CLIP = 3.0  # standard deviations; one cell must not make a correlation


@dataclass(frozen=True)
class Replication:
    agreement: float  # correlation of the scores from two halves of the genes, averaged over all deals
    separation: float  # of the held-out cells' two sides, in standard deviations within a side
    error: float  # standard error of the agreement between sets that do not differ

    @property
    def holds(self) -> bool:
        """Both tests are needed.

        A random cut through a mixed population borrows a real axis, which agrees but does not separate.
        A cut through noise separates, since the same genes chose its sides, but does not agree.
        """
        agrees = self.agreement >= max(REPLICATES, REPLICATES_ERRORS * self.error)
        return agrees and self.separation >= max(SEPARATES, REPLICATES_ERRORS * 2 * self.error)

    @property
    def fails(self) -> bool:
        """Whether there were enough cells to see a difference, and none is seen."""
        disagrees = self.agreement < max(NOISE, NOISE_ERRORS * self.error)
        overlaps = self.separation < NOISE_ERRORS * 2 * self.error
        return self.error <= TOO_NOISY and (disagrees or overlaps)


def replicate(a: Profile, b: Profile, without_depth: bool = False) -> Replication:
    """`without_depth` also removes whatever follows depth within the two sets together."""
    axes = [_axis(a, b, fold) for fold in (0, 1)]
    genes = np.concatenate([genes for genes, _ in axes])
    values, depth = np.vstack([a.columns(genes), b.columns(genes)]), np.concatenate([a.depth, b.depth])
    in_a = np.arange(len(depth)) < len(a)
    fold = np.concatenate([np.arange(len(a)), np.arange(len(b))]) % 2
    # The larger side counts up to three times the smaller: more would drown a rare group.
    weight = np.where(in_a, min(1, 3 * len(b) / len(a)), min(1, 3 * len(a) / len(b)))
    found = []
    for fitted_on, (columns, (_, axis)) in enumerate(zip(np.split(values, 2, axis=1), axes, strict=True)):
        test = fold != fitted_on
        parts = _residuals(columns[test], depth[test], weight[test], without_depth) * axis
        found.append((_split_half(parts, weight[test]), _separation(parts.sum(axis=1), in_a[test])))
    agreement, separation = np.mean(found, axis=0)
    return Replication(float(agreement), float(separation), float(np.sqrt(weight @ weight) / weight.sum()))


def _axis(a: Profile, b: Profile, fold: int) -> tuple[np.ndarray, np.ndarray]:
    """The genes that differ most in one fold, and their weights."""
    n_a, n_b = (len(range(fold, len(side), 2)) for side in (a, b))
    mean_a, mean_b = a.sums[fold] / n_a, b.sums[fold] / n_b
    variance_a = a.squares[fold] / n_a - mean_a * mean_a
    variance_b = b.squares[fold] / n_b - mean_b * mean_b
    # Welch's error trusts a gene that a few cells happen to lack; the pooled one, a gene that one cell has.
    error = np.maximum(variance_a / n_a + variance_b / n_b, variance_a / n_b + variance_b / n_a)
    t = (mean_a - mean_b) / np.sqrt(np.maximum(error, 0) + 1e-6)
    top = np.argpartition(-np.abs(t), min(AXIS_GENES, len(t) - 1))[: AXIS_GENES + 1]
    genes, least = np.sort(top[:-1]), abs(t[top[-1]])
    return genes, np.sign(t[genes]) * np.sqrt(t[genes] ** 2 - least**2)


def _residuals(shares: np.ndarray, depth: np.ndarray, weight: np.ndarray, without_depth: bool) -> np.ndarray:
    """Pearson residuals, clipped and scaled to unit variance. Their mean is 0 at any depth."""
    residuals = (shares - np.average(shares, 0, weight * depth)) * np.sqrt(depth)[:, None]
    if without_depth:
        trend = np.vander(np.log(depth) - np.log(depth).mean(), 4)
        residuals -= trend @ np.linalg.lstsq(trend, residuals)[0]
    return _standardised(np.clip(_standardised(residuals, weight), -_CLIP, _CLIP), weight)


def _standardised(columns: np.ndarray, weight: np.ndarray) -> np.ndarray:
    centred = columns - np.average(columns, 0, weight)
    return centred / (np.sqrt(np.average(centred**2, 0, weight)) + 1e-9)


def _split_half(parts: np.ndarray, weight: np.ndarray) -> float:
    """The mean over all deals follows from Cronbach's alpha, by the Spearman–Brown formula."""
    variances = np.average(parts**2, 0, weight)
    total = np.average(parts.sum(axis=1) ** 2, weights=weight)
    if total < 1e-12:
        return 0.0
    n_genes = max(2, variances.sum() ** 2 / (variances @ variances))
    alpha = n_genes / (n_genes - 1) * (1 - variances.sum() / total)
    return float(min(1, alpha / (2 - alpha)))


def _separation(scores: np.ndarray, in_a: np.ndarray) -> float:
    first, second = scores[in_a], scores[~in_a]
    return float((first.mean() - second.mean()) / (np.sqrt((first.var() + second.var()) / 2) + 1e-9))
