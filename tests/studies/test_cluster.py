import os
import signal
import socket

import numpy as np
import pandas as pd
import pytest

import embedlens as el
from embedlens.comparison import executors

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster():
    """Two worker processes on loopback."""
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


def test_a_study_whose_worker_is_killed_gives_the_same_results(cluster, tmp_path):
    rng = np.random.default_rng(0)
    data = {"first": rng.normal(size=(300, 20)), "copies": rng.normal(size=(150, 5))[np.arange(200) % 150]}
    arguments = (data, "umap", {"pcs": [3, 0], "n_neighbors": [5, 15]})
    expected = el.studies.sweep(*arguments)
    killed = []

    def kill_the_worker_that_holds_a_matrix(stage, done, total):
        if "Laying out" in stage and 0 < done < total and not killed:
            holders = (
                task.who_has for task in list(cluster.scheduler.tasks.values()) if "shared" in task.key
            )
            address = next(iter(next(filter(None, holders)))).address
            killed.extend(nanny.pid for nanny in cluster.workers.values() if nanny.worker_address == address)
            os.kill(killed[0], signal.SIGKILL)

    study = el.studies.sweep(
        *arguments,
        scheduler=cluster.scheduler_address,
        progress=kill_the_worker_that_holds_a_matrix,
        resume=tmp_path,
    )
    assert len(killed) == 1
    pd.testing.assert_frame_equal(study.scores, expected.scores, check_exact=True)
    for name, layouts in expected.layouts.items():
        for step, layout in layouts.items():
            assert np.array_equal(study.layouts[name][step].coordinates, layout.coordinates)
    assert len(list(tmp_path.iterdir())) == 2 * (
        3 + 5 * 3 + 2
    )  # searches, layouts and scores, the unvaried too


def test_a_scheduler_that_does_not_answer_gets_one_error(monkeypatch):
    monkeypatch.setattr(executors, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(el.InputError, match="Cannot reach a Dask scheduler"):
            el.studies.ladder(np.eye(9), scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
