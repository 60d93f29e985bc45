from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from measures import brute_force
from measures.examples import blobs, row, scored
from scipy.spatial.distance import pdist, squareform

from embedlens.measures import CATALOG, HeldOut, ScoringOptions, score_layouts, sides
from embedlens.measures.sampling import PAIRS, PairPool
from embedlens.neighbors import nearest_neighbors
from embedlens.numerics.pca import pca
from embedlens.numerics.space import Space
from embedlens.numerics.threads import use_threads

X, Y, LABELS = blobs(1200)
SEEDS = np.stack([Y, Y + np.random.default_rng(1).normal(0, 0.05, Y.shape).astype(np.float32)])
LAYOUTS = {"pca": X[:, 2:4], "noisy": SEEDS}
KNOWN = {
    "batch": np.arange(1200) % 3,
    "depth": np.exp(X[:, 0]),
    "held_out": HeldOut(np.arange(600), {"pca": X[:600, :2], "noisy": Y[:600]}, X[:600, 4:]),
}


@pytest.fixture(scope="module")
def scores():
    with use_threads(1):
        return scored(X, LAYOUTS, LABELS, known=KNOWN)


def test_the_table_gives_every_measure_with_its_conditions(scores):
    table = scores.table
    assert list(table.measure.unique()) == list(CATALOG)
    assert not table.duplicated(["layout", "seed", "measure", "k"]).any()
    assert table.drop(columns=["k", "low", "high", "in_reference", "groups_only"]).notna().all(axis=None)
    assert table[["layout", "seed"]].drop_duplicates().to_numpy().tolist() == [
        ["pca", 0],
        ["noisy", 0],
        ["noisy", 1],
    ]
    assert scores.deviations.shape[0] == len(table)
    assert not scores.left_out


@pytest.mark.parametrize("threads", [2, 3])
def test_same_bits_on_any_number_of_threads(scores, threads):
    with use_threads(threads):
        again = scored(X, LAYOUTS, LABELS, known=KNOWN)
    for part in "table", "labels", "curves", "controls":
        pd.testing.assert_frame_equal(getattr(again, part), getattr(scores, part), check_exact=True)
    pd.testing.assert_frame_equal(again.cells["noisy"], scores.cells["noisy"], check_exact=True)
    np.testing.assert_array_equal(again.deviations, scores.deviations)


def test_a_score_depends_on_no_other_layout_or_measure(scores):
    among_all = scores.table[scores.table.layout == "pca"]
    for measure in CATALOG:
        alone = scored(X, {"pca": LAYOUTS["pca"]}, LABELS, known=KNOWN, measures=measure).table
        assert alone.value.tolist() == among_all[among_all.measure == measure].value.tolist(), measure


def test_an_approximate_graph_changes_no_score():
    X, Y, _ = blobs(1500, columns=40)
    graph = nearest_neighbors(X, 91)
    flawed = replace(graph.trim(90), recall=0.99, exact=False)
    flawed.indices[::7, 3:] = graph.indices[::7, 4:]  # every seventh cell misses its fourth neighbour
    flawed.distances[::7, 3:] = graph.distances[::7, 4:]
    pd.testing.assert_frame_equal(
        score_layouts(Space.of(X), {"Y": Y}, neighbors=flawed).table, scored(X, Y).table
    )


@pytest.mark.parametrize("data", [X[:400], np.round(X[:400])], ids=["plain", "ties"])
def test_an_exact_graph_changes_no_score(data):
    given = score_layouts(Space.of(data), {"Y": Y[:400]}, neighbors=nearest_neighbors(data, 90, exact=True))
    pd.testing.assert_frame_equal(given.table, scored(data, Y[:400]).table)


def test_controls(scores):
    controls = scores.controls.set_index("layout")
    shared = brute_force.local(*map(brute_force.ranks, SEEDS), 15)["overlap"].mean()
    assert controls.seed_overlap["noisy"] == pytest.approx(shared)
    assert np.isnan(controls.seed_overlap["pca"])
    for name, layout in {"pca": X[:, 2:4], "noisy": Y}.items():  # the name "pca" proves nothing
        follows = brute_force.of_distances(pdist(pca(X, 2).scores), pdist(layout))["spearman"]
        assert controls.pca_correlation[name] == pytest.approx(follows, abs=0.03)


