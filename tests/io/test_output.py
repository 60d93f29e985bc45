import csv
import errno
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from embedlens import InputError, io
from embedlens.io.output import MANIFEST, atomic_file, atomic_folder, check_folder, new_folder, write_csv

FAILURES = [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space left"), InputError)]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.name != MANIFEST)
    return {path.relative_to(folder).as_posix(): path.is_dir() or path.read_text() for path in files}


def fill(folder, files, failure=None, **options):
    with atomic_folder(folder, **options) as staging:
        for name, text in files.items():
            (staging / name).parent.mkdir(exist_ok=True)
            (staging / name).write_text(text)
        if failure:
            raise failure


def test_force_replaces_our_files_and_no_others(tmp_path):
    fill(out := tmp_path / "a" / "out", {"report": "old", "figures/a": "old"})
    (out / "notes").write_text("mine")
    with pytest.raises(InputError, match="--force"):
        check_folder(out)
    fill(out, {"report": "new"}, force=True)
    assert contents(out) == {"report": "new", "notes": "mine"}
    with pytest.raises(InputError, match="not written by embedlens"):
        fill(out, {"notes": "ours"}, force=True)
    assert contents(out) == {"report": "new", "notes": "mine"}


@pytest.mark.parametrize(("failure", "raised"), FAILURES)
def test_a_failure_leaves_nothing_new(tmp_path, failure, raised):
    fill(tmp_path / "old", {"report": "old"})
    for name in ("old", "deep/new"):
        with pytest.raises(raised):
            fill(tmp_path / name, {"report": "new"}, failure, force=True)
    with pytest.raises(raised), atomic_file(tmp_path / "old/report", force=True) as staging:  # noqa: PT012
        staging.write_text("half")
        raise failure
    assert contents(tmp_path) == {"old": True, "old/report": "old"}


@pytest.mark.parametrize("step", range(6))
def test_an_interrupted_replacement_is_undone(tmp_path, monkeypatch, step):
    fill(tmp_path, {"a": "old", "b": "old"})
    calls, rename = iter(range(100)), Path.rename

    def interrupted(source, target):
        rename(source, target)
        if next(calls) == step:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fill(tmp_path, {"a": "new", "c": "new"}, force=True)
    assert contents(tmp_path) == {"a": "old", "b": "old"}


def test_inputs_are_never_overwritten(tmp_path):
    fill(tmp_path / "out", {"cells.csv": "ours"})
    (tmp_path / "link.csv").symlink_to(tmp_path / "out/cells.csv")
    (tmp_path / "a.zarr").mkdir()
    inputs = [tmp_path / "link.csv", tmp_path / "a.zarr"]
    for folder in ("out", "a.zarr/out"):
        with pytest.raises(InputError, match="alter the input"):
            fill(tmp_path / folder, {"report": "new"}, force=True, inputs=inputs)
    with (
        pytest.raises(InputError, match="alter the input"),
        atomic_file(inputs[0], force=True, inputs=inputs),
    ):
        pass


def test_the_list_of_our_files_cannot_reach_outside(tmp_path):
    fill(tmp_path / "out", {"report": "old"})
    (tmp_path / "thesis").write_text("mine")
    (tmp_path / "out" / MANIFEST).write_text(f"report\n../thesis\n{tmp_path / 'thesis'}\n")
    fill(tmp_path / "out", {"report": "new"}, force=True)
    assert (tmp_path / "thesis").read_text() == "mine"


def test_a_new_folder_is_unused(tmp_path):
    (tmp_path / "out").mkdir()
    assert new_folder(tmp_path / "out").name == "out-2"


def test_csv_text_is_never_a_formula_and_reads_back(tmp_path):
    ids = ["=1+1", "@SUM(A1)", "-1", '+a,"b"', "naïve"]
    frame = pd.DataFrame(
        {"id": ids, "=x": np.float32([-0.1, 2, 3, 4, 5]), "type": pd.Categorical([None, *ids[:4]])}
    )
    write_csv(frame, tmp_path / "a.csv")
    rows = list(csv.reader((tmp_path / "a.csv").read_text(encoding="utf-8").splitlines()))
    assert rows[:3] == [["id", "'=x", "type"], ["'=1+1", "-0.1", ""], ["'@SUM(A1)", "2", "'=1+1"]]
    assert list(io.read(tmp_path / "a.csv").ids) == ids


WRITER = """
import sys
from embedlens.io.output import atomic_file
with atomic_file(sys.argv[1]) as path:
    path.write_text("half")
    print(flush=True)
    sys.stdin.read()
"""


def test_what_a_killed_write_leaves_is_removed_but_not_while_it_runs(tmp_path):
    def write_beside():
        with atomic_file(tmp_path / "b.txt", force=True) as path:
            path.write_text("whole")
        return len(list(tmp_path.iterdir()))

    command = [sys.executable, "-c", WRITER, str(tmp_path / "a.txt")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        assert write_beside() == 2
        writer.kill()
    assert write_beside() == 1
    (foreign := tmp_path / ".embedlens-partial-00000000-1-ab").mkdir()
    assert write_beside() == 2
    os.utime(foreign, (0, 0))
    assert write_beside() == 1
