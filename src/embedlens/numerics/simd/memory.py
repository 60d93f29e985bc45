"""Moving `Lanes` to and from C-ordered float32 arrays. Nothing here checks bounds.

`axes` is any tuple with one entry an axis: its length is part of its type, so a kernel that takes one is
specialised on the number of dimensions.
"""

import math
from collections.abc import Sequence

import numpy as np
from llvmlite import ir
from numba import float32, types
from numba.core import cgutils

from embedlens.numerics.simd.lanes import FLOAT, INT, WIDTH, LanesType, primitive, shuffle

_INDEX = ir.IntType(64)
# Where to put each gathered pair so that splitting x from y moves nothing between halves of a register.
_PAIR_SLOTS = (0, 1, 4, 5, 2, 3, 6, 7, 8, 9, 12, 13, 10, 11, 14, 15)


def aligned_empty(shape: tuple[int, ...]) -> np.ndarray:
    """A float32 array in which no `Lanes` straddles two cache lines. Call it from Python."""
    size = math.prod(shape)
    spare = np.empty(size + WIDTH, np.float32)
    first = -spare.ctypes.data // spare.itemsize % WIDTH
    return spare[first : first + size].reshape(shape)


def _if_float32(array: types.Type, result: types.Type) -> types.Type | None:
    return (
        result if isinstance(array, types.Array) and array.dtype == float32 and array.layout == "C" else None
    )


def _address(builder: ir.IRBuilder, data: ir.Value, row: ir.Value, stride: int, kind: ir.Type) -> ir.Value:
    return builder.bitcast(builder.gep(data, [builder.mul(row, _INDEX(stride))]), kind.as_pointer())


