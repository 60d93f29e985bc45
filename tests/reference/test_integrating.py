"""Harmony, and the uncorrected partner of a corrected representation."""

import sys

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import embedlens as el
from embedlens import InputError, io
from embedlens.numerics.threads import use_threads
from embedlens.reference import ReferenceOptions, build, freeze


def built(data, **options):
    return build(io.read(data), ReferenceOptions(**options))


@pytest.fixture
def shifted():
    """Three types in two batches, one of which is moved."""
    rng = np.random.default_rng(0)
    types, batches = np.arange(600) % 3, np.arange(600) // 300
    X = 6 * rng.normal(size=(3, 12))[types] + rng.normal(size=(600, 12)) + 2.0 * batches[:, None]
    obs = pd.DataFrame({"batch": pd.Categorical.from_codes(batches, ["x", "y"])}).rename(index=str)
    return anndata.AnnData(rng.normal(size=(600, 60)), obs, obsm={"X_pca": X.astype(np.float32)})


def test_harmony_is_harmonypys_on_any_number_of_threads(shifted):
    harmonypy = pytest.importorskip("harmonypy")
    expected = harmonypy.run_harmony(shifted.obsm["X_pca"], shifted.obs, "batch", verbose=False).Z_corr
    results = []
    for threads in (1, 2):
        with use_threads(threads):
            results.append(built(shifted, integrate="harmony", batch="batch"))
    ours = results[0]
    assert ours.reference.fingerprint == results[1].reference.fingerprint
    assert_allclose(ours.reference.X, expected, atol=1e-5)
    assert_array_equal(ours.uncorrected.X, shifted.obsm["X_pca"])
    assert ours.reference.steps[-1].startswith("Harmony over 'batch' (2 batches")
    assert (el.nearest_neighbors(ours.reference.X, 10).indices[:300] >= 300).mean() > 0.3


@pytest.mark.parametrize("n", [4, 12, 40])
def test_harmony_of_few_cells(shifted, n):
    few = shifted[300 - n // 2 : 300 + n // 2]
    X = built(few, integrate="harmony", batch="batch").reference.X
    assert X.shape == (n, 12)
    assert np.corrcoef(X.ravel(), few.obsm["X_pca"].ravel())[0, 1] > 0.8


def test_harmony_starts_from_the_pcs_and_not_from_another_integration(shifted):
    expected = built(shifted, integrate="harmony", batch="batch").reference.fingerprint
    shifted.obsm["X_scVI"] = shifted.X[:, :8]
    shifted.uns["neighbors"] = {"params": {"use_rep": "X_scVI"}}
    assert built(shifted, integrate="harmony", batch="batch").reference.fingerprint == expected


def test_what_harmony_cannot_do_is_named(shifted, monkeypatch):
    shifted.obs["gaps"] = shifted.obs["batch"].where(np.arange(600) > 2)
    for options, cause in (
        ({}, "--batch"),
        ({"batch": "gaps"}, "3 cell.* no 'gaps'"),
        ({"batch": "batch", "subset": "batch=x"}, "nothing to integrate"),
    ):
        with pytest.raises(InputError, match=cause):
            built(shifted, integrate="harmony", **options)
    monkeypatch.setitem(sys.modules, "harmonypy", None)
    with pytest.raises(InputError, match="pip install"):
        built(shifted, integrate="harmony", batch="batch")


def test_a_stored_correction_finds_its_partner(shifted):
    pcs = shifted.obsm["X_pca"]
    shifted.obsm["X_anything"] = pcs[:, ::-1].copy()
    shifted.uns["neighbors"] = {"params": {"use_rep": "X_anything", "n_pcs": 8}}
    assert built(shifted).uncorrected is None
    ours = built(shifted, batch="batch")
    assert_array_equal(ours.uncorrected.X, pcs[:, :8])
    assert ours.reference.fingerprint == built(shifted).reference.fingerprint
    assert built(shifted, batch="batch", use_rep="X_pca").uncorrected is None
    shifted.obsm["mine"] = shifted.X[:, :5]
    assert_array_equal(built(shifted, batch="batch", uncorrected="mine").uncorrected.X, shifted.X[:, :5])
    for options, cause in (
        ({"uncorrected": "X_pca"}, "--batch"),
        ({"uncorrected": "X_anything", "batch": "batch"}, "the reference itself"),
        ({"uncorrected": "X_pcaa", "batch": "batch"}, "Did you mean"),
    ):
        with pytest.raises(InputError, match=cause):
            built(shifted, **options)


@pytest.mark.parametrize("over_the_pca", [False, True])
def test_without_stored_pcs_the_partner_is_made_from_the_counts(pbmc, over_the_pca):
    data = pbmc.copy()
    data.obs["donor"] = np.arange(900) % 2
    data.obsm["X_scVI"] = np.random.default_rng(0).normal(size=(900, 10))
    if over_the_pca:
        data.obsm["X_pca"] = data.obsm["X_scVI"].copy()
    ours = built(data, use_rep=None if over_the_pca else "X_scVI", batch="donor")
    assert_array_equal(ours.uncorrected.X, freeze(io.read(pbmc)).X)
    assert ours.expression.has_genes
    assert ours.expression.at_equal_depth() is None


@pytest.mark.filterwarnings("ignore")
def test_counts_get_the_usual_steps_before_harmony(pbmc):
    sc = pytest.importorskip("scanpy")
    data = pbmc.copy()
    data.obs["donor"] = pd.Categorical(np.arange(900) % 3)
    ours = built(data, integrate="harmony", batch="donor", genes=500)
    assert ours.reference.steps[3:6] == (
        "500 genes that are variable within 'donor'",
        "scaled to unit variance, clipped at 10",
        "30 PCs",
    )
    sc.pp.normalize_total(data)
    sc.pp.log1p(data)
    sc.pp.highly_variable_genes(data, n_top_genes=500, batch_key="donor")
    assert data.var["highly_variable"].iloc[ours.expression.variable].mean() > 0.95
    assert (
        "scaled"
        not in built(data, integrate="harmony", batch="donor", scale=False, genes=500).reference.summary
    )
