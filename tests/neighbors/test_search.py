import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

import embedlens as el
from embedlens.neighbors import SHARED_K, index_of, search
from embedlens.neighbors.calibration import plan_for_layout
from embedlens.neighbors.codes import encode
from embedlens.neighbors.panels import all_distances, pack
from embedlens.numerics.space import Space


def brute_force(X, k, rows=None):
    X = np.asarray(X, np.float64)
    rows = np.arange(len(X)) if rows is None else rows
    squared = np.array([((X[row] - X) ** 2).sum(axis=1) for row in rows])
    squared[np.arange(len(rows)), rows] = np.inf
    indices = np.argsort(squared, axis=1, kind="stable")[:, :k]
    return indices, np.sqrt(np.take_along_axis(squared, indices, 1))


def assert_exact(X, k, sample=150):
    rows = np.random.default_rng(0).permutation(len(X))[:sample]
    found, (indices, distances) = el.nearest_neighbors(X, k, exact=True), brute_force(X, k, rows)
    np.testing.assert_array_equal(found.indices[rows], indices)
    np.testing.assert_allclose(found.distances[rows], distances, rtol=1e-6)


def recall(found, truth):
    return (found[:, :, None] == truth[:, None, :]).any(axis=2).mean()


def clusters(n, columns, count=12, seed=0):
    rng = np.random.default_rng(seed)
    return (
        rng.standard_normal((n, columns))
        + 4 * rng.standard_normal((count, columns))[rng.integers(count, size=n)]
    )


def sheet(n, columns):
    """Wide rows near a 10-dimensional subspace, which 8-bit codes describe well."""
    rng = np.random.default_rng(0)
    flat = rng.standard_normal((n, 10)) @ rng.standard_normal((10, columns))
    return flat + 0.3 * rng.standard_normal((n, columns))


@given(
    st.integers(2, 700),
    st.integers(1, 12),
    st.integers(1, 100),
    st.sampled_from([2, 5, 10**6]),
    st.integers(0, 99),
)
def test_exact_search_equals_brute_force_whatever_the_ties(n, columns, k, levels, seed):
    X = np.random.default_rng(seed).integers(levels, size=(n, columns))
    assert_exact(X, min(k, n - 1))


HARD = {
    "offset": lambda X: X + 1e6,
    "tiny": lambda X: X * 1e-12,
    "huge": lambda X: X * 1e12,
    "float16": lambda X: X.astype(np.float16),
    "outlier of 1e20": lambda X: np.vstack([X[1:], X[:1] * 1e20]),
    "fortran": np.asfortranarray,
    "outlier": lambda X: np.vstack([X[1:], X[:1] * 1e6]),
    "far tight cluster": lambda X: np.vstack([X[:2000], X[2000:] * 1e-7 + 1e3]),
    "binary": lambda X: X > 4,
    "half copies": lambda X: np.vstack([X[:2049], X[:1].repeat(2048, axis=0)]),
    "signed zeros": lambda X: np.round(X / 8),
}


@pytest.mark.parametrize("kind", HARD)
def test_exact_search_on_hard_values(kind):
    X = HARD[kind](clusters(4097, 12))
    X.flags.writeable = False
    assert_exact(X, 15)


@pytest.mark.parametrize(
    "X", [clusters(21_000, 2), np.indices((150, 150)).reshape(2, -1).T], ids=["blobs", "grid"]
)
def test_large_planes_are_searched_exactly(X):
    assert_exact(X, 10)


def test_chosen_rows_get_the_same_neighbours_as_in_a_full_search():
    X = clusters(3000, 5).round()
    for rows in np.array([7, 2999, 7]), np.arange(0, 3000, 2):
        np.testing.assert_array_equal(
            search(Space.of(X), 9, rows=rows).indices, el.nearest_neighbors(X, 9).indices[rows]
        )


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_angular_metrics_agree_with_scipy(metric):
    X = clusters(300, 9)
    distances = cdist(X, X, metric) + np.diag(np.full(300, np.inf))
    found = el.nearest_neighbors(X, 5, metric=metric)
    np.testing.assert_array_equal(found.indices, np.argsort(distances)[:, :5])
    np.testing.assert_allclose(found.distances, np.sort(distances)[:, :5], rtol=1e-5)


