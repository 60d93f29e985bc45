import warnings

import numpy as np
import pytest
from measures import brute_force
from measures.examples import blobs, row, scored
from scipy.spatial.distance import pdist, squareform
from sklearn.manifold import trustworthiness

import embedlens as el
from embedlens.datasets.synthetic import swiss_roll
from embedlens.errors import InputError
from embedlens.measures.estimates import Ranked, spearman
from embedlens.measures.local import rank_fidelity
from embedlens.numerics.pca import pca

X, Y, LABELS = blobs(240)
RX, RY = brute_force.ranks(X), brute_force.ranks(Y)


@pytest.fixture(scope="module")
def scores():
    return scored(X, Y, LABELS)


@pytest.mark.parametrize("k", [15, 65])
def test_rank_measures_by_cell_by_label_and_in_all(scores, k):
    for measure, values in brute_force.local(RX, RY, k).items():
        assert row(scores, measure, k).value == pytest.approx(values.mean(), abs=1e-12)
        assert getattr(el.measures, measure)(X, Y, k=k) == pytest.approx(values.mean(), abs=1e-12)
        by_label = scores.labels[(scores.labels.measure == measure) & (scores.labels.k == k)]
        np.testing.assert_allclose(by_label.value, [values[label == LABELS].mean() for label in range(6)])
        if measure in ("overlap", "trustworthiness", "continuity"):
            np.testing.assert_allclose(scores.cells["Y"][f"{measure}_{k}"], values, rtol=1e-6)


def test_other_measures_equal_their_definitions(scores):
    expected = brute_force.of_distances(pdist(X), pdist(Y)) | {
        "rnx_auc": brute_force.rnx(RX, RY)[1],
        "geodesic_correlation": brute_force.geodesic_correlation(X, Y),
        "reliability": brute_force.reliability(X, Y).mean(),
    }
    for measure, value in expected.items():
        found = row(scores, measure)
        assert found.low == found.high == found.value == pytest.approx(value, abs=1e-6), measure
        assert getattr(el.measures, measure)(X, Y) == found.value
    density = brute_force.density_correlation(X, Y, 15)
    assert el.measures.density_correlation(X, Y) == row(scores, "density_correlation", 15).value
    assert el.measures.density_correlation(X, Y) == pytest.approx(density)
    np.testing.assert_allclose(scores.cells["Y"].reliability, brute_force.reliability(X, Y), atol=1e-5)
    np.testing.assert_allclose(scores.curves.rnx, brute_force.rnx(RX, RY)[0][scores.curves.k - 1], atol=1e-9)


def test_triplets_estimate_the_accuracy_over_all_triplets(scores):
    found = row(scores, "triplet_accuracy")
    assert found.low < brute_force.triplet_accuracy(RX, RY) < found.high < found.low + 0.03
    assert el.measures.triplet_accuracy(X, Y) == found.value


def test_label_measures_equal_their_definitions(scores):
    assert el.measures.knn_accuracy(Y, LABELS, k=4) == brute_force.votes(RY, LABELS, 4).mean()
    assert row(scores, "knn_accuracy", 15).value == brute_force.votes(RY, LABELS, 15).mean()
    assert row(scores, "knn_accuracy", 15).in_reference == brute_force.votes(RX, LABELS, 15).mean()
    correlation, overlap = brute_force.centroids(X, Y, LABELS, 2)
    assert el.measures.centroid_correlation(X, Y, LABELS) == pytest.approx(correlation)
    assert el.measures.centroid_overlap(X, Y, LABELS) == pytest.approx(overlap)


def test_unlabelled_cells_neither_vote_nor_count():
    labels = np.array([None if i % 3 == 0 else f"type {label}" for i, label in enumerate(LABELS)])
    found = row(scored(X, Y, labels, k=2, measures="knn_accuracy"), "knn_accuracy")
    assert found.n_scored == 160
    assert found.value == brute_force.votes(RY, labels, 2)[np.arange(240) % 3 > 0].mean()