def test_every_seed_has_its_own_scores_by_cell(scores):
    alone = scored(X, SEEDS[1], LABELS, known=KNOWN)
    pd.testing.assert_frame_equal(scores.cells_of("noisy", 1), alone.cells["Y"])
    assert scores.cells_of("noisy") is scores.cells["noisy"]
    assert scores.cells_of("pca", 1) is None


def test_chance_is_one_number_unless_the_catalogue_says_otherwise(scores):
    varies = scores.table.groupby(["measure", "k"], dropna=False).chance.nunique() > 1
    assert {measure for measure, _ in varies[varies].index} == {
        name for name, measure in CATALOG.items() if measure.chance_by_layout
    }


def test_misplaced_cells_are_flagged_dubious():
    rng = np.random.default_rng(0)
    sheet = rng.random((2000, 2))
    X = sheet @ np.linalg.qr(rng.normal(size=(20, 2)))[0].T + rng.normal(0, 0.01, (2000, 20))
    far = np.flatnonzero(np.linalg.norm(sheet - 0.5, axis=1) > 0.4)[:40]
    sheet[far] = 1 - sheet[far]
    flags = scored(X, sheet, measures="reliability").cells["Y"].reliability_flag
    assert (flags[far] == "dubious").all()
    assert (flags.drop(far) == "trustworthy").mean() > 0.99


def test_a_layout_of_noise_is_flagged_at_the_nominal_rates():
    noise = np.random.default_rng(0).normal(size=(2000, 30)).astype(np.float32)
    flags = scored(noise, pca(noise, 2).scores, measures="reliability").cells["Y"].reliability_flag
    assert 0.8 < (flags == "unclear").mean() < 0.97


@pytest.mark.parametrize("selection", ["within", "between"])
def test_pair_selection(selection):
    labels = np.where(np.arange(300) < 20, np.nan, LABELS[:300])
    differences = labels[:, None] - labels
    chosen = squareform(differences == 0 if selection == "within" else abs(differences) > 0, checks=False)
    expected = brute_force.of_distances(pdist(X[:300])[chosen], pdist(Y[:300])[chosen])
    scores = scored(X[:300], Y[:300], labels, pairs=selection, measures=expected)
    for measure, value in expected.items():
        assert row(scores, measure).value == pytest.approx(value)
        assert row(scores, measure).pairs == f"all {chosen.sum():,} pairs {selection} labels"


def test_the_users_own_pairs():
    pairs = np.array([[0, 5], [9, 2], [7, 1100], [3, 4], [0, 8]])
    distances = [np.linalg.norm(np.subtract(*Z.astype(float)[pairs.T]), axis=1) for Z in (X, Y)]
    found = row(scored(X, Y, pairs=pairs, measures="pearson"), "pearson")
    assert found.value == pytest.approx(brute_force.of_distances(*distances)["pearson"])


@pytest.mark.parametrize("between", [False, True])
def test_drawn_pairs_are_equally_likely(between):
    groups = np.random.default_rng(0).permutation(np.repeat([-1, 0, 1, 2], [50, 100, 300, 600]))
    pairs = PairPool(groups, between=between).draw(20_000, np.random.default_rng(1))
    assert len(pairs) == PAIRS
    assert (pairs.left != pairs.right).all()
    sizes = np.array([100, 300, 600])
    possible = (np.outer(sizes, sizes) - np.diag(sizes)) * (np.eye(3) != between)
    drawn = np.bincount(3 * groups[pairs.left] + groups[pairs.right], minlength=9).reshape(3, 3)
    np.testing.assert_allclose(drawn / PAIRS, possible / possible.sum(), atol=0.01)
    assert not drawn[possible == 0].any()


def test_sampled_cells_are_ranked_against_all_cells(scores):
    sampled = scored(X, LAYOUTS, LABELS, sample=200)
    columns = ["overlap_15", "trustworthiness_65", "continuity_15", "knn_accuracy_15"]
    expected = scores.cells["noisy"].loc[sampled.samples["cells"], columns]
    pd.testing.assert_frame_equal(sampled.cells["noisy"][columns], expected)
    assert "sample of 200 cells" in sampled.notes[0]


