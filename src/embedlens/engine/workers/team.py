"""Starting, waking and stopping the workers of one optimisation."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from queue import SimpleQueue
from threading import Thread
from typing import Any

from embedlens.engine.workers.board import IS_BUSY, close_board, finish, new_board, post, serve


def side_threads(n_threads: int) -> int:
    """A third of them: about the share of an epoch that t-SNE's mesh or PaCMAP's ring takes."""
    return max(1, round(n_threads / 3))


class Team:
    """The threads of a `workers` block. Only the thread that entered the block may use it."""

    def __init__(self, n_threads: int) -> None:
        self.board = self._main_board = new_board(n_threads)
        self._side_board = new_board(side_threads(n_threads))
        self._side_job: Callable[[], None] | None = None
        self._asleep: list[int] = []
        self._wake_ups: SimpleQueue[None] = SimpleQueue()

    def run(self, kernel: Any, start: int, stop: int, arguments: tuple[Any, ...]) -> None:
        while self._asleep:
            self._asleep.pop()
            self._wake_ups.put(None)
        board = self.board
        kernel(board, arguments)
        try:
            has_side_job = self._side_job is not None
            if has_side_job:
                self._side_board[IS_BUSY] = 1
            post(board, start, stop)
            if has_side_job:
                self._run_side_job()
        finally:  # also on Ctrl-C, as workers may be using the arguments
            finish(board)

    def meanwhile(self, side_job: Callable[[], None], main_job: Callable[[], None]) -> None:
        """Run both. `side_job` gets a third of the threads, while the others run `main_job`'s first kernel.

        This suits a chain of short kernels whose data would otherwise keep moving between the cores' caches.
        """
        self._side_job = side_job
        main_job()
        self._run_side_job()

    def _run_side_job(self) -> None:
        job, self._side_job, self.board = self._side_job, None, self._side_board
        try:
            if job is not None:
                job()
        finally:
            self.board, self._side_board[IS_BUSY] = self._main_board, 0

    def work(self, thread: int) -> None:
        while serve(self._main_board, self._side_board, thread):
            self._asleep.append(thread)
            self._wake_ups.get()

    def close(self, n_workers: int) -> None:
        close_board(self._main_board)
        for _ in range(n_workers):
            self._wake_ups.put(None)


_team: ContextVar[Team | None] = ContextVar("team", default=None)


@contextmanager
def workers(n_threads: int) -> Iterator[Team]:
    """Within the block, this thread's calls of `share` run on `n_threads` threads, itself included."""
    team, started = Team(n_threads), []
    token = _team.set(team)
    try:
        for number in range(1, n_threads):
            thread = Thread(target=team.work, args=(number,), name="embedlens-worker", daemon=True)
            thread.start()
            started.append(thread)
        yield team
    finally:
        _team.reset(token)
        team.close(n_threads - 1)
        for thread in started:
            thread.join()


def share(kernel: Any, start: int, stop: int, *arguments: Any) -> None:
    """Run a `@tiled` kernel over range(start, stop), on the enclosing block's workers if there are any."""
    (_team.get() or Team(1)).run(kernel, start, stop, arguments)
