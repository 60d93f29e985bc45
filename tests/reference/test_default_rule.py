"""The reference against scanpy, and the choice of what to do with the values."""

import anndata
import numpy as np
import pandas as pd
import pytest

from embedlens import InputError, datasets, io
from embedlens.reference import Expression, ReferenceOptions, feature_matrix, freeze


def reference(data, **options):
    return freeze(io.read(data), ReferenceOptions(**options))


@pytest.fixture(scope="module")
def sc():
    return pytest.importorskip("scanpy")


@pytest.fixture(scope="module")
def counts():
    return datasets.pbmc3k()[:600].copy()


@pytest.fixture(scope="module")
def logged(sc, counts):
    adata = counts.copy()
    sc.pp.normalize_total(adata)
    sc.pp.log1p(adata)
    return adata


@pytest.fixture(scope="module")
def analysed(sc, logged):
    adata = logged.copy()
    sc.pp.highly_variable_genes(adata, n_top_genes=300)
    sc.pp.pca(adata, 20)
    adata.obsm["X_harmony"] = adata.obsm["X_pca"][:, ::-1] * 2
    return adata


def assert_same_components(ours, theirs):
    signs = np.sign((ours * theirs).sum(axis=0))
    np.testing.assert_allclose(ours, theirs * signs, atol=0.02)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["bundled", "pbmc3k", "kang_ifnb", "paul15"])
def test_counts_give_scanpys_genes_and_components(sc, request, name):
    path = datasets.PBMC3K if name == "bundled" else request.getfixturevalue("shared") / f"data/{name}.h5ad"
    ours, adata = reference(path), sc.read_h5ad(path)
    sc.pp.normalize_total(adata)
    sc.pp.log1p(adata)
    sc.pp.highly_variable_genes(adata, n_top_genes=2000)
    adata.X = adata.X.astype(np.float64)  # in float32, scanpy mixes paul15's nearly equal PCs 22 and 23
    sc.pp.pca(adata, 50)
    assert list(ours.feature_names) == list(adata.var_names[adata.var["highly_variable"]])
    assert_same_components(ours.X, adata.obsm["X_pca"])
    ratio = adata.uns["pca"]["variance_ratio"]
    np.testing.assert_allclose(ours.pca.variance / ours.pca.total_variance, ratio, rtol=1e-3)
    np.testing.assert_allclose(ours.leading_axes().share_of_features, ratio[:2], rtol=1e-3)
    np.testing.assert_allclose(ours.leading_axes().share_of_reference, ratio[:2] / ratio.sum(), rtol=1e-3)
    np.testing.assert_allclose(ours.leading_axes().loadings, ours.pca.loadings[:, :2], atol=1e-4)


@pytest.mark.filterwarnings("ignore")
def test_scaling_is_scanpys(sc, counts, logged):
    adata = logged.copy()
    sc.pp.highly_variable_genes(adata, n_top_genes=200, subset=True)
    sc.pp.scale(adata, max_value=10)
    options = ReferenceOptions(genes=200, scale=True, pcs=5)
    np.testing.assert_allclose(feature_matrix(io.read(counts), options), adata.X, atol=1e-4)
    sc.pp.pca(adata, 5)
    assert_same_components(freeze(io.read(counts), options).X, adata.obsm["X_pca"])


@pytest.mark.parametrize("kind", ["counts", "normalised", "logged"])
@pytest.mark.parametrize("form", ["sparse", "dense", "table"])
def test_every_stage_of_processing_reaches_the_same_reference(counts, logged, kind, form):
    X = {"counts": counts.X.astype(np.float32), "normalised": logged.X.expm1(), "logged": logged.X}[kind]
    adata = anndata.AnnData(X if form == "sparse" else X.toarray(), counts.obs, counts.var)
    ours = reference(adata.to_df() if form == "table" else adata, genes=300, pcs=5)
    assert ours.settings["preprocess"] == kind
    np.testing.assert_allclose(ours.X, reference(counts, genes=300, pcs=5).X, atol=1e-3)


def kind(X, genes=None, **slots):
    adata = anndata.AnnData(X, var=None if genes is None else pd.DataFrame(index=genes), **slots)
    return reference(adata, pcs=2).settings["preprocess"]


def test_values_are_recognised_without_names_or_after_subsetting(counts, logged):
    part = logged.X[:, :400]
    assert kind(counts.X[:, :400]) == "counts"
    assert kind(counts.X[:, :400], uns={"log1p": {}}) == "counts"
    assert kind(part.expm1()) == "normalised"
    assert kind(part) == kind(part / np.log(2)) == "logged"
    assert kind(part.toarray() - 0.3, [f"ZNF{i}" for i in range(400)]) == "scaled"


