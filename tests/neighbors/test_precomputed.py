import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist

import embedlens as el
from embedlens.neighbors import Neighbors

X = np.random.default_rng(0).standard_normal((60, 3))
D, NEAR = cdist(X, X), el.nearest_neighbors(X, 6)
BELOW = np.tri(60, k=-1, dtype=bool)
IS_EDGE = np.sort(D)[:, [10]] >= D

SAME_DISTANCES = {
    "full": D,
    "lower triangle": np.tril(D),
    "upper triangle": np.triu(D),
    "NaN above": np.where(BELOW, D, np.nan),
    "inf below": np.where(BELOW, np.inf, D),
    "-1 above": np.where(BELOW.T, -1, D),
    "sparse triangle": scipy.sparse.coo_array(np.tril(D)),
    "inf for no edge": np.where(IS_EDGE, D, np.inf),
    "inf on the diagonal": D + np.diag(np.full(60, np.inf)),
    "stored inf": scipy.sparse.csr_array(np.where(IS_EDGE, D, np.inf)),
    "rounded below zero": D - 1e-7 * np.eye(60),
    "sparse, below zero": scipy.sparse.csr_array(D - 1e-7 * np.eye(60)),
    "rows on their own scales": D * np.linspace(1, 2, 60)[:, None],
    "graph": NEAR.to_sparse(),
    "sorted graph": NEAR.to_sparse().sorted_indices(),
    "lists": D.tolist(),
}


@pytest.mark.parametrize("form", SAME_DISTANCES)
def test_each_way_to_write_distances_gives_the_same_neighbours(form):
    matrix = SAME_DISTANCES[form]
    before = matrix.copy()
    assert_array_equal(el.nearest_neighbors(matrix, 6, metric="precomputed").indices, NEAR.indices)
    if isinstance(matrix, np.ndarray):
        assert_array_equal(matrix, before)


@pytest.mark.parametrize("form", ["lower triangle", "inf for no edge", "rounded below zero"])
def test_estimators_and_embed_read_them_alike(form):
    settings = {"metric": "precomputed", "n_neighbors": 8, "n_epochs": 5}
    expected = el.embed(D, **settings)
    assert_array_equal(el.UMAP(**settings).fit_transform(SAME_DISTANCES[form]), expected)
    assert_array_equal(el.embed(SAME_DISTANCES[form], **settings), expected)


def test_copies_are_at_distance_zero_even_if_they_are_most_cells():
    rows = X[np.maximum(np.arange(60), 45)]
    found = Neighbors.from_distances(cdist(rows, rows) - 1e-8, 6)
    assert_allclose(found.distances, el.nearest_neighbors(rows, 6).distances, atol=1e-6)
    assert found.distances.min() == 0


def test_tied_distances_favour_no_rows():
    found = Neighbors.from_distances(1 - np.eye(200), 40)
    assert 70 < found.indices.mean() < 130


def test_graphs_made_elsewhere_are_read_with_or_without_the_cell_itself():
    own, zeros = np.arange(60), np.zeros(60)
    for indices, distances in (
        (NEAR.indices, NEAR.distances),
        (np.c_[NEAR.indices, own], np.c_[NEAR.distances, zeros]),
        (np.c_[own, NEAR.indices], np.c_[zeros - 1e-7, NEAR.distances]),
        (np.c_[own[::-1], NEAR.indices], np.c_[zeros + np.inf, NEAR.distances]),
    ):
        assert_array_equal(Neighbors.from_arrays(indices, distances).indices, NEAR.indices)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.ones((30, 40)), "square"),
        (pdist(X), "squareform"),
        (D - 0.1, "cannot be negative"),
        (np.where(D > 4, np.nan, D), "NaN value"),
        (np.exp(-D), "similarities"),
        (D[:, ::-1], "same order"),
        (D * IS_EDGE, "0 stands for no edge"),
        (D * (IS_EDGE | IS_EDGE.T), "0 stands for no edge"),
        (np.where(BELOW.T, np.random.default_rng(1).random((60, 60)), D), "not symmetric"),
        (np.where(D < 0.5, D, np.inf), "no neighbours at a finite distance"),
        (np.where(np.sort(D)[:, [3]] >= D, D, np.inf), "holds 3 neighbours"),
        (scipy.sparse.eye(30), "no neighbours"),
    ],
)
def test_what_holds_no_distances_is_named(matrix, message):
    with pytest.raises(el.InputError, match=message):
        el.nearest_neighbors(matrix, 6, metric="precomputed")


def test_a_padded_graph_is_named():
    with pytest.raises(el.InputError, match="padded with −1"):
        Neighbors.from_arrays([[1], [-1]], [[1.0], [1.0]])
