"""What leaves the user's machine: no annotation that was not named, and no folder's name."""

import json
import shlex
import shutil
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import embedlens as el
from embedlens.cli.app import app
from embedlens.results.sharing import names_cell_types

PRIVATE = {"patient_name": "NAME-", "cell_type_annotator": "PERSON-", "fastq": "/archive/run-"}


@pytest.fixture
def cells(blobs):
    """Each private column follows the groups, so that a finding would like to quote it."""
    X, groups = blobs
    obs = {name: np.char.add(prefix, groups) for name, prefix in PRIVATE.items()}
    obs |= {
        "leiden": np.char.add("leiden-", groups),
        "kind": "one kind",
        "site": np.char.add("site-", groups),
    }
    return anndata.AnnData(X.astype("f4"), pd.DataFrame(obs, index=[f"c{row}" for row in range(len(X))]))


def test_the_report_holds_named_and_recognised_columns_and_the_notes_name_the_rest(cells, tmp_path):
    result = el.compare(cells, ["pca", "umap"], labels="kind", color="site", seeds=1)
    page = (result.save(tmp_path / "out") / "report.html").read_text()
    assert [prefix for prefix in PRIVATE.values() if prefix in page] == []
    assert "site-a" in page
    assert "leiden-a" in page
    assert set(PRIVATE) <= set(result.cells)
    assert any("'patient_name'" in note and "--color" in note for note in result.notes)


@pytest.mark.parametrize(
    ("name", "is_recognised"),
    [
        *((name, True) for name in ("cell_type", "Cell.Type", "seurat_clusters", "predicted.celltype.l2")),
        *((name, True) for name in ("leiden_0.5", "louvain", "SCT_snn_res.1.2", "author_cell_type")),
        *((name, False) for name in ("orig.ident", "sample_type", "cluster_patient", "blood_type", "name")),
    ],
)
def test_which_names_say_cell_types(name, is_recognised):
    assert names_cell_types(name) == is_recognised


@pytest.fixture
def project(cells, tmp_path):
    folder = tmp_path / "project"
    (folder / "patient-smith" / "visit-two").mkdir(parents=True)
    cells.write_h5ad(folder / "patient-smith" / "visit-two" / "cells.h5ad")
    el.compare(folder / "patient-smith" / "visit-two" / "cells.h5ad", "pca").save(folder / "runs" / "out")
    return folder


def test_no_file_names_a_folder_and_the_input_is_found_after_a_move(project, tmp_path):
    moved = shutil.move(project, tmp_path / "elsewhere")
    for path in (moved / "runs" / "out").iterdir():
        assert not [
            name for name in (b"patient-smith", b"visit-two", b"project") if name + b"/" in path.read_bytes()
        ]
    stored = json.loads((moved / "runs" / "out" / "results.json").read_text())
    assert "smith" not in stored["input_path"]
    assert "gives the recorded reference" in str(el.replay(moved / "runs" / "out"))


def test_the_reports_command_replays_when_pasted(project, monkeypatch):
    page = (project / "runs" / "out" / "report.html").read_text()
    assert "embedlens replay out<" in page
    monkeypatch.chdir(project / "runs")
    outcome = CliRunner().invoke(app, shlex.split("replay out"))
    assert outcome.exit_code == 0
    assert "gives the recorded reference" in outcome.output


def test_a_results_folder_behind_a_link_finds_its_input(project, tmp_path):
    Path(tmp_path / "link").symlink_to(project / "runs")
    assert Path(el.load(tmp_path / "link" / "out").record.input_path).is_file()
