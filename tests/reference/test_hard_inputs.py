import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from embedlens import InputError, io
from embedlens.numerics.threads import use_threads
from embedlens.reference import ReferenceOptions, freeze


def reference(data, **options):
    return freeze(io.read(data), ReferenceOptions(**options))


def named(X):
    n, columns = X.shape
    obs, var = (
        pd.DataFrame(index=[f"{kind}{i}" for i in range(size)]) for kind, size in (("c", n), ("g", columns))
    )
    return anndata.AnnData(X, obs, var)


def counts(n, genes):
    rng = np.random.default_rng(n)
    return rng.poisson(rng.gamma(0.5, 0.5, genes), (n, genes)).astype(np.float32)


@given(
    st.integers(2, 40),
    st.sampled_from([1, 3, 101, 249, 300]),
    st.sampled_from(["f2", "f4", "f8", "i8", "u1", ">f4"]),
    st.sampled_from(
        [np.ascontiguousarray, np.asfortranarray, scipy.sparse.csr_array, scipy.sparse.coo_matrix]
    ),
)
def test_small_matrices_keep_every_distance(n, columns, dtype, layout):
    values = np.random.default_rng(n).integers(0, 4, (n, columns))[np.arange(n) % max(2, n - 3)]
    values[0, 0] = 9
    is_dense = layout in (np.ascontiguousarray, np.asfortranarray)
    X = layout(values.astype(dtype if is_dense or dtype in ("i8", "u1") else "f8"))
    (X if is_dense else X.data).flags.writeable = False
    ours = reference(X)
    np.testing.assert_allclose(pdist(ours.X), pdist(values), rtol=1e-4)
    assert not ours.X.flags.writeable


@pytest.mark.parametrize("n", [2, 3, 8, 68])
def test_few_cells_of_counts(n):
    ours = reference(named(counts(n, 2500)))
    assert ours.X.shape == (n, min(50, n - 1))
    assert ours.settings["pcs"] == ours.X.shape[1]


@pytest.mark.parametrize(("offset", "scale"), [(1e6, 1), (0, 1e-12), (0, 1e12)])
def test_values_are_kept_as_given_and_apart_from_the_callers(offset, scale):
    X = np.random.default_rng(0).normal(size=(50, 5)) * scale + offset
    ours, before = reference(X), X.copy()
    X[:] = 0
    np.testing.assert_array_equal(ours.X, before)


def test_unsorted_and_repeated_sparse_entries_are_summed_in_a_copy():
    X = scipy.sparse.csr_matrix(([1.0, 2, 3, 4], [2, 0, 2, 1], [0, 3, 4]), (2, 3))
    np.testing.assert_array_equal(reference(X).X, [[2, 0, 4], [0, 4, 0]])
    assert (list(X.indices), list(X.data)) == ([2, 0, 2, 1], [1, 2, 3, 4])


@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_matrix, scipy.sparse.csc_matrix])
def test_nan_and_infinity_are_placed_and_counted(layout):
    X = counts(3000, 20)
    X[2500, 3], X[1500, 7], X[1500, 9] = np.nan, np.inf, -np.inf
    with pytest.raises(InputError, match=r"3 NaN.* cell 'c1500', feature 'g7'"):
        reference(named(layout(X)))
    with pytest.raises(InputError, match=r"3 NaN.* row 1500, column 7"):
        reference(layout(X))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (np.ones((30, 4)), "same values"),
        (np.full((300, 400), 0.1), "same values"),
        (np.full((30, 400), 0.1), "same values"),
        (scipy.sparse.csr_array((700, 5000)), "same values"),
        (np.ones((1, 400)), "one cell"),
        (np.ones((0, 4)), "no cells"),
        (np.ones((4, 0)), "no features"),
        (np.arange(5), "reshape"),
        (np.ones((4, 2, 2)), "reshape"),
        ([["a", "b"]], "real numbers"),
        (np.ones((4, 2)) * 1j, "real numbers"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 3), "missing"),
        (None, "shape"),
        (anndata.AnnData(obs=pd.DataFrame(index=list("abc"))), "no X"),
    ],
)
def test_unusable_data_gets_one_clear_error(data, cause):
    with pytest.raises(InputError, match=cause):
        reference(data)


def test_a_late_negative_value_is_not_logged():
    X = counts(3000, 120)
    X[700, 0] = -2
    with pytest.raises(InputError, match="negative values"):
        reference(named(X))


@pytest.mark.parametrize("scale", [False, True])
def test_empty_cells_and_constant_genes_stay_aligned(scale):
    X = counts(4097, 120)
    X[[0, 1024, 4096]], X[:, 5] = 0, 0
    X[4095] = X[3]
    ours = reference(named(scipy.sparse.csr_matrix(X)), genes=80, scale=scale)
    assert list(ours.ids) == [f"c{i}" for i in range(4097)]
    assert "3 cell(s) have no counts; they stay, all at one place: 'c0', 'c1024', 'c4096'." in ours.notes
    np.testing.assert_array_equal(ours.X[[1024, 4096, 4095]], ours.X[[0, 0, 3]])
    assert "g5" not in ours.feature_names


def test_rows_without_a_direction_are_named():
    X = np.random.default_rng(0).normal(size=(9, 3))
    X[4], X[6] = 0, 2
    assert reference(named(X), metric="cosine").notes[-1].endswith(": 'c4'.")
    assert reference(named(X), metric="correlation").notes[-1].endswith(": 'c4', 'c6'.")


def test_the_fingerprint_follows_values_ids_and_metric_but_not_threads():
    adata = named(scipy.sparse.csr_matrix(counts(3000, 400)))
    fingerprints = set()
    for threads in (1, 2, 3):
        with use_threads(threads):
            fingerprints.add(reference(adata, genes=300, pcs=9).fingerprint)
    assert len(fingerprints) == 1
    X = np.eye(4)
    others = [reference(X), reference(X * 2), reference(named(X)), reference(X, metric="cosine")]
    assert len({other.fingerprint for other in others}) == 4
