"""Every format, against scanpy or the format's own library."""

import gzip
import pickle
import shutil

import anndata
import flowio
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
import zarr

from embedlens import InputError, datasets, io
from embedlens.io.matrices import StoredMatrix, dense


@pytest.fixture(scope="module")
def sc():
    return pytest.importorskip("scanpy")


def values(dataset):
    return dense(io.in_memory(dataset.X))


def assert_same(dataset, adata):
    np.testing.assert_array_equal(values(dataset), dense(adata.X))
    assert list(dataset.ids) == list(adata.obs_names)
    assert list(dataset.var.index) == list(adata.var_names)


def small(layout=scipy.sparse.csr_matrix):
    rng = np.random.default_rng(0)
    obs = pd.DataFrame(index=[f"cellé{i}" for i in range(30)])
    obs["type"] = pd.Categorical(rng.choice(["b", "a", None], 30), ["b", "a"])
    obs["depth"] = pd.array([None, *range(29)], "Int64")
    obs["text"] = [f"t{i}" for i in range(30)]
    adata = anndata.AnnData(layout(rng.poisson(0.5, (30, 12)).astype(np.float32)), obs)
    adata.var_names = [f"g{i}" for i in range(12)]
    adata.obsm["X_umap"] = rng.random((30, 2))
    adata.layers["twice"] = adata.X * 2
    adata.uns["neighbors"] = {"params": {"metric": "cosine", "n_pcs": 3}}
    adata.uns["kept"] = np.arange(3)
    adata.raw = adata.copy()
    return adata


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "folder", ["v1.2_scanpy/hg19_chr21", "v2_seurat", "v3_scanpy", "v3_antibody_scooter"]
)
def test_cell_ranger_folders(shared, sc, folder):
    path = shared / "files/10x_mtx" / folder
    expected = sc.read_10x_mtx(path, make_unique=False)
    assert_same(io.read(path), expected)
    assert_same(io.read(shared / "files/10x_mtx" / folder.split("/")[0]), expected)


def test_antibodies_are_left_out_unless_asked_for(shared):
    path = shared / "files/10x_mtx/v3_antibody_scooter"
    assert "17 Antibody Capture" in io.read(path).notes[0]
    assert io.read(path, feature_type="Antibody Capture").X.shape == (200, 14)  # without the isotype controls


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "genome"),
    [
        ("v1.2_filtered_gene_bc_matrices_h5.h5", None),
        ("v1.2_multiple_genomes.h5", "hg19_chr21"),
        ("v3_filtered_feature_bc_matrix.h5", None),
    ],
)
def test_cell_ranger_hdf5(shared, sc, name, genome):
    path = shared / "files/10x_h5" / name
    assert_same(io.read(path, genome=genome), sc.read_10x_h5(path, genome=genome))


def test_genomes_stand_side_by_side(shared):
    path = shared / "files/10x_h5/v1.2_multiple_genomes.h5"
    parts = [values(io.read(path, genome=genome)) for genome in ("another_genome", "hg19_chr21")]
    np.testing.assert_array_equal(values(io.read(path)), np.hstack(parts))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name",
    ["files/h5ad/cellxgene_nan.h5ad", "files/h5ad/pbmc68k_reduced_anndata0.6.h5ad", "data/paul15.h5ad"],
)
def test_h5ad_of_every_age(shared, name):
    dataset, adata = io.read(shared / name), anndata.read_h5ad(shared / name)
    assert_same(dataset, adata)
    pd.testing.assert_frame_equal(dataset.obs, adata.obs, check_names=False, check_index_type=False)


@pytest.mark.filterwarnings("ignore")
def test_zipped_zarr(shared, tmp_path):
    path = shared / "files/zarr/10x_pbmc68k_reduced.zarr.zip"
    dataset = io.read(path)
    with zarr.storage.ZipStore(path) as store:
        group = zarr.open_group(store, mode="r", use_consolidated=False)
        parts = {key: anndata.io.read_elem(group[key]) for key in ("X", "obs", "var")}
    assert_same(dataset, anndata.AnnData(**parts))
    io.write_annotated(dataset, tmp_path / "copy.h5ad", obsm={}, uns={})
    assert_same(dataset, anndata.read_h5ad(tmp_path / "copy.h5ad"))


def test_loom(shared):
    path = shared / "files/loom/osmFISH_SScortex_mouse_all_cell.loom"
    dataset = io.read(path)
    with h5py.File(path) as file:
        np.testing.assert_array_equal(values(dataset), file["matrix"][()].T)
        assert list(dataset.var.index) == list(file["row_attrs/Gene"].asstr())
        assert list(dataset.obs["ClusterName"]) == list(file["col_attrs/ClusterName"].asstr())


