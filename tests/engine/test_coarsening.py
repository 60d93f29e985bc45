import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import block_diag, csr_array
from scipy.sparse.csgraph import connected_components

from embedlens.engine.coarsening import at_most, coarsen, contract


def random_graph(seed, n, density):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.random((n, n)) * (rng.random((n, n)) < density), 1)
    return csr_array((upper + upper.T).astype(np.float32))


graphs = st.builds(random_graph, st.integers(0, 999), st.integers(2, 120), st.sampled_from([0.01, 0.05, 0.5]))


@given(graphs, st.integers(1, 9))
def test_contracting_sums_rows_and_columns(edges, count):
    node_of = (np.arange(edges.shape[0]) % count).astype(np.int32)
    members = np.eye(node_of.max() + 1)[node_of]
    np.testing.assert_allclose(contract(edges, None, node_of).toarray(), edges @ members, rtol=1e-5)
    np.testing.assert_allclose(
        contract(edges, node_of, node_of).toarray(), members.T @ edges @ members, rtol=1e-4
    )


@given(graphs, st.integers(2, 30))
def test_nodes_are_connected_and_as_many_as_asked(edges, count):
    node_of = coarsen(edges, count)
    sizes = np.bincount(node_of)
    assert sizes.min() > 0
    assert min(count, len(node_of)) - 1 <= len(sizes) <= count + connected_components(edges)[0]
    within = edges.toarray() * (node_of[:, None] == node_of)
    assert connected_components(csr_array(within))[0] == len(sizes)


def test_a_small_group_on_a_weak_link_keeps_its_own_node():
    edges = block_diag([random_graph(0, 300, 0.1), random_graph(1, 10, 1)]).toarray()
    edges[0, 300] = edges[300, 0] = 0.5
    node_of = coarsen(csr_array(edges), 8)
    assert not set(node_of[:300]) & set(node_of[300:])


@pytest.mark.parametrize(
    ("features", "together"), [(np.float32([[0], [0], [0], [9], [9], [1]]), 0), (None, 3)]
)
def test_a_surplus_piece_joins_the_nearest_or_else_the_smallest(features, together):
    limited = at_most(np.array([0, 0, 0, 1, 1, 2]), 2, features)
    assert limited[0] != limited[3]
    assert limited[5] == limited[together]
