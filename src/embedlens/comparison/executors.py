"""Where tasks run: on this process's threads, or on a Dask cluster."""

import secrets
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from embedlens.errors import InputError
from embedlens.numerics.progress import silent
from embedlens.numerics.threads import parallel_map, use_threads

_CONNECT_SECONDS = 10

# Each is called with the task's place in its list.
OnProgress = Callable[[int, str, int, int], None]
OnResult = Callable[[int, Any], None]
OnFailure = Callable[[BaseException], None]


@dataclass(frozen=True)
class Task:
    """The call `function(*arguments, progress)`. It depends on nothing else, so any process can redo it."""

    title: str
    function: Callable[..., Any]
    arguments: tuple[Any, ...] = ()
    key: Any = None  # all that the result depends on; without a key, the result is not kept
    in_steps: bool = False  # whether each of its steps counts from 0, under the name "title · step"


class Executor(Protocol):
    def share(self, value: Any) -> Any:
        """What to pass for a large value that several tasks take as an argument."""

    def execute(
        self,
        tasks: Sequence[Task],
        side_by_side: bool,
        on_progress: OnProgress,
        on_result: OnResult,
        on_failure: OnFailure,
    ) -> None:
        """Run every task, and hand over each result as it is ready."""


class LocalExecutor:
    def share(self, value: Any) -> Any:
        return value

    def execute(
        self,
        tasks: Sequence[Task],
        side_by_side: bool,
        on_progress: OnProgress,
        on_result: OnResult,
        on_failure: OnFailure,
    ) -> None:
        def run(place: int) -> None:
            try:
                on_progress(place, "", 0, 1)
                on_result(place, tasks[place].function(*tasks[place].arguments, partial(on_progress, place)))
            except BaseException as error:
                on_failure(error)
                raise

        if side_by_side:
            parallel_map(run, range(len(tasks)))
        else:
            for place in range(len(tasks)):
                run(place)


@dataclass(frozen=True)
class DaskExecutor:
    """Dask redoes the tasks of a lost worker. Workers need no access to the files."""

    client: Any
    n_jobs: int  # threads for each task

    def share(self, value: Any) -> Any:
        """As a task: data that is scattered instead would die with its worker."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(_itself, value, key=_unique("shared"))

    def execute(
        self,
        tasks: Sequence[Task],
        side_by_side: bool,
        on_progress: OnProgress,
        on_result: OnResult,
        on_failure: OnFailure,
    ) -> None:
        from distributed import KilledWorker, as_completed

        places = {}
        for place, task in enumerate(tasks):
            on_progress(place, "", 0, 1)
            call = (_on_threads, self.n_jobs, task.function, *task.arguments)
            places[self.client.submit(*call, key=_unique(task.function.__name__))] = place
        try:
            for future in as_completed(list(places), loop=self.client.loop):
                on_result(places[future], future.result())
        except KilledWorker as error:
            raise MemoryError("One task ended several workers in turn.") from error


@contextmanager
def executor_for(scheduler: Any, n_jobs: int | None) -> Iterator[Executor]:
    """`scheduler` is None, an address or a Dask client. On a cluster a task takes one thread unless told."""
    with ExitStack() as stack:
        if scheduler is None:
            yield LocalExecutor()
        else:
            client = stack.enter_context(_connect(scheduler)) if isinstance(scheduler, str) else scheduler
            yield DaskExecutor(client, n_jobs or 1)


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


def _unique(name: str) -> str:
    return f"{name.strip('_')}-{secrets.token_hex(8)}"


def _on_threads(n_jobs: int, function: Callable[..., Any], *arguments: Any) -> Any:
    with use_threads(n_jobs):
        return function(*arguments, silent)


def _itself(value: Any) -> Any:
    return value