def test_count_tables(shared):
    for path in (shared / "files/tables").iterdir():
        assert_same(io.read(path), anndata.AnnData(pd.read_csv(path, sep="\t", index_col=0).T))


def test_analysis_tables(shared):
    folder = shared / "files/layouts"
    pcs = io.read(folder / "10x_analysis_pca.csv")
    expected = pd.read_csv(pcs.paths[0], index_col=0, dtype=str).map(float)
    assert_same(pcs, anndata.AnnData(expected))
    for name in ("10x_analysis_tsne.csv", "10x_analysis_umap.csv"):
        np.testing.assert_allclose(
            io.read_layout(folder / name, pcs)[0], pd.read_csv(folder / name, index_col=0)
        )
    clusters = io.annotate(pcs, labels=folder / "10x_analysis_clusters.csv").table["Cluster"]
    assert list(clusters) == list(pd.read_csv(folder / "10x_analysis_clusters.csv", dtype=str)["Cluster"])
    harmony, metadata = io.read(folder / "pbmc_3500_pcs.tsv.gz"), folder / "pbmc_3500_meta.tsv.gz"
    assert harmony.X.shape == (3500, 30)
    donors = io.annotate(harmony, metadata=metadata, batch="donor").table["donor"]
    assert list(donors) == list(pd.read_csv(metadata, sep="\t")["donor"])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("layout", [scipy.sparse.csr_matrix, scipy.sparse.csc_matrix, np.asarray])
@pytest.mark.parametrize("form", ["h5ad", "zarr", "zip", "memory", "backed"])
def test_anndata_in_every_form(tmp_path, layout, form):
    adata = source = small(layout)
    if form in ("h5ad", "backed"):
        adata.write_h5ad(source := tmp_path / "a.h5ad")
        source = anndata.read_h5ad(source, backed="r") if form == "backed" else source
    elif form != "memory":
        adata.write_zarr(source := tmp_path / "a.zarr")
        source = shutil.make_archive(source, "zip", tmp_path, "a.zarr") if form == "zip" else source
    dataset = io.read(source)
    assert_same(dataset, adata)
    assert_same(dataset.raw, adata)
    pd.testing.assert_frame_equal(dataset.obs, adata.obs, check_dtype=False, check_index_type=False)
    assert dataset.uns["neighbors"]["params"] == {"metric": "cosine", "n_pcs": 3}

    io.write_annotated(dataset, tmp_path / "b.h5ad", obsm={"X_new": np.ones((30, 2))}, uns={"new": {"a": 1}})
    written = anndata.read_h5ad(tmp_path / "b.h5ad")
    assert_same(dataset, written)
    assert (set(written.obsm), set(written.uns)) == ({"X_umap", "X_new"}, {"neighbors", "kept", "new"})
    assert "twice" in written.layers


def test_the_bundled_data_is_small_raw_counts():
    adata = datasets.pbmc3k()
    assert datasets.PBMC3K.stat().st_size < 1_500_000
    assert (adata.n_obs, adata.X.dtype.kind, adata.obs["cell_type"].nunique()) == (2700, "i", 8)
    assert_same(io.read(datasets.PBMC3K), adata)


def write_sample(folder, prefix, X):
    with gzip.open(folder / f"{prefix}matrix.mtx.gz", "wb") as stream:
        scipy.io.mmwrite(stream, scipy.sparse.coo_array(X.T))
    barcodes = "".join(f"{prefix}{i}\r\n" for i in range(len(X)))
    (folder / f"{prefix}barcodes.tsv.gz").write_bytes(gzip.compress(barcodes.encode()))
    (folder / f"{prefix}genes.tsv").write_text("".join(f"ENSG{i}\tg{i}\n" for i in range(X.shape[1])))


def test_geo_prefixes_keep_samples_apart(tmp_path):
    X = np.arange(12).reshape(4, 3)
    write_sample(tmp_path, "GSM1_T_cells_", X)
    assert list(io.read(tmp_path).var.index) == ["g0", "g1", "g2"]
    write_sample(tmp_path, "GSM2_T_cells_", X + 1)
    with pytest.raises(InputError, match=r"2 matrices.*GSM1"):
        io.read(tmp_path)
    dataset = io.read(tmp_path / "GSM2_T_cells_matrix.mtx.gz")
    np.testing.assert_array_equal(values(dataset), X + 1)
    assert dataset.ids[0] == "GSM2_T_cells_0"


def test_the_filtered_matrix_of_a_run_is_chosen(tmp_path):
    for name, n in (("raw_feature_bc_matrix", 9), ("filtered_feature_bc_matrix", 4)):
        (folder := tmp_path / "outs" / name).mkdir(parents=True)
        write_sample(folder, "", np.ones((n, 3)))
    assert io.read(tmp_path).n_cells == 4


