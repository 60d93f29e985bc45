"""One thread pool. Work is cut into tiles that do not depend on the thread count, so neither do results."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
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
    for library, count in zip(_blas_libraries(), counts, strict=True):
        if library.num_threads == count:
            continue
        # Since threadpoolctl 3.8, OpenBLAS obeys only the first Python thread to ask, until that is cleared.
        clear = getattr(library, "clear_controlling_thread", lambda force: None)
        clear(force=True)
        library.set_num_threads(count)
        clear(force=False)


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
            self._users += 1
            _set_blas_threads([1] * len(self._original))

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                _set_blas_threads(self._original)

    def extend_to_this_thread(self) -> bool:
        """MKL's limit, and OpenMP's, holds only in the thread that set it. False if nothing is held now."""
        with self._lock:
            if self._users:
                _set_blas_threads([1] * len(self._original))
            return self._users > 0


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


class _Worker:
    """A thread that sleeps on a lock. Handing it a job costs a fraction of what a `Future` does."""

    def __init__(self) -> None:
        self._job: Any = None
        self._offered = _taken_lock()
        threading.Thread(target=self._serve, name="embedlens", daemon=True).start()

    def offer(self, job: Callable[[], None]) -> Callable[[], None]:
        """Start a job. The function returned withdraws it if it has not begun, or else waits for its end."""
        done = _taken_lock()
        self._job = job, done
        self._offered.release()

        def finish() -> None:
            if self._offered.acquire(blocking=False):
                self._job = None
            else:
                done.acquire()
            _idle_workers.append(self)

        return finish

    def _serve(self) -> None:
        holds_blas = False
        while self._offered.acquire():
            holds_blas = holds_blas or _serial_blas.extend_to_this_thread()
            self._run_job()

    def _run_job(self) -> None:
        """A call of its own, so that a sleeping worker keeps none of the job's arrays alive."""
        (job, done), self._job = self._job, None
        try:
            job()
        finally:
            done.release()


_idle_workers: list[_Worker] = []
if hasattr(os, "register_at_fork"):  # a forked child inherits the workers but not their threads
    os.register_at_fork(after_in_child=_idle_workers.clear)


def _taken_lock() -> Any:
    lock = threading.Lock()
    lock.acquire()
    return lock


def _free_worker() -> _Worker:
    try:
        return _idle_workers.pop()
    except IndexError:
        return _Worker()


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Apply a function to each item on the pool; results come back in the items' order.

    The caller works too, and an error or Ctrl-C stops every thread after its current item.
    Calls made from inside `function` run serially.
    """
    helpers = min(thread_count(), len(items)) - 1
    if helpers < 1:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting, errors = list(range(len(items)))[::-1], list[BaseException]()

    def drain() -> None:
        token = _thread_count.set(1)
        try:
            while True:
                try:
                    index = waiting.pop()
                except IndexError:
                    return
                results[index] = function(items[index])
        except BaseException as error:
            errors.append(error)
        finally:
            waiting.clear()
            _thread_count.reset(token)

    finishers = [_free_worker().offer(drain) for _ in range(helpers)]
    drain()
    for finish in finishers:
        finish()
    if errors:
        raise errors[0]
    return results


def tiles(n: int, size: int) -> list[tuple[int, int]]:
    """Cut range(n) into (start, stop) pieces.

    >>> tiles(5, 2)
    [(0, 2), (2, 4), (4, 5)]
    """
    return [(start, min(start + size, n)) for start in range(0, n, size)]


def map_tiles(function: Callable[..., Result], n: int, size: int, *arguments: Any) -> list[Result]:
    """Call `function(start, stop, *arguments)` on the pool for each tile of range(n)."""
    return parallel_map(lambda tile: function(*tile, *arguments), tiles(n, size))
