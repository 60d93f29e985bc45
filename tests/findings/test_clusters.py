from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from benchmarks.planted import Scene
from embedlens.findings import is_continuum
from embedlens.findings.groups import thin
from embedlens.findings.leiden import leiden, shared_neighbor_graph
from embedlens.findings.links import link_table


def neighbors(X, k=15):
    return KDTree(X).query(X, k + 1)[1][:, 1:].astype(np.int32)


def test_a_link_weighs_one_more_than_its_shared_neighbours():
    indices = neighbors(np.random.default_rng(0).standard_normal((60, 3)), 5)
    expected = np.zeros((60, 60))
    for row, others in enumerate(indices):
        expected[row, others] = [1 + len(set(others) & set(indices[other])) for other in others]
    assert np.array_equal(shared_neighbor_graph(indices).toarray(), expected + expected.T)


@pytest.mark.parametrize("resolution", [0.5, 2])
def test_modularity_is_as_high_as_igraphs(blobs, resolution):
    igraph = pytest.importorskip("igraph")
    indices = neighbors(blobs.X)
    graph = igraph.Graph.Weighted_Adjacency(shared_neighbor_graph(indices).toarray(), "undirected")
    theirs = graph.community_leiden("modularity", "weight", resolution, n_iterations=2).membership
    ours, oracle = (
        graph.modularity(codes, "weight", resolution) for codes in (leiden(indices, resolution), theirs)
    )
    assert ours > oracle - 0.015


@given(n=st.integers(2, 300), k=st.integers(1, 15), seed=st.integers(0, 99))
def test_every_cluster_is_connected_and_they_are_numbered_by_size(n, k, seed):
    indices = neighbors(np.random.default_rng(seed).standard_normal((n, 2)), min(k, n - 1))
    codes, graph = leiden(indices), shared_neighbor_graph(indices)
    assert (np.diff(np.bincount(codes)) <= 0).all()
    for code in range(codes.max() + 1):
        assert connected_components(graph[codes == code][:, codes == code])[0] == 1


def test_a_group_of_fewer_cells_than_neighbours_is_a_cluster():
    X = np.random.default_rng(0).standard_normal((800, 30), np.float32)
    X[:12, 0] += 15
    _, rare = Scene(X).evidence.clusters.members
    assert rare[:12].tolist() == list(range(12))
    assert len(rare) < 15


def test_without_genes_a_line_is_a_chain_and_blobs_are_no_continuum(blobs):
    rng = np.random.default_rng(0)
    line = Scene(np.outer(rng.uniform(0, 40, 600), np.ones(10)) + rng.normal(size=(600, 10))).evidence
    along = np.argsort(line.reference.centroids[:, 0])
    links = link_table(line)[["a", "b"]].to_numpy(int)
    assert set(map(frozenset, links)) == set(map(frozenset, pairwise(along)))
    assert is_continuum(line)
    assert not is_continuum(blobs.evidence)
    assert link_table(blobs.evidence).empty


@given(n=st.integers(1, 500), limit=st.integers(1, 100))
def test_a_smaller_sample_lies_within_a_larger_one(n, limit):
    rows = np.arange(n) * 3
    assert len(thin(rows, limit)) == min(n, limit)
    assert set(thin(rows, limit)) <= set(thin(rows, 2 * limit))
