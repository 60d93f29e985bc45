"""The board: an int64 array on which one thread posts a kernel call, and from which all threads take tiles.

The poster takes tiles too, and waits only for those that another thread has begun. A worker that is late or
asleep therefore delays nothing.
"""

from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
import numpy as np

from embedlens.engine.workers.atomics import (
    addresses_of,
    atomic_add,
    atomic_exchange,
    atomic_load,
    atomic_store,
    call_tile,
    pause,
    yield_core,
)
from embedlens.numerics.jit import OPTIONS, inline, kernel

# The board's slots. _CALLS counts the posted calls, and is −1 once the board is closed. A flag for each tile
# follows _FIRST_FLAG: 1 until a thread takes it. The gaps keep busy slots on separate cache lines.
_N_THREADS, _CALLS = 0, 1
_FUNCTION, _ARGUMENTS, _START, _STOP, _TILE_SIZE, _N_TILES = range(2, 8)
_TILES_DONE, _FIRST_FLAG = 24, 40

_TILES_A_THREAD = 6  # so that a thread that finishes early can relieve the others
_PAUSES = 1000  # about 20 µs, after which a waiting thread offers its core to others
_PATIENCE = 2000  # rounds of waiting, after which a worker goes to sleep


def new_board(n_threads: int) -> np.ndarray:
    board = np.zeros(_FIRST_FLAG + _TILES_A_THREAD * n_threads, np.int64)
    board[_N_THREADS] = n_threads
    return board


def close_board(board: np.ndarray) -> None:
    board[_CALLS] = -1


def tiled(grain: int) -> Callable[[Callable[..., None]], Any]:
    """Compile `function(start, stop, ...)` as a kernel for `share`, which cuts it at multiples of `grain`.

    Tiles run at once and their size follows the number of threads, so no result may depend on the cut.
    """

    def decorate(function: Callable[..., None]) -> Any:
        body = numba.njit(function, no_cpython_wrapper=True, **OPTIONS)
        # A copy of `_post` under the function's own name and file, by which numba's disk cache knows it.
        own = function.__code__
        code = _post.__code__.replace(co_filename=own.co_filename, co_firstlineno=own.co_firstlineno)
        post = FunctionType(code, globals() | {"_BODY": body, "_GRAIN": grain}, function.__name__)
        post.__qualname__, post.__doc__, post.grain = function.__qualname__, function.__doc__, grain  # type: ignore[attr-defined]
        return kernel(post)

    return decorate


_BODY, _GRAIN = None, 1  # each copy of `_post` has its own


def _post(board: np.ndarray, start: int, stop: int, arguments: tuple[Any, ...]) -> None:
    function, packed = addresses_of(_BODY, arguments)
    _run(board, function, packed, start, stop, _GRAIN)


@inline
def _run(board: np.ndarray, function: int, arguments: int, start: int, stop: int, grain: int) -> None:
    if board[_N_THREADS] == 1 or stop - start <= grain:
        call_tile(function, start, stop, arguments)
        return
    size = grain * -((start - stop) // (grain * _TILES_A_THREAD * board[_N_THREADS]))  # rounded up
    n_tiles = -((start - stop) // size)
    board[_FUNCTION], board[_ARGUMENTS], board[_START], board[_STOP] = function, arguments, start, stop
    board[_TILE_SIZE], board[_N_TILES], board[_TILES_DONE] = size, n_tiles, 0
    for tile in range(n_tiles):
        atomic_store(board, _FIRST_FLAG + tile, 1)
    atomic_store(board, _CALLS, board[_CALLS] + 1)
    _take_tiles(board, np.int64(0))
    rounds = 0
    while atomic_load(board, _TILES_DONE) < n_tiles:
        rounds = _wait(rounds)


@kernel
def serve(board: np.ndarray, thread: int) -> bool:
    """Work until nothing has been posted for a while. Returns whether the board is still open."""
    seen = rounds = 0
    while rounds < _PATIENCE:
        calls = atomic_load(board, _CALLS)
        if calls < 0:
            return False
        if calls == seen:
            rounds = _wait(rounds)
        else:
            _take_tiles(board, thread)
            seen, rounds = calls, 0
    return True


@inline
def _take_tiles(board: np.ndarray, thread: int) -> None:
    """A thread begins at the same share of every call, whose cells are then still in its cache.

    The call is read only after a tile is taken, as until then it may give way to the next one.
    """
    n_tiles, done = atomic_load(board, _N_TILES), 0
    for step in range(n_tiles):
        tile = (thread * n_tiles // board[_N_THREADS] + step) % n_tiles
        if atomic_load(board, _FIRST_FLAG + tile) and atomic_exchange(board, _FIRST_FLAG + tile, 0):
            start = board[_START] + tile * board[_TILE_SIZE]
            call_tile(
                board[_FUNCTION], start, min(start + board[_TILE_SIZE], board[_STOP]), board[_ARGUMENTS]
            )
            done += 1
    if done:
        atomic_add(board, _TILES_DONE, done)


@inline
def _wait(rounds: int) -> int:
    if rounds < _PAUSES:
        pause()
    else:
        yield_core()
    return rounds + 1
