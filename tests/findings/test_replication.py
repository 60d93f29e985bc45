from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from benchmarks import counts
from embedlens.findings import check_pair, judge_layouts
from embedlens.findings.links import link_table
from embedlens.findings.replication import _split_half
from embedlens.numerics.threads import use_threads


@pytest.fixture(scope="module")
def types():
    """Types A and B, 250 cells each, which differ in genes 0 to 59; and 40 doublets of the two."""
    rng, change = np.random.default_rng(0), counts.no_change(500)
    change[:250, :30] = change[250:, 30:60] = -2
    labels = np.repeat(["A", "B"], 250)
    cells = counts.with_doublets(scipy.sparse.csr_matrix(counts.draw(change, rng)), labels, "AB", 40, rng)
    return counts.scene_of(cells, np.append(labels, ["A"] * 40))


def test_agreement_is_the_mean_over_all_deals_of_the_genes():
    rng = np.random.default_rng(0)
    parts = rng.standard_normal((2000, 8)) + 0.5 * rng.standard_normal((2000, 1))
    halves = [np.isin(range(8), half) for half in combinations(range(8), 4)]
    deals = [np.corrcoef(parts[:, half].sum(axis=1), parts[:, ~half].sum(axis=1))[0, 1] for half in halves]
    assert _split_half(parts - parts.mean(axis=0), np.ones(2000)) == pytest.approx(np.mean(deals), abs=0.005)


@pytest.mark.parametrize("overdispersed", [False, True])
def test_noise_is_one_cluster_and_any_cut_of_it_is_noise(overdispersed):
    scene = counts.noise(400, np.random.default_rng(1), overdispersed)
    assert len(scene.evidence.clusters) == 1
    depth = scene.expression.depth
    for along, cause in ((scene.X[:, 1], ""), (np.arange(400) % 2, ""), (depth, "depth")):
        answer = check_pair(scene.evidence, along > along.mean(), along <= along.mean())
        assert (answer.relation, answer.markers, answer.explained_by) == ("noise", (), cause)
    torn = scene.X[:, 1:3] + np.outer(scene.X[:, 1] > 0, [50, 0])
    (sentence,) = scene.findings(torn).query("kind == 'false_split'")["sentence"]
    assert "the split is noise" in sentence


def test_a_subtype_is_found_with_its_genes():
    rng, change = np.random.default_rng(2), counts.no_change(600)
    change[:50, 10:30] = np.log(2)
    evidence = counts.scene_of(counts.draw(change, rng)).evidence
    assert len(evidence.clusters) == 2
    found = evidence.clusters.members[1]
    assert np.count_nonzero(found < 50) > max(40, len(found) / 2)
    answer = check_pair(evidence, np.arange(50))
    assert answer.relation in ("distinct", "continuous")
    assert set(answer.higher_in_a) <= {f"gene{number}" for number in range(10, 30)}
    assert len(answer.higher_in_a) == 10


def test_a_random_cut_through_two_types_is_noise(types):
    for seed in range(10):
        side = np.random.default_rng(seed).random(540) < 0.5
        assert check_pair(types.evidence, side, ~side).relation == "noise"


def test_too_few_cells_are_never_noise(types):
    assert check_pair(types.evidence, range(6), range(6, 200)).relation == "unclear"


def test_doublets_are_named_with_their_parents(types):
    found = judge_layouts(types.evidence, {"y": types.X[:, :2]})
    (at,) = found.table.index[found.table["kind"] == "doublets"]
    assert np.mean(found.cells[at] >= 500) > 0.9
    assert "likely doublets of" in found.table["sentence"][at]
    assert check_pair(types.evidence, range(500, 540), "B").explained_by == "doublets"
    assert found.groups["populations"].tolist() == [2, 1]
    assert "explained by doublets" in found.groups["sentence"][0]


def test_a_difference_between_batches_is_put_down_to_them(types):
    evidence = types.evidence_with(batch=np.arange(540) // 250 == 1)
    answer = check_pair(evidence, range(250), "B")
    assert (answer.relation, answer.explained_by) == ("distinct", "batch")


def test_a_type_that_is_also_shallower_is_not_put_down_to_depth():
    rng, change = np.random.default_rng(3), counts.no_change(300)
    change[:100, 100:120] = 2
    cells = counts.draw(change, rng)
    cells[:100] = rng.binomial(cells[:100], 0.15)
    answer = check_pair(counts.scene_of(cells).evidence, range(100), range(100, 300))
    assert (answer.relation, answer.explained_by) == ("distinct", "")


def test_damaged_cells_are_put_down_to_their_mitochondrial_share():
    rng, change = np.random.default_rng(4), counts.no_change(300)
    change[:80, 20:33] = 1.6
    names = [f"MT-{number}" if 20 <= number < 33 else f"gene{number}" for number in range(change.shape[1])]
    groups = judge_layouts(counts.scene_of(counts.draw(change, rng), names=names).evidence, {}).groups
    assert groups["explained_by"].tolist() == ["", "mitochondrial share"]


@pytest.mark.parametrize("shape", ["line", "branch", "loop"])
def test_links_tell_a_line_from_a_branch_and_a_loop(shape):
    rng = np.random.default_rng(0)
    places, segments, links = counts.path(shape, 700, rng)
    evidence = counts.along(places, rng, segments).evidence
    table = link_table(evidence)
    assert set(map(tuple, table[["a", "b"]].to_numpy(int))) == links
    assert (table["n_references"] == 4).all()
    assert check_pair(evidence, 0, 2).between == ("1",)
    assert check_pair(evidence, 0, 1).relation == "continuous"


def test_sides_that_differ_without_a_gap_are_exaggerated_not_false():
    rng = np.random.default_rng(5)
    places = rng.random((500, 1))
    torn = np.c_[places + (places > 0.5), rng.normal(0, 0.05, 500)]
    table = counts.along(places / 2, rng).findings(torn)
    assert table["kind"].tolist() == ["exaggerated_gap"]
    assert "They do differ (more gene" in table["sentence"][0]


def test_without_genes_nothing_is_noise(blobs):
    side = np.arange(len(blobs.X)) % 2 == 0
    answer = check_pair(blobs.evidence, side, ~side)
    assert (answer.relation, answer.markers) == ("continuous", ())
    assert np.isnan(answer.replication)
    assert "Without genes" in answer.sentence


def test_threads_change_no_bit(types):
    results = []
    for threads in (1, 3):
        with use_threads(threads):
            evidence = types.evidence_with(labels=None, clusters=None)
            results.append(judge_layouts(evidence, {"y": types.X[:, :2], "z": types.X[:, 1:3]}))
    assert np.array_equal(results[0].clusters, results[1].clusters)
    for name in ("table", "groups", "links", "markers", "statements"):
        pd.testing.assert_frame_equal(*(getattr(found, name) for found in results), check_exact=True)
