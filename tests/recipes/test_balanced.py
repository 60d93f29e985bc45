import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.decomposition import PCA
from sklearn.neighbors import kneighbors_graph

import embedlens as el
from embedlens.engine.terms.tension import TenseAttraction


def groups(count, size, columns=12, spread=8, seed=0):
    """Round groups whose centres lie in a plane, at least `spread` apart."""
    rng, labels = np.random.default_rng(seed), np.repeat(np.arange(count), size)
    side = int(np.ceil(np.sqrt(2 * count)))
    places = np.column_stack(np.divmod(rng.choice(side * side, count, replace=False), side))
    X = rng.standard_normal((len(labels), columns))
    X[:, :2] += spread * places[labels]
    return X, labels


def purity(Y, labels, k=15):
    """Of the least pure group."""
    same = (labels[KDTree(Y).query(Y, k + 1)[1][:, 1:]] == labels[:, None]).mean(axis=1)
    return (np.bincount(labels, same) / np.bincount(labels)).min()


def arrangement(X, Y, labels):
    centres = ([np.median(Z[labels == label], axis=0) for label in np.unique(labels)] for Z in (X, Y))
    return spearmanr(*map(pdist, centres))[0]


def test_the_law_is_the_slope_of_its_loss():
    law, d2 = TenseAttraction(0.3), np.array([0.01, 1, 50, 1e4])
    np.testing.assert_allclose(
        law.force(d2), -(law.loss(d2 * 1.0001) - law.loss(d2 * 0.9999)) / (1e-4 * d2), 1e-5
    )


@pytest.mark.parametrize("n_components", [2, 3])
def test_groups_are_whole_and_placed_as_in_the_data(n_components):
    X, labels = groups(10, 120)
    Y = el.embed(X, "balanced", n_components=n_components)
    assert purity(Y, labels, 65) > 0.98
    assert arrangement(X, Y, labels) > 0.95


@pytest.mark.parametrize("length", [20, 200])
@pytest.mark.parametrize("as_graph", [False, True])
def test_a_straight_gradient_stays_straight(length, as_graph):
    rng = np.random.default_rng(length)
    X, time = rng.standard_normal((1500, 15)), rng.uniform(0, length, 1500)
    X[:, 0] += time
    Y = (
        el.embed(None, "balanced", neighbors=el.neighbors.nearest_neighbors(X, 90))
        if as_graph
        else el.embed(X, "balanced")
    )
    fitted = PCA().fit(Y)
    assert fitted.explained_variance_ratio_[0] > 0.97
    assert abs(np.corrcoef(fitted.transform(Y)[:, 0], time)[0, 1]) > 0.97


def test_log_normal_groups_are_not_mixed():
    rng, labels = np.random.default_rng(1), np.arange(1500) % 6
    X = np.exp(1.2 * rng.standard_normal((6, 20))[labels] + 0.4 * rng.standard_normal((1500, 20)))
    assert purity(el.embed(X, "balanced"), labels, 65) > 0.97


def test_one_wild_cell_does_not_move_its_group():
    X, labels = groups(8, 80)
    X[0] *= 1e4
    Y = el.embed(X, "balanced")
    assert purity(Y[1:], labels[1:]) > 0.98
    assert arrangement(X, Y, labels) > 0.95


def test_more_pieces_than_metacells():
    X, labels = groups(300, 8, spread=100)
    Y = el.embed(X, "balanced", perplexity=2)
    assert arrangement(X, Y, labels) > 0.95


def test_cells_without_edges_are_drawn_too():
    X, labels = groups(4, 100)
    kept = np.arange(400) % 50 > 0
    affinities = csr_array(kneighbors_graph(X, 15).toarray() * kept * kept[:, None])
    Y = el.embed(None, "balanced", affinities=affinities)
    assert np.isfinite(Y).all()
    assert purity(Y[kept], labels[kept]) > 0.95


def test_a_given_start_is_what_the_anchor_holds():
    X, labels = groups(8, 60)
    start = np.random.default_rng(0).standard_normal((8, 2))[labels]
    assert arrangement(start, el.embed(X, "balanced", init=start, anchor=0.5), labels) > 0.9


@pytest.mark.parametrize("name", ["pancreas_trvae", "kang_harmony"])
def test_real_groups_are_as_pure_as_in_t_sne_and_better_placed(shared, name):
    with np.load(shared / "data" / f"{name}.npz") as arrays:
        X, labels = arrays["X"][::3], arrays["labels"][::3]

    def mean_scores(method):
        """Over seeds, as t-SNE's triplet accuracy alone moves by 0.015 between them."""
        layouts = (el.embed(X, method, rng=seed) for seed in range(3))
        purity, overlap, triplets = (
            el.measures.group_purity,
            el.measures.overlap,
            el.measures.triplet_accuracy,
        )
        return np.mean([[purity(Y, labels), overlap(X, Y, k=15), triplets(X, Y)] for Y in layouts], axis=0)

    assert (mean_scores("balanced") - mean_scores("tsne") > [-0.01, -0.04, 0.01]).all()
