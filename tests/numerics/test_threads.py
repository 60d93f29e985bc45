import multiprocessing
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from embedlens import InputError
from embedlens.numerics import threads
from embedlens.numerics.threads import map_tiles, parallel_map, thread_count, use_threads


def blas_threads():
    """Of NumPy's and SciPy's BLAS. Another package may bring one that embedlens never calls."""
    paths = {library.filepath for library in threads._blas_libraries()}
    return {library["num_threads"] for library in threadpool_info() if library["filepath"] in paths}


@pytest.fixture
def busy_blas():
    """BLAS on three threads, so that holding it at one shows, even on a machine with one core."""
    with threadpool_limits(3, user_api="blas"):
        assert blas_threads() == {3}
        yield


def tile_sums(n=100):
    with use_threads(3):
        return map_tiles(lambda start, stop: sum(range(start, stop)), n, 7)


def test_results_keep_the_order_of_their_tiles():
    assert tile_sums() == [sum(range(start, min(start + 7, 100))) for start in range(0, 100, 7)]


def test_work_really_runs_on_the_threads_asked_for():
    together = threading.Barrier(3, timeout=60)
    with use_threads(3):
        assert sorted(parallel_map(lambda _: together.wait(), range(3))) == [0, 1, 2]


def test_an_error_on_any_thread_reaches_the_caller():
    with use_threads(3), pytest.raises(ZeroDivisionError):
        parallel_map(lambda item: 1 / (item - 40), range(100))


@pytest.mark.usefixtures("busy_blas")
def test_blas_is_held_in_every_worker_and_then_restored():
    before, together = thread_count(), threading.Barrier(3, timeout=60)

    def seen(_):
        together.wait()
        return blas_threads()

    with use_threads(3):
        with use_threads():
            assert thread_count() == 3
        assert parallel_map(seen, range(3)) == [{1}] * 3
    assert (blas_threads(), thread_count()) == ({3}, before)


@pytest.mark.usefixtures("busy_blas")
def test_blas_is_held_until_the_last_python_thread_leaves():
    entered, may_leave = threading.Event(), threading.Event()

    def hold():
        with use_threads():
            seen = blas_threads()
            entered.set()
            may_leave.wait(60)
            return seen, blas_threads()

    with ThreadPoolExecutor(1) as other:
        held = other.submit(hold)
        entered.wait(60)
        with use_threads():
            pass
        may_leave.set()
        assert held.result() == ({1}, {1})
    assert blas_threads() == {3}


def test_workers_are_reused_and_keep_nothing_alive():
    tile_sums()
    n_threads, values = threading.active_count(), np.arange(100)
    alive = weakref.ref(values)
    with use_threads(3):
        assert all(sum(parallel_map(values.__getitem__, range(100))) == 4950 for _ in range(300))
    del values
    assert threading.active_count() <= n_threads
    deadline = time.monotonic() + 30  # a worker lets go just after it has reported
    while alive() is not None and time.monotonic() < deadline:
        time.sleep(0.001)
    assert alive() is None


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_a_pool_of_its_own():
    expected = tile_sums()
    child = multiprocessing.get_context("fork").Process(target=lambda: exit(tile_sums() != expected))
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2", 10_000])
def test_a_bad_thread_count_is_refused(n_jobs):
    with pytest.raises(InputError), use_threads(n_jobs):
        pass
