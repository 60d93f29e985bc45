import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info

from embedlens import InputError
from embedlens.numerics.threads import map_tiles, parallel_map, thread_count, use_threads


def blas_threads():
    return [library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"]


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


def test_limits_are_restored():
    before = blas_threads(), thread_count()
    with use_threads(5):
        assert thread_count() == 5
        assert 1 in blas_threads()
    assert (blas_threads(), thread_count()) == before


def test_blas_is_held_from_any_python_thread():
    def held():
        with use_threads():
            return blas_threads()

    with ThreadPoolExecutor(1) as other:
        assert held() == other.submit(held).result()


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
