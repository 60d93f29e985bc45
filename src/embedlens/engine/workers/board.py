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
    ARGUMENT_WORDS,
    atomic_add,
    atomic_exchange,
    atomic_load,
    atomic_store,
    call_tile,
    pause,
    store_call,
    yield_core,
)
from embedlens.numerics.jit import OPTIONS, inline, kernel
from embedlens.numerics.simd import aligned_empty

# The board's slots. _CALLS counts the posted calls, and is −1 once the board is closed. A flag for each tile
# follows _FIRST_FLAG: 1 until a thread takes it. The gaps keep busy slots on separate cache lines.
_N_THREADS, _CALLS, _FUNCTION, _START, _STOP, _TILE_SIZE, _N_TILES, IS_BUSY = range(8)
GRAIN_SIZE, _TILES_DONE, _ARGUMENTS = 8, 24, 40
_FIRST_FLAG = _ARGUMENTS + ARGUMENT_WORDS

_TILES_A_THREAD = 16  # so that a thread that finishes early can relieve the others
_PAUSES = 2000  # about 40 µs, after which a waiting thread offers its core to others
_PATIENCE = 4000  # rounds of waiting, after which a worker goes to sleep


def new_board(n_threads: int) -> np.ndarray:
    board = aligned_empty((2 * (_FIRST_FLAG + _TILES_A_THREAD * n_threads),)).view(np.int64)
    board[:] = 0
    board[_N_THREADS] = n_threads
    return board


def close_board(board: np.ndarray) -> None:
    board[_CALLS] = -1


def tiled(grain: int) -> Callable[[Callable[..., None]], Any]:
    """Compile `function(start, stop, ...)` as a kernel for `share`, which cuts it at multiples of `grain`.

    Tiles run at once and their size follows the number of threads, so no result may depend on the cut.
    Calling the decorated function only stores the call on a board.
    """

    def decorate(function: Callable[..., None]) -> Any:
        body = numba.njit(function, **OPTIONS | {"no_cpython_wrapper": True})
        # A copy of `_store_body` under the function's name and file, by which numba's disk cache knows it.
        own = function.__code__
        code = _store_body.__code__.replace(
            co_filename=own.co_filename, co_firstlineno=own.co_firstlineno, co_name=own.co_name
        )
        storer = FunctionType(code, globals() | {"_BODY": body, "_GRAIN": grain}, function.__name__)
        storer.__qualname__, storer.__doc__ = function.__qualname__, function.__doc__
        return kernel(storer)

    return decorate


_BODY, _GRAIN = None, 1  # each copy of `_store_body` has its own


def _store_body(board: np.ndarray, arguments: tuple[Any, ...]) -> None:
    board[_FUNCTION], board[GRAIN_SIZE] = store_call(_BODY, arguments, board, _ARGUMENTS), _GRAIN


@kernel
def post(board: np.ndarray, start: int, stop: int) -> None:
    """Offer the tiles of the stored call. The caller keeps its arguments alive, and then calls `finish`."""
    grain = board[GRAIN_SIZE]
    if board[_N_THREADS] == 1 or stop - start <= grain:
        call_tile(board[_FUNCTION], start, stop, board, _ARGUMENTS)
        return
    size = grain * -((start - stop) // (grain * _TILES_A_THREAD * board[_N_THREADS]))  # rounded up
    n_tiles = -((start - stop) // size)
    board[_START], board[_STOP] = start, stop
    board[_TILE_SIZE], board[_N_TILES], board[_TILES_DONE] = size, n_tiles, 0
    for tile in range(n_tiles):
        atomic_store(board, _FIRST_FLAG + tile, 1)
    atomic_store(board, _CALLS, board[_CALLS] + 1)


@kernel
def finish(board: np.ndarray) -> None:
    """Take what is left of the posted call, and wait for the rest."""
    _take_tiles(board, np.int64(0))
    rounds = 0
    while atomic_load(board, _TILES_DONE) < board[_N_TILES]:
        rounds = _wait(rounds)


@kernel
def serve(board: np.ndarray, side_board: np.ndarray, thread: int) -> bool:
    """Work until nothing has been posted for a while. Returns whether the board is still open.

    The threads that `side_board` counts serve only that board while its IS_BUSY slot is set.
    """
    is_on_side = thread < side_board[_N_THREADS]
    seen = seen_on_side = rounds = 0
    while rounds < _PATIENCE:
        calls, side_calls = atomic_load(board, _CALLS), atomic_load(side_board, _CALLS) if is_on_side else 0
        if calls < 0:
            return False
        if side_calls != seen_on_side:
            _take_tiles(side_board, thread)
            seen_on_side, rounds = side_calls, 0
        elif calls != seen and not (is_on_side and atomic_load(side_board, IS_BUSY)):
            _take_tiles(board, thread)
            seen, rounds = calls, 0
        else:
            rounds = _wait(rounds)
    return True


@inline
def _take_tiles(board: np.ndarray, thread: int) -> None:
    """A thread's own share of every call, whose cells are still in its cache; then the others', last first.

    The call is read only after a tile is taken, as until then it may give way to the next one.
    """
    n_tiles, done = atomic_load(board, _N_TILES), 0
    first, end = thread * n_tiles // board[_N_THREADS], (thread + 1) * n_tiles // board[_N_THREADS]
    for step in range(n_tiles):
        tile = first + step if first + step < end else (end - 1 - step) % n_tiles
        if atomic_load(board, _FIRST_FLAG + tile) and atomic_exchange(board, _FIRST_FLAG + tile, 0):
            start = board[_START] + tile * board[_TILE_SIZE]
            call_tile(
                board[_FUNCTION], start, min(start + board[_TILE_SIZE], board[_STOP]), board, _ARGUMENTS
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
