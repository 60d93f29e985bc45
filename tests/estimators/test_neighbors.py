import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsTransformer

import embedlens as el


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation", "chebyshev"])
def test_transformer_equals_scikit_learns(blobs, metric, mode):
    train, new = blobs[0][:300], blobs[0][300:]
    ours, theirs = (
        kind(n_neighbors=7, metric=metric, mode=mode)
        for kind in (el.KNeighborsTransformer, KNeighborsTransformer)
    )
    fitted = ours.fit_transform(train), theirs.fit_transform(train)
    for found, expected in fitted, (ours.transform(new), theirs.transform(new)):
        assert found.format == "csr"
        assert found.shape == expected.shape
        assert_array_equal(found.indptr, expected.indptr)
        assert_array_equal(found.indices, expected.indices)
        assert_allclose(found.data, expected.data, rtol=1e-5, atol=1e-6)


def test_a_row_comes_first_even_among_its_copies(blobs):
    X = np.repeat(blobs[0][:20], 10, axis=0)
    model = el.KNeighborsTransformer(4)
    graph = model.fit_transform(X)
    assert_array_equal(graph.indices.reshape(200, 5)[:, 0], np.arange(200))
    assert_array_equal(graph.data, np.zeros(1000))
    assert_array_equal(model.transform(X[:1]).indices, np.arange(5))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_wide_sparse_rows_are_searched_exactly(wide, metric):
    X = wide[0]
    dense = X[:, np.unique(X.indices)].toarray()
    distances = cdist(dense, dense, metric.replace("manhattan", "cityblock"))
    graph = el.KNeighborsTransformer(9, metric=metric).fit_transform(X)
    assert_array_equal(graph.indices.reshape(-1, 10), distances.argsort(axis=1)[:, :10])


def test_wide_sparse_rows_stay_sparse(make, wide):
    make().fit(wide[0])  # compiling has a peak of its own
    tracemalloc.start()
    make().fit(wide[0]).transform(wide[0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def test_metric_parameters_and_functions(blobs):
    X = blobs[0][:60]
    expected = el.UMAP(metric="manhattan").fit(X).graph_
    for model in (
        el.UMAP(metric="minkowski", metric_kwds={"p": 1}),
        el.UMAP(metric=lambda a, b: abs(a - b).sum()),
    ):
        assert abs(model.fit(X).graph_ - expected).max() < 1e-5
    assert np.isfinite(el.UMAP(metric="jaccard").fit_transform((X > 0).astype(float))).all()
    with pytest.raises(el.InputError, match="no parameters"):
        el.UMAP(metric_kwds={"p": 1}).fit(X)


def test_precomputed_neighbours_with_or_without_the_row_itself(make, blobs):
    X = blobs[0]
    near, expected = el.nearest_neighbors(X, 70), make().fit_transform(X)
    graph = el.KNeighborsTransformer(70).fit_transform(X)
    with_self = graph.indices.reshape(400, 71), graph.data.reshape(400, 71), None
    for knn in near, (near.indices, near.distances), with_self:
        assert_array_equal(make(precomputed_knn=knn).fit_transform(X), expected)
    from_graph = make(metric="precomputed").fit_transform(graph)
    assert_array_equal(from_graph, make(metric="precomputed").fit_transform(cdist(X, X)))
    with pytest.raises(el.InputError, match="holds 5 neighbours"):
        make(precomputed_knn=near.trim(5)).fit(X)
