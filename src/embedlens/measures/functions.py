"""One measure of one layout, as a float.

X is the reference, used as given, and Y the layout, with any number of columns. Every function also takes
`metric`, `n_jobs`, and the fields of ScoringOptions: `pairs`, `conventions`, `sample` and `sample_seed`.
"""

from dataclasses import replace
from typing import Any

from embedlens.errors import InputError
from embedlens.measures.catalog import CATALOG
from embedlens.measures.scores import DEFAULT_K, RANK_ALL_UP_TO, SCORE_ALL_UP_TO, ScoringOptions
from embedlens.measures.scoring import measurements_of, prepare
from embedlens.measures.sides import LayoutSide, ReferenceSide
from embedlens.numerics.space import Space
from embedlens.numerics.threads import use_threads

_K = DEFAULT_K[0]


def overlap(X: Any, Y: Any, k: int = _K, **options: Any) -> float:
    """The mean share of a cell's k nearest neighbours in X that are among its k nearest in Y.

    >>> overlap([[0], [1], [3], [7]], [[0], [1], [5], [6]], k=1)
    0.75
    """
    return _measure("overlap", X, Y, k, **options)


def trustworthiness(X: Any, Y: Any, k: int = _K, **options: Any) -> float:
    """1 less the excess ranks in X of the k nearest in Y, over their worst case. Any k up to n − 2."""
    return _measure("trustworthiness", X, Y, k, **options)


def continuity(X: Any, Y: Any, k: int = _K, **options: Any) -> float:
    """1 less the excess ranks in Y of the k nearest in X, over their worst case. Any k up to n − 2."""
    return _measure("continuity", X, Y, k, **options)


def lcmc(X: Any, Y: Any, k: int = _K, **options: Any) -> float:
    """Overlap less its chance level, k / (n − 1)."""
    return _measure("lcmc", X, Y, k, **options)


def mrre_false(X: Any, Y: Any, k: int = _K, **options: Any) -> float:
    """The mean relative rank error of the k nearest in Y. Lower is better."""
    return _measure("mrre_false", X, Y, k, **options)


def mrre_missing(X: Any, Y: Any, k: int = _K, **options: Any) -> float:
    """The mean relative rank error of the k nearest in X. Lower is better."""
    return _measure("mrre_missing", X, Y, k, **options)


def rnx_auc(X: Any, Y: Any, **options: Any) -> float:
    """The area under the R_NX curve, with k on a log scale."""
    return _measure("rnx_auc", X, Y, **options)


def triplet_accuracy(X: Any, Y: Any, **options: Any) -> float:
    """The share of random triplets, 20 a cell, whose nearer cell in X is also the nearer in Y."""
    return _measure("triplet_accuracy", X, Y, **options)


def spearman(X: Any, Y: Any, **options: Any) -> float:
    """The rank correlation of the distances of up to 100,000 pairs."""
    return _measure("spearman", X, Y, **options)


def pearson(X: Any, Y: Any, **options: Any) -> float:
    """The linear correlation of the distances of up to 100,000 pairs."""
    return _measure("pearson", X, Y, **options)


def stress(X: Any, Y: Any, **options: Any) -> float:
    """√(Σ(δ − s·d)² / Σδ²) at the best scale s. Lower is better."""
    return _measure("stress", X, Y, **options)


def emd(X: Any, Y: Any, **options: Any) -> float:
    """The earth mover's distance between the two sets of distances, each mapped to [0, 1]."""
    return _measure("emd", X, Y, **options)


def geodesic_correlation(X: Any, Y: Any, **options: Any) -> float:
    """Spearman of the distances in Y with shortest paths on X's 30-neighbour graph, less shortcuts."""
    return _measure("geodesic_correlation", X, Y, **options)


def density_correlation(X: Any, Y: Any, k: int = _K, **options: Any) -> float:
    """The rank correlation of the cells' distances to their k-th neighbour."""
    return _measure("density_correlation", X, Y, k, **options)


def knn_accuracy(Y: Any, labels: Any, k: int = _K, **options: Any) -> float:
    """How often the vote of a cell's k nearest others in Y gives its own label."""
    return _measure("knn_accuracy", Y, Y, k, labels=labels, **options)


def centroid_correlation(X: Any, Y: Any, labels: Any, **options: Any) -> float:
    """The rank correlation of the distances between the labels' centres."""
    return _measure("centroid_correlation", X, Y, labels=labels, **options)


def centroid_overlap(X: Any, Y: Any, labels: Any, **options: Any) -> float:
    """Neighbour overlap among the labels' centres, at k = 10 or a third of the labels."""
    return _measure("centroid_overlap", X, Y, labels=labels, **options)


def group_purity(Y: Any, labels: Any, k: int = DEFAULT_K[-1], **options: Any) -> float:
    """The share of a cell's k nearest others in Y that carry its label, averaged within and over labels."""
    return _measure("group_purity", Y, Y, k, labels=labels, **options)


def group_reversals(X: Any, Y: Any, labels: Any, **options: Any) -> float:
    """How often a clear order of the distances between labels is clearly reversed in Y. Lower is better."""
    return _measure("group_reversals", X, Y, labels=labels, **options)


def batch_mixing(Y: Any, batch: Any, labels: Any = None, k: int = _K, **options: Any) -> float:
    """Links between batches among the k nearest in Y, over their chance level; within labels, if any."""
    return _measure("batch_mixing", Y, Y, k, labels=labels, batch=batch, **options)


def reliability(X: Any, Y: Any, **options: Any) -> float:
    """The mean of scDEED's reliability score."""
    return _measure("reliability", X, Y, **options)


def _measure(
    name: str,
    X: Any,
    Y: Any,
    k: int | None = None,
    *,
    labels: Any = None,
    batch: Any = None,
    metric: str = "euclidean",
    n_jobs: int | None = -1,
    **options: Any,
) -> float:
    chosen = ScoringOptions(k=DEFAULT_K if k is None else (k,), measures=(name,), **options)
    with use_threads(n_jobs):
        space = Space.of(X, metric)
        if chosen.sample is None and RANK_ALL_UP_TO < len(space) <= SCORE_ALL_UP_TO:
            chosen = replace(chosen, sample=len(space))  # one measure of one layout can afford every cell
        reference = ReferenceSide(space, None, chosen, labels=labels, batch=batch)
        if k is not None and k > reference.largest_k:
            raise InputError(
                f"With {reference.n:,} cells, k can be at most {reference.largest_k:,}, not {k:,}."
            )
        layout = LayoutSide(reference, "Y", None, Y, is_first=False)
        families, left_out = prepare(reference, [layout])
        if left_out:
            raise InputError(f"{CATALOG[name].title} is not defined here: {left_out[name]}.")
        return measurements_of(families, layout)[0].estimate.value
