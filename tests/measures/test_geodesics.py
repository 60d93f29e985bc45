import numpy as np
import pytest
from measures import brute_force
from measures.examples import blobs
from scipy.sparse.csgraph import connected_components, dijkstra

import embedlens as el
from embedlens.datasets.synthetic import swiss_roll
from embedlens.measures.paths import path_lengths, without_shortcuts


@pytest.mark.parametrize(
    ("n", "height", "noise"), [(700, 21, 0), (1000, 30, 0), (1500, 30, 0.5), (400, 1, 0)]
)
@pytest.mark.parametrize("seed", range(3))
def test_paths_do_not_cut_across_a_thinly_sampled_roll(n, height, noise, seed):
    X, unrolled = swiss_roll(n, height=height, rng=seed)
    X += np.random.default_rng(seed).normal(0, noise, X.shape)
    assert el.measures.geodesic_correlation(X, unrolled) > 0.95  # a single shortcut gives under 0.9


def test_a_ring_stays_closed_across_its_widest_gap():
    angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 400)
    ring = np.column_stack([np.cos(angle), np.sin(angle)])
    assert el.measures.geodesic_correlation(ring, ring) > 0.999
    line = angle[:, None]
    assert el.measures.geodesic_correlation(ring, line) == pytest.approx(
        brute_force.geodesic_correlation(ring, line), abs=1e-5
    )


def test_data_of_many_dimensions_keeps_nearly_every_edge():
    edges, _ = without_shortcuts(el.nearest_neighbors(blobs(1000, columns=30)[0], 30))
    assert edges.nnz > 0.99 * 30 * 1000


@pytest.mark.parametrize("columns", [1, 2, 8])
def test_components_are_kept_and_paths_equal_scipys(columns):
    rng = np.random.default_rng(columns)
    X = rng.standard_t(2, (600, columns)) + 1000 * rng.integers(3, size=(600, 1))
    graph = el.nearest_neighbors(X, 30)
    edges, components = without_shortcuts(graph)
    for whole in connected_components(edges, directed=False)[1], graph.components():
        np.testing.assert_array_equal(components[:, None] == components, whole[:, None] == whole)
    sources, targets = rng.integers(20, size=2000), rng.integers(600, size=2000)
    expected = dijkstra(edges, directed=False, indices=np.arange(20))[sources, targets]
    np.testing.assert_allclose(path_lengths(edges, sources, targets), expected, rtol=1e-5)
