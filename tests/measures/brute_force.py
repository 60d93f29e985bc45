"""Every measure from its definition, on full float64 matrices. Shares no code with the package."""

from collections import Counter
from itertools import permutations

import numpy as np
from scipy.sparse.csgraph import connected_components, csgraph_from_dense, shortest_path
from scipy.spatial.distance import cdist, pdist
from scipy.stats import pearsonr, spearmanr, wasserstein_distance


def ranks(X, metric="sqeuclidean", rows=...):
    """ranks[i, j] of j as seen from i: 0 for itself, then by distance and row."""
    X = np.asarray(X, np.float64)
    distances = cdist(X[rows], X, metric)
    distances[np.arange(len(distances)), np.arange(len(X))[rows]] = -1
    return np.argsort(np.argsort(distances, kind="stable"))


def local(rx, ry, k):
    """Per-cell values of the rank measures."""
    n = len(rx)
    in_x, in_y = (rx > 0) & (rx <= k), (ry > 0) & (ry <= k)
    worst = sum(max(0, rank - k) for rank in range(n - k, n))
    normaliser = sum(abs(n - 2 * rank + 1) / rank for rank in range(1, k + 1))
    overlap = (in_x & in_y).sum(1) / k
    return {
        "overlap": overlap,
        "lcmc": overlap - k / (n - 1),
        "trustworthiness": 1 - (np.maximum(rx - k, 0) * in_y).sum(1) / worst,
        "continuity": 1 - (np.maximum(ry - k, 0) * in_x).sum(1) / worst,
        "mrre_false": (abs(rx - ry) / np.maximum(ry, 1) * in_y).sum(1) / normaliser,
        "mrre_missing": (abs(rx - ry) / np.maximum(rx, 1) * in_x).sum(1) / normaliser,
    }


def rnx(rx, ry):
    """The curve at k = 1 … n − 2, and its area."""
    n = len(rx)
    k = np.arange(1, n - 1)
    kept = np.cumsum(np.bincount(np.maximum(rx, ry).ravel())[1 : n - 1]) / (n * k)
    curve = ((n - 1) * kept - k) / (n - 1 - k)
    return curve, (curve / k).sum() / (1 / k).sum()


def triplet_accuracy(rx, ry):
    """Over all triplets: Kendall's tau of each cell's ranks, mapped to [0, 1]."""
    from scipy.stats import kendalltau

    return np.mean([(1 + kendalltau(x[x > 0], y[y > 0])[0]) / 2 for x, y in zip(rx, ry, strict=True)])


def of_distances(x, y):
    unit = [(values - values.min()) / np.ptp(values) for values in (x, y)]
    return {
        "spearman": spearmanr(x, y)[0],
        "pearson": pearsonr(x, y)[0],
        "stress": np.sqrt(((x - (x @ y) / (y @ y) * y) ** 2).sum() / (x @ x)),
        "emd": wasserstein_distance(*unit),
    }


def geodesic_correlation(X, Y, k=30):
    """Long edges are dropped. Those between pieces come back, up to 1.5 times the longest needed."""
    distances, r = cdist(X, X), ranks(X)
    is_edge, radii = (r > 0) & (r <= k), np.sort(distances)[:, 5]
    spacing = np.array([np.sort(radii[row])[k // 2] for row in is_edge])
    stretch = distances / np.maximum(spacing[:, None], spacing)
    is_kept = is_edge & ((stretch <= 1.5) | (r <= 2))
    piece = connected_components(is_kept, directed=False)[1]
    is_bridge, n_components = is_edge & (piece[:, None] != piece), connected_components(is_edge, False)[0]
    for needed in np.sort(stretch[is_bridge]):
        if connected_components(is_kept | (is_bridge & (stretch <= needed)), False)[0] == n_components:
            is_kept |= is_bridge & (stretch <= 1.5 * needed)
            break
    edges = np.where(is_kept, distances, np.inf)
    paths = shortest_path(csgraph_from_dense(edges, null_value=np.inf), directed=False)
    paths = paths[np.triu_indices(len(X), 1)]
    return spearmanr(paths[np.isfinite(paths)], pdist(Y)[np.isfinite(paths)])[0]


def density_correlation(X, Y, k):
    return spearmanr(*(np.sort(cdist(Z, Z))[:, k] for Z in (X, Y)))[0]


def votes(r, labels, k):
    """Whether each cell's vote is right. Counter lists equal counts in the order first met."""
    ballots = [[labels[j] for j in np.argsort(row)[1 : k + 1] if labels[j] is not None] for row in r]
    winners = [Counter(ballot).most_common(1)[0][0] if ballot else "nobody" for ballot in ballots]
    return np.array([winner == label for winner, label in zip(winners, labels, strict=True)])


def centroids(X, Y, labels, k):
    x, y = (np.array([Z[labels == name].mean(0, np.float64) for name in np.unique(labels)]) for Z in (X, Y))
    return spearmanr(pdist(x), pdist(y))[0], local(ranks(x), ranks(y), k)["overlap"].mean()


def purity(Y, labels, k, least):
    near = np.argsort(ranks(Y))[:, 1:]
    sizes = Counter(labels)
    return np.mean(
        [
            (labels[near[labels == name, : min(k, size - 1)]] == name).mean()
            for name, size in sizes.items()
            if size >= least
        ]
    )


def reversals(X, Y, labels):
    x, y = (
        cdist(*[[np.median(Z[labels == name], axis=0) for name in np.unique(labels)]] * 2) for Z in (X, Y)
    )
    clear = [(a, b, c) for a, b, c in permutations(range(len(x)), 3) if x[a, b] > 1.3 * x[a, c]]
    return np.mean([y[a, c] > 1.3 * y[a, b] for a, b, c in clear])


def mixing(Y, batch, labels, k):
    """By label: the links between batches, and the number if the links' ends were paired at random."""
    starts, ends = np.nonzero((ranks(Y) <= k) & ~np.eye(len(Y), dtype=bool) & (labels[:, None] == labels))
    counts = []
    for name in np.unique(labels):
        a, b = batch[starts[labels[starts] == name]], batch[ends[labels[starts] == name]]
        counts.append(((a != b).sum(), (a[:, None] != b).mean() * len(a)))
    return np.array(counts).T


def reliability(X, Y):
    half, order, drawn = len(X) // 2, np.argsort(ranks(X)), cdist(Y, Y)
    return np.array(
        [
            pearsonr(row[near[1 : half + 1]], np.sort(row)[1 : half + 1])[0]
            for row, near in zip(drawn, order, strict=True)
        ]
    )
