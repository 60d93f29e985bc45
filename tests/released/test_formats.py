"""Results in each stored format, with the values that the writing release read back. Never rewrite them."""

import json
import shutil
from pathlib import Path

import pytest

import embedlens as el


def project(version, tmp_path):
    return shutil.copytree(Path(__file__).with_name(f"format-{version}"), tmp_path / "project")


def assert_as_released(result, expected):
    assert result.all_layouts["umap"][1, :3].tolist() == expected["umap"]
    assert len(result.scores) == expected["n_scores"]
    assert result.scores["value"].mean() == pytest.approx(expected["mean_score"], rel=1e-12)
    assert list(result.cells) == expected["cells"]
    assert list(result.findings["sentence"]) == expected["findings"]
    assert list(result.verdicts["headline"]) == expected["verdicts"]
    assert result.check("T", "B").gap.verdict == expected["gap"]
    for table, sentences in expected.get("sentences", {}).items():
        assert list(getattr(result, table)["sentence"]) == sentences


@pytest.mark.parametrize("version", [1, 2])
def test_it_opens_whole_and_is_saved_again_whole(version, tmp_path):
    folder = project(version, tmp_path)
    result, expected = el.load(folder / "results"), json.loads((folder / "expected.json").read_text())
    assert Path(result.record.input_path).parent == (folder / "data").resolve()
    assert_as_released(result, expected)
    assert_as_released(el.load(result.save(folder / "again", figures="png")), expected)


def test_a_new_report_of_format_1_holds_only_what_was_named(tmp_path):
    result = el.load(project(1, tmp_path) / "results")
    assert result.record.shown == ("cell_type", "batch")
    assert "P-one" not in (result.save(tmp_path / "again") / "report.html").read_text()


def test_a_replay_of_format_1_finds_its_input_and_gets_its_reference(tmp_path):
    outcome = el.replay(project(1, tmp_path) / "results")
    assert "The input gives the recorded reference" in str(outcome)
    assert "embedlens was 0.1.0" in str(outcome)
