"""The same columns are features in every format."""

import anndata
import flowio
import numpy as np
import pandas as pd
import pytest

from embedlens import InputError, io
from embedlens.io.matrices import dense

rng = np.random.default_rng(0)
GENES = [f"{family}{i}" for family in ("ZNF", "ABC") for i in range(300)]
MARKERS = [
    "CD3",
    "HLA-DR",
    "MHC class II",
    "Ki67",
    "TIM-3",
    "Clusterin",
    "FL1-A",
    "B530/30-A",
    "SSC4D",
    "PC5",
]


def saved(frame, form, folder):
    if form == "frame":
        return frame
    path = folder / f"a.{form}"
    if form == "fcs":
        with path.open("wb") as stream:
            flowio.create_fcs(stream, frame.to_numpy().ravel().tolist(), list(frame))
    elif form == "npz":
        np.savez(path, X=frame.to_numpy(), feature_names=np.array(frame.columns, str))
    elif form == "h5ad":
        anndata.AnnData(frame.rename(index=str)).write_h5ad(path)
    else:
        frame.to_csv(path, index=False)
    return path


@pytest.mark.parametrize("form", ["frame", "csv", "fcs", "npz", "h5ad"])
@pytest.mark.parametrize(
    "others",
    [
        ["Time", "FSC-A", "SSC-H", "FL1-W", "FL1-H", "VSSC-A", "FSC-Width"],
        ["HDR-T", "HDR-V", "FS INT LIN", "SS INT LIN", "TIME", "Event #"],
        ["tSNE1", "tSNE2", "UMAP_1", "UMAP_2", "FlowSOM_metacluster", "SampleID"],
        ["FSC-A", "X", "Y"],
        ["Event_length", "Center", "Offset", "Width", "Residual", "DNA1"],
        ["step", "time (s)", "x_centroid", "CenterY_global_px", "PC1", "PC2", "nCount_RNA"],
    ],
)
def test_only_markers_are_features(tmp_path, form, others):
    frame = pd.DataFrame(rng.lognormal(6, 1, (40, 10 + len(others))).astype("f4"), columns=others + MARKERS)
    source = saved(frame, form, tmp_path)
    dataset = io.read(source)
    assert list(dataset.var.index) == MARKERS
    np.testing.assert_allclose(io.in_memory(dataset.X), frame[MARKERS], rtol=1e-6)
    assert all(repr(name) in " ".join(dataset.notes) for name in others)
    assert list(io.read(source, features=[others[0], "cd3"]).var.index) == [others[0], "CD3"]


@pytest.mark.parametrize("form", ["csv", "fcs", "npz", "h5ad"])
def test_any_column_can_be_named_as_an_annotation(tmp_path, form):
    source = saved(pd.DataFrame(rng.lognormal(6, 1, (40, 11)), columns=[*MARKERS, "volume"]), form, tmp_path)
    assert list(io.read(source, annotations=["Volume"]).var.index) == MARKERS


def test_layout_channels_become_layouts():
    frame = pd.DataFrame(rng.normal(size=(40, 12)), columns=["umap2", "umap1", *MARKERS])
    dataset = io.read(frame)
    assert io.stored_layouts(dataset) == ["X_umap"]
    np.testing.assert_array_equal(dataset.obsm["X_umap"], frame[["umap1", "umap2"]])


@pytest.mark.parametrize(
    "names", [["UMAP_1", "UMAP_2"], ["x", "y", "z"], ["PC1", "PC2", "PC3"], ["pos_x", "pos_y", "a"]]
)
def test_a_table_of_coordinates_is_meant_as_it_stands(names):
    assert list(io.read(pd.DataFrame(rng.normal(size=(40, len(names))), columns=names)).var.index) == names


@pytest.mark.parametrize("counter", [np.arange(60) * 50 + 1000, np.tile(np.arange(30) * 10, 2)])
def test_counters_show_in_their_values(counter):
    assert list(
        io.read(pd.DataFrame(rng.normal(size=(60, 2)), columns=["a", "b"]).assign(k=counter)).obs
    ) == ["k"]


