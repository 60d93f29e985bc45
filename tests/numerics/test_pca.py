import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from embedlens.numerics.pca import pca, streamed_pca
from embedlens.numerics.threads import use_threads

# One for each route: scatter with LAPACK and with Lanczos, row products, iteration.
SHAPES = [(4097, 30, 1), (900, 300, 1), (9000, 300, 0.05), (60, 1500, 1), (60, 1500, 0.05), (300, 900, 0.05)]


def sample(n, columns, density=1):
    rng = np.random.default_rng(n + columns)
    X = (rng.standard_normal((n, columns)) + 1) * np.geomspace(3, 0.3, columns)
    X = (X * (rng.random(X.shape) < density)).astype(np.float32)
    return X if density == 1 else scipy.sparse.csr_array(X)


def by_svd(X, k):
    X = np.asarray(X.toarray() if scipy.sparse.issparse(X) else X, np.float64)
    centred = X - X.mean(axis=0)
    axes = np.linalg.svd(centred, full_matrices=False)[2][:k].T
    return centred @ (axes * np.sign(axes[np.abs(axes).argmax(axis=0), range(k)])), centred.var(axis=0).sum()


@pytest.mark.parametrize("shape", SHAPES)
def test_equals_the_singular_value_decomposition(shape):
    X = sample(*shape)
    result, (scores, total) = pca(X, 5), by_svd(X, 5)
    np.testing.assert_allclose(result.scores, scores, atol=2e-3)
    np.testing.assert_allclose(result.variance, scores.var(axis=0, ddof=1), rtol=1e-5)
    assert result.total_variance == pytest.approx(total * shape[0] / (shape[0] - 1), rel=1e-5)
    np.testing.assert_allclose(result.transform(X[:7]), result.scores[:7], atol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_same_bits_on_any_thread_count_and_for_copies(shape):
    X = sample(*shape)[np.arange(shape[0]) % 37]
    results = []
    for threads in (1, 2, 3):
        with use_threads(threads):
            results.append(pca(X, 19).scores)
    assert all(np.array_equal(results[0], other) for other in results)
    assert len(np.unique(results[0], axis=0)) == 37


@pytest.mark.parametrize(("offset", "scale"), [(1e6, 1), (0, 1e-12), (0, 1e12), (0, 1e-25), (0, 1e25)])
def test_offsets_and_scales_cost_no_digits(offset, scale):
    X = sample(900, 300).astype(np.float64)
    np.testing.assert_allclose(pca(X * scale + offset, 5).scores / scale, by_svd(X, 5)[0], atol=2e-3)


def test_a_far_outlier_leaves_the_other_components_intact():
    X = sample(900, 300)
    X[5] *= 1e6
    np.testing.assert_allclose(pca(X, 5).variance, by_svd(X, 5)[0].var(axis=0, ddof=1), rtol=1e-2)


@pytest.mark.parametrize("density", [1, 0.05])
def test_chunks_add_up(density):
    X = sample(900, 300, density)
    result = streamed_pca(lambda function: (function(X[i : i + 250]) for i in range(0, 900, 250)), 5)
    np.testing.assert_allclose(result.scores, by_svd(X, 5)[0], atol=2e-3)


@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from(["u1", "i8", "f2", "f8", "?"]), st.booleans())
def test_all_components_keep_the_variance(n, columns, dtype, is_constant):
    X = np.random.default_rng(n).integers(0, 1 if is_constant else 3, (n, columns)).astype(dtype)
    scores = pca(X, 50).scores
    assert scores.shape == (n, min(n, columns))
    assert scores.var(axis=0).sum() == pytest.approx(X.astype(float).var(axis=0).sum(), rel=1e-4, abs=1e-9)
