import numpy as np
import pytest
import scipy.linalg
from scipy.sparse.csgraph import laplacian

import embedlens as el
from embedlens.engine import BinaryGraph, FuzzyGraph, PerplexityGraph
from embedlens.engine.laws import fit_umap_kernel
from embedlens.engine.starts.spectral import laplacian_eigenvectors

pytestmark = pytest.mark.filterwarnings("ignore:::umap", "ignore::ImportWarning")


@pytest.fixture(scope="module")
def X():
    rng = np.random.default_rng(0)
    return (rng.standard_normal((400, 10)) * rng.uniform(0.5, 2, (400, 1))).astype(np.float32)


@pytest.mark.parametrize(("mix", "connectivity"), [(1.0, 1.0), (0.3, 2.5)])
def test_fuzzy_graph_equals_umap_learns(X, mix, connectivity):
    from umap.umap_ import fuzzy_simplicial_set

    near = el.nearest_neighbors(X, 14)
    theirs = fuzzy_simplicial_set(
        X,
        15,
        0,
        "euclidean",
        knn_indices=np.column_stack([np.arange(len(X), dtype=np.int32), near.indices]),
        knn_dists=np.pad(near.distances, ((0, 0), (1, 0))),
        set_op_mix_ratio=mix,
        local_connectivity=connectivity,
    )[0]
    ours = FuzzyGraph(set_op_mix_ratio=mix, local_connectivity=connectivity).edges(near)
    np.testing.assert_allclose(ours.toarray(), theirs.toarray(), atol=1e-4)


@pytest.mark.parametrize(("min_dist", "spread"), [(0, 1), (0.01, 1), (0.5, 1), (1, 1), (0.3, 2.5)])
def test_kernel_fit_equals_umap_learns(min_dist, spread):
    from umap.umap_ import find_ab_params

    np.testing.assert_allclose(fit_umap_kernel(min_dist, spread), find_ab_params(spread, min_dist), rtol=1e-3)


@pytest.mark.parametrize("perplexity", [30.0, (8.0, 40.0)])
def test_perplexity_graph_equals_opentsnes(X, perplexity):
    from openTSNE.affinity import Multiscale

    graph = PerplexityGraph(perplexity)
    theirs = Multiscale(X, list(graph.perplexities), method="exact").P
    ours = graph.edges(el.nearest_neighbors(X, graph.n_others))
    np.testing.assert_allclose(ours.toarray(), 2 * len(X) * theirs.toarray(), atol=1e-4)


def test_scaled_neighbours_are_pacmaps_near_pairs(X):
    from pacmap.pacmap import sample_neighbors_pair, scale_dist

    candidates = el.nearest_neighbors(X, 60)  # for both sides, as pacmap's own search is approximate
    scaled = scale_dist(candidates.distances, candidates.distances[:, 3:6].mean(axis=1), candidates.indices)
    theirs = sample_neighbors_pair(X, scaled, candidates.indices, 10)[:, 1].reshape(len(X), 10)
    ours = BinaryGraph(scaled_neighbors=True).choose(candidates).indices
    np.testing.assert_array_equal(np.sort(ours), np.sort(theirs))


@pytest.mark.parametrize("mutual_twice", [False, True])
def test_binary_weights(X, mutual_twice):
    near = el.nearest_neighbors(X, 10)
    chosen = (near.to_sparse().toarray() > 0).astype(int)
    expected = chosen + chosen.T if mutual_twice else chosen | chosen.T
    np.testing.assert_array_equal(BinaryGraph(mutual_twice=mutual_twice).edges(near).toarray(), expected)


def test_multilevel_eigenvectors_span_the_exact_ones():
    sheet = np.random.default_rng(0).random((1500, 2)) * [1.4, 1]
    edges = FuzzyGraph().edges(el.nearest_neighbors(sheet, 14))
    exact = scipy.linalg.eigh(laplacian(edges.toarray().astype(float), normed=True), subset_by_index=(1, 2))[
        1
    ]
    assert np.cos(scipy.linalg.subspace_angles(laplacian_eigenvectors(edges, 2), exact)).min() > 0.98
