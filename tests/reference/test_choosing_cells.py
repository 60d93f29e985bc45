"""Subsets, quality limits, droplets and doublets."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

from embedlens import InputError, datasets, io
from embedlens.reference import ReferenceOptions, annotations_read, build, compute, freeze

QUICK = {"genes": 200, "pcs": 5}


def built(data, **options):
    return build(io.read(data), ReferenceOptions(**options))


def chosen_rows(obs, **options):
    X = np.random.default_rng(0).normal(size=(len(obs), 3))
    return list(built(anndata.AnnData(X, obs.rename(index=str)), **options).rows)


OBS = pd.DataFrame(
    {
        "type": pd.Categorical(["B", "T, naive", "T", "NK", None, "B", "T, naive", "NK"]),
        "day": [1, 1, 2, 2, 3, 3, 10, 10],
        "score>0": [True, False] * 4,
    }
)


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({"subset": "type=B,NK"}, [0, 3, 5, 7]),
        ({"subset": ["type=B", "type=nk"]}, [0, 3, 5, 7]),
        ({"subset": "type=T, naive,B"}, [0, 1, 5, 6]),
        ({"subset": {"type": ["T", "NK"], "day": 2}}, [2, 3]),
        ({"subset": ["day>=2", "day<10"]}, [2, 3, 4, 5]),
        ({"subset": "score>0=True"}, [0, 2, 4, 6]),
        ({"exclude": ["type=B", "day=10"]}, [1, 2, 3, 4]),
        ({"subset": "day=1,2", "exclude": {"type": "T"}}, [0, 1, 3]),
    ],
)
def test_conditions(options, rows):
    assert chosen_rows(OBS, **options) == rows


@given(
    st.lists(st.sampled_from("abcd"), min_size=8, max_size=30), st.sets(st.sampled_from("abcd"), min_size=1)
)
def test_subset_and_exclude_are_complements(labels, named):
    obs = pd.DataFrame({"label": [*labels, *"abcdabcd", "e", "e"]})
    kept, rest = (chosen_rows(obs, **{option: {"label": named}}) for option in ("subset", "exclude"))
    assert kept == list(np.flatnonzero(obs["label"].isin(named)))
    assert sorted(kept + rest) == list(range(len(obs)))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"subset": "type=NKK"}, "Did you mean 'NK'"),
        ({"subset": "tipe=B"}, "Did you mean 'type'"),
        ({"subset": "type"}, "takes conditions"),
        ({"subset": np.ones(8, bool)}, "takes conditions"),
        ({"subset": {"type": []}}, "no value"),
        ({"subset": "type!=B"}, "--exclude"),
        ({"subset": "type>2"}, "compares numbers"),
        ({"subset": "type=T"}, "1 would be left"),
        ({"min_genes": 2}, "needs counts"),
        ({"max_mito": 101}, "in percent"),
    ],
)
def test_bad_choices(options, cause):
    with pytest.raises(InputError, match=cause):
        chosen_rows(OBS, **options)


def test_a_subset_gets_its_own_genes_and_components(pbmc):
    part = pbmc[pbmc.obs["cell_type"].isin(["B", "NK"])]
    expected = freeze(io.read(part))
    analysed = pbmc.copy()
    analysed.obsm["X_pca"] = freeze(io.read(pbmc)).X.copy()
    analysed.var["highly_variable"] = np.arange(pbmc.n_vars) < 500
    for data in (pbmc, analysed):
        ours = built(data, subset="cell_type=B,NK")
        assert ours.reference.fingerprint == expected.fingerprint
        assert f"{pbmc.n_obs - part.n_obs} of 900 left out" in ours.reference.steps[0]
    kept = built(analysed, subset="cell_type=B,NK", use_rep="X_pca")
    assert_array_equal(kept.reference.X, analysed.obsm["X_pca"][kept.rows])
    assert "computed on a larger set" in " ".join(kept.reference.notes)


def test_a_subset_of_scaled_data_goes_back_to_raw(pbmc):
    scaled = anndata.AnnData(pbmc.X[:, :200].toarray() - 0.5, pbmc.obs, pbmc.var[:200])
    scaled.raw, scaled.obsm["X_pca"] = pbmc, scaled.X[:, :10]
    ours = built(scaled, subset="cell_type=B").reference
    assert ours.fingerprint == built(pbmc, subset="cell_type=B").reference.fingerprint


def test_a_subset_keeps_a_stored_correction(pbmc):
    data = pbmc.copy()
    data.obsm["X_scVI"] = np.random.default_rng(0).normal(size=(900, 10))
    data.uns["neighbors"] = {"params": {"use_rep": "X_scVI"}}
    ours = built(data, subset="cell_type=B")
    assert_array_equal(ours.reference.X, data.obsm["X_scVI"][ours.rows])


def test_a_pca_of_a_larger_set_is_named(pbmc):
    data = pbmc.copy()
    data.obsm["X_pca"], data.uns["pca"] = freeze(io.read(pbmc)).X.copy(), {"params": {}}
    assert "larger set" not in " ".join(freeze(io.read(data)).notes)
    assert "larger set" in " ".join(freeze(io.read(data[data.obs["cell_type"] == "B"])).notes)


def test_quality_and_its_limits_are_scanpys(pbmc):
    sc = pytest.importorskip("scanpy")
    flagged = pbmc.copy()
    flagged.var["flag"] = flagged.var_names.str.startswith("MT-")
    theirs = sc.pp.calculate_qc_metrics(flagged, qc_vars=["flag"], percent_top=None)[0]
    ours = built(pbmc, **QUICK)
    assert len(ours.rows) == 900
    columns = {"depth": "total_counts", "n_genes": "n_genes_by_counts", "mito_percent": "pct_counts_flag"}
    for name, their_name in columns.items():
        assert_allclose(ours.dataset.obs[name], theirs[their_name], rtol=1e-5)
    passes = (theirs["n_genes_by_counts"] >= 250) & (theirs["pct_counts_flag"] <= 6)
    filtered = built(pbmc, min_genes=250, max_mito=6, **QUICK)
    assert list(filtered.reference.ids) == list(theirs.index[passes])
    assert filtered.reference.steps[1].startswith(f"the {passes.sum()} cells with at most 6% mito")
    assert_array_equal(built(pbmc, subset=["n_genes>=250", "mito_percent<=6"], **QUICK).rows, filtered.rows)
    sc.pp.normalize_total(flagged)
    sc.pp.log1p(flagged)
    assert_allclose(built(flagged, **QUICK).quality["mito_percent"], theirs["pct_counts_flag"], rtol=1e-3)


def test_the_datas_own_columns_are_never_replaced(pbmc):
    data = pbmc.copy()
    data.obs["depth"] = 7.0
    ours = built(data, **QUICK)
    assert (ours.dataset.obs["depth"] == 7).all()
    assert ours.computed[0] == "depth (computed)"
    assert_array_equal(ours.quality["depth"], np.ravel(pbmc.X.sum(axis=1)))
    assert "n_genes" not in data.obs


def test_a_limit_on_absent_mitochondrial_genes_is_refused(pbmc):
    with pytest.raises(InputError, match="no mitochondrial genes"):
        built(pbmc[:, ~pbmc.var_names.str.startswith("MT-")], max_mito=5)


@pytest.mark.parametrize("ambient", [0.5, 10, 60])
def test_unfiltered_droplets_are_refused_with_a_fix_that_works(pbmc, ambient):
    rng = np.random.default_rng(0)
    profile = np.ravel(pbmc.X.sum(axis=0)) / pbmc.X.sum()
    empty = scipy.sparse.csr_array(rng.multinomial(rng.poisson(ambient, 2000), profile))
    raw = anndata.AnnData(scipy.sparse.vstack([pbmc.X[:300], empty], format="csr"), var=pbmc.var)
    with pytest.raises(InputError, match=r"unfiltered droplets.*--min-genes"):
        freeze(io.read(raw))
    assert built(raw, min_genes=100, **QUICK).rows.max() < 300
    assert len(freeze(io.read(raw), ReferenceOptions(min_genes=0, **QUICK)).X) == 2300


@pytest.mark.parametrize("name", ["paul15", "snare_cortex_atac", "snare_cortex_rna", "pbmc10k_citeseq"])
def test_shallow_cells_are_no_droplets(shared, name):
    dataset = io.read(shared / f"data/{name}.h5ad")
    assert len(freeze(dataset, ReferenceOptions(pcs=2)).X) == dataset.n_cells


@pytest.fixture(scope="module")
def with_doublets():
    cells = datasets.pbmc3k()[:1600]
    X = scipy.sparse.vstack([cells.X[200:], cells.X[:100] + cells.X[100:200]], format="csr")
    types = cells.obs["cell_type"].to_numpy(str)
    obs = pd.DataFrame({"planted": np.arange(1500) >= 1400, "type": [*types[200:], *types[:100]]})
    return anndata.AnnData(X.astype(np.float32), obs.rename(index=str), cells.var)


@pytest.mark.filterwarnings("ignore")
def test_doublets_are_found_as_well_as_by_scrublet(with_doublets):
    sc = pytest.importorskip("scanpy")
    theirs = sc.pp.scrublet(with_doublets, threshold=0.25, use_approx_neighbors=False, copy=True).obs
    ours = built(with_doublets, **QUICK).quality["doublet_score"]
    planted = with_doublets.obs["planted"]
    assert roc_auc_score(planted, ours) > roc_auc_score(planted, theirs["doublet_score"]) - 0.02
    assert_array_equal(
        built(with_doublets, exclude="doublet_score>0.2", **QUICK).rows, np.flatnonzero(ours <= 0.2)
    )


def test_a_subsets_doublets_may_have_partners_outside_it(with_doublets):
    ours = built(with_doublets, subset="type=CD4 T", **QUICK).dataset.obs
    assert roc_auc_score(ours["planted"], ours["doublet_score"]) > 0.8


def test_the_key_covers_what_the_steps_read_and_an_outcome_gives_the_same_build(pbmc):
    data = pbmc.copy()
    data.obs["donor"], data.obs["unused"] = np.arange(900) % 2, 1
    dataset = io.read(data)
    assert annotations_read(dataset, ReferenceOptions(batch="donor")).shape[1] == 0
    options = ReferenceOptions(
        exclude=["cell_type=B", "depth>3000"], batch="donor", integrate="harmony", **QUICK
    )
    assert list(annotations_read(dataset, options)) == ["cell_type", "donor"]
    again = build(dataset, options, outcome=compute(dataset, options))
    assert again.dataset.obs.equals(build(dataset, options).dataset.obs)