def test_intervals_cover_the_exact_scores():
    """A short version of `python -m benchmarks.measures coverage`."""
    rx, ry = brute_force.ranks(X), brute_force.ranks(Y)
    exact = brute_force.of_distances(pdist(X), pdist(Y))
    del exact["emd"]
    exact["overlap"] = brute_force.local(rx, ry, 15)["overlap"].mean()
    exact["triplet_accuracy"] = brute_force.triplet_accuracy(rx, ry)
    exact["density_correlation"] = brute_force.density_correlation(X, Y, 15)
    runs = [scored(X, Y, k=15, sample=400, sample_seed=seed, measures=exact).table for seed in range(60)]
    table = pd.concat(runs).assign(exact=lambda table: table.measure.map(exact))
    covered = table.exact.between(table.low, table.high)
    assert 0.92 <= covered.mean() <= 0.98
    assert covered.groupby(table.measure).mean().min() > 0.85


def test_drawn_curves_and_geodesics_estimate_the_complete_ones(scores):
    curve, area = brute_force.rnx(brute_force.ranks(X), brute_force.ranks(Y))
    table = scores.table[(scores.table.layout == "noisy") & (scores.table.seed == 0)].set_index("measure")
    for measure, exact in {
        "rnx_auc": area,
        "geodesic_correlation": brute_force.geodesic_correlation(X, Y),
    }.items():
        assert abs(table.value[measure] - exact) < table.high[measure] - table.low[measure] < 0.08
    drawn = scored(X, Y, measures="rnx_auc").curves
    np.testing.assert_allclose(drawn.rnx, curve[drawn.k - 1], atol=0.03)
    np.testing.assert_allclose(drawn.rnx[drawn.k <= 65], curve[drawn.k[drawn.k <= 65] - 1], atol=1e-9)


def test_a_graph_alone_gives_what_it_can(scores):
    from_graph = score_layouts(None, LAYOUTS, labels=LABELS, neighbors=nearest_neighbors(X, 65), **KNOWN)
    possible = [name for name, measure in CATALOG.items() if not measure.needs_features]
    assert from_graph.table.value.tolist() == scores.table[scores.table.measure.isin(possible)].value.tolist()
    assert set(from_graph.left_out) == set(CATALOG) - set(possible)
    assert "needs features" in from_graph.left_out["trustworthiness"]


def test_k_is_lowered_to_what_a_graph_holds():
    scores = score_layouts(None, {"Y": Y}, neighbors=nearest_neighbors(X, 20))
    assert set(scores.table.k) == {15, 20}
    assert "k = 65 was lowered to 20" in scores.notes[0]


def test_a_request_that_cannot_be_served_gives_an_empty_table():
    scores = score_layouts(Space.of(X), {"Y": Y}, options=ScoringOptions(measures=("knn_accuracy",)))
    assert scores.table.empty
    assert scores.left_out == {"knn_accuracy": "there are no labels"}


@pytest.mark.parametrize("n", [*range(3, 12), 16, 17, 31, 32, 40])
def test_tiny_data(n):
    scores = scored(
        X[:n], {"same": X[:n], "other": Y[:n], "one point": np.zeros((n, 2), np.float32)}, LABELS[:n]
    )
    assert np.isfinite(scores.table[["value", "chance"]]).all(axis=None)
    unmentioned = set(CATALOG) - set(scores.table.measure) - set(scores.left_out)
    assert unmentioned == {"batch_mixing", "density_at_equal_depth"}  # there is no batch and no depth
    assert scores.table[scores.table.measure == "overlap"].k.max() == n - 2


@pytest.mark.parametrize(
    "data",
    [
        X,
        X[np.arange(200) % 4],
        np.vstack([X[:300], X[[7] * 300]]),
        X[:400] > 2,
        np.vstack([X[:300], X[:1] * 1e6]),
        X[:300] * np.float32(1e-12),
        X[:300] * np.float32(1e12),
        X[:300].astype(float) + 1e6,
    ],
    ids=["plain", "four places", "half copies", "0/1", "outlier", "tiny", "huge", "offset"],
)
def test_a_layout_equal_to_its_input_is_perfect(data):
    table = scored(data, data, LABELS[: len(data)]).table
    table = table[~table.measure.isin(["lcmc", "geodesic_correlation", "knn_accuracy", "group_purity"])]
    perfect = [float(CATALOG[measure].higher_is_better) for measure in table.measure]
    np.testing.assert_allclose(table.value, perfect, atol=1e-9)
    assert {"overlap", "trustworthiness", "continuity", "triplet_accuracy", "spearman"} <= set(table.measure)


