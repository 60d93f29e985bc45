"""What scanpy and Seurat stored means the same to every entry point."""

import anndata
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import kneighbors_graph
from typer.testing import CliRunner

import embedlens as el
from embedlens import io
from embedlens.cli.app import app
from embedlens.reference import ReferenceOptions, build, freeze
from embedlens.reference.diffusion import diffusion_neighbors

pytestmark = pytest.mark.filterwarnings("ignore:::(scanpy|umap|matplotlib|numba|pynndescent).*")

QUICK = {"n_epochs": 30}


def assert_every_entry_point_takes(adata, matrix, metric, tmp_path):
    with anndata.settings.override(allow_write_nullable_strings=True):
        adata.write_h5ad(path := tmp_path / "cells.h5ad")
    for source in (adata, path):
        reference = freeze(io.read(source))
        assert_array_equal(reference.X, matrix)
        assert reference.metric == metric
    expected = el.embed(matrix, "pacmap", metric=metric, **QUICK)
    assert_array_equal(el.tl.pacmap(adata, copy=True, **QUICK).obsm["X_pacmap"], expected)
    command = ["embed", path, "--method", "pacmap", "--set", "n_epochs=30", "--out", tmp_path / "out.h5ad"]
    assert CliRunner().invoke(app, list(map(str, command))).exit_code == 0
    assert_array_equal(anndata.read_h5ad(tmp_path / "out.h5ad").obsm["X_pacmap"], expected)


@pytest.mark.filterwarnings("ignore:.*use_rep.* deprecated")
@pytest.mark.parametrize("maker", ["scanpy", "ours"])
@pytest.mark.parametrize(
    ("options", "key", "columns"),
    [
        ({}, "X_pca", 20),
        ({"n_pcs": 6, "metric": "cosine"}, "X_pca", 6),
        ({"use_rep": "other", "n_pcs": 5, "metric": "correlation"}, "other", 5),
        ({"n_pcs": 0}, "X", 60),
    ],
)
def test_the_graphs_matrix_and_metric(sc, adata, tmp_path, maker, options, key, columns):
    adata.obsm["other"] = adata.obsm["X_pca"][:, ::-1].copy()
    (sc.pp.neighbors if maker == "scanpy" else el.tl.neighbors)(adata, **options)
    matrix = (adata.X if key == "X" else adata.obsm[key])[:, :columns]
    assert_every_entry_point_takes(adata, matrix, options.get("metric", "euclidean"), tmp_path)


@pytest.mark.parametrize(
    "params",
    [
        {"layer": "own"},
        {"use_rep": ['["layers", "own"]']},
        {"use_rep": np.array(['["layers", "own"]'], object)},
    ],
)
def test_a_graph_of_a_layer(adata, tmp_path, params):
    adata.layers["own"] = adata.X[::-1].copy()
    adata.obsp["distances"] = kneighbors_graph(adata.layers["own"], 14, mode="distance")
    adata.uns["neighbors"] = {"params": params}
    assert_every_entry_point_takes(adata, adata.layers["own"], "euclidean", tmp_path)


def test_anndatas_accessors(sc, adata, tmp_path):
    accessor = pytest.importorskip("anndata.acc").A
    adata.layers["own"] = adata.X[::-1].copy()
    el.tl.neighbors(adata, use_rep=accessor.layers["own"])
    assert_every_entry_point_takes(adata, adata.layers["own"], "euclidean", tmp_path)
    el.tl.neighbors(adata, use_rep=accessor.obsm["X_pca"], n_pcs=4)
    assert freeze(io.read(adata)).X.shape == (300, 4)


@pytest.mark.parametrize("key", ["pca", "PCA"])
def test_a_pca_under_another_key_is_used_and_left_alone(adata, tmp_path, key):
    adata.obsm[key], adata.uns["pca"] = adata.obsm.pop("X_pca"), {"mine": 1}
    assert_every_entry_point_takes(adata, adata.obsm[key], "euclidean", tmp_path)
    el.tl.neighbors(adata)
    assert (list(adata.obsm), adata.uns["pca"]) == ([key], {"mine": 1})