def test_pair_measures_by_label_use_the_pairs_with_an_end_in_it(scores):
    touches = squareform((LABELS[:, None] == 2) | (LABELS == 2), checks=False)
    expected = brute_force.of_distances(pdist(X)[touches], pdist(Y)[touches])
    found = scores.labels[scores.labels.label == "2"].set_index("measure").value
    for measure in "spearman", "pearson", "stress":
        assert found[measure] == pytest.approx(expected[measure])


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_other_metrics(metric):
    scores = scored(X, Y, metric=metric, k=15)
    local = brute_force.local(brute_force.ranks(X, metric), RY, 15)
    expected = {name: values.mean() for name, values in local.items()}
    for measure, value in (expected | brute_force.of_distances(pdist(X, metric), pdist(Y))).items():
        assert row(scores, measure).value == pytest.approx(value, abs=1e-9)


def test_geodesics_count_only_connected_pairs_and_cross_copies():
    apart = np.vstack([X[:100], X[:10], X[100:] + 100])
    layout = np.vstack([Y[:100], Y[:10], Y[100:]])
    scores = scored(apart, layout, measures="geodesic_correlation")
    found = row(scores, "geodesic_correlation")
    assert found.value == pytest.approx(brute_force.geodesic_correlation(apart, layout), abs=1e-5)
    assert found.n_scored == 110 * 109 // 2 + 140 * 139 // 2
    assert "2 components" in scores.notes[0]


def test_trustworthiness_equals_scikit_learn():
    X, Y, _ = blobs(3000, columns=50)
    expected = trustworthiness(X.astype(float), Y.astype(float), n_neighbors=15)
    assert el.measures.trustworthiness(X, Y) == pytest.approx(expected, abs=1e-9)


def test_measures_equal_zadu(scores):
    with warnings.catch_warnings(action="ignore"):
        zadu = pytest.importorskip("zadu")
        spec = [{"id": name, "params": {"k": 15}} for name in ("tnc", "mrre", "lcmc")]
        spec += [{"id": name} for name in ("sn_stress", "srho", "pr")]
        results = zadu.ZADU(spec, X.astype(float)).measure(Y.astype(float))
    theirs = {name: value for result in results for name, value in result.items()}
    for name in "trustworthiness", "continuity", "lcmc":
        assert row(scores, name, 15).value == pytest.approx(theirs[name])
    for name in "mrre_false", "mrre_missing":
        assert row(scores, name, 15).value == pytest.approx(1 - theirs[name])
    for ours, name in {
        "stress": "scale_normalized_stress",
        "spearman": "spearman_rho",
        "pearson": "pearson_r",
    }.items():
        assert row(scores, ours).value == pytest.approx(theirs[name])


def test_worked_values():
    assert rank_fidelity(np.array([[1], [2], [3], [4], [1]]), n=5).mean() == pytest.approx(0.600)
    assert rank_fidelity(np.array([[3]] + [[1]] * 9), n=10).mean() == pytest.approx(0.975)
    assert spearman(Ranked(np.array([1, 2, 3, 4])), Ranked(np.array([1, 3, 2, 4]))).value == pytest.approx(
        0.8
    )


@pytest.mark.parametrize("n", [3, 4, 11, 24])
def test_trustworthiness_stays_in_range_for_every_k(n):
    table = scored(X[:n], Y[-n:], k=range(1, n - 1), measures="trustworthiness").table
    rx, ry = brute_force.ranks(X[:n]), brute_force.ranks(Y[-n:])
    np.testing.assert_allclose(
        table.value, [brute_force.local(rx, ry, k)["trustworthiness"].mean() for k in table.k]
    )
    assert len(table) == n - 2
    assert table.value.between(0, 1).all()
    for k in range(1, n - 1):
        assert rank_fidelity(np.arange(n - k, n)[None], n) == 0  # the farthest cells as neighbours