def test_names_must_fit_the_matrix(tmp_path):
    write_sample(tmp_path, "", np.ones((5, 3)))
    (tmp_path / "genes.tsv").write_text("a\nb\n")
    with pytest.raises(InputError, match="belong together"):
        io.read(tmp_path)


def test_a_bare_matrix_market_file_needs_its_orientation(tmp_path):
    scipy.io.mmwrite(tmp_path / "a.mtx", scipy.sparse.coo_array(np.eye(5, 3)))
    with pytest.raises(InputError, match="--cells-in"):
        io.read(tmp_path / "a.mtx")
    assert io.read(tmp_path / "a.mtx", cells_in="columns").n_cells == 3


def test_numpy_files(tmp_path):
    X = np.arange(12.0).reshape(4, 3)
    np.save(tmp_path / "a.npy", X)
    np.savez(
        tmp_path / "a.npz", X=X, labels=list("aabb"), ids=list("wxyz"), umap=X[:, :2], odd=np.array([{}] * 4)
    )
    scipy.sparse.save_npz(tmp_path / "b.npz", scipy.sparse.csc_array(X))
    for name in ("a.npy", "a.npz", "b.npz"):
        np.testing.assert_array_equal(values(io.read(tmp_path / name)), X)
    dataset = io.read(tmp_path / "a.npz")
    assert dataset.obs.to_dict() == {"labels": dict(zip("wxyz", "aabb", strict=True))}
    assert io.stored_layouts(dataset) == ["umap"]


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.pkl"])
def test_nothing_is_unpickled(tmp_path, name):
    objects = np.array([[1, None]], object)
    writers = {
        "npy": np.save,
        "npz": np.savez,
        "pkl": lambda path, data: path.write_bytes(pickle.dumps(data)),
    }
    writers[name[2:]](tmp_path / name, objects)
    with pytest.raises(InputError, match="pickl"):
        io.read(tmp_path / name)


@pytest.mark.parametrize("share", [0, 0.6])
@pytest.mark.parametrize("suffix", ["h5ad", "npy", "npz", "parquet", "xlsx", "csv.gz", "mtx", "fcs"])
def test_empty_and_truncated_files(tmp_path, suffix, share):
    path, X = tmp_path / f"a.{suffix}", np.random.default_rng(0).random((200, 4))
    frame = pd.DataFrame(X, columns=list("abcd"))
    with path.open("wb") as stream:
        {
            "h5ad": lambda: stream.write(datasets.PBMC3K.read_bytes()),
            "npy": lambda: np.save(stream, X),
            "npz": lambda: np.savez(stream, X),
            "parquet": lambda: frame.to_parquet(stream),
            "xlsx": lambda: frame.to_excel(stream),
            "csv.gz": lambda: frame.to_csv(stream, compression="gzip"),
            "mtx": lambda: scipy.io.mmwrite(stream, scipy.sparse.coo_array(X)),
            "fcs": lambda: flowio.create_fcs(stream, list(X.ravel()), list("abcd")),
        }[suffix]()
    assert io.read(path, cells_in="rows").n_cells >= 200
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="truncated" if share else "empty"):
        io.read(path, cells_in="rows")


@pytest.mark.parametrize(
    ("part", "place", "value"),
    [
        ("indices", 3, -7),
        ("indices", 3, 12),
        ("indptr", 5, -(2**31) + 5),
        ("indptr", 30, 10**6),
        ("indptr", 0, 1),
    ],
)
def test_inconsistent_sparse_indices(tmp_path, part, place, value):
    adata = small()
    adata.write_h5ad(tmp_path / "a.h5ad")
    with h5py.File(tmp_path / "a.h5ad", "r+") as file:
        file["X"][part][place] = value
    getattr(adata.X, part)[place] = value
    for source in (tmp_path / "a.h5ad", adata.X):
        with pytest.raises(InputError, match=r"sparse indices .* inconsistent"):
            values(io.read(source))


@pytest.mark.parametrize("name", ["missing.h5ad", "x" * 300, "."])
def test_paths_that_hold_no_data(tmp_path, name):
    with pytest.raises(InputError, match=r"no file or folder|holds no \.mtx"):
        io.read(tmp_path / name)


