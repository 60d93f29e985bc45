import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier

import embedlens as el
from benchmarks.data import simulated


def assert_places_well(model, train, new, labels):
    """The three promises, and that new rows land among their own kind."""
    n = train.shape[0]
    layout, stored = model.fit_transform(train), pickle.dumps(model)
    placed = model.transform(new)
    assert KNeighborsClassifier().fit(layout, labels[:n]).score(placed, labels[n:]) > 0.95
    order = np.random.default_rng(0).permutation(new.shape[0])
    assert_array_equal(model.transform(new[order]), placed[order])
    assert_array_equal(model.transform(new[3:4]), placed[3:4])
    assert_array_equal(model.transform(train[n // 2 :: 7]), layout[n // 2 :: 7])
    assert pickle.dumps(model) == stored
    assert_array_equal(pickle.loads(stored).transform(new), placed)


@pytest.mark.parametrize("metric", ["euclidean", "correlation", "manhattan", "sqeuclidean", "precomputed"])
def test_every_method_and_kind_of_metric(make, blobs, metric):
    X, labels = blobs
    X = cdist(X, X[:300]) if metric == "precomputed" else X
    assert_places_well(make(metric=metric), X[:300], X[300:], labels)


def test_with_an_approximate_search_and_a_mesh(make):
    X, labels = simulated(11_000)
    assert_places_well(make(), X[:10_500], X[10_500:], labels)


def test_with_columns_cut_to_components():
    X, labels = simulated(700, 130)
    model = el.PaCMAP()
    assert_places_well(model, X[:600], X[600:], labels)
    assert model.recipe_.max_columns == 100
    assert el.PaCMAP(apply_pca=False, num_iters=1).fit(X).recipe_.max_columns is None


def test_with_copies_among_the_fitted_rows(make, blobs):
    rows = np.r_[0:250, 0:50, 300:400]
    X, labels = blobs[0][rows], blobs[1][rows]
    assert_places_well(make(), X[:300], X[300:], labels)


def test_the_model_shares_no_memory_with_its_caller(blobs):
    X = blobs[0][:300].copy()
    model = el.UMAP(n_epochs=20)
    layout = model.fit_transform(X)
    expected = model.transform(blobs[0])
    X[:], layout[:] = 0, 0
    assert_array_equal(model.transform(blobs[0]), expected)


def test_wide_sparse_rows(make, wide):
    X, labels = wide
    assert_places_well(make(metric="cosine"), X[:300], X[300:], labels)


def test_pacmaps_calling_conventions(blobs):
    X = blobs[0]
    model = el.PaCMAP(num_iters=(5, 5, 5))
    assert_array_equal(model.fit_transform(X, "random"), model.fit_transform(X, init="random"))
    assert model.recipe_.start.kind == "random"
    assert_array_equal(model.transform(X[:9] + 1, basis=X), model.transform(X[:9] + 1))
    with pytest.raises(el.InputError, match="basis"):
        model.transform(X, basis=X[:9])
