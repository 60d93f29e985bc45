"""On disk and on Dask, the same chunk functions give the same bits as in memory."""

from dataclasses import replace

import anndata
import numpy as np
import pytest
import scipy.sparse

from embedlens import datasets, io
from embedlens.io.matrices import StoredMatrix
from embedlens.reference import Expression, ReferenceOptions, build, chunks, freeze

OPTIONS = ReferenceOptions(genes=300, pcs=10)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "HELD_BYTES", 0)
    monkeypatch.setattr(chunks, "_SPARSE_CHUNK_CELLS", 0)
    monkeypatch.setattr(chunks, "_DENSE_CHUNK_CELLS", 0)
    monkeypatch.setattr(StoredMatrix, "whole", property(lambda _: pytest.fail("The matrix was loaded whole")))


@pytest.fixture(scope="module")
def adata():
    return datasets.pbmc3k()[:1025, :900].copy()


@pytest.mark.filterwarnings("ignore:::anndata", "ignore:::zarr", "ignore:Writing zarr")
@pytest.mark.parametrize("is_dense", [False, True])
@pytest.mark.parametrize("form", ["h5ad", "gzip", "backed", "zarr"])
def test_a_store_streams(adata, tmp_path, form, is_dense):
    adata = anndata.AnnData(adata.X.toarray(), adata.obs, adata.var) if is_dense else adata
    source = tmp_path / ("a.zarr" if form == "zarr" else "a.h5ad")
    if form == "zarr":
        adata.write_zarr(source)
    else:
        adata.write_h5ad(source, compression="gzip" if form == "gzip" else None)
    stored, held = (
        io.read(anndata.read_h5ad(source, backed="r") if form == "backed" else source),
        io.read(adata),
    )
    assert freeze(stored, OPTIONS).fingerprint == freeze(held, OPTIONS).fingerprint
    options = replace(OPTIONS, exclude="cell_type=B", min_genes=40)
    on_disk, in_memory = build(stored, options), build(held, options)
    assert on_disk.reference.fingerprint == in_memory.reference.fingerprint
    assert on_disk.quality.equals(in_memory.quality)
    for rows in (np.arange(700)[::-2], np.array([5, 1])):
        assert (on_disk.expression.all_rows(rows) != in_memory.expression.all_rows(rows)).nnz == 0
    assert Expression(stored).of_genes(["CD2"]).equals(Expression(held).of_genes(["CD2"]))


def test_chunks_change_the_result_by_rounding_only(adata, monkeypatch):
    chunked = freeze(io.read(adata), OPTIONS)
    monkeypatch.undo()
    np.testing.assert_allclose(chunked.X, freeze(io.read(adata), OPTIONS).X, atol=1e-4)


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_dask_cluster_gives_the_same_reference(adata):
    distributed = pytest.importorskip("distributed")
    import dask.array

    pixels = np.random.default_rng(0).random((700, 130))
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, distributed.Client(cluster) as client:
        X = dask.array.from_array(scipy.sparse.csr_matrix(adata.X), (300, -1), asarray=False)
        for options in (OPTIONS, ReferenceOptions(genes=100, scale=True, pcs=0)):
            lazy = freeze(io.read(anndata.AnnData(X, adata.obs, adata.var)), options)
            assert lazy.fingerprint == freeze(io.read(adata), options).fingerprint
        lazy = freeze(io.read(dask.array.from_array(pixels, (111, 70))))
        assert lazy.fingerprint == freeze(io.read(pixels)).fingerprint
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(executed) == 2
    assert min(executed.values()) > 0
