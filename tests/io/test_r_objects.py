"""Files that R wrote: see r_files/write.R for their values."""

import gzip
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest

from embedlens import InputError, io
from embedlens.io import stores
from embedlens.io.matrices import dense
from embedlens.numerics import memory

FILES = Path(__file__).with_name("r_files")
CELL, GENE = np.arange(1, 41)[:, None], np.arange(1, 31)
COUNTS = pd.DataFrame(
    (GENE * CELL**2 + GENE) % 41 % 7 * ((GENE + CELL) % 3 == 0),
    [f"cell{i}" for i in CELL.ravel()],
    [f"RPL{i}" for i in GENE],
)
POINTS = np.sin(CELL * np.arange(1, 7))


def assert_holds(dataset, expected):
    assert (list(dataset.ids), list(dataset.var.index)) == (list(expected.index), list(expected.columns))
    np.testing.assert_array_equal(dense(dataset.X), expected)


def assert_annotated(table):
    first = table[["type", "donor", "passed", "age"]].iloc[:4].astype(object)
    assert first.where(first.notna(), None).to_numpy().tolist() == [
        ["T", "Zoë", True, None],
        ["B", "NA", False, 2],
        [None, None, None, 3],
        ["B", "Al", True, 4],
    ]


@pytest.mark.parametrize("name", ["seurat4.rds", "experiment.rds"])
def test_an_analysed_object(tmp_path, name):
    dataset = io.read(FILES / name)
    assert_holds(dataset, COUNTS)
    assert_annotated(dataset.obs)
    np.testing.assert_allclose(dataset.obsm["X_pca"], POINTS)
    assert io.stored_layouts(dataset) == ["X_umap"]
    antibodies = io.read(FILES / name, modality="adt")
    np.testing.assert_array_equal(dense(antibodies.X), CELL + np.arange(1, 5))
    assert (set(antibodies.var["feature_types"]), antibodies.obsm) == ({"Antibody Capture"}, {})
    io.write_annotated(dataset, tmp_path / "a.h5ad", obsm={}, uns={})
    assert_annotated(anndata.read_h5ad(tmp_path / "a.h5ad").obs)


def test_seurats_layers_identities_and_log():
    dataset = io.read(FILES / "seurat4.rds")
    expected = np.log1p(1e4 * COUNTS.div(COUNTS.sum(axis=1), axis=0).fillna(0))
    np.testing.assert_allclose(dense(dataset.layers["data"]), expected)
    assert list(dataset.obs["ident"]) == ["left"] * 20 + ["right"] * 20
    neighbors, umap = (dataset.uns[key]["params"] for key in ("neighbors", "umap"))
    assert neighbors == {"use_rep": "X_pca", "metric": "euclidean", "n_pcs": 4, "n_neighbors": 8}
    assert (umap["metric"], list(umap["dims"])) == ("cosine", [1, 2, 3, 4])


def test_an_experiments_assays_and_compressed_columns():
    dataset = io.read(FILES / "experiment.rds")
    np.testing.assert_allclose(dataset.layers["logcounts"], np.log1p(COUNTS))
    assert list(dataset.obs["plate"]) == ["a"] * 30 + ["b"] * 10


def test_the_layers_of_merged_samples_are_joined():
    dataset, expected = io.read(FILES / "seurat5_merged.rds"), COUNTS.copy()
    expected.iloc[:15, 25:] = expected.iloc[15:, :2] = 0
    assert_holds(dataset, expected[dataset.var.index])
    assert (len(dataset.var), io.stored_layouts(dataset)) == (30, [])
    assert "25 of the 40 cells" in io.notes_on_stored_layouts(dataset)[0]


@pytest.mark.parametrize("name", ["seurat5_split.RData", "matrix.rds"])
def test_split_layers_in_a_workspace_and_a_bare_matrix(name):
    assert_holds(io.read(FILES / name), COUNTS)


def test_metadata_saved_by_itself_is_joined_by_id():
    table = io.annotate(io.read(FILES / "matrix.rds"), metadata=FILES / "metadata.rds").table
    assert list(table["age"].iloc[1:]) == list(range(2, 41))


@pytest.mark.parametrize("version", ["v3", "v5"])
def test_pbmcs_equal_the_counts_that_they_were_made_from(shared, version):
    dataset = io.read(shared / f"files/seurat/seurat_{version}.rds")
    source = anndata.read_h5ad(shared / "data/pbmc3k.h5ad")[dataset.ids]
    known = dataset.var.index.isin(source.var_names)  # Seurat replaces underscores
    np.testing.assert_array_equal(dense(dataset.X)[:, known], dense(source[:, dataset.var.index[known]].X))
    assert (known.mean() > 0.99, dataset.obsm["X_pca"].shape) == (True, (600, 20))


def test_a_file_that_unpacks_to_too_much_is_refused_unparsed(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 2**25)
    monkeypatch.setattr(stores, "_PIECE", 2**20)
    (tmp_path / "a.rds").write_bytes(gzip.compress(b"X\n" + bytes(2**24), compresslevel=1))
    with pytest.raises(InputError, match=r"GB of memory.*DietSeurat"):
        io.read(tmp_path / "a.rds")


def test_a_truncated_file(tmp_path):
    (tmp_path / "a.rds").write_bytes((FILES / "seurat5_merged.rds").read_bytes()[:500])
    with pytest.raises(InputError, match="truncated"):
        io.read(tmp_path / "a.rds")
