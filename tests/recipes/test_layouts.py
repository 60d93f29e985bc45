import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier

import embedlens as el
from embedlens.recipes import METHODS, SharedInput, recipe

FORCE_LAYOUTS = [name for name, method in METHODS.items() if isinstance(method, el.Recipe)]
NONLINEAR = [name for name in FORCE_LAYOUTS if name != "forceatlas2"]  # which keeps paths, not neighbourhoods
MAIN = ["tsne", "umap", "pacmap"]


def blobs(n, columns=10, count=6):
    rng = np.random.default_rng(n)
    labels = np.arange(n) % count
    return rng.standard_normal((n, columns)) + 5 * rng.standard_normal((count, columns))[labels], labels


def label_accuracy(Y, labels):
    return (labels[KNeighborsClassifier(1).fit(Y, labels).kneighbors()[1][:, 0]] == labels).mean()


@pytest.mark.parametrize(
    ("method", "settings"),
    [(name, {}) for name in NONLINEAR]
    + [
        ("umap", {"optimizer": "sgd", "n_epochs": 100}),
        ("umap", {"init": "spectral"}),
        ("umap", {"init": "random", "n_components": 3}),
        ("umap", {"forces": "pacmap", "far_pairs": "sampled", "weights": "binary"}),
        ("umap", {"weights": "perplexity", "mid_near_ratio": 0.1, "mid_near_from": "start"}),
        ("umap", {"optimizer": "momentum"}),
        ("tsne", {"weights": "fuzzy", "n_components": 3}),
    ],
)
def test_clusters_and_neighbourhoods_are_kept(method, settings):
    X, labels = blobs(400)
    Y = el.embed(X, method, **settings)
    assert label_accuracy(Y, labels) > 0.99
    assert trustworthiness(X, Y, n_neighbors=15) > 0.93


@pytest.mark.parametrize("method", [name for name in NONLINEAR if name != "multiscale"])
def test_same_seed_same_bits_on_any_number_of_threads(method):
    X = blobs(5000)[0]
    first, second, third = (el.embed(X, method, n_epochs=40, n_jobs=n_jobs) for n_jobs in (1, 2, 3))
    np.testing.assert_array_equal(first, second)
    np.testing.assert_array_equal(first, third)
    assert not np.array_equal(first, el.embed(X, method, n_epochs=40, rng=1))


def test_no_method_changes_another():
    X, together = blobs(600, 120)[0], None
    for order in MAIN, MAIN[::-1]:
        shared = SharedInput(X)
        layouts = {name: shared.lay_out(recipe(name, n_epochs=20), 0).coordinates.tobytes() for name in order}
        assert together in (None, layouts)
        together = layouts


@pytest.mark.parametrize("method", METHODS)
def test_every_small_size_is_clamped_and_recorded(method):
    X = blobs(40, 3)[0]
    chosen = recipe(method, n_epochs=30) if method in FORCE_LAYOUTS else recipe(method)
    for n in range(2, 41):
        result = SharedInput(X[:n]).lay_out(chosen, 0)
        assert result.coordinates.shape == (n, 2)
        assert np.isfinite(result.coordinates).all()
        assert method not in FORCE_LAYOUTS or result.recipe.graph.n_others <= max(n - 1, 3)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("X", [np.ones((1, 3)), np.ones((30, 3))], ids=["one cell", "all equal"])
def test_fewer_than_two_distinct_cells_are_refused(method, X):
    with pytest.raises(el.InputError, match="At least 2 distinct cells"):
        el.embed(X, method)