def _by_axis(builder: ir.IRBuilder, points: ir.Value, slots: Sequence[int] = range(WIDTH)) -> ir.Value:
    """Behind a fence, or LLVM moves this shuffle past later arithmetic, where it costs three times over."""
    dims = points.type.count // WIDTH
    rows = shuffle(builder, points, (slot * dims + axis for axis in range(dims) for slot in slots))
    name, kind = f"llvm.arithmetic.fence.v{rows.type.count}f32", ir.FunctionType(rows.type, [rows.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [rows])


def _by_point(builder: ir.IRBuilder, values: ir.Value) -> ir.Value:
    dims = values.type.count // WIDTH
    return shuffle(builder, values, (axis * WIDTH + lane for lane in range(WIDTH) for axis in range(dims)))


def _index(builder: ir.IRBuilder, indices: ir.Value, at: ir.Value, lane: int) -> ir.Value:
    return builder.zext(builder.load(builder.gep(indices, [builder.add(at, _INDEX(lane))])), _INDEX)


def _add_at(builder: ir.IRBuilder, data: ir.Value, row: ir.Value, dims: int, values: ir.Value) -> None:
    address = _address(builder, data, row, dims, values.type)
    builder.store(builder.fadd(builder.load(address, align=4), values), address, align=4)


@primitive(lambda array, at: _if_float32(array, LanesType()))
def load(builder: ir.IRBuilder, array: ir.Value, at: ir.Value) -> ir.Value:
    """array.flat[at : at + WIDTH]"""
    return builder.load(_address(builder, array, at, 1, ir.VectorType(FLOAT, WIDTH)), align=4)


@primitive(lambda array, at, values: _if_float32(array, types.none))
def store(builder: ir.IRBuilder, array: ir.Value, at: ir.Value, values: ir.Value) -> None:
    """array.flat[at : at + WIDTH] = values"""
    builder.store(values, _address(builder, array, at, 1, values.type), align=4)


@primitive(lambda points, row, axes: _if_float32(points, LanesType(len(axes))))
def load_points(builder: ir.IRBuilder, points: ir.Value, row: ir.Value, dims: int) -> ir.Value:
    """points[row : row + WIDTH]"""
    address = _address(builder, points, row, dims, ir.VectorType(FLOAT, WIDTH * dims))
    return _by_axis(builder, builder.load(address, align=4))


@primitive(lambda points, row, axes: _if_float32(points, LanesType(len(axes))))
def repeat_point(builder: ir.IRBuilder, points: ir.Value, row: ir.Value, dims: int) -> ir.Value:
    """points[row] in every lane"""
    point = builder.load(_address(builder, points, row, dims, ir.VectorType(FLOAT, dims)), align=4)
    return shuffle(builder, point, (axis for axis in range(dims) for _ in range(WIDTH)))


def _gather(
    builder: ir.IRBuilder, data: ir.Value, indices: ir.Value, at: ir.Value, dims: int, stride: int
) -> ir.Value:
    word, words = (ir.DoubleType(), dims // 2) if dims % 2 == 0 else (FLOAT, dims)  # two axes in one load
    gathered = ir.VectorType(word, WIDTH * words)(ir.Undefined)
    slots = _PAIR_SLOTS if dims == 2 else range(WIDTH)
    for lane, slot in enumerate(slots):
        point = _address(builder, data, _index(builder, indices, at, lane), stride, word)
        for part in range(words):
            value = builder.load(builder.gep(point, [INT(part)]), align=4)
            gathered = builder.insert_element(gathered, value, INT(slot * words + part))
    return _by_axis(builder, builder.bitcast(gathered, ir.VectorType(FLOAT, WIDTH * dims)), slots)


@primitive(lambda points, indices, at, axes: _if_float32(points, LanesType(len(axes))))
def gather_points(
    builder: ir.IRBuilder, points: ir.Value, indices: ir.Value, at: ir.Value, dims: int
) -> ir.Value:
    """points[indices.flat[at : at + WIDTH]], for 32-bit indices"""
    return _gather(builder, points, indices, at, dims, dims)


@primitive(lambda array, starts, at, axes: _if_float32(array, LanesType(len(axes))))
def gather_runs(
    builder: ir.IRBuilder, array: ir.Value, starts: ir.Value, at: ir.Value, dims: int
) -> ir.Value:
    """As points, the runs of array.flat that begin at starts.flat[at : at + WIDTH]"""
    return _gather(builder, array, starts, at, dims, 1)


@primitive(lambda points, row, values: _if_float32(points, types.none))
def store_points(builder: ir.IRBuilder, points: ir.Value, row: ir.Value, values: ir.Value) -> None:
    """points[row : row + WIDTH] = values"""
    address = _address(builder, points, row, values.type.count // WIDTH, values.type)
    builder.store(_by_point(builder, values), address, align=4)


@primitive(lambda points, row, values: _if_float32(points, types.none))
def add_points(builder: ir.IRBuilder, points: ir.Value, row: ir.Value, values: ir.Value) -> None:
    """points[row : row + WIDTH] += values"""
    _add_at(builder, points, row, values.type.count // WIDTH, _by_point(builder, values))


@primitive(lambda points, indices, at, values: _if_float32(points, types.none))
def scatter_add_points(
    builder: ir.IRBuilder, points: ir.Value, indices: ir.Value, at: ir.Value, values: ir.Value
) -> None:
    """points[indices.flat[at : at + WIDTH]] += values"""
    dims = values.type.count // WIDTH
    for lane in range(WIDTH):
        point = shuffle(builder, values, range(lane, WIDTH * dims, WIDTH))
        _add_at(builder, points, _index(builder, indices, at, lane), dims, point)


@primitive(lambda source, start, target, at: _if_float32(source, types.none))
def transpose(
    builder: ir.IRBuilder, source: ir.Value, start: ir.Value, target: ir.Value, at: ir.Value
) -> None:
    """target.flat[at:] = the transpose of the WIDTH × WIDTH square at source.flat[start:]"""
    offsets, half = [_INDEX(row * WIDTH) for row in range(WIDTH)], WIDTH // 2
    rows = [load(builder, source, builder.add(start, offset)) for offset in offsets]
    zips = [
        ir.VectorType(INT, WIDTH)([first + lane // 2 + lane % 2 * WIDTH for lane in range(WIDTH)])
        for first in (0, half)
    ]
    for _ in range(WIDTH.bit_length() - 1):
        rows = [
            builder.shuffle_vector(rows[row], rows[row + half], way) for row in range(half) for way in zips
        ]
    for row, offset in zip(rows, offsets, strict=True):
        store(builder, target, builder.add(at, offset), row)


@primitive(lambda array, at: types.none)
def prefetch(builder: ir.IRBuilder, array: ir.Value, at: ir.Value) -> None:
    """Start bringing array.flat[at] into cache. Any array will do, and `at` may lie outside it."""
    address = builder.bitcast(builder.gep(array, [at]), ir.IntType(8).as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [address.type, INT, INT, INT])
    intrinsic = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
    builder.call(intrinsic, [address, INT(0), INT(3), INT(1)])  # to read, to keep, as data


@primitive(lambda values: types.CPointer(float32))
def spill(builder: ir.IRBuilder, values: ir.Value) -> ir.Value:
    """A copy on the stack, in which each lane can be read and written by its number."""
    return builder.bitcast(cgutils.alloca_once_value(builder, values), FLOAT.as_pointer())


@primitive(lambda spilled, like: like)
def reload(builder: ir.IRBuilder, spilled: ir.Value, like: ir.Value) -> ir.Value:
    """The inverse of `spill`."""
    return builder.load(builder.bitcast(spilled, like.type.as_pointer()), align=4)