@pytest.mark.parametrize(
    ("kept", "others"),
    [(["FSC-A", "SSC-A"], ["Time"]), (["a", "b", "c"], ["UMAP1", "UMAP2", "tSNE1", "tSNE2"])],
)
def test_few_measurements_among_many_other_columns(kept, others):
    frame = pd.DataFrame(rng.lognormal(6, 1, (40, len(kept + others))), columns=kept + others)
    assert list(io.read(frame).var.index) == kept


def test_a_lattice_is_no_counter():
    assert io.read(
        pd.DataFrame({"a": np.tile(np.arange(20), 20), "b": np.repeat(np.arange(20), 20)})
    ).X.shape == (400, 2)


@pytest.mark.parametrize("form", ["csv", "h5ad"])
def test_counters_and_controls_are_not_genes(tmp_path, form):
    others = [
        "__no_feature",
        "N_unmapped",
        "NegPrb3",
        "Negative10",
        "Blank-27",
        "NegControlProbe_00042",
        "ERCC-00002",
    ]
    genes = [
        *GENES[:300],
        "step",
        "MDS2",
        "ERCC1",
        "NEGR1",
        "TIMELESS",
        "HTOR",
        "IGHG1",
        "H2-Ab",
        *GENES[300:],
    ]
    frame = pd.DataFrame(rng.poisson(0.5, (30, len(genes) + 7)), columns=genes[:100] + others + genes[100:])
    dataset = io.read(saved(frame, form, tmp_path))
    assert list(dataset.var.index) == genes
    np.testing.assert_array_equal(dense(io.in_memory(dataset.X)), frame[genes])


def cite_seq(typed):
    names = [*GENES, "CD3_TotalSeqB", "CD4_TotalSeqB", "IgG1_control_TotalSeqB", "Hashtag1_TotalSeqB"]
    adata = anndata.AnnData(rng.poisson(1, (30, 604)).astype("f4"), var=pd.DataFrame(index=names))
    if typed:
        adata.var["feature_types"] = ["Gene Expression"] * 600 + ["Antibody Capture"] * 4
    adata.layers["counts"], adata.raw, adata.obsm["X_pca"] = adata.X, adata, rng.random((30, 5))
    return adata


@pytest.mark.parametrize("typed", [True, False])
@pytest.mark.parametrize(
    ("asked", "columns"), [(None, slice(600)), ("ADT", slice(600, 602)), ("hto", slice(603, 604))]
)
def test_one_type_in_x_the_layers_and_raw(typed, asked, columns):
    adata = cite_seq(typed)
    dataset = io.read(adata, feature_type=asked)
    for matrix in (dataset.X, dataset.layers["counts"], dataset.raw.X):
        np.testing.assert_array_equal(matrix, adata.X[:, columns])
    assert dataset.var["feature_types"].nunique() == 1
    assert ("X_pca" in dataset.obsm) == (asked is None)
    assert ("feature_types" in adata.var) == typed


def test_antibodies_that_only_raw_still_holds():
    assert list(io.read(cite_seq(True)[:, :100].copy()).raw.var.index) == GENES


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["chr1:100-600", "chrX_5_900", "GL000194.1-55-1200"], "Peaks"),
        (["CD3", "CD4", "CD45RA", "HLA-DR", "TIGIT", "HTO_A"], "Antibody Capture"),
        (["CD3E", "CD4", "CD8A", "CD14", "LYZ", "MS4A1"], None),
    ],
)
def test_names_show_the_type(names, expected):
    dataset = io.read(anndata.AnnData(np.ones((3, len(names))), var=pd.DataFrame(index=names)))
    assert set(dataset.var.get("feature_types", [None])) == {expected}


def test_a_type_that_is_not_there():
    with pytest.raises(InputError, match="feature type"):
        io.read(cite_seq(True), feature_type="Peaks")


def test_named_features_may_be_of_any_type():
    assert list(io.read(cite_seq(True), features=["CD3_TotalSeqB", "ZNF1"]).var.index) == [
        "ZNF1",
        "CD3_TotalSeqB",
    ]
