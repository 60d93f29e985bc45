"""The genes as evidence."""

import pickle

import anndata
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA

from embedlens import io
from embedlens.reference import Expression, ReferenceOptions, build

ROWS = np.random.default_rng(0).permutation(900)[:300]


@pytest.fixture(scope="module")
def expression(pbmc):
    return build(io.read(pbmc), ReferenceOptions(genes=400, pcs=5)).expression


def logged(counts, total):
    return np.log1p(counts.toarray() * total / np.asarray(counts.sum(axis=1)))


def test_rows_come_in_the_order_asked(pbmc, expression):
    assert_allclose(expression.all_rows(ROWS).toarray(), logged(pbmc.X, 1e4)[ROWS], rtol=1e-5)
    expected = logged(pbmc.X, np.median(expression.depth))[ROWS][:, expression.variable]
    assert_allclose(expression.variable_rows(ROWS).toarray(), expected, rtol=1e-5)
    assert_array_equal(
        expression.variable_counts(ROWS).toarray(), pbmc.X[ROWS][:, expression.variable].toarray()
    )
    part = pickle.loads(pickle.dumps(expression.of_cells(ROWS)))
    assert_allclose(part.variable_rows().toarray(), expected, rtol=1e-5)


def test_halves_share_no_gene_and_are_their_own_pcs(expression):
    first, second = expression.split()
    assert sorted([*first, *second]) == list(range(400))
    assert not np.array_equal(first, expression.split(1)[0])
    expected = PCA(3, svd_solver="full").fit_transform(expression.variable_rows(ROWS)[:, second].toarray())
    assert_allclose(np.abs(expression.halves(ROWS, 3)[1]), np.abs(expected), atol=1e-2)


def test_equal_depth_removes_what_depth_alone_made():
    rng = np.random.default_rng(0)
    depth = np.where(np.arange(400) < 200, 300, 6000)
    counts = rng.poisson(depth[:, None] * rng.dirichlet(np.full(500, 0.5)))
    before = counts.copy()
    ours = build(io.read(anndata.AnnData(counts)), ReferenceOptions(preprocess="counts", pcs=5))

    def follows_depth(X):
        return np.abs(np.corrcoef(depth, X.T)[0, 1:]).max()

    assert follows_depth(ours.reference.X) > 0.8
    assert follows_depth(ours.expression.at_equal_depth(n_pcs=5)) < 0.2
    assert_array_equal(counts, before)


@pytest.mark.parametrize("place", ["layer", "raw", "nowhere"])
def test_genes_are_found_behind_a_stored_representation(pbmc, place):
    data = anndata.AnnData(logged(pbmc.X, 1e4) / np.log(2), pbmc.obs, pbmc.var, uns={"log1p": {"base": 2}})
    data.obsm["X_pca"] = data.X[:, :10]
    if place == "layer":
        data.layers["counts"] = pbmc.X
    elif place == "raw":
        data.raw = pbmc
    expression = build(io.read(data)).expression
    assert (expression.has_genes, expression.has_counts) == (True, place != "nowhere")
    assert_allclose(expression.all_rows(ROWS).toarray(), logged(pbmc.X, 1e4)[ROWS], rtol=1e-4)


def test_without_genes(pbmc):
    with_nan = pbmc[:, :500].copy()
    with_nan.X = with_nan.X.astype(float)
    with_nan.X.data[5] = np.nan
    with_nan.obsm["X_pca"] = np.random.default_rng(0).normal(size=(900, 5))
    assert not build(io.read(with_nan)).expression.has_genes
    for data in (with_nan.obsm["X_pca"], pbmc[:, :40], anndata.AnnData(obs=pbmc.obs)):
        assert not Expression(io.read(data)).has_genes