def test_quantile_normalised_logarithms_are_not_logged_again():
    X = np.random.default_rng(0).permuted(np.tile(np.linspace(3, 14, 200), (30, 1)), axis=1)
    assert kind(X, [f"ZNF{i}" for i in range(200)]) == "logged"


def test_pixels_measurements_and_bare_arrays_are_not_counts(counts):
    rng = np.random.default_rng(0)
    pixels = rng.integers(0, 256, (200, 196)) * (rng.random((200, 196)) < 0.4)
    for X in (pixels, pixels / 255, pixels // 16, pixels > 0, rng.integers(0, 5000, (200, 12))):
        assert kind(X) == "none"
    for bare in (counts.X[:, :300], pd.DataFrame(counts.X[:, :300].toarray())):
        assert reference(bare, pcs=2).settings["preprocess"] == "none"
    assert "log1p" in reference(counts.X[:, :300], preprocess="counts", pcs=2).steps


@pytest.mark.parametrize(
    ("columns", "pcs", "expected"), [(100, None, 100), (101, None, 50), (101, 0, 101), (9, 4, 4), (9, 20, 9)]
)
def test_other_matrices_are_reduced_beyond_100_columns(columns, pcs, expected):
    X = np.random.default_rng(0).normal(size=(120, columns))
    ours = reference(X, pcs=pcs)
    assert ours.X.shape == (120, expected)
    assert expected < columns or np.array_equal(ours.X, X)


def test_cytometry_gets_arcsinh(shared):
    dataset = io.read(shared / "files/fcs/FCS_3.0_Fortessa_PBS_Specimen_001_A1_A01.fcs")
    np.testing.assert_allclose(freeze(dataset).X, np.arcsinh(dataset.X / 150), rtol=1e-6)
    assert "cofactor 500" in freeze(dataset, ReferenceOptions(cofactor=500)).summary


def test_the_stored_pca_leads_back_to_genes(analysed):
    ours = reference(analysed)
    np.testing.assert_array_equal(ours.X, analysed.obsm["X_pca"])
    assert list(ours.feature_names) == list(analysed.var_names[analysed.var["highly_variable"]])
    assert "'X_harmony'" in ours.notes[-1]
    assert reference(analysed, pcs=25).steps[-2:] == ("the 300 genes marked highly variable", "25 PCs")
    assert reference(analysed, use_rep="X", pcs=3).steps[0].startswith("logged")


def test_the_stored_neighbours_decide(analysed, tmp_path):
    adata = analysed.copy()
    adata.uns["neighbors"] = {"params": {"use_rep": "X_harmony", "n_pcs": 7, "metric": "cosine"}}
    adata.write_h5ad(tmp_path / "a.h5ad")
    for source in (adata, tmp_path / "a.h5ad"):
        ours = reference(source)
        np.testing.assert_array_equal(ours.X, adata.obsm["X_harmony"][:, :7])
        assert (ours.metric, ours.pca) == ("cosine", None)
    assert reference(adata, use_rep="pca", pcs=4).summary.endswith(
        "euclidean: the first 4 columns of the stored X_pca"
    )
    adata.uns["neighbors"]["params"]["metric"] = "manhattan"
    with pytest.raises(InputError, match=r"'manhattan'.*--metric"):
        reference(adata)
    del adata.obsm["X_harmony"]
    with pytest.raises(InputError, match=r"X_harmony.*--use-rep"):
        reference(adata)


def test_layers_and_raw(counts, analysed):
    adata = analysed.copy()
    adata.layers["counts"], adata.raw = counts.X, counts
    options = {"genes": 100, "pcs": 3}
    for layer in ("counts", "raw"):
        assert (
            reference(adata, layer=layer, **options).fingerprint == reference(counts, **options).fingerprint
        )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"layer": "count"}, "Unknown layer"),
        ({"use_rep": "X_scvi"}, "Unknown representation"),
        ({"use_rep": "X_pca", "genes": 9}, "do not apply"),
        ({"preprocess": "log"}, "Did you mean 'logged'"),
        ({"preprocess": "none", "genes": 9}, "--genes needs"),
        ({"pcs": -1}, "at least 0"),
    ],
)
def test_bad_options(analysed, options, cause):
    with pytest.raises(InputError, match=cause):
        reference(analysed, **options)


def test_gene_colours_are_log_counts_per_ten_thousand(counts):
    expression = Expression(io.read(counts))
    expected = np.log1p(counts[:, ["MS4A1", "CD14"]].X.toarray() * 1e4 / np.asarray(counts.X.sum(axis=1)))
    genes = expression.of_genes(["ms4a1", "CD14"])
    assert list(genes) == ["MS4A1", "CD14"]
    np.testing.assert_allclose(genes, expected, rtol=1e-5)
    with pytest.raises(InputError, match="Did you mean 'MS4A1'"):
        expression.of_genes(["MS4A1x"])
