"""The one runner of comparisons and studies: it shows progress, times stages and resumes after them.

It is also the only place where a result is cached. Stages themselves are functions of their arguments.
"""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from embedlens.comparison.executors import Executor, LocalExecutor, Task, executor_for
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.threads import use_threads
from embedlens.results import Checkpoints, digest

_TICKS = 1000  # of a task's progress
_UNFINISHED = 990  # the most that it reaches before its end


class Runner:
    """Tasks may run side by side. When one fails or is interrupted, the others stop at their next report."""

    def __init__(
        self,
        progress: Progress = silent,
        checkpoints: Checkpoints | None = None,
        executor: Executor | None = None,
    ) -> None:
        self.progress = progress
        self.checkpoints = checkpoints or Checkpoints()
        self.executor = executor or LocalExecutor()
        self.seconds: dict[str, float] = {}
        self._failure: BaseException | None = None
        self._lock = threading.Lock()

    def under(self, heading: str) -> "Runner":
        """A runner with the same checkpoints and executor, whose stages are shown as "heading: title"."""

        def progress(stage: str, done: int, total: int) -> None:
            self.progress(f"{heading}: {stage}", done, total)

        return Runner(progress, self.checkpoints, self.executor)

    def run(
        self,
        title: str,
        function: Callable[..., Any],
        *arguments: Any,
        key: Any = None,
        in_steps: bool = False,
    ) -> Any:
        """`function(*arguments, progress)` in this process. `Task` explains the rest."""
        return self._run_on(LocalExecutor(), [Task(title, function, arguments, key, in_steps)], False)[0]

    def run_all(self, tasks: Sequence[Task], *, side_by_side: bool = False) -> list[Any]:
        """Tasks on the executor. `side_by_side` gives each one thread, which suits small or serial ones."""
        return self._run_on(self.executor, tasks, side_by_side)

    def has_kept(self, title: str, key: Any) -> bool:
        return self.checkpoints.has(self._checkpoint_name(title, key))

    def _checkpoint_name(self, title: str, key: Any) -> str | None:
        return None if key is None or self.checkpoints.folder is None else digest(title, key)

    def _run_on(self, executor: Executor, tasks: Sequence[Task], side_by_side: bool) -> list[Any]:
        names = [self._checkpoint_name(task.title, task.key) for task in tasks]
        results = [self.checkpoints.get(name) for name in names]
        waiting = [place for place, result in enumerate(results) if result is None]
        ticks = [0 if result is None else _TICKS for result in results]
        began: dict[int, float] = {}

        def report(place: int, stage: str, reached: int) -> None:
            """Tasks with one title share one bar."""
            if self._failure is not None:
                raise self._failure
            with self._lock:
                began.setdefault(place, time.perf_counter())
                ticks[place] = reached
                shared = [
                    tick for tick, task in zip(ticks, tasks, strict=True) if task.title == tasks[place].title
                ]
                self.progress(stage, sum(shared), len(shared) * _TICKS)

        def on_progress(number: int, step: str, done: int, total: int) -> None:
            task = tasks[waiting[number]]
            stage = f"{task.title} · {step.lower()}" if task.in_steps and step else task.title
            report(waiting[number], stage, done * _UNFINISHED // max(1, total))

        def on_result(number: int, result: Any) -> None:
            place = waiting[number]
            results[place], title = result, tasks[place].title
            self.checkpoints.put(names[place], result)
            report(place, title, _TICKS)
            with self._lock:
                self.seconds[title] = self.seconds.get(title, 0) + time.perf_counter() - began[place]

        executor.execute(
            [tasks[place] for place in waiting], side_by_side, on_progress, on_result, self._stop
        )
        return results

    def _stop(self, error: BaseException) -> None:
        self._failure = error


@contextmanager
def open_runner(options: Mapping[str, Any]) -> Iterator[Runner]:
    """A runner with the threads, cluster, checkpoints and progress that the options ask for."""
    resume, n_jobs = options.get("resume"), options.get("n_jobs")
    checkpoints = resume if isinstance(resume, Checkpoints) else Checkpoints(resume)
    with use_threads(n_jobs), executor_for(options.get("scheduler"), n_jobs) as executor:
        yield Runner(options.get("progress") or silent, checkpoints, executor)
