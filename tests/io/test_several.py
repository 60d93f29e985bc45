"""Several inputs as one data set, and one modality of several."""

import pickle

import anndata
import flowio
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from embedlens import InputError, io
from embedlens.io.matrices import StoredMatrix, dense
from embedlens.io.several import name_inputs


def sample(seed, genes, layout=scipy.sparse.csr_matrix):
    X = np.random.default_rng(seed).poisson(1, (10 + seed, len(genes))).astype("f4")
    obs = pd.DataFrame(
        {"leiden": pd.Categorical(["0"] * len(X)), f"only{seed}": 1.5}, [f"c{i}" for i in range(len(X))]
    )
    adata = anndata.AnnData(layout(X), obs, pd.DataFrame(index=[f"g{i}" for i in genes]))
    adata.layers["twice"], adata.obsm["X_pca"], adata.raw = adata.X * 2, X[:, :3], adata
    return adata


@pytest.mark.parametrize("on_disk", [(), ("a",), ("a", "b", "c")])
def test_equal_to_anndatas_concatenation(tmp_path, on_disk):
    parts = {
        "a": sample(0, range(120)),
        "b": sample(1, range(125, 2, -1), np.asarray),
        "c": sample(2, range(118), scipy.sparse.csc_matrix),
    }
    for name in on_disk:
        parts[name].write_h5ad(tmp_path / f"{name}.h5ad")
    dataset = io.read({name: tmp_path / f"{name}.h5ad" if name in on_disk else parts[name] for name in parts})
    expected = anndata.concat(parts, label="sample", index_unique="-")[:, [f"g{i}" for i in range(3, 118)]]

    assert list(dataset.var.index) == list(expected.var_names)
    assert list(dataset.obs["sample"]) == list(expected.obs["sample"])
    assert (dataset.ids[10], dataset.obs["leiden"].iloc[10], dataset.obsm) == ("b_c0", "b 0", {})
    assert "Left out 11 feature(s) that some inputs lack: 'g0', 'g1', 'g2', 'g118'" in " ".join(dataset.notes)
    for ours, theirs in (
        (dataset.X, expected.X),
        (dataset.raw.X, expected.X),
        (dataset.layers["twice"], 2 * expected.X),
    ):
        np.testing.assert_array_equal(dense(io.in_memory(ours)), dense(theirs))
        assert io.in_memory(ours).has_canonical_format
    assert isinstance(dataset.X, StoredMatrix) == bool(on_disk)
    if on_disk:
        some = pickle.loads(pickle.dumps(io.take_cells(dataset, np.arange(5, 30, 2)).X))
        np.testing.assert_array_equal(dense(some.rows([(1, 11)])), dense(expected.X)[7:27:2])

    io.write_annotated(dataset, tmp_path / "all.h5ad", obsm={}, uns={})
    assert anndata.read_h5ad(tmp_path / "all.h5ad").shape == expected.shape


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["d/ctrl.h5ad", "d/stim.csv.gz"], ["ctrl", "stim"]),
        (["d/s1/outs/filtered_feature_bc_matrix.h5", "d/s2/outs/filtered_feature_bc_matrix"], ["s1", "s2"]),
        (["GSM1_a_matrix.mtx.gz", "GSM2_b_filtered_feature_bc_matrix.h5"], ["GSM1_a", "GSM2_b"]),
        (["day1/data.fcs", "day2/data.fcs"], ["day1", "day2"]),
        (["day1/a.fcs", "day1/b.fcs", "day2/a.fcs"], ["day1_a", "day1_b", "day2_a"]),
    ],
)
def test_samples_are_named_by_what_tells_their_paths_apart(paths, names):
    assert list(name_inputs(paths)) == names


def test_markers_are_matched_however_they_were_typed(tmp_path):
    events = np.random.default_rng(0).lognormal(6, 1, (20, 3)).astype("f4")
    for name, markers, order in (
        ("a", ["CD3", "HLA-DR", "CD4"], [0, 1, 2]),
        ("b", ["hla_dr", "CD8", "CD3"], [1, 2, 0]),
    ):
        with (tmp_path / f"{name}.fcs").open("wb") as stream:
            flowio.create_fcs(stream, events[:, order].ravel().tolist(), ["FL1", "FL2", "FL3"], markers)
    dataset = io.read([tmp_path / "a.fcs", tmp_path / "b.fcs"])
    assert (dataset.origin, list(dataset.var.index)) == ("flow cytometry", ["CD3", "HLA-DR"])
    np.testing.assert_array_equal(dataset.X, np.tile(events[:, :2], (2, 1)))


def test_inputs_that_do_not_belong_together(tmp_path):
    counts = sample(0, range(120))
    logged = anndata.AnnData(counts.X.log1p(), var=counts.var)
    counts.write_h5ad(path := tmp_path / "a.h5ad")
    for inputs, cause in (
        ([counts, logged], "not processed alike"),
        ([counts, sample(1, range(100, 220))], "share only 20"),
        ([path, path], "twice"),
    ):
        with pytest.raises(InputError, match=cause):
            io.read(inputs)


def test_rows_are_not_inputs():
    assert io.read([[1.0, 2.0], [3.0, 4.0], [5.0, 7.0]]).X.shape == (3, 2)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("on_disk", [False, True])
def test_one_modality_with_the_shared_annotations(tmp_path, on_disk):
    mudata = pytest.importorskip("mudata")
    rna, protein = sample(2, range(120)), sample(0, range(200, 208))[::-1].copy()
    source = mdata = mudata.MuData({"prot": protein, "rna": rna})
    mdata.obs["number"] = [int(name[1:]) for name in mdata.obs_names]
    mdata.obsm["X_umap"] = np.column_stack([mdata.obs["number"], np.zeros(12)])
    if on_disk:
        mdata.write(source := tmp_path / "a.h5mu")
    for modality, adata, kind in ((None, rna, "Gene Expression"), ("prot", protein, "Antibody Capture")):
        dataset = io.read(source, modality=modality)
        np.testing.assert_array_equal(dense(io.in_memory(dataset.X)), dense(adata.X))
        numbers = [int(name[1:]) for name in adata.obs_names]
        assert list(dataset.obs["number"]) == list(dataset.obsm["X_umap"][:, 0]) == numbers
        assert (set(dataset.obsm), set(dataset.var["feature_types"])) == ({"X_pca", "X_umap"}, {kind})
    with pytest.raises(InputError, match="modality"):
        io.read(source, modality="atac")
    with pytest.raises(InputError, match="--feature-type"):
        io.read(rna, modality="prot")
