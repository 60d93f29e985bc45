import numpy as np
import pandas as pd
import pytest
from measures import brute_force

import embedlens as el
from embedlens.findings import gather_evidence, integration_batches, judge_layouts
from embedlens.findings import integration as integration_module
from embedlens.findings.integration import integration_table
from embedlens.numerics.space import Space
from embedlens.numerics.threads import use_threads

RNG = np.random.default_rng(0)
TYPES = np.array(list("ABCD"))[np.arange(800) % 4]
BATCH = np.where((TYPES == "D") | (RNG.random(800) < 0.5), "one", "two")  # only batch one has D
CENTRES = dict(zip("ABCD", 7 * np.eye(4, 10), strict=True))
CLEAN = np.array([CENTRES[name] for name in TYPES]) + RNG.normal(size=(800, 10))
BEFORE = CLEAN + 12 * (BATCH == "two")[:, None] * np.eye(10)[9]


def moved(source, target, points=CLEAN):
    return points + (source == TYPES)[:, None] * (CENTRES[target] - CENTRES[source])


def audit(after, labels=TYPES, before=BEFORE, batch=BATCH, batch_name="run", **known):
    evidence = gather_evidence(
        Space.of(after), el.nearest_neighbors(after), labels=labels, batch=batch, uncorrected=before, **known
    )
    layouts = {"flat": after[None, :, :2]}
    statements = judge_layouts(evidence, layouts).statements
    table, notes = integration_table(evidence, layouts, batch_name)
    return table, " ".join(notes), statements[statements.kind == "overcorrection"]


def test_a_faithful_integration_mixes_the_batches_and_raises_nothing():
    table, notes, alarms = audit(CLEAN)
    assert alarms.empty
    assert table.status.tolist() == ["mixed", "mixed", "mixed", "one batch"]
    assert table.n_batches.tolist() == [2, 2, 2, 1]
    assert (table.conservation == 1).all()
    for column, points in {
        "mixing_before": BEFORE,
        "mixing_after": CLEAN,
        "mixing_in_flat": CLEAN[:, :2],
    }.items():
        observed, expected = brute_force.mixing(points, BATCH, TYPES, 15)
        np.testing.assert_allclose(table[column], [*observed[:3] / expected[:3], np.nan])
    assert "Only one batch has “D”" in notes


def test_conservation_is_the_overlap_of_neighbours_within_each_batch():
    after = CLEAN + (TYPES == "B")[:, None] * np.random.default_rng(1).normal(size=CLEAN.shape)
    kept = np.empty(800)
    for rows in BATCH == "one", BATCH == "two":
        kept[rows] = brute_force.local(brute_force.ranks(BEFORE[rows]), brute_force.ranks(after[rows]), 15)[
            "overlap"
        ]
    np.testing.assert_allclose(audit(after)[0].conservation, pd.Series(kept).groupby(TYPES).mean())


def test_a_merger_of_two_labels_is_the_first_statement():
    table, notes, alarms = audit(moved("A", "B"))
    assert alarms.index.tolist() == [0]
    assert alarms.sentence[0].startswith("Integration merged “A” into “B”.")
    assert table.status[:2].tolist() == ["overcorrected"] * 2
    assert table.merged_with.tolist() == ["B", "A", "", ""]
    assert "are merged in “A” and “B”" in notes


@pytest.mark.parametrize(
    "labels", [None, np.where(TYPES == "A", "B", TYPES)], ids=["none", "given afterwards"]
)
def test_a_merger_is_found_when_no_label_tells_the_two_apart(labels):
    table, _, alarms = audit(moved("A", "B"), labels)
    assert len(alarms) == 1
    assert "merged two populations" in alarms.sentence[0]
    assert table.n_cells[table.status == "overcorrected"].sum() == pytest.approx(400, abs=5)


def test_a_population_of_one_batch_that_is_pulled_onto_another():
    _, _, alarms = audit(moved("D", "C"))
    assert alarms.sentence[0].startswith("Integration pulled “D”, which only batch “one” has, onto “C”.")


