"""Metric names and keywords, as umap-learn, pacmap, SciPy and scikit-learn spell them."""

from collections.abc import Callable, Mapping
from typing import Any

from embedlens.errors import InputError, check_choice

Metric = str | Callable

# Metrics that see only which values are not zero.
BINARY_METRICS = ("jaccard", "dice", "matching", "rogerstanimoto", "russellrao", "sokalsneath", "yule")

# Each metric's keywords, and whether they are required.
_KEYWORDS: dict[str, dict[str, bool]] = {
    **{name: {} for name in ("euclidean", "cosine", "correlation", "hellinger", "precomputed")},
    **{name: {} for name in ("manhattan", "chebyshev", "sqeuclidean", "nan_euclidean", "haversine")},
    **{name: {} for name in ("canberra", "braycurtis", "hamming", *BINARY_METRICS)},
    "minkowski": {"p": False, "w": False},
    "seuclidean": {"V": True},
    "mahalanobis": {"VI": True},
}
_ALIASES = {
    "l2": "euclidean",
    "angular": "cosine",
    "l1": "manhattan",
    "taxicab": "manhattan",
    "cityblock": "manhattan",
    "linf": "chebyshev",
    "linfty": "chebyshev",
    "linfinity": "chebyshev",
    "infinity": "chebyshev",
    "p": "minkowski",
    "wminkowski": "minkowski",
    "weighted_minkowski": "minkowski",
    "standardised_euclidean": "seuclidean",
    "sokalmichener": "rogerstanimoto",
}
_KEYWORD_ALIASES = {"sigma": "V", "vinv": "VI"}  # umap-learn's names for SciPy's


def resolve_metric(metric: Metric, keywords: Mapping[str, Any] | None) -> tuple[Metric, dict[str, Any]]:
    """A metric and its keywords under SciPy's names. One that is not offered is refused by name.

    >>> resolve_metric("standardised_euclidean", {"sigma": [1, 4]})
    ('seuclidean', {'V': [1, 4]})
    """
    keywords = dict(keywords or {})
    if callable(metric):
        return metric, keywords
    check_choice("metric", metric, [*_KEYWORDS, *_ALIASES])
    name = _ALIASES.get(metric, metric)
    if name == "mahalanobis" and "V" in keywords:  # scikit-learn also takes the covariance itself
        return name, keywords
    known = _KEYWORDS[name]
    if unknown := sorted(key for key in keywords if _KEYWORD_ALIASES.get(key, key) not in known):
        takes = f"takes only {' and '.join(known)}" if known else "has no parameters"
        raise InputError(f"The {metric} metric {takes}, but {unknown} were given.")
    keywords = {_KEYWORD_ALIASES.get(key, key): value for key, value in keywords.items()}
    for key, is_required in known.items():
        if is_required and key not in keywords:
            raise InputError(f"The {metric} metric needs the keyword {key}, as in scipy.spatial.distance.")
    return name, keywords