def test_far_ranks_and_larger_k_are_sampled_when_they_would_cost_too_much(scores, monkeypatch):
    monkeypatch.setattr(sides, "RANKED_CELLS", 300)
    monkeypatch.setattr(sides, "RANK_ALL_UP_TO", 1000)
    sampled = scored(X, LAYOUTS, LABELS)
    counts = sampled.table.groupby(["measure", "k"]).n_scored.max()
    assert counts["overlap"].to_dict() == counts["knn_accuracy"].to_dict() == {15: 1200, 65: 300}
    assert counts["trustworthiness"].to_dict() == counts["continuity"].to_dict() == {15: 300, 65: 300}
    cells, exact = sampled.cells["noisy"], scores.cells["noisy"]
    pd.testing.assert_series_equal(cells.overlap_15, exact.overlap_15)
    for column in "trustworthiness_15", "continuity_65", "overlap_65":
        pd.testing.assert_series_equal(cells[column].dropna(), exact[column][sampled.samples["ranked_cells"]])
    assert "sample of 300 cells" in sampled.notes[0]
    assert (scored(X, SEEDS, sample=1200, measures="continuity").table.n_scored == 1200).all()
    one_k = scored(X, SEEDS, LABELS, k=15, measures=["overlap", "continuity", "trustworthiness"]).cells["Y"]
    pd.testing.assert_frame_equal(one_k, cells[one_k.columns])


def test_a_rare_label_is_scored_on_all_its_cells_and_does_not_bias_the_whole():
    labels = np.where(np.arange(1200) < 24, 99, LABELS)
    moved = np.where(np.arange(1200)[:, None] < 24, X + 20, X)
    sampled, complete = (scored(moved, Y, labels, k=15, sample=size) for size in (200, 1200))
    few, every = (each.labels[each.labels.label == "99"].set_index("measure") for each in (sampled, complete))
    assert few.index.tolist() == every.index.tolist()
    by_cell = [
        "overlap",
        "trustworthiness",
        "continuity",
        "knn_accuracy",
        "group_purity",
        "density_correlation",
    ]
    pd.testing.assert_frame_equal(few.loc[by_cell], every.loc[by_cell])
    assert (few.n_scored[["spearman", "stress", "geodesic_correlation"]] > 1000).all()
    is_its_pair = squareform((labels[:, None] == 99) | (labels == 99), checks=False)
    exact = brute_force.of_distances(pdist(moved)[is_its_pair], pdist(Y)[is_its_pair])
    assert few.value["spearman"] == pytest.approx(exact["spearman"], abs=0.06)
    assert (
        row(sampled, "overlap").value
        == row(scored(moved, Y, k=15, sample=200, measures="overlap"), "overlap").value
    )


@pytest.mark.parametrize("columns", [3, 20], ids=["copies", "ties"])
@pytest.mark.parametrize("as_graph", [False, True])
def test_scores_of_discrete_data_do_not_follow_the_order_of_the_rows(columns, as_graph):
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=400)
    data = (rng.random((400, columns)) < np.array([0.1, 0.25, 0.4])[labels, None]).astype(np.float32)
    layout = np.round(2 * pca(data, 2).scores)

    def table(order):
        if as_graph:
            graph = nearest_neighbors(data[order], 399)
            return score_layouts(None, {"Y": layout[order]}, labels=labels[order], neighbors=graph).table
        return scored(data[order], layout[order], labels[order]).table

    shuffled, by_label = table(np.arange(400)), table(np.argsort(labels, kind="stable"))
    is_drawn = shuffled.measure.isin(["triplet_accuracy", "reliability"])
    for column in "value", "in_reference":
        np.testing.assert_allclose(
            by_label[column][~is_drawn], shuffled[column][~is_drawn], atol=1e-4
        )  # float32 paths
        np.testing.assert_allclose(by_label[column], shuffled[column], atol=0.03)
