import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.decomposition import PCA
from sklearn.manifold import smacof

from embedlens.engine.scaling import Stress, classical_mds

X = np.random.default_rng(0).standard_normal((70, 6)) * [5, 3, 2, 1, 1, 1]
DISTANCES = cdist(X, X)


def test_classical_mds_of_euclidean_distances_is_pca():
    np.testing.assert_allclose(
        np.abs(classical_mds(DISTANCES, 3)), np.abs(PCA(3).fit_transform(X)), atol=1e-6
    )


def test_smacof_reaches_scikit_learns_stress():
    start = classical_mds(DISTANCES, 2)
    positions, stress = Stress(DISTANCES).minimize(start, 50)
    theirs = smacof(DISTANCES, init=start, n_init=1, eps=1e-9)[0]
    own, best = (np.square(cdist(Y, Y) - DISTANCES).sum() for Y in (positions, theirs))
    assert stress == pytest.approx(own, rel=1e-3)
    assert own <= 1.001 * best


def test_a_pair_without_weight_is_ignored():
    plane, weights = X[:, :2], 1 - np.eye(len(X))
    spoiled = cdist(plane, plane)
    spoiled[0, 1:20] = spoiled[1:20, 0] = 100
    weights[0, 1:20] = weights[1:20, 0] = 0
    positions, _ = Stress(spoiled, weights).minimize(plane + X[:, 4:], 80)
    np.testing.assert_allclose(pdist(positions), pdist(plane), atol=0.01)


def test_far_pairs_may_lie_farther():
    line = np.column_stack([np.arange(20.0), np.zeros(20)])
    positions, stress = Stress(np.minimum(cdist(line, line), 5), far=5).minimize(line, 20)
    np.testing.assert_allclose(pdist(positions), pdist(line), atol=1e-3)
    assert stress < 1e-3
