import subprocess

import pytest

from embedlens.cli import precompiling


@pytest.mark.parametrize("stage", precompiling._STAGES)
def test_every_stage_runs(stage):
    """Nobody sees a helper's errors, so a stage that broke would only make first runs slow again."""
    precompiling.run_stage(stage)


@pytest.mark.parametrize(("is_first_run", "n_jobs", "expected"), [(True, 3, 2), (True, 1, 0), (False, 3, 0)])
def test_helpers_use_the_spare_threads_of_a_first_run_and_end_with_it(
    monkeypatch, is_first_run, n_jobs, expected
):
    started, start = [], subprocess.Popen

    def recorded(*arguments, **options):
        started.append(start(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(precompiling, "awaits_compilation", lambda kernel: is_first_run)
    monkeypatch.setattr(subprocess, "Popen", recorded)
    with pytest.raises(KeyboardInterrupt), precompiling.compiling_ahead(n_jobs):
        raise KeyboardInterrupt
    assert [helper.poll() is None for helper in started] == [False] * expected
