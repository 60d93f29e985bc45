"""Running a stage: its progress, its time, and resuming after it."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from embedlens.numerics.progress import Progress, silent
from embedlens.results import Checkpoints, digest

Result = TypeVar("Result")

_TICKS = 1000  # of a stage's progress
_UNFINISHED = 990  # the most that it reaches before its end


class Stages:
    def __init__(self, progress: Progress = silent, checkpoints: Checkpoints | None = None) -> None:
        self.progress = progress
        self.checkpoints = checkpoints or Checkpoints()
        self.seconds: dict[str, float] = {}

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
        began = time.perf_counter()

        def progress(step: str, done: int, total: int) -> None:
            name = f"{title} · {step.lower()}" if in_steps and step else title
            self.progress(name, part * _TICKS + done * _UNFINISHED // max(1, total), n_parts * _TICKS)

        progress("", 0, 1)
        if key is None or self.checkpoints.folder is None:
            result = compute(progress)
        elif (result := self.checkpoints.get(name := digest(title, key))) is None:
            self.checkpoints.put(name, result := compute(progress))
        self.progress(title, (part + 1) * _TICKS, n_parts * _TICKS)
        self.seconds[title] = self.seconds.get(title, 0) + time.perf_counter() - began
        return result