def test_two_labels_that_share_no_batch_are_reported_with_what_cannot_be_known():
    batch = np.where(TYPES == "C", "two", BATCH)
    before = CLEAN + 12 * (batch == "two")[:, None] * np.eye(10)[9]
    _, _, alarms = audit(moved("D", "C"), before=before, batch=batch)
    assert "cannot say whether they are one cell type" in alarms.sentence[0]
    assert audit(CLEAN, before=before, batch=batch)[2].empty


def test_labels_that_were_never_distinct_raise_nothing():
    assert audit(moved("A", "B"), before=moved("A", "B", BEFORE))[2].empty


def test_a_condition_that_coincides_with_the_batch_is_named_without_its_values():
    annotations = pd.DataFrame(
        {"run": BATCH, "drug": np.where(BATCH == "one", "placebo", "aspirin"), "sex": np.arange(800) % 2}
    )
    notes = audit(CLEAN, annotations=annotations)[1]
    assert "Each batch has a single “drug”, so" in notes
    assert "cannot be known" in notes
    assert "aspirin" not in notes
    assert "batch and condition coincide" in audit(CLEAN, batch_name="treatment")[1]


def test_without_an_integration_the_table_gives_mixing_alone():
    table, notes, alarms = audit(BEFORE, before=None)
    assert table[["mixing_before", "conservation"]].isna().all(axis=None)
    assert table.status.tolist() == ["apart", "apart", "apart", "one batch"]
    assert "lie apart" in notes
    assert alarms.empty


def test_without_a_batch_the_audit_says_what_it_needs():
    table, notes, _ = audit(CLEAN, batch=None)
    assert table is None
    assert "--batch" in notes


def test_tiny_and_missing_batches_and_labels_are_left_out():
    batch = np.where(np.arange(800) < 3, "tiny", np.where(np.arange(800) % 10 == 0, None, BATCH))
    labels = np.where(np.arange(800) < 6, "few", np.where(np.arange(800) % 7 == 0, None, TYPES))
    table, _, alarms = audit(moved("A", "B"), labels, batch=batch)
    assert table.status.tolist() == ["overcorrected", "overcorrected", "mixed", "one batch", "too few cells"]
    assert len(alarms) == 1


def test_a_group_that_is_spread_thinly_over_many_batches_is_not_of_one_batch():
    batch = np.where(np.arange(800) < 40, 0, np.arange(800) // 8)
    table = audit(CLEAN, before=CLEAN, batch=batch)[0]
    assert (table.n_batches == 1).all()
    assert (table.status == "mixed").all()


def test_a_sample_gives_the_same_answer_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(integration_batches, "_SAMPLED_CELLS", 300)
    monkeypatch.setattr(integration_batches, "_FEWEST_A_BATCH", 100)
    for name in "_ALL_CELLS_UP_TO", "_SAMPLED_CELLS", "_FEWEST_A_GROUP":
        monkeypatch.setattr(integration_module, name, 100)
    tables = []
    for threads in 1, 3:
        with use_threads(threads):
            tables.append(audit(moved("A", "B"))[0])
    pd.testing.assert_frame_equal(*tables, check_exact=True)
    assert tables[0].status.tolist() == ["overcorrected", "overcorrected", "mixed", "one batch"]


@pytest.mark.parametrize("pair", [("CD16 Mono", "CD14 Mono"), ("NK", "CD8 T"), None])
def test_on_kang_planted_mergers_are_found_and_harmony_is_cleared(shared, pair):
    with np.load(shared / "data" / "kang_harmony.npz") as data:
        before, after, labels, batch = (data[key][::3] for key in ("X_uncorrected", "X", "labels", "batch"))
    if pair:
        after[labels == pair[0]] += after[labels == pair[1]].mean(0) - after[labels == pair[0]].mean(0)
    alarms = audit(after, labels, before, batch)[2]
    if pair:
        assert set(alarms.groups[0].split(" | ")) == set(pair)
    else:
        assert alarms.empty
