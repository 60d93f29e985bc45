import warnings

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import embedlens as el
from embedlens.neighbors import index_of
from embedlens.neighbors.metrics import BINARY_METRICS
from embedlens.neighbors.sparse import sparse_neighbors

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(1.0, (40, 12)) * RNG.uniform(0.5, 1.5, (40, 12))
WEIGHTS = RNG.uniform(0.5, 2, 12)
KEYWORDS = {
    "minkowski": {"p": 3},
    "seuclidean": {"sigma": WEIGHTS},
    "standardised_euclidean": {"sigma": WEIGHTS},
    "wminkowski": {"w": WEIGHTS, "p": 3},
    "weighted_minkowski": {"w": WEIGHTS, "p": 1},
    "mahalanobis": {"vinv": np.diag(WEIGHTS) + 0.1},
}
NOT_OFFERED = {"poincare", "softmax_hellinger", "ll_dirichlet", "symmetric_kl", "kulsinski"}
NOT_OFFERED |= {"categorical", "ordinal", "hierarchical_categorical", "count", "string", "myers"}


def widened(X):
    """The same rows among so many empty columns that they stay sparse."""
    return scipy.sparse.hstack([scipy.sparse.csr_array(X), scipy.sparse.csr_array((len(X), 10**6))], "csr")


def nearest_distances(distances, k):
    return np.sort(distances + np.diag(np.full(len(distances), np.inf)))[:, :k]


def test_every_metric_of_umap_learn_gives_its_distances_or_is_refused_by_name():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from umap.distances import named_distances
    for name, function in named_distances.items():
        X, keywords = COUNTS[:, :2] / 5 if name == "haversine" else COUNTS, KEYWORDS.get(name, {})
        try:
            found = el.nearest_neighbors(X, 4, metric=name, metric_params=keywords)
        except el.InputError as error:
            assert name in NOT_OFFERED, error  # noqa: PT017
            assert repr(name) in str(error)  # noqa: PT017
            continue
        expected = np.array([[function.py_func(a, b, **keywords) for b in X] for a in X[:8]])
        assert_allclose(
            found.distances[:8], np.take_along_axis(expected, found.indices[:8], 1), 1e-5, 1e-6, name
        )
        assert_allclose(found.distances[:8], np.sort(expected)[:, 1:5], 1e-5, 1e-6, name)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation"])
@given(arrays(float, (12, 6), elements=st.sampled_from([0, 0, 0, 1, 2.5, -3])))
def test_sparse_search_equals_the_dense_one(metric, X):
    found = sparse_neighbors(scipy.sparse.csr_array(X), None, 5, metric)
    assert (found.indices != np.arange(12)[:, None]).all()
    assert_allclose(found.distances, el.nearest_neighbors(X, 5, metric=metric).distances, atol=1e-6)


@pytest.mark.parametrize("metric", BINARY_METRICS)
def test_binary_metrics_of_sparse_rows_agree_with_scipy(metric):
    expected = cdist(COUNTS != 0, COUNTS != 0, metric.replace("matching", "hamming"))
    found = sparse_neighbors(scipy.sparse.csr_array(COUNTS), None, 5, metric)
    assert_allclose(found.distances, nearest_distances(expected, 5), rtol=1e-6)


@pytest.mark.parametrize("metric", ["jaccard", "hellinger", "taxicab", "l2"])
def test_wide_sparse_rows_give_what_dense_ones_do(metric):
    X, new = COUNTS[:35], COUNTS[35:]
    sparse, dense = index_of(widened(X), metric), index_of(X, metric)
    assert scipy.sparse.issparse(sparse.rows)
    assert_allclose(sparse.neighbors(5).distances, dense.neighbors(5).distances, rtol=1e-5)
    assert_allclose(sparse.query(widened(new), 5).distances, dense.query(new, 5).distances, rtol=1e-5)


@pytest.mark.parametrize(
    ("X", "metric", "keywords", "message"),
    [
        (COUNTS, "seuclidean", {}, "needs the keyword V"),
        (COUNTS, "minkowski", {"q": 2}, "takes only p and w"),
        (COUNTS, "manhattan", {"p": 2}, "no parameters"),
        (COUNTS, "mahalanobis", {"vinv": np.eye(3)}, "mahalanobis metric cannot be computed"),
        (COUNTS, "haversine", {}, "haversine metric cannot be computed"),
        (COUNTS - 1, "hellinger", {}, "counts or shares"),
        (COUNTS, lambda a, b: np.nan, {}, "distance from row 0 to a neighbour is nan"),
        (widened(COUNTS), "mahalanobis", {"vinv": np.eye(3)}, "mahalanobis metric needs dense rows"),
    ],
)
def test_a_metric_that_cannot_be_used_is_named(X, metric, keywords, message):
    with pytest.raises(el.InputError, match=message):
        el.nearest_neighbors(X, 3, metric=metric, metric_params=keywords)
