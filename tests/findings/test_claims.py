import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from benchmarks import planted
from benchmarks.planted import Scene
from embedlens.datasets.synthetic import s_curve_with_hole, swiss_roll
from embedlens.errors import InputError
from embedlens.findings import KINDS, gather_evidence, judge_layouts, label_gaps
from embedlens.findings.record import COLUMNS
from embedlens.neighbors import search
from embedlens.numerics.space import Space
from embedlens.numerics.threads import use_threads


def evidence_of(X, **options):
    space = Space.of(X)
    return gather_evidence(space, search(space, min(15, len(X) - 1)), **options)


def claims(X, layouts, linear=(), **options):
    return judge_layouts(evidence_of(X, **options), layouts, linear=linear)


def moved(scene, rows, by):
    layout = scene.X[:, :2].copy()
    layout[rows] += by
    return layout


def right_of_a(scene):
    return (scene.labels == "A") & (scene.X[:, 0] > 0)


def test_a_faithful_layout_raises_nothing(blobs):
    table = blobs.findings(blobs.X[:, :2], batch=np.arange(len(blobs.X)) % 3)
    assert table.empty
    assert list(table) == list(COLUMNS)


@pytest.mark.parametrize("plant", planted.LABELLED)
def test_planted_errors_are_found(blobs, plant):
    rng = np.random.default_rng(0)
    assert all(blobs.shows(plant(blobs, blobs.X[:, :2], rng)) for _ in range(4))


def test_a_false_split_names_its_two_sides(blobs):
    found = claims(blobs.X, {"cut": moved(blobs, right_of_a(blobs), [-30, 0])}, labels=blobs.labels)
    (row,) = found.table.itertuples()
    assert (row.kind, row.groups, row.layout_value) == ("false_split", "A", pytest.approx(0, abs=0.01))
    assert "the data show no gap there. Without genes" in row.sentence
    sides = np.split(right_of_a(blobs)[found.cells[0]], [row.n_first])
    assert sorted(side.mean() for side in sides) == [0, 1]
    assert row.n_cells > 390


def test_a_real_split_is_attributed(blobs):
    rng = np.random.default_rng(0)
    annotations = pd.DataFrame(
        {
            "barcode": np.arange(len(blobs.X)).astype(str),
            "depth": rng.normal(size=len(blobs.X)) + 4 * (blobs.labels == "A"),
            "donor": rng.integers(4, size=len(blobs.X)),
            "sample": np.char.add(blobs.labels, rng.choice(list("123"), len(blobs.X))),
            "condition": np.where(blobs.labels == "A", "ctrl", "stim"),
        }
    )
    table = blobs.findings(
        blobs.X[:, :2],
        labels=np.where(blobs.labels == "B", "A", blobs.labels),
        annotations=annotations,
        shown=["condition"],
    )
    assert table[["kind", "groups", "severity"]].to_numpy().tolist() == [["real_split", "A", 0]]
    assert "differ in condition (100% against 0% “stim”), and in sample and depth." in table["sentence"][0]


def test_a_gap_between_two_labels_that_run_together_is_false(blobs):
    labels = np.where(right_of_a(blobs), "E", blobs.labels)
    found = claims(blobs.X, {"y": moved(blobs, right_of_a(blobs), [-30, 0])}, labels=labels)
    assert sorted(found.table["kind"]) == ["exaggerated_gap", "false_gap"]
    assert found.statements[["kind", "groups"]].to_numpy().tolist() == [["false_gap", "A | E"]]


def test_a_shrunken_label_is_too_tight(blobs):
    rows = blobs.labels == "C"
    (row,) = blobs.findings(moved(blobs, rows, 0.9 * ([0, 14] - blobs.X[rows, :2]))).itertuples()
    assert (row.kind, row.groups) == ("size", "C")
    assert row.reference_value / row.layout_value == pytest.approx(10, rel=0.15)


def test_a_rare_label_is_judged_on_as_many_neighbours_as_it_can_have(blobs):
    X, labels = blobs.X.copy(), blobs.labels.copy()
    rare = np.flatnonzero(labels == "A")[:8]
    X[rare, 5], labels[rare] = 20, "R"
    (row,) = Scene(X, labels).findings(X[:, :2]).itertuples()
    nearest = np.argsort(cdist(X[rare, :2], X[:, :2]), axis=1)[:, 1:8]
    assert (row.kind, row.groups, row.reference_value) == ("hidden_group", "R", 1)
    assert row.layout_value == pytest.approx(np.mean(labels[nearest] == "R"))
    assert "buries “R” (8 cells) among “A”" in row.sentence


def test_mixing_is_checked_without_labels_too(blobs):
    batch = np.arange(len(blobs.X)) % 2
    table = Scene(blobs.X).findings(moved(blobs, batch == 1, [40, 0]), batch=batch)
    rows = table[table["kind"] == "mixing"]
    assert len(rows) >= 4
    assert (~rows["repeat"]).sum() == 1
    assert rows[["reference_value", "layout_value"]].mean().tolist() == pytest.approx([1, 0], abs=0.05)