def test_a_zero_row_is_at_cosine_distance_one_from_all():
    X = np.vstack([np.zeros(4), clusters(20, 4)])
    np.testing.assert_allclose(el.nearest_neighbors(X, 20, metric="cosine").distances[0], 1, rtol=1e-6)


@pytest.mark.parametrize(
    "X",
    [
        clusters(8000, 30),
        np.random.default_rng(0).standard_normal((6000, 40)),
        clusters(6500, 20) @ np.random.default_rng(0).standard_normal((20, 400)) + clusters(6500, 400, 1),
    ],
    ids=["clustered", "noise", "wide"],
)
def test_approximate_search_holds_its_recall_on_other_rows_and_any_thread_count(X):
    found, rows = el.nearest_neighbors(X, 15, exact=False, n_jobs=1), np.arange(0, len(X), 10)
    truth = np.argsort(cdist(X[rows], X))[:, 1:16]
    assert not found.exact
    assert found.recall >= 0.99
    assert recall(found.indices[rows], truth) >= 0.99
    np.testing.assert_array_equal(found.indices, el.nearest_neighbors(X, 15, exact=False, n_jobs=3).indices)


def test_recall_holds_in_wide_noise():
    X = np.random.default_rng(10_784).standard_normal((10_000, 784), np.float32)
    assert (
        recall(el.nearest_neighbors(X, 15).indices, el.nearest_neighbors(X, 15, exact=True).indices) >= 0.99
    )


@pytest.mark.parametrize(("n", "columns"), [(14_000, 30), (6000, 200)], ids=["float32", "codes"])
def test_a_query_does_not_depend_on_its_batch(n, columns):
    X = sheet(n + 300, columns)
    index, new = index_of(X[:n]), X[n:]
    together = index.query(new, 10)
    assert not together.exact
    np.testing.assert_array_equal(index.query(new[::-7], 10).indices, together.indices[::-7])
    assert recall(together.indices, np.argsort(cdist(new, X[:n]))[:, :10]) > 0.98


@pytest.mark.parametrize(("n", "columns"), [(900, 20), (14_000, 30), (6000, 200)], ids=str)
def test_a_query_far_outside_the_data_gets_its_true_distances(n, columns):
    X = sheet(n, columns).astype(np.float32)
    new = X[:8] + 0.1
    new[range(7), range(7)] = 1e6, -1e12, 1e15, 1e17, 1e20, 9.97e36, -3e38
    found, distances = index_of(X).query(new, 10), cdist(new, X)
    assert all(len(set(row)) == 10 for row in found.indices)
    np.testing.assert_allclose(found.distances, np.take_along_axis(distances, found.indices, 1), rtol=1e-6)
    np.testing.assert_allclose(found.distances, np.sort(distances)[:, :10], rtol=1e-4)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_angles_do_not_depend_on_the_size_of_the_values(scale):
    X = clusters(100, 9)
    found, expected = (el.nearest_neighbors(rows, 5, metric="correlation") for rows in (X * scale, X))
    np.testing.assert_array_equal(found.indices, expected.indices)


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_a_layouts_search_of_angles_makes_no_float64_copy(metric):
    X = sheet(4000, 100).astype(np.float32)
    space = Space.of(X, metric)
    found = search(space, 15, exact=False, for_layout=True)
    assert "exact" not in vars(space)
    np.testing.assert_array_equal(space.fast, space.to_fast(space.exact))
    assert recall(found.indices[:200], np.argsort(cdist(X[:200], X, metric))[:, 1:16]) > 0.93


def test_rows_of_equal_direction_are_copies():
    distinct = Space.of([[1, 2], [3, 1], [0, 0], [4, 8], [0, 0], [3, 1], [-1, -2]], "cosine").distinct
    assert distinct.first.tolist() == [0, 1, 2, 6]
    assert distinct.inverse.tolist() == [0, 1, 2, 0, 2, 1, 3]


def with_a_tight_crowd(X, size):
    """Rows that differ by far less than a step of their 8-bit codes."""
    return np.vstack([X[:1] + 1e-4 * X[:size], X[size:]])