def test_of_two_pcas_the_graph_decides_and_so_it_does_an_unrecorded_number_of_pcs(adata):
    el.tl.neighbors(adata, n_pcs=7)
    del adata.uns["neighbors"]["params"]["n_pcs"]
    assert_array_equal(freeze(io.read(adata)).X, adata.obsm["X_pca"][:, :7])
    el.tl.neighbors(adata)
    adata.obsm["pca"], adata.obsm["X_pca"] = adata.obsm["X_pca"], adata.obsm["X_pca"][::-1]
    assert freeze(io.read(adata)).settings["use_rep"] == "pca"


def test_naming_the_graphs_representation_keeps_its_metric(adata):
    adata.obsm["other"] = adata.X[:, :9]
    el.tl.neighbors(adata, use_rep="other", metric="cosine")
    metrics = [freeze(io.read(adata), ReferenceOptions(use_rep=key)).metric for key in ("other", "X_pca")]
    assert metrics == ["cosine", "euclidean"]


def test_scanpy_draws_the_new_layout_where_an_old_one_had_no_prefix(sc, adata):
    adata.obsm["umap"] = old = adata.X[:, :2].copy()
    el.tl.compare(adata, "umap", seeds=1, measures="overlap")
    assert_array_equal(adata.obsm["umap"], old)
    assert "X_embedlens_umap" in adata.obsm
    el.tl.umap(adata, maxiter=20)
    drawn = sc.pl.umap(adata, show=False).collections[0].get_offsets()
    assert_array_equal(drawn, adata.obsm["X_umap"])


def test_our_pca_serves_scanpys_plots_and_ingest(sc, round_trip, monkeypatch):
    cells = el.datasets.pbmc3k()[:500].copy()
    sc.pp.normalize_total(cells)
    sc.pp.log1p(cells)
    new = cells.copy()
    el.tl.neighbors(cells)
    cells = round_trip(cells)
    centred = cells.X.toarray() - cells.X.toarray().mean(axis=0)
    assert_allclose(centred @ cells.varm["PCs"], cells.obsm["X_pca"], atol=1e-3)
    sc.pl.pca(cells, annotate_var_explained=True, show=False)
    sc.pl.pca_loadings(cells, show=False)
    sc.pl.pca_variance_ratio(cells, show=False)
    monkeypatch.setattr(
        sc.tl.Ingest, "_init_pynndescent", lambda *_, **__: None
    )  # half a minute of compiling
    ingest = sc.tl.Ingest(cells)
    ingest.fit(new)
    ingest.map_embedding("pca")
    assert_allclose(ingest.to_adata().obsm["X_pca"], cells.obsm["X_pca"], atol=1e-3)


def test_umap_draws_the_connectivities_whatever_the_distances(adata):
    other = anndata.AnnData(adata.obsm["X_pca"][::-1])
    el.tl.neighbors(adata), el.tl.neighbors(other)
    adata.obsp["connectivities"] = other.obsp["connectivities"]
    el.tl.umap(adata)
    assert el.measures.overlap(other.X, adata.obsm["X_umap"], k=15) > 0.3


def test_cells_that_lost_every_edge_are_counted(adata, caplog):
    el.tl.neighbors(adata)
    lonely = np.flatnonzero(adata.obs["type"] == "b")[0]
    el.tl.umap(adata[(adata.obs["type"] == "a").to_numpy() | (np.arange(300) == lonely)].copy())
    assert "1 cell(s) have no edge" in caplog.text


@pytest.mark.parametrize("params", [{"method": "snn"}, {}])
@pytest.mark.parametrize("method", ["umap", "tsne"])
def test_similarities_are_not_read_as_distances(adata, params, method):
    near = kneighbors_graph(adata.obsm["X_pca"], 20, include_self=True)
    adata.obsp["distances"] = shared = (near @ near.T).tocsr()
    shared.data /= 40 - shared.data
    adata.uns["neighbors"] = {"params": params}
    el.tl.embed(adata, method, **QUICK)
    assert_array_equal(adata.obsm[f"X_{method}"], el.embed(adata.obsm["X_pca"], method, **QUICK))
    with pytest.raises(el.InputError, match="similarities"):
        el.compare(adata, "umap", metric="precomputed")


