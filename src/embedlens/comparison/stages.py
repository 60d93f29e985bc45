"""Running a stage: its progress, its time, and resuming after it."""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from embedlens.numerics.progress import Progress, silent
from embedlens.results import Checkpoints, digest

Result = TypeVar("Result")

_TICKS = 1000  # of a stage's progress
_UNFINISHED = 990  # the most that it reaches before its end


class Stages:
    """Stages may run side by side. When one fails or is interrupted, the others stop at their next report."""

    def __init__(self, progress: Progress = silent, checkpoints: Checkpoints | None = None) -> None:
        self.progress = progress
        self.checkpoints = checkpoints or Checkpoints()
        self.seconds: dict[str, float] = {}
        self._ticks: dict[str, list[int]] = {}
        self._failure: BaseException | None = None
        self._lock = threading.Lock()

    def run(
        self,
        title: str,
        compute: Callable[[Progress], Result],
        *,
        key: Any = None,
        part: int = 0,
        n_parts: int = 1,
        in_steps: bool = False,
    ) -> Result:
        """`key` holds all that the result depends on; without one, the result is not kept.

        A stage `in_steps` counts each of its steps from 0, under the name "title · step".
        """
        began, ticks = time.perf_counter(), self._ticks.setdefault(title, [0] * n_parts)

        def report(name: str, reached: int) -> None:
            if self._failure is not None:
                raise self._failure
            with self._lock:
                ticks[part] = reached
                self.progress(name, sum(ticks), n_parts * _TICKS)

        def progress(step: str, done: int, total: int) -> None:
            report(f"{title} · {step.lower()}" if in_steps else title, done * _UNFINISHED // max(1, total))

        try:
            report(title, 0)
            name = None if key is None or self.checkpoints.folder is None else digest(title, key)
            if (result := self.checkpoints.get(name)) is None:
                self.checkpoints.put(name, result := compute(progress))
            report(title, _TICKS)
        except BaseException as error:
            self._failure = error
            raise
        with self._lock:
            self.seconds[title] = self.seconds.get(title, 0) + time.perf_counter() - began
        return result
