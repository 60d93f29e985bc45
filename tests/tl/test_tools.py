import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from typer.testing import CliRunner

import embedlens as el
from embedlens import io
from embedlens.cli.app import app
from embedlens.reference import freeze

ESTIMATORS = {"umap": el.UMAP, "tsne": el.TSNE, "pacmap": el.PaCMAP, "balanced": el.Balanced}


@pytest.mark.parametrize("method", ESTIMATORS)
def test_every_entry_point_gives_the_same_bits(adata, round_trip, tmp_path, method):
    X = adata.obsm["X_pca"]
    expected = el.embed(X, method, rng=3)
    assert_array_equal(ESTIMATORS[method](random_state=3).fit_transform(X), expected)
    tool = getattr(el.tl, method)
    assert_array_equal(tool(adata, rng=3, copy=True).obsm[f"X_{method}"], expected)

    round_trip(adata)
    command = [
        "embed",
        tmp_path / "cells.h5ad",
        "--method",
        method,
        "--seed",
        3,
        "--out",
        tmp_path / "out.h5ad",
    ]
    assert CliRunner().invoke(app, list(map(str, command))).exit_code == 0
    assert_array_equal(anndata.read_h5ad(tmp_path / "out.h5ad").obsm[f"X_{method}"], expected)

    el.tl.neighbors(adata, 100)
    tool(adata, random_state=3, **({"n_neighbors": 15} if method == "umap" else {}))
    stored = round_trip(adata)
    assert_array_equal(stored.obsm[f"X_{method}"], expected)
    params = stored.uns[method]["params"]
    assert (params["neighbors_key"], params["random_state"], params["use_rep"]) == ("neighbors", 3, "X_pca")


def test_a_stored_graph_is_laid_out_to_the_bit_as_a_searched_one():
    X = np.random.default_rng(0).random((12_000, 40), np.float32)  # enough for distances that tie in float32
    adata = anndata.AnnData(X)
    el.tl.neighbors(adata)
    el.tl.umap(adata, maxiter=5)
    assert_array_equal(adata.obsm["X_umap"], el.embed(X, n_epochs=5))


def test_copy_and_key_added(adata):
    result = el.tl.umap(
        el.tl.neighbors(adata, key_added="g", copy=True), neighbors_key="g", key_added="u", copy=True
    )
    assert (set(adata.obsm), set(adata.obsp), set(adata.uns)) == ({"X_pca"}, set(), set())
    assert set(result.obsp) == {"g_distances", "g_connectivities"}
    assert (set(result.obsm), set(result.uns)) == ({"X_pca", "u"}, {"g", "u"})


def test_a_view_leaves_its_parent_alone(adata):
    view = adata[:100]
    assert el.tl.umap(view) is None
    assert view.obsm["X_umap"].shape == (100, 2)
    assert "X_umap" not in adata.obsm


def test_scanpys_names(adata):
    adata.obsm["start"] = start = adata.obsm["X_pca"][:, 2:4]
    el.tl.umap(adata, maxiter=20, gamma=2, alpha=0.5, init_pos="start", min_dist=0.5, a=None, b=None)
    model = el.UMAP(n_epochs=20, repulsion_strength=2, learning_rate=0.5, init=start, min_dist=0.5)
    assert_array_equal(adata.obsm["X_umap"], model.fit_transform(adata.obsm["X_pca"]))
    assert adata.uns["umap"]["params"]["a"] == pytest.approx(0.583, abs=1e-3)
    el.tl.tsne(adata, learning_rate=200, n_pcs=5)
    assert_array_equal(
        adata.obsm["X_tsne"], el.TSNE(learning_rate=200).fit_transform(adata.obsm["X_pca"][:, :5])
    )


def test_a_narrow_graph_is_named_and_its_representation_searched(adata, caplog):
    adata.obsm["X_other"] = other = adata.obsm["X_pca"][:, ::-1]
    el.tl.neighbors(adata, use_rep="X_other", n_pcs=7, metric="cosine")
    el.tl.pacmap(adata)
    assert_array_equal(adata.obsm["X_pacmap"], el.embed(other[:, :7], "pacmap", metric="cosine"))
    assert "holds only 14" in caplog.text
    assert "holds only 14" in adata.uns["pacmap"]["params"]["note"]


def test_another_representation_sets_the_stored_graph_aside(adata):
    el.tl.neighbors(adata, n_pcs=3)
    el.tl.umap(adata, use_rep="X")
    assert_array_equal(adata.obsm["X_umap"], el.embed(adata.X))


def test_a_graph_alone_is_enough(adata):
    el.tl.neighbors(adata)
    del adata.obsm["X_pca"]
    el.tl.umap(adata)
    assert_array_equal(adata.obsm["X_umap"], el.embed(adata.obsp["distances"], metric="precomputed"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: el.tl.umap(a, n_neighbors=30), "needs 29 neighbours.*holds only 14"),
        (lambda a: el.tl.tsne(a, neighbors_key="neighbors"), r"holds only 14.*el\.tl\.neighbors"),
        (lambda a: el.tl.umap(a[:250], n_neighbors=14), "cells are removed"),
        (lambda a: el.tl.neighbors(a, transformer="pynndescent"), "takes no transformer"),
        (lambda a: el.tl.neighbors(a, distances=np.eye(3)), "300 × 300"),
        (lambda a: el.tl.neighbors(a, use_rep=3), "use_rep must be"),
        (lambda a: el.tl.compare(a, subsett="type=a"), "Did you mean 'subset'"),
        (lambda a: el.tl.umap(a, neighbors_key="gone"), "no neighbour graph in uns"),
        (lambda a: el.tl.umap(a, neighbors_key="neighbors", n_pcs=3), "was not built with"),
        (lambda a: el.tl.umap(a, use_rep="X_pac"), "Did you mean 'X_pca'"),
        (lambda a: el.tl.umap(a, n_pcs=21), "has 20 columns"),
        (lambda a: el.tl.umap(a, min_dst=1), "Did you mean 'min_dist'"),
        (lambda a: el.tl.umap(a, method="rapids"), "rapids"),
        (lambda a: el.tl.umap(a.X), "works on an AnnData"),
        (lambda a: el.tl.embed(a, "pca"), r"sc\.pp\.pca"),
        (lambda a: el.tl.neighbors(a, method="gauss"), "method='gauss'"),
        (lambda a: el.tl.neighbors(a[:1]), "At least 2 cells"),
        (lambda a: el.tl.compare(a, key_added="neighbors"), "something other than a comparison"),
    ],
)
def test_mistakes_are_named(adata, call, message):
    el.tl.neighbors(adata)
    with pytest.raises(el.InputError, match=message):
        call(adata)