def test_loom_text_and_compound_attributes(tmp_path):
    xy = np.random.default_rng(0).random((3, 2))
    with h5py.File(tmp_path / "a.loom", "w") as file:
        file["matrix"], file["row_attrs/Gene"] = np.ones((2, 3)), np.array(["a&amp;b", "c"], "S")
        file["col_attrs/type"] = np.array(["na&#239;ve", "&#947;&#948; T", "B"], "S")
        file["col_attrs/Embedding"] = np.rec.fromarrays(xy.T, names="_X,_Y")
        file["col_attrs/Clusterings"] = np.rec.fromarrays([[0, 1, 0], [2, 2, 1]], names="0,1")
        for name, values in zip("XY", xy.T, strict=True):
            file[f"col_attrs/Embeddings_{name}"] = np.rec.fromarrays([values, -values], names="1,2")
    dataset = io.read(tmp_path / "a.loom")
    assert (dataset.var.index[0], list(dataset.obs["type"])) == ("a&b", ["naïve", "γδ T", "B"])
    assert list(io.annotate(dataset).table["Clusterings 1"]) == ["2", "2", "1"]
    assert io.stored_layouts(dataset) == ["Embedding", "Embeddings 1", "Embeddings 2"]
    np.testing.assert_array_equal(dataset.obsm["Embeddings 2"], -xy)


@pytest.mark.parametrize(("key", "turned"), [("feature_names", False), ("genes", True), ("panel", False)])
def test_an_npz_names_its_features(tmp_path, key, turned):
    X = np.arange(12.0).reshape(4, 3)
    np.savez(tmp_path / "a.npz", X=X.T if turned else X, labels=list("aabb"), **{key: list("pqr")})
    dataset = io.read(tmp_path / "a.npz")
    assert (list(dataset.var.index), list(dataset.obs)) == (list("pqr"), ["labels"])
    np.testing.assert_array_equal(dataset.X, X)


def test_only_whole_layouts_are_stored_layouts():
    adata, rng = small(), np.random.default_rng(0)
    for key in (
        "mine",
        "harmony_umap",
        "velocity_umap",
        "T_fwd_umap",
        "spatial",
        "_scvi_extra_continuous_covs",
    ):
        adata.obsm[key] = rng.normal(size=(30, 2))
    adata.obsm["qc"] = pd.DataFrame(rng.random((30, 2)), adata.obs_names, ["depth", "mito"])
    adata.obsm["hashing"], adata.obsm["fates"] = rng.poisson(9, (30, 2)), rng.dirichlet([1, 1], 30)
    adata.obsm["X_sub"] = np.where(np.arange(30)[:, None] < 4, np.nan, rng.random((30, 2)))
    dataset = io.read(adata)
    assert io.stored_layouts(dataset) == ["X_umap", "mine", "harmony_umap"]
    (note,) = io.notes_on_stored_layouts(dataset)
    assert "'X_sub', which has no place for 4 of the 30 cells" in note


@pytest.mark.parametrize(
    "key", ["/", "X", "obs", "obs/type", "obsm", "layers", "raw", "uns", "uns/neighbors"]
)
def test_an_encoding_that_anndata_does_not_know_is_refused(tmp_path, key):
    small().write_h5ad(tmp_path / "a.h5ad")
    with h5py.File(tmp_path / "a.h5ad", "r+") as file:
        file[key].attrs["encoding-version"] = "9.0.0"
    with pytest.raises(InputError, match=r"9\.0\.0.*Upgrade anndata"):
        io.read(tmp_path / "a.h5ad")


@pytest.mark.skipif(not hasattr(anndata, "WriteCompat"), reason="needs anndata 0.14")
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", ["h5ad", "zarr"])
def test_keys_that_anndata_lists_apart(tmp_path, form):
    adata = small()
    adata.obs["CD4/CD8"], adata.uns["a/b"] = np.arange(30), 1
    getattr(adata, f"write_{form}")(tmp_path / f"a.{form}", compat="0.14")
    dataset = io.read(tmp_path / f"a.{form}")
    assert_same(dataset, adata)
    assert (list(dataset.obs), list(dataset.obsm)) == (list(adata.obs), ["X_umap"])
    assert isinstance(dataset.layers["twice"], StoredMatrix)
    np.testing.assert_array_equal(dense(io.in_memory(dataset.layers["twice"])), dense(adata.X) * 2)
    assert dataset.uns["neighbors"]["params"] == {"metric": "cosine", "n_pcs": 3}

    io.write_annotated(dataset, tmp_path / "b.h5ad", obsm={"X_new": np.ones((30, 2))}, uns={"new": {"a": 1}})
    written = anndata.read_h5ad(tmp_path / "b.h5ad")
    assert (set(written.obsm), set(written.uns)) == ({"X_umap", "X_new"}, {*adata.uns, "new"})
    assert list(written.obs) == list(adata.obs)


def test_a_layout_of_some_cells_is_written_with_gaps(tmp_path):
    rows = np.array([1, 4])
    io.write_annotated(
        io.read(small()), tmp_path / "a.h5ad", obsm={"X_new": np.ones((2, 2))}, uns={}, rows=rows
    )
    assert list(np.flatnonzero(anndata.read_h5ad(tmp_path / "a.h5ad").obsm["X_new"][:, 0] == 1)) == [1, 4]
