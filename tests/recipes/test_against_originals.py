"""Finished layouts beside those of umap-learn, openTSNE and pacmap, and the paths that large inputs take."""

from functools import cache

import numpy as np
import pytest
from scipy.spatial import KDTree
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness

import embedlens as el
from embedlens.recipes import SharedInput, recipe

pytestmark = pytest.mark.filterwarnings("ignore:::umap", "ignore::ImportWarning")

X, LABELS = (part[:900] for part in load_digits(return_X_y=True))
X = X.astype(np.float32)
# How far under the original's each score may be: overlap, trustworthiness, label and triplet accuracy.
ALLOWED = np.array([0.01, 0.01, 0.01, 0.02])


def nearest(points):
    return KDTree(points).query(points, 16)[1][:, 1:]


def overlap(true_neighbors, Y):
    return (true_neighbors[:, :, None] == nearest(Y)[:, None]).any(axis=2).mean()


def label_accuracy(Y, labels):
    votes = (labels[nearest(Y)][:, :, None] == np.unique(labels)).sum(axis=1)
    return (votes.argmax(axis=1) == labels).mean()


def triplet_accuracy(data, Y):
    a, b, c = np.random.default_rng(0).integers(len(data), size=(3, 20_000))
    true, drawn = (
        np.linalg.norm(Z[a] - Z[b], axis=1) < np.linalg.norm(Z[a] - Z[c], axis=1) for Z in (data, Y)
    )
    return (true == drawn).mean()


def scores(Y):
    local = overlap(nearest(X), Y), trustworthiness(X, Y, n_neighbors=15), label_accuracy(Y, LABELS)
    return np.array([*local, triplet_accuracy(X, Y)])


def umap_learn(**settings):
    import umap

    return umap.UMAP(random_state=0, n_jobs=1, **settings).fit_transform(X)


def open_tsne(n_epochs=750):
    import openTSNE

    early = n_epochs // 3
    return np.asarray(
        openTSNE.TSNE(early_exaggeration_iter=early, n_iter=n_epochs - early, random_state=0).fit(X)
    )


def pacmap():
    import pacmap

    return pacmap.PaCMAP(random_state=0).fit_transform(X)


@pytest.mark.parametrize(
    ("method", "original", "settings"),
    [
        ("umap", umap_learn, {}),
        ("umap", umap_learn, {"n_epochs": 11}),
        ("umap", umap_learn, {"n_epochs": 1000}),
        ("umap", umap_learn, {"n_components": 5, "min_dist": 0.0}),
        ("tsne", open_tsne, {}),
        ("tsne", open_tsne, {"n_epochs": 150}),
        ("pacmap", pacmap, {}),
    ],
)
def test_a_layout_scores_as_well_as_the_originals(method, original, settings):
    ours = np.mean([scores(el.embed(X, method, rng=seed, **settings)) for seed in range(3)], axis=0)
    assert (ours > scores(original(**settings)) - ALLOWED).all()


def test_a_few_more_epochs_keep_a_finished_umap():
    finished = el.embed(X, "umap")
    refined = el.embed(X, "umap", init=finished, n_epochs=11)
    assert overlap(nearest(X), refined) > overlap(nearest(X), finished) - 0.05
    assert np.corrcoef(finished[:, 0], refined[:, 0])[0, 1] > 0.99


def test_umap_keeps_a_path_joined_across_a_thinly_sampled_stretch():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2150, 20))
    rows[:, 0] = np.concatenate([rng.normal(-6, 1.5, 850), rng.normal(6, 1.5, 850), rng.uniform(-5, 5, 450)])

    def widest_gap(**settings):
        along = np.sort(el.embed(el.embed(rows, "umap", **settings), "pca")[:, 0])
        return np.diff(along).max() / np.ptp(along)

    original = widest_gap(optimizer="sgd", init="spectral", init_size=10.0, n_epochs=500)
    assert widest_gap() < original + 0.05
    assert widest_gap(init_size=30.0) > original + 0.05  # these cells can be torn


@cache
def heavy_tailed(n):
    """Log-normal clusters, most of which a PCA squeezes into one speck."""
    rng = np.random.default_rng(2)
    labels = rng.integers(6, size=n)
    rows = np.exp(0.8 * (3 * rng.normal(size=(6, 10))[labels] + rng.normal(size=(n, 10))))
    return SharedInput(rows), rows, labels


@pytest.mark.parametrize("n_epochs", [11, None])
def test_heavy_tailed_clusters_are_as_whole_as_the_original_optimiser_leaves_them(n_epochs):
    shared, rows, labels = heavy_tailed(4000)
    ours, original = (
        shared.lay_out(recipe("umap", n_epochs=n_epochs, optimizer=optimizer), 0).coordinates
        for optimizer in ("adam", "sgd")
    )
    assert label_accuracy(ours, labels) > label_accuracy(original, labels) - 0.01
    assert triplet_accuracy(rows, ours) > triplet_accuracy(rows, original) - 0.02


@pytest.mark.parametrize(
    ("method", "as_for_small_data", "patched"),
    [
        ("umap", {"n_epochs": 250}, "embedlens.engine.terms.negatives._POOL"),
        ("tsne", {"kept_share": 1.0}, None),
        ("pacmap", {}, "embedlens.engine.terms.partners.SMALL_DATA"),
    ],
)
def test_shortcuts_for_large_inputs_cost_no_quality(method, as_for_small_data, patched, monkeypatch):
    """UMAP's pool of negatives and fewer epochs, t-SNE's halved edges, and PaCMAP's ring of far pairs."""
    shared, rows, labels = heavy_tailed(17_000)
    with_shortcuts = shared.lay_out(recipe(method), 0).coordinates
    if patched:
        monkeypatch.setattr(patched, 10**6)
    without = shared.lay_out(recipe(method, **as_for_small_data), 0).coordinates
    true = el.nearest_neighbors(rows, 15).indices
    assert not np.array_equal(with_shortcuts, without)
    assert overlap(true, with_shortcuts) > overlap(true, without) - 0.01
    assert label_accuracy(with_shortcuts, labels) > label_accuracy(without, labels) - 0.01
    assert triplet_accuracy(rows, with_shortcuts) > triplet_accuracy(rows, without) - 0.02


@pytest.mark.parametrize(("method", "n_components"), [("umap", 2), ("umap", 5), ("tsne", 2), ("pacmap", 2)])
def test_large_inputs_give_the_same_bits_on_any_number_of_threads(method, n_components):
    rows = heavy_tailed(17_000)[1]
    one, seven = (el.embed(rows, method, n_components=n_components, n_epochs=30, n_jobs=n) for n in (1, 7))
    np.testing.assert_array_equal(one, seven)
