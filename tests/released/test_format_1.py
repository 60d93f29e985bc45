"""format-1/ was written by release 0.1.0 (commit 2ec6645), with what it read back. Never rewrite it."""

import json
import shutil
from pathlib import Path

import pytest

import embedlens as el

PROJECT = Path(__file__).with_name("format-1")
EXPECTED = json.loads((PROJECT / "expected.json").read_text())


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(PROJECT, tmp_path / "project")


def assert_as_released(result):
    assert result.all_layouts["umap"][1, :3].tolist() == EXPECTED["umap"]
    assert len(result.scores) == EXPECTED["n_scores"]
    assert result.scores["value"].mean() == pytest.approx(EXPECTED["mean_score"], rel=1e-12)
    assert list(result.cells) == EXPECTED["cells"]
    assert list(result.findings["sentence"]) == EXPECTED["findings"]
    assert list(result.verdicts["headline"]) == EXPECTED["verdicts"]
    assert result.check("T", "B").gap.verdict == EXPECTED["gap"]


def test_it_opens_whole_and_is_saved_again_whole(project):
    result = el.load(project / "results")
    assert_as_released(result)
    assert_as_released(el.load(result.save(project / "again", figures="png")))


def test_its_new_report_holds_only_what_was_named(project):
    result = el.load(project / "results")
    assert result.record.shown == ("cell_type", "batch")
    assert "P-one" not in (result.save(project / "again") / "report.html").read_text()


def test_a_replay_finds_its_input_and_gets_its_reference(project):
    outcome = el.replay(project / "results")
    assert "The input gives the recorded reference" in str(outcome)
    assert "embedlens was 0.1.0" in str(outcome)