def test_given_distances_and_scanpys_positions(adata):
    from scipy.spatial.distance import cdist

    expected = el.tl.neighbors(adata, 10, 5, copy=True)
    el.tl.neighbors(adata, 10, distances=cdist(*[adata.obsm["X_pca"][:, :5]] * 2), metric=None)
    assert abs(adata.obsp["connectivities"] - expected.obsp["connectivities"]).max() < 1e-4
    el.tl.tsne(expected, 3, use_fast_tsne=False, n_jobs=None, **QUICK)
    assert expected.uns["tsne"]["params"]["n_pcs"] == 3


@pytest.fixture(params=["BBKNN", "WNN", "unnamed"])
def corrected(request, adata):
    """The PCs part two batches, and the graph joins each cell to its nearest in both."""
    from scipy.spatial.distance import cdist

    batches = np.arange(300) % 2
    adata.obs["batch"] = batches.astype(str)
    adata.obsm["X_pca"] = pcs = adata.obsm["X_pca"] + np.float32(3) * batches[:, None].astype(np.float32)
    distances = cdist(pcs, pcs) + np.diag(np.full(300, np.inf))
    near = np.hstack([np.argsort(np.where(batches == b, distances, np.inf))[:, :5] for b in (0, 1)])
    entries = (np.take_along_axis(distances, near, 1).ravel(), near.ravel(), np.arange(0, 3001, 10))
    adata.obsp["distances"] = graph = scipy.sparse.csr_matrix(entries, (300, 300))
    adata.obsp["connectivities"] = ((graph + graph.T) > 0).astype(np.float32)
    named = {"BBKNN": {"bbknn": {"trim": 0}}, "WNN": {"use_rep": {"rna": "X_pca", "adt": "X"}}, "unnamed": {}}
    adata.uns["neighbors"] = {"params": {"n_neighbors": 11, **named[request.param]}}
    adata.uns["name"] = "stored graph" if request.param == "unnamed" else request.param
    return adata


def mixing(layout):
    return (el.nearest_neighbors(layout, 10).indices % 2 != np.arange(300)[:, None] % 2).mean()


def test_a_correction_in_the_graph_is_kept_or_refused_by_name(corrected):
    name = corrected.uns["name"]
    for method in ("umap", "tsne"):
        el.tl.embed(corrected, method)
        assert mixing(corrected.obsm[f"X_{method}"]) > 0.25
    for call in (
        lambda data: el.tl.embed(data, "trimap"),
        lambda data: el.tl.umap(data, n_pcs=5),
        lambda data: freeze(io.read(data)),
    ):
        with pytest.raises(el.InputError, match=name):
            call(corrected)
    el.tl.umap(corrected, use_rep="X_pca")
    assert mixing(corrected.obsm["X_umap"]) < 0.05


def test_a_correction_in_the_graph_is_not_blamed_on_the_layout(corrected):
    el.tl.umap(corrected)
    result = el.score(corrected, labels="type", batch="batch")
    assert corrected.uns["name"] in result.reference.summary
    assert result.findings.empty
    assert build(io.read(corrected), ReferenceOptions(use_rep="X_pca")).graph is None


def test_random_walks_rank_a_ring_by_its_steps_and_fill_up_a_small_component():
    ring = scipy.sparse.csr_array(np.roll(np.eye(40), 1, axis=1))
    near = diffusion_neighbors(scipy.sparse.block_diag([ring, [[0, 1], [1, 0]], [[0]]], "csr"), 8)
    steps = np.abs(near.indices[:40] - np.arange(40)[:, None])
    assert (np.minimum(steps, 40 - steps) == [1, 1, 2, 2, 3, 3, 4, 4]).all()
    assert near.indices[40, 0] == 41
    assert near.distances[40, 1] > near.distances[:40].max()
