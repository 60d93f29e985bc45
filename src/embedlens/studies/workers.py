"""Where a study's tasks run: in this process, or on a Dask cluster."""

import secrets
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from embedlens.errors import InputError
from embedlens.numerics.progress import Progress
from embedlens.numerics.threads import parallel_map, use_threads
from embedlens.results import Checkpoints

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Task:
    function: Callable[..., Any]
    arguments: tuple[Any, ...]  # may hold the handles of earlier tasks
    key: str | None = None  # under which the result is kept, to resume after it


class InProcess:
    """Runs tasks as they come, so a task's handle is its result and one data set is held at a time."""

    def __init__(self, checkpoints: Checkpoints, progress: Progress) -> None:
        self.checkpoints, self.progress = checkpoints, progress

    def hold(self, value: Any) -> Any:
        return value

    def start(self, title: str, tasks: list[Task], *, side_by_side: bool = False) -> list[Any]:
        """`side_by_side` gives each task one thread, which suits those that cannot keep several busy."""
        finished, lock = [], threading.Lock()

        def run(task: Task) -> Any:
            result = task.function(*task.arguments)
            self.checkpoints.put(task.key, result)
            with lock:
                finished.append(task)
                self.progress(title, len(finished), len(tasks))
            return result

        if tasks:
            self.progress(title, 0, len(tasks))
        return parallel_map(run, tasks) if side_by_side else list(map(run, tasks))

    def gather(self, handles: Any) -> Any:
        return handles


class Cluster:
    """Hands tasks to Dask, which redoes those of a lost worker. Workers need no access to the files."""

    def __init__(self, client: Any, checkpoints: Checkpoints, progress: Progress, n_jobs: int) -> None:
        self.client, self.checkpoints, self.progress, self.n_jobs = client, checkpoints, progress, n_jobs
        self._keys: dict[Any, str] = {}

    def hold(self, value: Any) -> Any:
        """As a task: data that is scattered instead would die with its worker."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._submit(_itself, value)

    def start(self, title: str, tasks: list[Task], *, side_by_side: bool = False) -> list[Any]:
        futures = [self._submit(task.function, *task.arguments) for task in tasks]
        self._keys |= {future: task.key for future, task in zip(futures, tasks, strict=True) if task.key}
        return futures

    def gather(self, handles: Any) -> Any:
        from distributed import KilledWorker, as_completed

        title = "Working on the cluster"
        self.progress(title, 0, len(self._keys))
        try:
            for done, future in enumerate(as_completed(list(self._keys), loop=self.client.loop), 1):
                self.checkpoints.put(self._keys[future], future.result())
                self.progress(title, done, len(self._keys))
            return self.client.gather(handles)
        except KilledWorker as error:
            raise MemoryError("One task ended several workers in turn.") from error

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        key = f"{function.__name__.strip('_')}-{secrets.token_hex(8)}"
        return self.client.submit(_on_threads, self.n_jobs, function, *arguments, key=key)


Workers = InProcess | Cluster


@contextmanager
def workers(
    scheduler: Any, checkpoints: Checkpoints, progress: Progress, n_jobs: int | None
) -> Iterator[Workers]:
    """`scheduler` is None, an address or a Dask client. On a cluster a task takes one thread unless told."""
    with use_threads(n_jobs), ExitStack() as stack:
        if scheduler is None:
            yield InProcess(checkpoints, progress)
        else:
            client = stack.enter_context(_connect(scheduler)) if isinstance(scheduler, str) else scheduler
            yield Cluster(client, checkpoints, progress, n_jobs or 1)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "A scheduler needs Dask. In embedlens's folder, run: pip install '.[dask]'"
        ) from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Start one with `dask scheduler`, "
            "or leave --scheduler out to run here."
        ) from None


def _on_threads(n_jobs: int, function: Callable[..., Any], *arguments: Any) -> Any:
    with use_threads(n_jobs):
        return function(*arguments)


def _itself(value: Any) -> Any:
    return value
