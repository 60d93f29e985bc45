"""What only a real process can show: imports, signals and limits."""

import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

import embedlens as el

resource = pytest.importorskip("resource")

COMMAND = [sys.executable, "-m", "embedlens"]
HEAVY = {"numpy", "numba", "scipy", "pandas", "anndata", "matplotlib", "sklearn", "dask"}


def test_help_imports_nothing_heavy():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert run.returncode == 0
    assert "compare" in run.stdout
    assert "typer" in imported
    assert not imported & HEAVY


def test_ctrl_c_leaves_no_results_and_the_same_command_resumes(table, embedlens):
    def study(n_epochs):
        return [
            "study",
            "sweep",
            "cells.csv",
            "--vary",
            f"n_epochs=20,{n_epochs}",
            "--seeds",
            "1",
            "--threads",
            "1",
        ]

    # A background job ignores SIGINT, and its children would inherit that.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        [*COMMAND, *study(10**6), "--out", "out"], stderr=subprocess.PIPE, text=True, preexec_fn=listen
    ) as process:
        while not list(Path().glob("out.resume/*.npz")):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        message = process.communicate()[1]
    assert process.returncode == 130
    assert "resumes" in message
    assert "Traceback" not in message
    assert sorted(path.name for path in Path().iterdir()) == ["cells.csv", "out.resume"]
    embedlens(*study(30), "--out", "out")
    assert sorted(path.name for path in Path().iterdir()) == ["cells.csv", "out"]


def test_a_full_disk_leaves_the_earlier_results_whole(table, embedlens):
    embedlens("compare", "cells.csv", "--methods", "pca", "--out", "out")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    run = subprocess.run(
        [*COMMAND, "compare", "cells.csv", "--methods", "other=pca", "--out", "out", "--force"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        capture_output=True,
        text=True,
    )
    assert run.returncode == 2
    assert "Cannot write out" in run.stderr
    assert "Traceback" not in run.stderr
    assert {path: path.read_bytes() for path in Path("out").iterdir() if path.is_file()} == before
    assert list(el.load("out").layouts) == ["pca"]