def test_seeds_are_counted_and_lone_later_seeds_dropped(blobs):
    whole, cut = blobs.X[:, :2], moved(blobs, right_of_a(blobs), [-30, 0])
    layouts = {"first": [cut, whole, whole], "later": [whole, cut, cut], "lone": [whole, whole, cut]}
    table = claims(blobs.X, layouts, labels=blobs.labels).table
    rows = table[["layout", "seeds_agree", "seed_index", "repeat"]].to_numpy().tolist()
    assert rows == [["first", 1, 0, False], ["later", 2, 1, True]]


def test_a_linear_layout_gets_one_line_ranked_last_and_a_name_earns_none(blobs):
    heap = blobs.X[:, 2:4]
    table = claims(blobs.X, {"flat": heap, "pca": heap}, labels=blobs.labels, linear=["flat"]).table
    assert table["layout"].tolist() == ["pca"] * (len(table) - 1) + ["flat"]
    assert table["severe"].iloc[-1]
    assert f"its {len(table) - 1} findings" in table["sentence"].iloc[-1]
    assert table["severity"].is_monotonic_decreasing


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_cells_without_a_label_form_no_group(blobs, missing):
    labels = np.where(np.isin(blobs.labels, ["A", "B"]), missing, blobs.labels.astype(object))
    found = claims(blobs.X, {"y": moved(blobs, right_of_a(blobs), [-30, 0])}, labels=pd.Categorical(labels))
    assert found.table[["kind", "groups"]].to_numpy().tolist() == [["false_split", "all cells"]]
    assert found.groups["group"].tolist() == ["C", "D"]
    assert "700 cells without a label" in found.notes[0]


@pytest.mark.parametrize("tear", planted.TEARS)
def test_planted_tears_are_found_without_labels(tear):
    assert all(planted.finds_tear(tear, seed) for seed in range(5))


@pytest.mark.parametrize("make", [swiss_roll, s_curve_with_hole])
def test_an_unrolled_sheet_has_no_tear(make):
    X, flat = make()
    assert Scene(X).findings(flat).empty


def test_without_labels_true_islands_are_real(blobs):
    table = Scene(blobs.X).findings(blobs.X[:, :2])
    assert table["kind"].tolist() == ["real_split"] * 3
    assert sorted(table["n_first"]) == pytest.approx([120, 200, 300], abs=5)


def test_units_and_threads_change_nothing(blobs):
    layout = np.float64(moved(blobs, right_of_a(blobs), [14, 0]))
    with use_threads(1):
        expected = claims(np.float64(blobs.X), {"y": layout}, labels=blobs.labels).table
    assert len(expected) > 0
    for scale in (2.0**-80, 2.0**80):
        with use_threads(3):
            table = claims(np.float64(blobs.X) * scale, {"y": layout * scale}, labels=blobs.labels).table
        pd.testing.assert_frame_equal(table, expected)


def test_hundreds_of_labels():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(300), 25)
    X = np.float32(rng.standard_normal((len(labels), 2)) + 12 * np.c_[labels % 20, labels // 20])
    found = claims(X, {"y": X - np.outer(labels == 1, np.float32([12, 0]))}, labels=labels)
    assert set(found.table["groups"]) == {"0", "1", "0 | 1", "1 | 0"}
    assert (~found.table["repeat"]).sum() == 1
    assert "200 largest" in found.notes[0]


@given(
    n=st.sampled_from([4, 5, 16, 17, 39, 40, 41, 150, 400]),
    places=st.sampled_from([1, 2, 4, 25, 400]),
    n_labels=st.sampled_from([0, 1, 2, 7, 400]),
    flat_axes=st.integers(0, 2),
    seed=st.integers(0, 99),
)
def test_tiny_tied_and_degenerate_inputs_are_safe(n, places, n_labels, flat_axes, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((places, 2), np.float32)[rng.integers(places, size=n)]
    labels = rng.integers(n_labels, size=n) if n_labels else None
    wild = np.float32(rng.integers(2, size=(n, 2)) * 50 + rng.random((n, 2))) * (np.arange(2) >= flat_axes)
    found = claims(X, {"same": X, "wild": wild}, labels=labels, batch=rng.integers(2, size=n))
    table = found.table
    assert set(table["kind"]) <= set(KINDS)
    assert np.isfinite(table[["reference_value", "layout_value"]]).all(axis=None)
    assert table["severity"].between(0, 1).all()
    assert [len(np.unique(cells)) for cells in found.cells] == table["n_cells"].tolist()
    assert set(table.loc[table["layout"] == "same", "kind"]) <= {"real_split", "unclear_split"}
    assert label_gaps(evidence_of(X, labels=labels))["valley"].between(0, 1).all()


def test_wrong_lengths_are_refused(blobs):
    with pytest.raises(InputError, match="one value for each of 1,020"):
        blobs.findings(blobs.X[:, :2], labels=["A"])
    with pytest.raises(InputError, match="two columns for 1,020"):
        blobs.findings(blobs.X[:, :3])


def test_a_tight_clump_inside_another_label_is_a_false_contact(blobs):
    rows = blobs.labels == "B"
    table = blobs.findings(moved(blobs, rows, 0.01 * (blobs.X[rows, :2] - [14, 0]) - blobs.X[rows, :2]))
    (row,) = table[table["kind"] == "false_contact"].itertuples()
    assert row.layout_value < 0.05
    assert "draws 100% of “B” inside “A”" in row.sentence
