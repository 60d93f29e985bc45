"""The measures that need more than a reference: groups, batches, depth or held-out genes."""

import numpy as np
import pandas as pd
import pytest
from measures import brute_force
from measures.examples import blobs, row, scored
from scipy.stats import spearmanr

import embedlens as el
from embedlens.measures import HeldOut

X, Y, LABELS = blobs(500)
RNG = np.random.default_rng(0)
BATCH = (X[:, 0] + RNG.normal(size=500) > 0) + (RNG.random(500) < 0.2).astype(int)


@pytest.mark.parametrize(("sizes", "least"), [((250, 200, 50), 100), ((420, 70, 10), 2)])
@pytest.mark.parametrize("k", [15, 65])
def test_purity_averages_over_the_large_labels_or_else_over_all(sizes, least, k):
    labels = np.repeat(range(3), sizes)[np.argsort(np.argsort(X[:, 0]))]
    found = row(scored(X, Y, labels, measures="group_purity"), "group_purity", k)
    assert found.low == found.high == found.value == pytest.approx(brute_force.purity(Y, labels, k, least))
    assert found.in_reference == pytest.approx(brute_force.purity(X, labels, k, least))
    assert el.measures.group_purity(Y, labels, k) == found.value


def test_the_interval_of_a_sampled_purity_covers_the_exact_one():
    exact = el.measures.group_purity(Y, LABELS, 15)
    runs = [
        scored(X, Y, LABELS, k=15, measures="group_purity", sample=100, sample_seed=seed)
        for seed in range(100)
    ]
    table = pd.concat(run.table for run in runs)
    assert 0.9 <= ((table.low <= exact) & (exact <= table.high)).mean() < 1


def test_reversals_equal_their_definition():
    swapped = Y * np.where(LABELS < 2, -1, 1)[:, None]
    expected = brute_force.reversals(X, swapped, LABELS)
    assert el.measures.group_reversals(X, swapped, LABELS) == pytest.approx(expected)
    assert expected > el.measures.group_reversals(X, Y, LABELS)


def test_found_clusters_are_the_groups_only_without_labels():
    measures = "group_purity", "group_reversals", "knn_accuracy"
    by_labels = scored(X, Y, LABELS, known={"clusters": BATCH}, measures=measures).table
    by_clusters = scored(X, Y, known={"clusters": LABELS}, measures=measures)
    assert by_clusters.table.value.tolist() == by_labels.value[:3].tolist()
    assert by_clusters.table.pairs.str.endswith("found clusters").all()
    assert by_clusters.left_out == {"knn_accuracy": "there are no labels"}


@pytest.mark.parametrize("has_labels", [True, False])
def test_batch_mixing_equals_its_definition(has_labels):
    labels, groups = (LABELS, LABELS) if has_labels else (None, np.zeros(500))
    scores = scored(X, Y, labels, known={"batch": BATCH, "clusters": LABELS}, measures="batch_mixing")
    observed, expected = brute_force.mixing(Y, BATCH, groups, 15)
    assert row(scores, "batch_mixing").value == pytest.approx(observed.sum() / expected.sum())
    assert el.measures.batch_mixing(Y, BATCH, labels) == row(scores, "batch_mixing").value
    if has_labels:
        np.testing.assert_allclose(scores.labels.value, observed / expected)
        np.testing.assert_allclose(
            scores.labels.in_reference, np.divide(*brute_force.mixing(X, BATCH, groups, 15))
        )


def test_batch_mixing_runs_from_apart_to_chance_and_spares_a_type_of_one_batch():
    batch = np.where(LABELS == 0, 0, np.arange(500) % 2)
    assert el.measures.batch_mixing(Y + 100 * batch[:, None], batch, LABELS) == 0
    assert el.measures.batch_mixing(Y, batch, LABELS) == pytest.approx(1, abs=0.05)
    assert "more than one batch" in scored(X, Y, LABELS, known={"batch": LABELS}).left_out["batch_mixing"]


def test_depth_is_taken_out_of_density():
    depth = RNG.lognormal(7, 0.8, 2000)
    noise, flat = (RNG.normal(size=(2000, columns)) / np.sqrt(depth)[:, None] for columns in (30, 2))
    scores = scored(
        noise, flat, known={"depth": depth}, k=15, measures=["density_correlation", "density_at_equal_depth"]
    )
    assert row(scores, "density_correlation").value > 0.4
    assert abs(row(scores, "density_at_equal_depth").value) < 0.08
    assert scores.depth_correlation == pytest.approx(
        spearmanr(depth, el.nearest_neighbors(noise).distances[:, -1])[0]
    )
    unrelated = scored(X, Y, known={"depth": depth[:500]}, k=15)
    assert row(unrelated, "density_at_equal_depth").value == pytest.approx(
        row(unrelated, "density_correlation").value, abs=0.02
    )


def test_held_out_overlap_and_its_groups_only_level():
    rows = np.arange(0, 500, 2)
    held_out = HeldOut(rows, {"ours": Y[rows]}, X[rows, 4:])
    scores = scored(X, {"ours": np.stack([Y, Y]), "outside": Y}, LABELS, known={"held_out": held_out}, k=15)
    found, true = row(scores, "held_out_overlap"), brute_force.ranks(X[rows, 4:])
    assert (found.layout, found.seed) == ("ours", 0)
    assert found.value == pytest.approx(
        brute_force.local(true, brute_force.ranks(Y[rows]), 15)["overlap"].mean()
    )
    only_groups = [100 * LABELS[rows, None] + RNG.random((250, 2)) for _ in range(20)]
    simulated = np.mean(
        [brute_force.local(true, brute_force.ranks(each), 15)["overlap"].mean() for each in only_groups]
    )
    assert found.groups_only == pytest.approx(simulated, abs=0.005)
