import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embedlens.results import Checkpoints, digest
from embedlens.results.codec import Decoder, Encoder


@dataclass(frozen=True)
class Box:
    sizes: tuple[int, ...]
    content: object


def stored_and_restored(value):
    encoder = Encoder()
    text = json.dumps(encoder.encode(value), allow_nan=False)
    assert not any(array.dtype.hasobject for array in encoder.arrays.values())
    return Decoder(encoder.arrays, [Box]).decode(json.loads(text))


keys = st.text() | st.sampled_from(["$", "key"]) | st.integers()
plain = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()


@given(st.recursive(plain, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=10))
def test_nested_values_return_as_they_were(value):
    assert stored_and_restored(Box((1, 2), value)) == Box((1, 2), value)


@pytest.mark.parametrize("n", [0, 3, 300])
def test_tables_keep_values_types_and_index(n):
    def cycled(values, dtype=None):
        return pd.Series([values[row % len(values)] for row in range(n)], dtype=dtype)

    table = pd.DataFrame(
        {
            "text": cycled(["=1+1", "NA", "007"]),
            "gaps": cycled(["细胞 β", None, ""]),
            "single": cycled([0.1, np.nan, np.inf], np.float32),
            "k": cycled([15, None], "Int64"),
            "flag": cycled([True, False], bool),
            "$": pd.Categorical(cycled(["b", None, "a"]), categories=["b", "a", "unused"]),
            7: cycled([2**60 + 1], np.int64),
        }
    )
    pd.testing.assert_frame_equal(stored_and_restored(table), table)
    named = table.set_axis(pd.Index([f"0{row % 2}" for row in range(n)], name="id"))
    pd.testing.assert_frame_equal(stored_and_restored(named), named)


def test_arrays_whose_names_differ_only_in_odd_characters_stay_apart():
    restored = stored_and_restored({"a/b": np.zeros(2), "a b": np.ones(2), "a_b": np.full(2, 2)})
    assert [array[0] for array in restored.values()] == [0, 1, 2]


def test_no_class_is_built_but_the_listed_ones():
    with pytest.raises(KeyError):
        Decoder({}, [Box]).decode({"$": "Path"})


def test_digest_sees_values_shapes_and_types():
    X = np.arange(6.0).reshape(2, 3)
    others = [X + 1, X.reshape(3, 2), X.view(np.int64), X.T]
    assert digest(X) == digest(np.asfortranarray(X))
    assert len({digest(array) for array in (X, *others)}) == 5


def test_a_short_run_keeps_nothing_and_a_long_one_keeps_its_early_stages(tmp_path):
    checkpoints = Checkpoints(tmp_path / "stages", after=3600)
    checkpoints.put(digest(1), np.ones(3))
    assert not list(tmp_path.iterdir())
    checkpoints._due = 0
    checkpoints.put(digest(2), np.zeros(3))
    assert Checkpoints(tmp_path / "stages").get(digest(1)).tolist() == [1, 1, 1]


def test_a_damaged_stage_is_computed_again_and_clearing_spares_other_files(tmp_path):
    checkpoints = Checkpoints(tmp_path)
    checkpoints.put(digest(1), np.ones(300))
    (stage,) = checkpoints.files()
    stage.write_bytes(stage.read_bytes()[:-40])
    (tmp_path / "mine.npz").write_text("mine")
    assert checkpoints.get(digest(1)) is None
    checkpoints.clear()
    assert [path.name for path in tmp_path.iterdir()] == ["mine.npz"]
