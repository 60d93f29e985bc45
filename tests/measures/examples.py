"""Small data, and short ways to score it."""

import numpy as np

from embedlens.measures import ScoringOptions, score_layouts
from embedlens.numerics.space import Space


def blobs(n, seed=0, columns=8, groups=6):
    """Overlapping clusters, a noisy layout of them, and their labels."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(groups, size=n)
    X = 1.5 * rng.normal(size=(groups, columns))[labels] + rng.normal(size=(n, columns))
    Y = X[:, :2] + 0.3 * rng.normal(size=(n, 2))
    return X.astype(np.float32), Y.astype(np.float32), labels


def scored(X, layouts, labels=None, metric="euclidean", known=None, **options):
    layouts = layouts if isinstance(layouts, dict) else {"Y": layouts}
    return score_layouts(
        Space.of(X, metric), layouts, labels=labels, options=ScoringOptions(**options), **known or {}
    )


def row(scores, measure, k=None):
    table = scores.table[scores.table.measure == measure]
    [(_, found)] = (table if k is None else table[table.k == k]).iterrows()
    return found
