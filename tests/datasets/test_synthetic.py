import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from embedlens.datasets.synthetic import fuzzy_simplex, s_curve_with_hole, swiss_roll
from embedlens.errors import InputError


@pytest.mark.parametrize("make", [swiss_roll, s_curve_with_hole])
def test_unrolling_stretches_nothing(make):
    X, unrolled = make()
    distances, nearest = KDTree(X).query(X, [3])
    flat = np.linalg.norm(unrolled - unrolled[nearest[:, 0]], axis=1)
    np.testing.assert_allclose(flat, distances[:, 0], rtol=0.01)


def test_the_s_curve_has_a_hole():
    X, _ = s_curve_with_hole()
    assert 9400 < len(X) < 9600
    assert np.square(X - [0, 1, 0]).sum(axis=1).min() == pytest.approx(0.3, abs=0.01)


def test_the_simplex_is_regular_centred_and_fuzzy():
    X, labels = fuzzy_simplex()
    np.testing.assert_allclose(pdist(X[:10]), 2)
    np.testing.assert_allclose(X[:10].mean(axis=0), 0, atol=1e-12)
    assert np.bincount(labels).tolist() == [100] * 10
    assert (X - X[labels])[10:].std() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("make", [swiss_roll, s_curve_with_hole, fuzzy_simplex])
def test_seeds_and_bad_sizes(make):
    assert np.array_equal(make(rng=1).X, make(rng=1).X)
    assert not np.array_equal(make(rng=1).X, make(rng=2).X)
    with pytest.raises(InputError, match="n must be"):
        make(0)
