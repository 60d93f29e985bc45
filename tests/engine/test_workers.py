import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from embedlens.engine.rows import add_scaled
from embedlens.engine.workers import share, workers


def count_up(n_threads, rounds=300):
    """Calls of changing length, in which a tile that ran twice or never would show."""
    rng, ones = np.random.default_rng(n_threads), np.ones(20_000, np.float32)
    counts, expected = np.zeros_like(ones), np.zeros_like(ones)
    with workers(n_threads):
        for call in range(rounds):
            start, stop = sorted(rng.integers(len(ones), size=2).tolist())
            share(add_scaled, start, stop, ones, 1.0, counts)
            expected[start:stop] += 1
            assert np.array_equal(counts, expected)
            if call % 100 == 0:
                time.sleep(0.02)  # the workers fall asleep


@pytest.mark.parametrize("n_threads", [1, 2, 7])
def test_every_tile_has_run_once_when_a_call_returns(n_threads):
    count_up(n_threads)


def test_teams_of_different_threads_do_not_mix():
    with ThreadPoolExecutor(3) as pool:
        assert len(list(pool.map(count_up, [1, 2, 3]))) == 3


def test_an_interruption_ends_the_workers():
    with pytest.raises(KeyboardInterrupt), workers(3):
        raise KeyboardInterrupt
    assert "embedlens-worker" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.parametrize("n_threads", [1, 2, 7])
def test_a_side_job_runs_once_beside_the_main_one(n_threads):
    ones, (main, side) = np.ones(20_000, np.float32), np.zeros((2, 20_000), np.float32)

    def add_twice(counts):
        for _ in range(2):
            share(add_scaled, 0, len(ones), ones, 1.0, counts)

    with workers(n_threads) as team:
        for _ in range(100):
            team.meanwhile(lambda: add_twice(side), lambda: add_twice(main))
        team.meanwhile(lambda: add_twice(side), lambda: None)
    assert (set(main), set(side)) == ({200}, {202})
