import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from measures import brute_force

from embedlens.measures import ranks as ranks_module
from embedlens.measures.ranks import Ranker
from embedlens.numerics.space import Space
from embedlens.numerics.threads import use_threads

RNG = np.random.default_rng(0)
BASE = RNG.normal(size=(700, 12))
HARD = {
    "plain": BASE.astype(np.float32),
    "one column": BASE[:, :1].astype(np.float32),
    "wide": RNG.normal(size=(68, 249)).astype(np.float32),
    "offset": BASE + 1e6,
    "offset float32": (BASE + 1e6).astype(np.float32),
    "tiny": (BASE * 1e-12).astype(np.float32),
    "huge": (BASE * 1e12).astype(np.float32),
    "float16": BASE.astype(np.float16),
    "Fortran integers": np.asfortranarray((BASE * 3).astype(np.int64)),
    "outlier": np.vstack([BASE, BASE[:1] * 1e6]).astype(np.float32),
    "far clusters": BASE + 1e7 * RNG.normal(size=(50, 12))[RNG.integers(50, size=700)],
    "differences below float32": BASE[RNG.integers(9, size=700)] + 1e-9 * BASE,
    "sparse 0/1": BASE > 1,
    "ties off the integers": (BASE > 1) * np.float32(0.375),
    "four places": BASE[RNG.integers(4, size=700)],
    "crowds that tie": (BASE[:, :2] > 0).astype(np.float32),
    "half copies of one row": BASE[np.where(RNG.random(700) < 0.5, 3, np.arange(700))],
    "every row twice": BASE[RNG.permutation(700) // 2],
    "all rows equal": np.ones((200, 2), np.float32),
    "4097 rows": RNG.normal(size=(4097, 2)).astype(np.float32),
}


def assert_exact(X, rows, width):
    n = len(X)
    targets = (rows[:, None] + np.random.default_rng(1).integers(1, n, (len(rows), width))) % n
    true = brute_force.ranks(X, rows=rows)
    nearest = np.argsort(true)[:, 1 : width + 1]
    with use_threads(2):
        ranker = Ranker(Space.of(X), len(rows))
        found = ranker.ranks(rows, [targets, nearest])
        [alone] = ranker.ranks(rows, [nearest])  # a short reach, so that regions are skipped
    np.testing.assert_array_equal(found[0], np.take_along_axis(true, targets, 1))
    assert (found[1] == np.arange(1, nearest.shape[1] + 1)).all()
    np.testing.assert_array_equal(alone, found[1])


@pytest.mark.parametrize("name", HARD)
def test_ranks_equal_a_float64_brute_force(name):
    before = HARD[name].copy()
    assert_exact(HARD[name], np.arange(len(before))[-800:], 20)
    np.testing.assert_array_equal(HARD[name], before)


def test_ranks_add_up_over_several_rounds_of_collecting(monkeypatch):
    monkeypatch.setattr(ranks_module, "_ROOM", 3)
    assert_exact(np.round(HARD["4097 rows"][:2500], 1), np.arange(0, 2500, 3), 30)


@given(
    st.integers(2, 150),
    st.integers(1, 20),
    st.integers(1, 6),
    st.sampled_from([1.0, 0.25, 2.0**-40, 2.0**40]),
)
def test_any_shape_and_amount_of_ties(n, columns, levels, scale):
    X = np.random.default_rng(n).integers(levels, size=(n, columns)) * scale
    assert_exact(X.astype(np.float32), np.arange(n), 7)
