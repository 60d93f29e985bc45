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
    start = np.random.default_rng(0).standard_normal((len(X), 2))
    assert_array_equal(model.fit_transform(X, start), model.fit_transform(X, init=start, save_pairs=False))
    assert model.recipe_.start.kind == "given"
    with pytest.raises(el.InputError, match="must be 400 × 2"):
        model.fit(X, start[1:])
    for labels in blobs[1], np.eye(4)[blobs[1]], start[:, :1]:  # what a pipeline passes
        assert model.fit(X, labels).recipe_.start.kind == "pca"
    assert_array_equal(model.transform(X[:9] + 1, basis=X), model.transform(X[:9] + 1))
    with pytest.raises(el.InputError, match="basis"):
        model.transform(X, basis=X[:9])


def test_a_row_with_a_fill_value_is_placed_and_is_novel(make, blobs):
    model, new = make().fit(blobs[0][:300]), blobs[0][300:].copy()
    expected = model.transform(new)
    new[:2, 5] = 1e20, -9.97e36
    placed = model.transform(new)
    assert np.isfinite(placed).all()
    assert_array_equal(placed[2:], expected[2:])
    assert_array_equal(model.novelty(new)[:2], 1)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "cityblock", "precomputed"])
def test_novelty_is_the_share_of_fitted_cells_nearer_to_their_neighbours(blobs, metric):
    train, new = blobs[0][:300], blobs[0][300:] * np.linspace(1, 1.3, 12)
    name = "euclidean" if metric == "precomputed" else metric
    among, to_fitted = cdist(train, train, name), cdist(new, train, name)
    own, theirs = np.sort(among)[:, 1:15].mean(axis=1), np.sort(to_fitted)[:, :14].mean(axis=1)
    if metric == "precomputed":
        train, new = among, to_fitted
    novelty = el.UMAP(metric=metric, n_epochs=5).fit(train).novelty(new)
    np.testing.assert_allclose(novelty, (own < theirs[:, None]).mean(axis=1), atol=1.5 / 300)


def test_transform_reports_an_unseen_type_and_no_known_one(make, blobs, caplog):
    X, labels = blobs
    is_fitted = (labels != 3) & (np.arange(len(X)) < 300)
    model, new, is_unseen = make().fit(X[is_fitted]), X[300:], labels[300:] == 3
    model.transform(new[~is_unseen])
    assert not caplog.messages
    model.transform(new)
    n_novel = (model.novelty(new) > 0.99).sum()
    assert f"{n_novel} of 100 new cells ({n_novel}%) are novel" in caplog.text
    assert_array_equal(model.novelty(new[is_unseen]), 1)
    assert 0.35 < model.novelty(new[~is_unseen]).mean() < 0.65
