import numpy as np
import pytest
from measures.examples import blobs, row, scored

import embedlens as el
from embedlens.errors import InputError
from embedlens.measures import CATALOG, Measure, register, unregister

X, Y, LABELS = blobs(200)
SAME_SIDE = Measure("Same side", "global", True, "Whether a cell keeps its sign.", "Anything else.")


@pytest.fixture
def same_side():
    yield register("same_side", SAME_SIDE, chance=0.5)
    unregister("same_side")


def test_a_function_of_cells_is_scored_by_cell_and_by_label(same_side):
    same_side(lambda X, Y: (X[:, 0] > 0) == (Y[:, 0] > 0))
    scores, expected = scored(X, Y, LABELS), (X[:, 0] > 0) == (Y[:, 0] > 0)
    assert row(scores, "same_side")[["value", "chance"]].tolist() == [expected.mean(), 0.5]
    np.testing.assert_array_equal(scores.cells["Y"].same_side, expected)
    by_label = scores.labels[scores.labels.measure == "same_side"].value
    np.testing.assert_allclose(by_label, [expected[label == LABELS].mean() for label in range(6)])


def test_stored_results_describe_a_measure_that_is_no_longer_registered(tmp_path):
    register("width", SAME_SIDE)(lambda X, Y: np.ptp(Y[:, 0]))
    try:
        el.score(X, {"Y": Y}, measures=["overlap", "width"]).save(tmp_path / "out")
    finally:
        unregister("width")
    scores = el.load(tmp_path / "out").record.scores
    assert "width" not in CATALOG
    assert scores.catalog["width"] == SAME_SIDE
    assert row(scores, "width").value == np.ptp(Y[:, 0])


def test_mistakes_get_a_clear_error(same_side):
    same_side(lambda X, Y: Y)
    with pytest.raises(InputError, match="one for each of the 200 cells"):
        scored(X, Y, measures="same_side")
    with pytest.raises(InputError, match="built-in"):
        register("overlap", SAME_SIDE)(lambda X, Y: 0)
    with pytest.raises(InputError, match="not a measure that was registered from outside"):
        unregister("overlap")
