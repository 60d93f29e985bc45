import anndata
import numpy as np
import pandas as pd
import pytest

import embedlens as el
from embedlens.findings import Claim, Kind, claim_check, unregister

KNOWN_MARKERS = {
    "B": {"CD79A", "MS4A1"},
    "CD14 Monocytes": {"LYZ", "S100A8", "CD14"},
    "CD4 T": {"IL7R", "CCR7", "CD3D"},
    "CD8 T": {"CD8A", "GZMK"},
    "Dendritic": {"FCER1A"},
    "FCGR3A Monocytes": {"FCGR3A", "MS4A7"},
    "Megakaryocytes": {"PPBP"},
    "NK": {"GNLY"},
}


def test_each_type_of_unlabelled_pbmcs_is_a_cluster_and_none_is_called_false():
    cells = el.datasets.pbmc3k()
    truth = cells.obs.pop("cell_type").to_numpy()
    result = el.compare(cells, ["umap"], seeds=1, measures="overlap")
    shares = pd.crosstab(result.cells["cluster"].to_numpy(), truth, normalize="index")
    markers = result.groups.set_index("group")["markers"].str.split(", ")
    for name, known in KNOWN_MARKERS.items():
        assert any(known & set(markers[cluster]) for cluster in shares.index[shares[name] > 0.5]), name
    assert "false_split" not in set(result.findings["kind"])
    assert "FCER1A" in result.check(truth == "Dendritic").higher_in_a


def test_shallow_cells_that_late_pcs_blur_are_not_blamed_on_umap(shared):
    result = el.compare(
        shared / "data" / "paul15.h5ad", ["umap"], labels="cell_type", seeds=1, measures="overlap"
    )
    assert "7MEP" not in set(result.findings["groups"])


def test_a_cut_through_the_progenitors_of_two_lineages_is_reported(shared):
    cells = anndata.read_h5ad(shared / "data" / "paul15.h5ad")
    arms = el.compare(cells, ["pca"], measures="overlap").layouts["pca"]
    cut = arms + np.outer(arms[:, 0] > np.median(arms[:, 0]), [20, 0])
    audit = el.score(cells, layouts={"cut": cut}, labels="cell_type", measures="overlap")
    gaps = audit.findings.query("kind == 'exaggerated_gap'")
    assert (gaps["n_cells"] > 2000).any()
    assert not audit.findings["kind"].eq("false_split").any()


def test_a_sentence_names_a_private_column_but_none_of_its_values(blobs):
    is_a = blobs.labels == "A"
    obs = pd.DataFrame(
        {"kind": np.where(blobs.labels == "B", "A", blobs.labels), "patient": np.where(is_a, "Ada", "Bob")},
        index=[f"cell{number}" for number in range(len(is_a))],
    ).assign(born=np.where(is_a, 1961, 1987))
    cells = anndata.AnnData(blobs.X, obs=obs)

    def text(**options):
        result = el.score(cells, layouts={"y": blobs.X[:, :2]}, labels="kind", measures="overlap", **options)
        tables = result.findings, result.record.findings.statements, result.groups, result.record.gaps
        return " ".join([str(result.check(is_a, ~is_a)), *(table.to_csv() for table in tables)])

    private = text()
    assert "differ in patient, and in born" in private
    assert not any(value in private for value in ("Ada", "Bob", "1,961", "1,987"))
    assert "“Bob”" in text(color=["patient"])


@pytest.fixture
def own_check():
    def sentence(claim, wording):
        return f"{wording.layout} draws {wording.cells(claim.cells[0])} on the far left."

    @claim_check(Kind("far_left", "Far left", sentence))
    def far_left(evidence, picture):
        rows = np.argsort(picture.points[:, 0])[:30]
        yield Claim("far_left", (), "cells", 0, 30, 0.9, (rows,))

    yield
    unregister(far_left)


def test_a_check_from_outside_the_package_appears_in_the_results(blobs, own_check, tmp_path):
    result = el.compare(blobs.X, ["pca"], measures="overlap")
    assert result.findings["kind"][0] == "far_left"
    assert result.findings["sentence"][0].startswith("PCA draws 30 cells")
    loaded = el.load(result.save(tmp_path / "out")).record.findings
    for name in ("table", "groups", "links", "markers", "statements"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(result.record.findings, name))
