"""Scalar quantisation: a row as one byte a column, whose products cost a quarter of float32's or less.

A coded row is an int32 array: its bytes, four to a word, and then three more words (`EXTRA_WORDS`).
Each byte is round(value / step) + 64, from 1 to 127, so it reads the same signed or unsigned and no
instruction saturates. The products are exact integers, and so the same on every processor.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from embedlens.numerics.jit import CPU_FEATURES, kernel
from embedlens.numerics.simd.lanes import INT, shuffle
from embedlens.numerics.threads import map_tiles

EXTRA_WORDS = 3  # the row's share of what the bias adds to a product; its step; its squared length
MOST_COLUMNS = 2**17  # a product must fit in int32

_LEVELS = 63
_BIAS = 64
_LEAST_STEPS = 12  # a squared distance of this many steps is uncertain by 7%


def encode(points: np.ndarray) -> np.ndarray:
    """Code float32 rows, each with a step of its own."""
    n_words = -(-points.shape[1] // 4)
    codes = np.empty((len(points), n_words + EXTRA_WORDS), np.int32)
    map_tiles(_encode, len(points), 2048, points, codes.view(np.uint8), codes, codes.view(np.float32))
    return codes


def is_resolved(codes: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Whether each row's distance is well above what rounding does to it: 0.4 × step × √columns."""
    steps, columns = codes.view(np.float32)[:, -2], 4 * (codes.shape[1] - EXTRA_WORDS)
    return distances >= steps * max(_LEAST_STEPS, np.sqrt(columns))


def add_byte_products(builder: ir.IRBuilder, sums: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    """Emit sums + the inner products of the four bytes in each lane, by the processor's best instruction."""
    if "+avx512vnni" in CPU_FEATURES:
        return _call(builder, "llvm.x86.avx512.vpdpbusd.512", sums.type, sums, left, right)
    if "+avx2" in CPU_FEATURES:
        return _in_registers(builder, 8, _avx2_products, sums, left, right)
    if "+dotprod" in CPU_FEATURES:
        return _in_registers(builder, 4, _neon_products, sums, left, right)
    return _portable_products(builder, sums, left, right)


def _avx2_products(builder: ir.IRBuilder, sums: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    if "+avxvnni" in CPU_FEATURES:
        return _call(builder, "llvm.x86.avx512.vpdpbusd.256", sums.type, sums, left, right)
    shorts = ir.VectorType(ir.IntType(16), 16)
    pairs = _call(builder, "llvm.x86.avx2.pmadd.ub.sw", shorts, _bytes(builder, left), _bytes(builder, right))
    return builder.add(sums, _call(builder, "llvm.x86.avx2.pmadd.wd", sums.type, pairs, shorts([1] * 16)))


def _neon_products(builder: ir.IRBuilder, sums: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    name = "llvm.aarch64.neon.udot.v4i32.v16i8"
    return _call(builder, name, sums.type, sums, _bytes(builder, left), _bytes(builder, right))


def _portable_products(builder: ir.IRBuilder, sums: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    """In 16-bit lanes, which every vector unit can multiply."""
    shorts = ir.VectorType(ir.IntType(16), 2 * sums.type.count)
    left, right = builder.bitcast(left, shorts), builder.bitcast(right, shorts)
    low, eight = shorts([0xFF] * shorts.count), shorts([8] * shorts.count)
    even = builder.mul(builder.and_(left, low), builder.and_(right, low))
    odd = builder.mul(builder.lshr(left, eight), builder.lshr(right, eight))
    pairs = builder.bitcast(builder.add(even, odd), sums.type)
    first = builder.and_(pairs, sums.type([0xFFFF] * sums.type.count))
    return builder.add(sums, builder.add(first, builder.lshr(pairs, sums.type([16] * sums.type.count))))


def _in_registers(builder: ir.IRBuilder, lanes: int, emit: Any, *values: ir.Value) -> ir.Value:
    """Apply an instruction that takes `lanes` lanes to longer vectors."""
    count = values[0].type.count
    if count == lanes:
        return emit(builder, *values)
    halves = [
        _in_registers(builder, lanes, emit, *(shuffle(builder, value, half) for value in values))
        for half in (range(count // 2), range(count // 2, count))
    ]
    return builder.shuffle_vector(*halves, ir.VectorType(INT, count)(list(range(count))))


def _bytes(builder: ir.IRBuilder, words: ir.Value) -> ir.Value:
    return builder.bitcast(words, ir.VectorType(ir.IntType(8), 4 * words.type.count))


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@kernel
def _encode(
    start: int, stop: int, points: np.ndarray, as_bytes: np.ndarray, words: np.ndarray, floats: np.ndarray
) -> None:
    columns, n_words = points.shape[1], words.shape[1] - EXTRA_WORDS
    for row in range(np.uint64(start), np.uint64(stop)):
        bits = np.int32(0)  # magnitudes order as their bits, whose maximum vectorises
        for column in range(columns):
            bits = max(bits, np.float32(abs(points[row, column])).view(np.int32))
        step = np.float32(max(float(np.int32(bits).view(np.float32)) / _LEVELS, 1e-30))
        words[row, n_words - 1] = _BIAS * 0x01010101  # columns beyond the last are 0
        total, squares, per_step = np.int32(0), np.int32(0), np.float32(1) / step
        for column in range(columns):
            level = np.int32(np.rint(points[row, column] * per_step))
            as_bytes[row, column] = level + _BIAS
            total, squares = np.int32(total + level), np.int32(squares + level * level)
        words[row, n_words] = _BIAS * total + 2 * n_words * _BIAS * _BIAS
        floats[row, n_words + 1] = step
        floats[row, n_words + 2] = np.float32(squares) * step * step
