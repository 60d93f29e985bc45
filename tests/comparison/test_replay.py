import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import embedlens as el


@pytest.fixture(scope="module")
def original(blobs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("private-project")
    frame = pd.DataFrame(blobs[0], [f"c{row}" for row in range(150)], list("abcdefgh")).assign(kind=blobs[1])
    frame.to_csv(folder / "cells.csv")
    frame[["a", "b"]].to_csv(folder / "mine.csv")
    methods = {"pca": "pca", "loose": el.recipes.recipe("umap", min_dist=0.5, n_epochs=50)}
    options = {"labels": "kind", "pcs": 5, "k": 9, "seeds": 2, "rng": 7, "check": ("a", "b")}
    pairs = np.c_[np.arange(30), np.arange(30) + 40]
    result = el.compare(
        folder / "cells.csv", methods, layouts={"mine": folder / "mine.csv"}, pairs=pairs, **options
    )
    result.save(folder / "out")
    return folder


@pytest.fixture
def project(original, tmp_path):
    return shutil.copytree(original, tmp_path / "moved")


def edit(project, change):
    frame = pd.read_csv(project / "cells.csv", index_col=0, engine="pyarrow")  # parses floats exactly
    change(frame).to_csv(project / "cells.csv")


def test_a_moved_project_replays_from_its_input(project):
    outcome = el.replay(project / "out", n_jobs=1)
    assert outcome.matches
    assert "fingerprint" in str(outcome)
    assert outcome.result.record.input_path == str(project / "cells.csv")


def test_no_file_names_a_local_folder(original):
    for path in (original / "out").iterdir():
        assert b"private-project" not in path.read_bytes()


def test_without_its_input_it_replays_from_the_stored_reference_and_says_so(project):
    (project / "cells.csv").rename(project / "renamed.csv")
    outcome = el.replay(project / "out")
    assert outcome.matches
    assert "not at hand" in str(outcome)
    assert "fingerprint" in str(el.replay(project / "out", project / "renamed.csv"))


def test_changed_values_and_labels_are_reported(project):
    edit(project, lambda frame: frame.assign(a=frame["a"] * 1.5, kind=frame["kind"].shift(1, fill_value="a")))
    outcome = el.replay(project / "out")
    assert not outcome
    for words in ("another reference", "'kind' differs for 2 cell", "'loose' differs", "scores differ"):
        assert words in str(outcome)
    assert "'mine' differs" not in str(outcome)


def test_labels_from_metadata_are_not_mistaken_for_a_changed_input(project):
    metadata = pd.DataFrame({"kind": list("xy") * 75}, [f"c{row}" for row in range(150)])
    result = el.compare(project / "cells.csv", "pca", metadata=metadata, labels="kind")
    assert el.replay(result.save(project / "other")).matches


def test_other_cells_are_refused(project):
    edit(project, lambda frame: frame[1:])
    with pytest.raises(el.InputError, match="not the recorded input"):
        el.replay(project / "out")


def test_a_difference_comes_with_the_versions_that_changed(project):
    record = el.load(project / "out").record
    moved = replace(record.layouts["loose"], coordinates=record.layouts["loose"].coordinates + 1)
    older = replace(record, layouts=record.layouts | {"loose": moved}, versions={"numpy": "1.0"})
    outcome = el.replay(el.Comparison(older).save(project / "older"))
    assert len(outcome.differences) == 1
    assert "numpy was 1.0" in str(outcome)