def test_a_padded_graph_is_named(adata):
    el.tl.neighbors(adata)
    adata.obsp["distances"].indices[27] = -1
    with pytest.raises(el.InputError, match=r"padded with −1 in 1 row.*first in row 1"):
        el.tl.umap(adata, n_neighbors=10)


@pytest.mark.parametrize("backed", [None, "r"])
def test_raw_counts_get_the_comparisons_pca_and_stay_as_they_are(backed):
    adata = anndata.read_h5ad(el.datasets.PBMC3K, backed=backed)
    el.tl.neighbors(adata)
    assert_array_equal(adata.obsm["X_pca"], freeze(io.read(el.datasets.PBMC3K)).X)
    assert (scipy.sparse.csr_array(adata.X[:]) != el.datasets.pbmc3k().X).nnz == 0


def test_compare_fills_the_slots_and_replaces_only_its_own(adata, round_trip):
    adata.obsm["X_umap"] = mine = adata.obsm["X_pca"][:, 3:5].copy()
    pcs = adata.obsm["X_pca"].copy()
    el.tl.compare(adata, ["pca", "umap", "pacmap"], seeds=1)
    adata = round_trip(adata)
    result = el.tl.compare(adata, ["pca", "umap", "pacmap"], labels="type", seeds=2, rng=5)
    assert list(result.record.annotations) == ["type"]
    stored = round_trip(adata)
    assert set(stored.obsm) == {"X_pca", "X_umap", "X_pacmap", "X_embedlens_pca", "X_embedlens_umap"}
    assert_array_equal(stored.obsm["X_umap"], mine)
    assert_array_equal(stored.obsm["X_pca"], pcs)
    assert_array_equal(stored.obsm["X_pacmap"], result.layouts["pacmap"])
    assert_array_equal(stored.obs["embedlens_umap_overlap_15"], result.cells["umap_overlap_15"])
    assert_array_equal(stored.uns["embedlens"]["scores"]["value"], result.scores["value"])
    assert list(stored.uns["embedlens"]["verdicts"]["sentence"]) == list(result.verdicts["sentence"])


def test_score_audits_stored_layouts_against_the_named_graphs_representation(adata, round_trip):
    el.tl.neighbors(adata, n_pcs=4, key_added="four")
    el.tl.umap(adata, neighbors_key="four")
    scored = round_trip(el.tl.score(adata, neighbors_key="four", key_added="audit", sample=100, copy=True))
    assert list(adata.obs) == ["type"]
    assert scored.obs["audit_umap_overlap_15"].notna().sum() in range(100, 300)  # small groups are topped up
    el.tl.score(adata, neighbors_key="four")
    expected = el.measures.overlap(adata.obsm["X_pca"][:, :4], adata.obsm["X_umap"], k=15)
    assert adata.obs["umap_overlap_15"].mean() == pytest.approx(expected)
    assert isinstance(adata.obs["umap_reliability_flag"].dtype, pd.CategoricalDtype)


def test_a_subsets_results_are_stored_for_its_cells_alone(round_trip):
    adata = el.datasets.pbmc3k()[:500].copy()
    adata.obs["donor"] = np.arange(500) % 2
    options = {"seeds": 1, "batch": "donor", "integrate": "harmony", "genes": 300, "pcs": 10}
    result = el.tl.compare(adata, "umap", exclude="cell_type=B", **options)
    stored, is_chosen = round_trip(adata), (adata.obs["cell_type"] != "B").to_numpy()
    assert_array_equal(stored.obsm["X_umap"][is_chosen], result.layouts["umap"])
    assert_array_equal(stored.obsm["X_embedlens_harmony"][is_chosen], result.reference.X)
    assert np.isnan(stored.obsm["X_umap"][~is_chosen]).all()
    assert_array_equal(stored.obs["embedlens_depth"].notna(), is_chosen)
    assert list(stored.obs["embedlens_cluster"][is_chosen]) == list(result.cells["cluster"])
    assert list(stored.uns["embedlens"]["groups"]["group"]) == list(result.groups["group"])
    assert list(stored.uns["embedlens"]["advice"]["sentence"]) == list(result.advice["sentence"])
    again = el.tl.compare(adata, "umap", subset="embedlens_cluster=0", seeds=1, key_added="zoom")
    assert len(again.cells) == (result.cells["cluster"] == "0").sum()


@pytest.mark.parametrize("method", ["phate", "forceatlas2"])
def test_trajectory_methods(adata, method):
    getattr(el.tl, method)(adata)
    assert_array_equal(adata.obsm[f"X_{method}"], el.embed(adata.obsm["X_pca"], method))
