"""Antibodies, peaks and cytometry get their own steps."""

from dataclasses import replace

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy.sparse.linalg import svds
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

import embedlens as el
from embedlens import io
from embedlens.io.dataset import Dataset, axis
from embedlens.numerics.threads import use_threads
from embedlens.reference import Expression, feature_matrix, freeze
from embedlens.reference.lsi import lsi


def label_accuracy(X, labels):
    codes = pd.factorize(labels)[0]
    votes = np.eye(codes.max() + 1)[codes[el.nearest_neighbors(X, 15).indices]].sum(axis=1)
    return (votes.argmax(axis=1) == codes).mean()


def assay(X, feature_type):
    var = pd.DataFrame({"feature_types": feature_type}, [f"f{n}" for n in range(X.shape[1])])
    return io.read(anndata.AnnData(X, var=var))


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix])
def test_antibodies_get_seurats_clr(form):
    counts = np.random.default_rng(0).negative_binomial(1, 0.05, (80, 14))
    dataset = assay(form(counts), "Antibody Capture")
    expected = np.log1p(counts / np.exp(np.log1p(counts).mean(axis=1, keepdims=True)))
    ours = freeze(dataset)
    assert ours.steps == ("counts of 14 antibodies", "centred log ratio (CLR) within each cell")
    assert_allclose(ours.X, expected, rtol=1e-5)
    assert_allclose(Expression(dataset).of_genes(["f9", "f2"]), expected[:, [9, 2]], rtol=1e-5)


def test_peaks_get_tf_idf_and_lose_the_component_that_follows_depth():
    rng = np.random.default_rng(0)
    types, depth = np.arange(400) % 2, rng.lognormal(-1, 0.8, 400)
    rates = rng.gamma(0.5, 2, 600) * rng.lognormal(0, 0.4, (2, 600))[types] * depth[:, None]
    is_open = (rng.poisson(rates) > 0).astype(np.float32)  # deep cells saturate the common peaks
    dataset = assay(scipy.sparse.csr_matrix(is_open), "Peaks")
    totals = is_open.sum(axis=1, keepdims=True)
    with np.errstate(divide="ignore"):
        idf = np.where(is_open.any(axis=0), np.log1p(400 / is_open.sum(axis=0)), 0)
    assert_allclose(feature_matrix(dataset), normalize(is_open * idf), rtol=1e-4)
    ours = freeze(dataset)
    assert "leaving out one that follows depth" in ours.steps[-1]
    assert np.abs(np.corrcoef(np.log(totals.T), ours.X.T)[0, 1:]).max() < 0.5
    assert np.abs(np.corrcoef(types, ours.X.T)[0, 1:]).max() > 0.8


def test_real_antibodies_are_as_well_sorted_as_by_hand(shared):
    cells = anndata.read_h5ad(shared / "data/asap_pbmc_protein.h5ad")
    logged = np.log1p(cells.X.toarray())
    by_hand = PCA(30, random_state=0).fit_transform(logged - logged.mean(axis=1, keepdims=True))
    ours, labels = freeze(io.read(cells)), cells.obs["cell_type"]
    assert ours.settings["preprocess"] == "clr"
    assert label_accuracy(ours.X, labels) >= label_accuracy(by_hand, labels)


def test_real_peaks_are_as_well_sorted_as_by_signacs_steps(shared):
    cells = anndata.read_h5ad(shared / "data/snare_cortex_atac.h5ad")
    X = scipy.sparse.csr_array(cells.X)
    tf_idf = X.multiply(1 / X.sum(axis=1)[:, None]).multiply(len(cells) / np.maximum(X.sum(axis=0), 1))
    vectors, values, _ = svds((tf_idf.tocsr() * 1e4).log1p(), 30, random_state=0)
    by_hand = (vectors * values)[:, np.argsort(-values)[1:]]
    ours, labels = freeze(io.read(cells)), cells.obs["cell_type"]
    assert ours.settings["preprocess"] == "tfidf"
    assert label_accuracy(ours.X, labels) >= label_accuracy(by_hand, labels)


def events(X, origin="flow cytometry", **channels):
    var = axis([f"CD{n}" for n in range(X.shape[1])]).assign(**channels)
    return Dataset(X, axis(len(X)), var, origin)


@pytest.mark.parametrize("top", [1000, 2**18, 2**22])
def test_the_cofactor_follows_the_instruments_scale(top):
    shown = np.random.default_rng(0).uniform(-1, 8.15, (500, 4))  # arcsinh(2**18 / 150) is 8.16
    dataset = events(np.sinh(shown) * 150 * top / 2**18, range=top)
    assert_allclose(freeze(dataset).X, shown, atol=0.02)
    assert_allclose(freeze(replace(dataset, var=dataset.var[[]])).X, shown, atol=0.02)  # as in a CSV export


def test_a_stated_range_that_the_values_exceed_is_not_believed():
    X = np.sinh(np.random.default_rng(0).uniform(-1, 8.15, (500, 4))) * 150
    assert freeze(events(X, range=1024)).settings["cofactor"] == pytest.approx(150, rel=0.02)


def test_log_amplified_channels_get_their_own_scale_back():
    decades = np.random.default_rng(0).uniform(0, 4, (500, 3))
    ours = freeze(events(10**decades, range=1e4, log_amplified=True)).X
    assert_allclose(ours, decades * np.log(10) + np.log(2), atol=0.2)


def test_mass_cytometry_gets_the_cofactor_five():
    X = np.random.default_rng(0).exponential(30, (200, 5))
    assert_allclose(freeze(events(X, "mass cytometry")).X, np.arcsinh(X / 5))


@pytest.mark.parametrize("columns", [5, 150])
def test_a_column_that_dominates_is_named(columns):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, columns))).add_prefix("m")
    assert "variance" not in " ".join(freeze(io.read(table)).notes)
    table["m3"] *= 100
    assert "'m3' has" in " ".join(freeze(io.read(table)).notes)


@pytest.mark.parametrize("n_distinct", [1200, 6])
def test_lsi_finds_the_exact_leading_components_on_any_number_of_threads(n_distinct):
    rng = np.random.default_rng(0)
    counts = rng.poisson(0.1 * rng.lognormal(0, 0.8, (4, 1000))[np.arange(n_distinct) % 4])
    counts = counts[np.arange(1200) % n_distinct].astype(np.float32)
    exact, found = PCA(10, svd_solver="full").fit(counts.astype(float)), []
    for threads in (1, 3):
        with use_threads(threads):
            found.append(lsi(scipy.sparse.csr_array(counts), 10))
    assert np.array_equal(found[0].scores, found[1].scores)
    assert_allclose(np.abs(found[0].scores[:, :3]), np.abs(exact.transform(counts)[:, :3]), atol=1e-2)
    assert found[0].variance.sum() == pytest.approx(exact.explained_variance_.sum(), rel=0.02)