@pytest.mark.parametrize(
    "X",
    [
        clusters(4000, 12),
        sheet(4000, 100),
        clusters(4000, 12).round(),
        with_a_tight_crowd(sheet(4000, 100), 30),
        with_a_tight_crowd(sheet(4000, 100), 1000),
        np.vstack([clusters(3000, 12), 1000 * clusters(1000, 12, seed=1) ** 3]),
    ],
    ids=["float32", "codes", "ties", "small crowd", "large crowd", "tiny lists"],
)
def test_a_layouts_graph_is_the_same_at_any_width(X):
    space, rows = Space.of(X), np.r_[0:20, 20:4000:40]
    widest = search(space, SHARED_K, exact=False, for_layout=True)
    for k in 1, 14, 60:
        narrow = search(space, k, exact=False, for_layout=True)
        np.testing.assert_array_equal(narrow.indices, widest.indices[:, :k])
        np.testing.assert_array_equal(narrow.distances, widest.distances[:, :k])
    truth = brute_force(X, 15, rows)[0]
    assert recall(widest.indices[rows[:20], :15], truth[:20]) > 0.85
    assert recall(widest.indices[rows, :15], truth) == pytest.approx(widest.recall, abs=0.03)
    assert widest.recall > 0.9
    true_distances = np.linalg.norm(X[rows, None] - X[widest.indices[rows]], axis=2)
    np.testing.assert_allclose(widest.distances[rows], true_distances, rtol=0.05)


def test_codes_are_used_only_where_they_keep_the_order():
    def is_coded(X):
        return plan_for_layout(Space.of(X), SHARED_K).ivf.is_coded

    assert is_coded(sheet(4000, 100))
    assert is_coded(with_a_tight_crowd(sheet(4000, 100), 30))
    assert not is_coded(with_a_tight_crowd(sheet(4000, 100), 1000))
    assert not is_coded(sheet(4000, 100) + 100 * (np.arange(4000) % 2)[:, None])


@given(st.integers(1, 70), st.integers(1, 40), st.sampled_from([1e-6, 1, 1e9]), st.integers(0, 99))
def test_coded_distances_are_those_of_the_rounded_rows(columns, n, size, seed):
    X = (size * np.random.default_rng(seed).standard_normal((n, columns))).astype(np.float32)
    X[0] = 0
    codes = encode(X)
    rounded = (codes.view(np.uint8)[:, :columns] - 64.0) * codes.view(np.float32)[:, -2:-1]
    assert (np.abs(X).max(axis=1) / 125 >= np.abs(rounded - X).T).all()
    squared = all_distances(codes, pack(codes, np.arange(n)))[:, :n]
    np.testing.assert_allclose(squared, cdist(rounded, rounded) ** 2, atol=1e-5 * columns * size**2)


def test_components_agree_with_scipy():
    found = el.nearest_neighbors(clusters(500, 2), 2)
    np.testing.assert_array_equal(
        found.components(), connected_components(found.to_sparse(), directed=False)[1]
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: el.nearest_neighbors(np.eye(5), 5), "at least 6 cells"),
        (lambda: el.nearest_neighbors(np.eye(5), 0), "whole number"),
        (lambda: el.nearest_neighbors(np.eye(5), 2, metric="cosin"), "Did you mean 'cosine'"),
        (lambda: el.nearest_neighbors([[1, 2], [np.nan, np.inf]], 1), "2 NaN or infinite.*row 1, column 0"),
        (lambda: el.nearest_neighbors([["a"], ["b"]], 1), "real numbers"),
        (lambda: el.nearest_neighbors(np.arange(5), 1), "cells in rows"),
        (lambda: el.nearest_neighbors(np.eye(5) * 1e200, 2), "beyond the range of float32"),
        (lambda: el.nearest_neighbors(np.eye(5) * 1e-200, 2), "beyond the range of float32"),
        (lambda: el.nearest_neighbors(np.eye(5) * 1e39, 2), "from row 0 to a neighbour is inf"),
        (lambda: index_of(np.eye(5)).query(np.eye(5) * 1e300, 2), "from row 0 to a neighbour is inf"),
        (lambda: index_of(np.eye(5)).query(np.eye(4), 2), "5 features, but the new ones have 4"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(el.InputError, match=message):
        call()
