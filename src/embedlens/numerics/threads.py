"""One thread pool. Work is cut into tiles that do not depend on the thread count, so neither do results."""

import operator
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller below finds it)
from threadpoolctl import ThreadpoolController

from embedlens.errors import InputError, check_number

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 256

_thread_count: ContextVar[int | None] = ContextVar("thread_count", default=None)


@cache
def available_cores() -> int:
    """Cores that this process may use, given its affinity and its container's quota."""
    from joblib import cpu_count

    return cpu_count()


def thread_count() -> int:
    """Threads of the innermost `use_threads` block; every core outside one."""
    return _thread_count.get() or available_cores()


@cache
def _blas_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _set_blas_threads(counts: list[int]) -> None:
    # threadpoolctl 3.8 ignores the public call from all but one Python thread. Ours take turns under a lock.
    for library, count in zip(_blas_libraries(), counts, strict=True):
        getattr(library, "_real_set_num_threads", library.set_num_threads)(count)


class _SerialBlas:
    """Holds BLAS at one thread while any Python thread is inside: its bits depend on its thread count."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._original: list[int] = []

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._original = [library.num_threads for library in _blas_libraries()]
                _set_blas_threads([1] * len(self._original))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                _set_blas_threads(self._original)


_serial_blas = _SerialBlas()


@contextmanager
def use_threads(n_jobs: int | None = None) -> Iterator[None]:
    """Run a block on `n_jobs` threads, with BLAS on one.

    -1 is every core and -2 all but one. None keeps the count of the enclosing block.
    """
    if n_jobs is not None:
        check_number("n_jobs", n_jobs, -MAX_THREADS, MAX_THREADS, whole=True)
        if n_jobs == 0:
            raise InputError("The number of threads cannot be 0. Use -1 for every core.")
        n_jobs = n_jobs if n_jobs > 0 else max(1, available_cores() + 1 + n_jobs)
    with _counting(n_jobs or thread_count()), _serial_blas:
        yield


@contextmanager
def _counting(threads: int) -> Iterator[None]:
    token = _thread_count.set(threads)
    try:
        yield
    finally:
        _thread_count.reset(token)


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="embedlens")


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Apply a function to each item on the pool; results come back in the items' order.

    The caller works too, and an error or Ctrl-C stops every thread after its current item.
    Calls made from inside `function` run serially.
    """
    helpers = min(thread_count(), len(items)) - 1
    if helpers < 1:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting = list(range(len(items)))[::-1]

    def drain() -> None:
        token = _thread_count.set(1)
        try:
            while True:
                try:
                    index = waiting.pop()
                except IndexError:
                    return
                results[index] = function(items[index])
        finally:
            waiting.clear()
            _thread_count.reset(token)

    futures = [_pool(os.getpid()).submit(drain) for _ in range(helpers)]
    try:
        drain()
    finally:
        errors = [future.exception() for future in futures if not future.cancel()]
    for error in filter(None, errors):
        raise error
    return results


def run_beside(long_job: Callable[[], object], jobs: Sequence[Callable[[], object]]) -> None:
    """Run a job that parallelises poorly on a quarter of the threads, while the others do `jobs`."""
    share = max(1, thread_count() // 4)

    def run_long_job() -> None:
        with _counting(share):
            long_job()

    with _counting(thread_count() - share + 1):
        parallel_map(operator.call, [run_long_job, *jobs])


def tiles(n: int, size: int) -> list[tuple[int, int]]:
    """Cut range(n) into (start, stop) pieces.

    >>> tiles(5, 2)
    [(0, 2), (2, 4), (4, 5)]
    """
    return [(start, min(start + size, n)) for start in range(0, n, size)]


def map_tiles(function: Callable[..., Result], n: int, size: int, *arguments: Any) -> list[Result]:
    """Call `function(start, stop, *arguments)` on the pool for each tile of range(n)."""
    return parallel_map(lambda tile: function(*tile, *arguments), tiles(n, size))