@pytest.mark.parametrize("conventions", ["usual", "published"])
def test_a_shuffled_layout_scores_the_chance_level(conventions):
    X, Y, labels = blobs(1500, groups=40)
    rng = np.random.default_rng(0)
    shuffled = np.stack([rng.permutation(Y) for _ in range(3)])
    table = scored(X, shuffled, labels, conventions=conventions).table
    means = table.groupby(["measure", "k"], dropna=False)[["value", "chance"]].mean()
    for (measure, _), (value, chance) in means.iterrows():
        assert value == pytest.approx(
            chance, abs=0.08 if "corr" in measure or "centroid" in measure else 0.025
        )
    assert (table[table.measure == "triplet_accuracy"].chance == 0.5).all()


PUBLISHED_PCA_SCORES = [  # J. Melville, "Yet More PaCMAP Comparison": nnp15, nnp65, rtp, dcorr, emd
    ("s1k", False, (0.14, 0.22, 0.66, 0.52, 0.16)),
    ("iris", False, (0.80, 0.98, 0.98, 1.00, 0.00)),
    ("iris", True, (0.65, 0.80, 0.82, 0.69, 0.07)),
    ("mammoth", False, (0.46, 0.52, 0.96, 1.00, 0.01)),
    ("mammoth", True, (0.46, 0.52, 0.93, 0.96, 0.03)),
    ("swiss roll", False, (0.46, 0.46, 0.86, 0.90, 0.05)),
]


@pytest.mark.parametrize(("name", "unit_axes", "published"), PUBLISHED_PCA_SCORES)
def test_published_conventions_reproduce_the_published_scores(shared, name, unit_axes, published):
    X = swiss_roll().X if name == "swiss roll" else np.load(shared / "data" / f"{name}.npz")["X"]
    Y = pca(X, 2).scores
    measures = "overlap", "triplet_accuracy", "pearson", "emd"
    found = scored(
        X, Y / Y.std(0) if unit_axes else Y, conventions="published", measures=measures
    ).table.value
    np.testing.assert_allclose(found[:4], published[:4], atol=0.015)
    assert found[4] == pytest.approx(published[4], abs=0.03)


def test_the_defaults_are_the_usual_conventions(shared):
    X = np.load(shared / "data" / "s1k.npz")["X"]
    assert el.measures.overlap(X, pca(X, 2).scores) == pytest.approx(0.085, abs=0.001)
    assert el.measures.pearson(X, pca(X, 2).scores) == pytest.approx(0.505, abs=0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: el.measures.overlap(X, Y[1:]), "239 rows, but the reference has 240"),
        (lambda: el.measures.overlap(X, np.where(Y > 2, np.nan, Y)), "Layout 'Y' has .* NaN"),
        (lambda: el.measures.continuity(X, Y, k=239), "at most 238"),
        (lambda: el.measures.continuity(X, Y, k=0), "at least 1"),
        (lambda: el.measures.continuity(X, Y, k=(5, 6)), "k must be a whole number"),
        (lambda: el.measures.spearman(X[:2], Y[:2]), "at least 3 cells"),
        (lambda: el.measures.spearman(np.eye(5), Y[:5]), "equally far apart"),
        (lambda: el.measures.spearman(X, Y, pairs="within"), "need labels"),
        (lambda: el.measures.spearman(X, Y, pairs=[[0, 1], [1, 2], [5, 240]]), r"\[5, 240\]"),
        (lambda: el.measures.spearman(X, Y, pairs=[0, 1, 2]), "two row numbers"),
        (lambda: el.measures.knn_accuracy(Y, LABELS[1:]), "one label for each"),
        (lambda: el.measures.knn_accuracy(Y, ["a"] * 240), "at least 2 labels"),
        (lambda: el.measures.ScoringOptions(measures=["trust"]), "Unknown measure"),
    ],
)
def test_bad_input_gets_a_clear_error(call, message):
    with pytest.raises(InputError, match=message):
        call()
