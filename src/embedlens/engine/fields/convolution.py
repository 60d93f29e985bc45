"""Convolving a grid with an even kernel, with no wrap-around, sixteen lines at a time.

A line of n real values is transformed at the frequencies (k + ¼) / n. What wraps around then lands in the
imaginary part, which is dropped, so nothing is padded. A library's FFT takes several times as long here, and
t-SNE of a few thousand cells does little else.
"""

from functools import lru_cache

import numpy as np
import scipy.fft

from embedlens.engine.workers import share, tiled
from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.simd import (
    WIDTH,
    Lanes,
    aligned_empty,
    first_half,
    load,
    second_half,
    stack,
    store,
    transpose,
)

_PAIR, _BLOCK = 2 * WIDTH, WIDTH * WIDTH  # floats in a complex value of sixteen lines, and in a square
_SIN_THIRD = float(np.sin(2 * np.pi / 3))
_COS_1, _COS_2 = np.cos(2 * np.pi / 5 * np.array([1, 2])).tolist()
_SIN_1, _SIN_2 = np.sin(2 * np.pi / 5 * np.array([1, 2])).tolist()


def fitting_size(least: int) -> int:
    """A side that a grid may have: sixteen times a product of 2, 3 and 5."""
    return WIDTH * scipy.fft.next_fast_len(-(-least // WIDTH), real=True)


def spectrum_of(quarter: np.ndarray) -> np.ndarray:
    """What `Convolution.run` multiplies by, from the kernel's value at each offset within the grid."""
    rows, columns = quarter.shape
    along_x, along_y = (np.minimum(2 * np.arange(n), 2 * (n - np.arange(n)) - 1) for n in quarter.shape)
    values = scipy.fft.dctn(quarter, type=3)[along_x][:, along_y] / quarter.size
    values = values.reshape(-1, WIDTH // 2, columns).transpose(0, 2, 1)
    spectrum = aligned_empty((2 * rows // WIDTH, columns, WIDTH))
    # The sign conjugates the columns' transforms, as `_backward` needs.
    spectrum[..., ::2], spectrum[..., 1::2] = values, -values
    return spectrum


class Convolution:
    """Fill `grid`, then call `run`. Its arrays serve any number of runs."""

    def __init__(self, shape: tuple[int, int]) -> None:
        rows, columns = shape
        self.grid, self.turned = aligned_empty(shape), aligned_empty((2 * rows // WIDTH, columns, WIDTH))
        # A row for each strip, of which a tile uses only its first.
        self.column_work = aligned_empty((columns // WIDTH, 2 * rows * _PAIR))
        self.row_work = aligned_empty((len(self.turned), 2 * columns * _PAIR))

    def run(self, spectrum: np.ndarray) -> None:
        """Convolve the grid in place."""
        rows, columns = self.grid.shape
        by_column = 0, len(self.column_work), self.turned, self.grid, _roots(rows), self.column_work
        share(_transform_columns, *by_column)
        share(_filter_rows, 0, len(self.turned), self.turned, spectrum, _roots(columns), self.row_work)
        share(_restore_columns, *by_column)


@lru_cache(64)
def _roots(n: int) -> np.ndarray:
    """The real and imaginary parts of the 4n-th roots of unity."""
    return np.exp(-0.5j * np.pi / n * np.arange(4 * n)).astype(np.complex64).view(np.float32).reshape(-1, 2)


@tiled(1)
def _transform_columns(
    start: int, stop: int, turned: np.ndarray, grid: np.ndarray, roots: np.ndarray, works: np.ndarray
) -> None:
    """A strip of `turned` has the real and imaginary parts of eight frequencies as its sixteen lines."""
    work = works[start]
    for strip in range(start, stop):
        at = _forward(grid, strip * WIDTH, grid.shape[1], roots, work)
        for block in range(len(turned)):
            transpose(work, at + block * _BLOCK, turned, block * grid.shape[1] * WIDTH + strip * _BLOCK)


@tiled(1)
def _filter_rows(
    start: int, stop: int, turned: np.ndarray, spectrum: np.ndarray, roots: np.ndarray, works: np.ndarray
) -> None:
    n = turned.shape[1]
    work = works[start]
    for strip in range(start, stop):
        at = _forward(turned, strip * n * WIDTH, WIDTH, roots, work)
        for k in range(n):
            gain = load(spectrum, (strip * n + k) * WIDTH)
            store(work, at + k * _PAIR, _complex(work, at + k * _PAIR) * stack(gain, gain * -1.0))
        _backward(work, at, roots, turned, strip * n * WIDTH, WIDTH)


@tiled(1)
def _restore_columns(
    start: int, stop: int, turned: np.ndarray, grid: np.ndarray, roots: np.ndarray, works: np.ndarray
) -> None:
    work = works[start]
    for strip in range(start, stop):
        for block in range(len(turned)):
            transpose(turned, block * grid.shape[1] * WIDTH + strip * _BLOCK, work, block * _BLOCK)
        _backward(work, np.int64(0), roots, grid, strip * WIDTH, grid.shape[1])


@inline
def _forward(lines: np.ndarray, first: int, step: int, roots: np.ndarray, work: np.ndarray) -> int:
    """Transform sixteen real lines into `work`, and return where."""
    for j in range(len(roots) // 4):
        values = load(lines, first + j * step)
        store(work, j * _PAIR, stack(values * roots[j, 0], values * roots[j, 1]))
    return _fft(work, np.int64(0), roots)


@inline
def _backward(work: np.ndarray, at: int, roots: np.ndarray, lines: np.ndarray, first: int, step: int) -> None:
    """Undo `_forward`, up to a factor, given the conjugate of its result."""
    at = _fft(work, at, roots)
    for j in range(len(roots) // 4):
        real, imaginary = load(work, at + j * _PAIR), load(work, at + j * _PAIR + WIDTH)
        store(lines, first + j * step, real * roots[j, 0] - imaginary * roots[j, 1])


@kernel
def _fft(work: np.ndarray, source: int, roots: np.ndarray) -> int:
    """Stockham's transform of the half of `work` at `source`. Returns the half that holds the result."""
    half = len(work) // 2
    left, done = len(roots) // 4, 1
    while left > 1:
        radix = 4 if left % 4 == 0 else 2 if left % 2 == 0 else 3 if left % 3 == 0 else 5
        left //= radix
        apart, out = half // radix, done * _PAIR
        for group in range(left):
            turn = 4 * group * done
            for line in range(0, out, _PAIR):
                at, to = source + group * out + line, half - source + radix * group * out + line
                _butterfly(work, at, apart, to, out, radix, roots, turn)
        source, done = half - source, done * radix
    return source


@inline
def _butterfly(
    work: np.ndarray, at: int, apart: int, to: int, out: int, radix: int, roots: np.ndarray, turn: int
) -> None:
    """The transform of `radix` values, whose k-th result is multiplied by roots[k × turn]."""
    a, b = _complex(work, at), _complex(work, at + apart)
    if radix == 2:
        store(work, to, a + b)
        _store_turned(work, to + out, a - b, roots, turn)
        return
    c = _complex(work, at + 2 * apart)
    if radix == 3:
        store(work, to, a + b + c)
        middle, side = a - (b + c) * 0.5, _times_i(b - c) * _SIN_THIRD
        _store_turned(work, to + out, middle - side, roots, turn)
        _store_turned(work, to + 2 * out, middle + side, roots, 2 * turn)
        return
    d = _complex(work, at + 3 * apart)
    if radix == 4:
        even, odd, middle, side = a + c, b + d, a - c, _times_i(b - d)
        store(work, to, even + odd)
        _store_turned(work, to + out, middle - side, roots, turn)
        _store_turned(work, to + 2 * out, even - odd, roots, 2 * turn)
        _store_turned(work, to + 3 * out, middle + side, roots, 3 * turn)
        return
    e = _complex(work, at + 4 * apart)
    outer, inner, outer_gap, inner_gap = b + e, c + d, _times_i(b - e), _times_i(c - d)
    store(work, to, a + outer + inner)
    middle, side = a + outer * _COS_1 + inner * _COS_2, outer_gap * _SIN_1 + inner_gap * _SIN_2
    _store_turned(work, to + out, middle - side, roots, turn)
    _store_turned(work, to + 4 * out, middle + side, roots, 4 * turn)
    middle, side = a + outer * _COS_2 + inner * _COS_1, outer_gap * _SIN_2 - inner_gap * _SIN_1
    _store_turned(work, to + 2 * out, middle - side, roots, 2 * turn)
    _store_turned(work, to + 3 * out, middle + side, roots, 3 * turn)


@inline
def _complex(work: np.ndarray, at: int) -> Lanes:
    return stack(load(work, at), load(work, at + WIDTH))


@inline
def _times_i(z: Lanes) -> Lanes:
    return stack(second_half(z) * -1.0, first_half(z))


@inline
def _store_turned(work: np.ndarray, at: int, z: Lanes, roots: np.ndarray, turn: int) -> None:
    store(work, at, z * roots[np.uint64(turn), 0] + _times_i(z) * roots[np.uint64(turn), 1])
