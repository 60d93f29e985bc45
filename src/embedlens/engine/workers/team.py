"""Starting, waking and stopping the workers of one optimisation."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from queue import SimpleQueue
from threading import Thread
from typing import Any

from embedlens.engine.workers.board import close_board, new_board, serve


class _Team:
    def __init__(self, n_threads: int) -> None:
        self.board = new_board(n_threads)
        self.asleep: list[int] = []
        self.wake_ups: SimpleQueue[None] = SimpleQueue()

    def work(self, thread: int) -> None:
        while serve(self.board, thread):
            self.asleep.append(thread)
            self.wake_ups.get()


_ALONE = _Team(1)  # nothing is written to a board of one thread, so everybody can use this one
_team: ContextVar[_Team] = ContextVar("team", default=_ALONE)


@contextmanager
def workers(n_threads: int) -> Iterator[None]:
    """Within the block, this thread's calls of `share` run on `n_threads` threads, itself included."""
    team, started = _Team(n_threads), []
    token = _team.set(team)
    try:
        for number in range(1, n_threads):
            thread = Thread(target=team.work, args=(number,), name="embedlens-worker", daemon=True)
            thread.start()
            started.append(thread)
        yield
    finally:
        _team.reset(token)
        close_board(team.board)
        for _ in range(1, n_threads):
            team.wake_ups.put(None)
        for thread in started:
            thread.join()


def share(kernel: Any, start: int, stop: int, *arguments: Any) -> None:
    """Run a `@tiled` kernel over range(start, stop), on the enclosing block's workers if there are any."""
    team = _team.get()
    while team.asleep:
        team.asleep.pop()
        team.wake_ups.put(None)
    kernel(team.board, start, stop, arguments)