rng = np.random.default_rng(0)
HARD = {
    "8 × 300": rng.random((8, 300)),
    "68 × 249": rng.random((68, 249)),
    "one column": rng.random((60, 1)),
    "one row 100 times": np.vstack([rng.random((50, 4)), np.ones((100, 4))]),
    "4 places": np.eye(4)[rng.integers(4, size=200)],
    "ties": rng.random((200, 30)) < 0.05,
    "all equidistant": np.eye(80),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", HARD)
def test_hard_shapes_are_finite_and_copies_land_together(method, kind):
    X = HARD[kind]
    Y = el.embed(X, method)
    _, first, inverse = np.unique(X, axis=0, return_index=True, return_inverse=True)
    assert np.isfinite(Y).all()
    assert len(np.unique(Y, axis=0)) > min(3, len(first) - 1)
    np.testing.assert_array_equal(Y, Y[first[inverse]])


@pytest.mark.parametrize("method", NONLINEAR)
@pytest.mark.parametrize(
    "change",
    [lambda X: X + 1e6, lambda X: X * 1e-12, lambda X: X * 1e12, lambda X: np.vstack([X[:-1], X[-1:] * 1e6])],
    ids=["offset", "tiny", "huge", "outlier"],
)
def test_extreme_values_give_a_usable_picture_and_are_left_untouched(method, change):
    X, labels = blobs(300)
    given = change(X)
    before = given.copy()
    Y = el.embed(given, method)[:-1]
    np.testing.assert_array_equal(given, before)
    assert label_accuracy(Y, labels[:-1]) > 0.99
    assert trustworthiness(X[:-1], Y, n_neighbors=15) > 0.93


@pytest.mark.parametrize("method", MAIN)
def test_fifty_separate_clusters_stay_apart(method):
    X, labels = blobs(4097, 20, count=50)
    assert label_accuracy(el.embed(X, method), labels) > 0.99


def test_tsne_survives_the_collapse_of_structureless_data():
    X = np.random.default_rng(0).standard_normal((3000, 30))
    assert np.ptp(el.embed(X, "tsne"), axis=0).min() > 10


@given(
    st.integers(2, 60),
    st.integers(1, 5),
    st.sampled_from(["f2", "f4", "f8", "i1", "u8"]),
    st.sampled_from(MAIN),
)
def test_any_shape_and_dtype(n, columns, dtype, method):
    X = np.random.default_rng(n).integers(3, size=(n, columns)).astype(dtype, order="F")
    X[0] = 5
    Y = el.embed(X, method, n_epochs=20)
    assert np.isfinite(Y).all()
    np.testing.assert_array_equal(Y, el.embed(X.astype(float), method, n_epochs=20))


@pytest.mark.parametrize("method", [*MAIN, "balanced", "densmap"])
@pytest.mark.parametrize("spread", [1, 0.2], ids=["connected", "in pieces"])
def test_a_graph_alone_is_enough(method, spread):
    X, labels = blobs(600, count=4)
    X += (spread * 2.5 - 1) * (X - np.array([X[labels == label].mean(axis=0) for label in range(4)])[labels])
    result = SharedInput(cdist(X, X), "precomputed").lay_out(recipe(method), 0)
    assert result.settings["init"] == ("metacells" if method == "balanced" else "spectral")
    assert label_accuracy(result.coordinates, labels) > 0.97


def test_a_given_graph_gives_the_same_bits_and_a_narrow_one_is_named():
    X = blobs(300)[0]
    graph = el.nearest_neighbors(X, 20)
    np.testing.assert_array_equal(el.embed(X, "umap", neighbors=graph), el.embed(X, "umap"))
    with pytest.raises(el.InputError, match="holds 20 neighbours a cell, but 90"):
        el.embed(X, "tsne", neighbors=graph)
    with pytest.raises(el.InputError, match="needs features"):
        el.embed(None, "pca", neighbors=graph)


def test_a_given_start_is_used_and_checked():
    X = blobs(100)[0]
    Y = el.embed(X, "umap", init=X[:, :2], init_scale="none", init_jitter=0, n_epochs=0)
    np.testing.assert_array_equal(Y, X[:, :2].astype(np.float32))
    with pytest.raises(el.InputError, match="must be 100 × 2"):
        el.embed(X, "umap", init=X[:50, :2])


def test_densmap_keeps_densities_that_umap_evens_out():
    X, labels = blobs(600, count=2)
    X[labels == 1] *= 5

    def size_ratio(Y):
        return Y[labels == 1].std(axis=0).mean() / Y[labels == 0].std(axis=0).mean()

    assert size_ratio(el.embed(X, "densmap")) > 2 * size_ratio(el.embed(X, "umap"))


def test_the_anchor_trades_local_for_global():
    X = blobs(800, count=1)[0]
    local, far = (el.embed(X, "tsne", init="mds", anchor=anchor) for anchor in (0, 1))
    assert el.measures.overlap(X, local) > el.measures.overlap(X, far)
    assert el.measures.triplet_accuracy(X, local) < el.measures.triplet_accuracy(X, far)
