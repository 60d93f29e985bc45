"""Printing users' text as text, and showing a long job's progress."""

import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from rich import progress as bars
from rich.console import Console
from rich.text import Text

from embedlens.numerics.progress import Progress, silent

Result = TypeVar("Result")

# Control characters, and those that reverse the direction of the rest of the line.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def text(words: object, style: str = "") -> Text:
    r"""Words that a terminal shows and does not obey.

    >>> text("[red]\x1b[2J").plain
    '[red]\\x1b[2J'
    """
    return Text(_UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(words)), style)


def say(words: object, style: str = "", *, stderr: bool = False) -> None:
    """One message, left for the terminal to wrap so that paths and commands can be copied."""
    console(stderr=stderr).print(text(words, style), soft_wrap=True)


def watch(job: Callable[[Progress], Result], *, quiet: bool = False) -> Result:
    """Run `job(progress)` under progress bars; in a log, under one line a stage."""
    screen = console(stderr=True)
    if quiet or not screen.is_terminal:
        return _interruptible(job, silent if quiet else _Log())
    columns = (
        bars.SpinnerColumn(finished_text=Text("✓", "green")),
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        _TimeColumn(),
    )
    with bars.Progress(*columns, console=screen, transient=True, refresh_per_second=5) as display:
        return _interruptible(job, _Bars(display))


def busy(title: str, *, quiet: bool = False) -> AbstractContextManager[object]:
    """A spinner, for work that must stay on this thread to clean up after Ctrl-C."""
    screen = console(stderr=True)
    return screen.status(title) if screen.is_terminal and not quiet else nullcontext()


def _interruptible(job: Callable[[Progress], Result], progress: Progress) -> Result:
    """The job gets a thread, so that Ctrl-C never waits for a kernel or the compiler to return."""
    outcome: Future[Result] = Future()

    def work() -> None:
        try:
            outcome.set_result(job(progress))
        except BaseException as error:
            outcome.set_exception(error)

    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    while worker.is_alive():
        worker.join(0.1)  # a signal that another thread received does not end an open wait
    return outcome.result()


class _Log:
    def __init__(self) -> None:
        self._seen: set[str] = set()

    def __call__(self, stage: str, done: int, total: int) -> None:
        if (title := _title(stage)) not in self._seen:
            self._seen.add(title)
            say(f"{title} ...", stderr=True)


class _Bars:
    """A bar for each title. It starts again, with a new estimate of the time left, at each step."""

    def __init__(self, display: bars.Progress) -> None:
        self._display = display
        self._tasks: dict[str, bars.Task] = {}
        self._lock = threading.Lock()

    def __call__(self, stage: str, done: int, total: int) -> None:
        name, now = text(stage).plain, time.monotonic()
        with self._lock:
            if (title := _title(stage)) not in self._tasks:
                self._display.add_task(name, total=total, began=now, latest=now)
                self._tasks[title] = self._display.tasks[-1]
            task = self._tasks[title]
            if name != task.description or done < task.completed:
                self._display.reset(task.id)
            self._display.update(task.id, description=name, completed=done, total=total, latest=now)


def _title(stage: str) -> str:
    return stage.partition(" · ")[0]


class _TimeColumn(bars.ProgressColumn):
    """Time taken and, once it can be estimated, time left."""

    def render(self, task: bars.Task) -> Text:
        until = task.fields["latest"] if task.finished else time.monotonic()
        left = f", {duration(task.time_remaining)} left" if task.time_remaining else ""
        return Text(duration(until - task.fields["began"]), "dim") + Text(left)


def duration(seconds: float) -> str:
    """
    >>> duration(3.14), duration(200)
    ('3.1 s', '3 min 20 s')
    """
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{seconds:.{1 if seconds < 10 else 0}f} s"
