import numpy as np
import pytest

from benchmarks import planted
from benchmarks.planted import Scene
from embedlens.datasets.synthetic import swiss_roll
from embedlens.findings import judge_layouts


def clouds(centres, columns=2, size=150):
    rng, centres = np.random.default_rng(0), np.array(centres, float)
    X = rng.standard_normal((size * len(centres), columns))
    X[:, : centres.shape[1]] += np.repeat(centres, size, axis=0)
    return Scene(np.float32(X), np.repeat(list("ABCDE")[: len(centres)], size))


def test_only_the_group_that_moved_is_misplaced():
    scene = clouds([[0, 0], [10, 0], [0, 12], [40, 0], [40, 14]])
    assert scene.findings(scene.X).empty
    (row,) = (
        scene.findings(scene.X + np.outer(scene.labels == "B", [40, 0])).query("groups == 'B'").itertuples()
    )
    assert (row.kind, row.reference_value) == ("misplaced_group", pytest.approx(3, abs=0.1))
    assert "draws “B” nearer to “D” than to “A”" in row.sentence


def test_any_order_of_equidistant_groups_is_right():
    scene = clouds(15 * np.eye(5), columns=5)
    in_a_row = scene.X[:, :2] - np.repeat(15 * np.eye(5, 2), 150, axis=0)
    in_a_row[:, 0] += np.repeat(np.arange(5) * 12, 150)
    assert scene.findings(in_a_row).empty


def test_a_group_that_truly_lies_inside_another_is_not_engulfed():
    angle = np.linspace(0, 2 * np.pi, 600)
    noise = np.random.default_rng(0).standard_normal((750, 2))
    X = noise + np.vstack([10 * np.c_[np.cos(angle), np.sin(angle)], np.zeros((150, 2))])
    labels = np.repeat(["ring", "core"], [600, 150])
    assert Scene(X, labels).findings(X).empty
    lifted = np.c_[X, 30 * (labels == "core")]
    assert Scene(lifted, labels).findings(X)[["kind", "groups"]].to_numpy().tolist() == [
        ["engulfed_group", "core | ring"]
    ]


@pytest.mark.parametrize("seed", range(3))
def test_a_straight_path_drawn_as_two_arms_is_bent(seed):
    rng = np.random.default_rng(seed)
    along = rng.random(900)
    line = Scene(np.outer(along, np.full(8, 10)) + rng.standard_normal((900, 8)))
    bent = planted.bend(along, rng)
    assert "bent_path" in set(line.findings(bent)["kind"])
    assert "bent_path" not in set(Scene(bent).findings(bent)["kind"])


@pytest.mark.parametrize("tear", planted.TEARS)
@pytest.mark.parametrize("labelling", ["one", "random", "lengthwise"])
def test_labels_do_not_turn_the_tear_and_island_checks_off(tear, labelling):
    (X, flat), rng = swiss_roll(1500), np.random.default_rng(0)
    labels = {"one": np.zeros(1500), "random": rng.integers(4, size=1500), "lengthwise": flat[:, 1] > 15}
    assert Scene(X, labels[labelling]).shows(planted.Plant(tear(flat, rng), ("tear", "false_split")))


def test_a_finding_that_only_the_late_pcs_make_is_dropped():
    """A is shallow: its noise in 48 columns hides it among B, and the picture is right."""
    scene = clouds([[0, 0], [9, 0]], columns=50, size=300)
    scene.X[:300, 2:] *= 0.2
    scene.X[300:, 2:] *= 2.0
    reference, ten_pcs = scene.evidence.reference, scene.evidence.other_references[-1]
    assert reference.neighborhoods.purity[1] < 0.6 < 0.8 < ten_pcs.neighborhoods.purity[1]
    assert "sharpened_group" not in set(scene.findings(scene.X[:, :2])["kind"])


def test_one_cause_is_one_statement_and_one_cut_is_one_kind(blobs):
    rng, layouts = np.random.default_rng(0), {}
    for name in ("one", "two", "three"):
        is_moved = (blobs.labels == "A") & (blobs.X[:, 0] + rng.normal(0, 0.2, len(blobs.X)) > 0)
        layouts[name] = blobs.X[:, :2] - np.outer(is_moved, [12, 0])
    found = judge_layouts(blobs.evidence, layouts, titles={"two": "No. 2"})
    assert found.table["kind"].tolist() == ["false_split"] * 3
    (statement,) = found.statements.itertuples()
    assert (sorted(statement.layouts), statement.rows) == (sorted(layouts), [0, 1, 2])
    assert all(title in statement.sentence for title in ("one", "No. 2", "three"))
    assert "two" not in statement.sentence
