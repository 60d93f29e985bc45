"""Moving `Lanes` to and from C-ordered float32 arrays. Nothing here checks bounds.

`axes` is any tuple with one entry an axis: its length is part of its type, so a kernel that takes one is
specialised on the number of dimensions.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import float32, types
from numba.core import cgutils
from numba.extending import intrinsic

from embedlens.numerics.simd.lanes import FLOAT, INT, WIDTH, LanesType, primitive, shuffle, stored_rows, widen

_INDEX = ir.IntType(64)
_RUN = ir.VectorType(FLOAT, 4)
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


def _stored_axes(dims: int) -> list[int]:
    """The axis in each stored row. The spare rows repeat the last."""
    return [min(row, dims - 1) for row in range(stored_rows(dims))]


def _by_axis(builder: ir.IRBuilder, points: ir.Value, slots: Sequence[int] = range(WIDTH)) -> ir.Value:
    """Behind a fence, or LLVM moves this shuffle past later arithmetic, where it costs three times over."""
    dims = points.type.count // WIDTH
    rows = shuffle(builder, points, (slot * dims + axis for axis in _stored_axes(dims) for slot in slots))
    name, kind = f"llvm.arithmetic.fence.v{rows.type.count}f32", ir.FunctionType(rows.type, [rows.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [rows])


def _by_point(builder: ir.IRBuilder, values: ir.Value) -> ir.Value:
    dims = values.rows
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
    return shuffle(builder, point, (axis for axis in _stored_axes(dims) for _ in range(WIDTH)))


@primitive(lambda points, indices, at, axes: _if_float32(points, LanesType(len(axes))))
def gather_points(
    builder: ir.IRBuilder, points: ir.Value, indices: ir.Value, at: ir.Value, dims: int
) -> ir.Value:
    """points[indices.flat[at : at + WIDTH]], for 32-bit indices"""
    indexed = [_index(builder, indices, at, lane) for lane in range(WIDTH)]
    if dims == 3:
        kind = ir.VectorType(FLOAT, 3)
        triples = [builder.load(_address(builder, points, row, 3, kind), align=4) for row in indexed]
        return _transposed(builder, [shuffle(builder, triple, _stored_axes(3)) for triple in triples])
    word, words = (ir.DoubleType(), dims // 2) if dims % 2 == 0 else (FLOAT, dims)  # two axes in one load
    gathered = ir.VectorType(word, WIDTH * words)(ir.Undefined)
    slots = _PAIR_SLOTS if dims == 2 else range(WIDTH)
    for row, slot in zip(indexed, slots, strict=True):
        point = _address(builder, points, row, dims, word)
        for part in range(words):
            value = builder.load(builder.gep(point, [INT(part)]), align=4)
            gathered = builder.insert_element(gathered, value, INT(slot * words + part))
    return _by_axis(builder, builder.bitcast(gathered, ir.VectorType(FLOAT, WIDTH * dims)), slots)


@primitive(lambda array, indices, at, stride, offset: _if_float32(array, LanesType(4)))
def gather_runs(
    builder: ir.IRBuilder,
    array: ir.Value,
    indices: ir.Value,
    at: ir.Value,
    stride: ir.Value,
    offset: ir.Value,
) -> ir.Value:
    """As points, the four floats at array.flat[index × stride + offset], for indices.flat[at : at + WIDTH]"""
    first = builder.gep(array, [offset])
    starts = (builder.mul(_index(builder, indices, at, lane), stride) for lane in range(WIDTH))
    return _transposed(
        builder, [builder.load(_address(builder, first, start, 1, _RUN), align=4) for start in starts]
    )


def _transposed(builder: ir.IRBuilder, runs: list[ir.Value]) -> ir.Value:
    """Sixteen runs of four as four rows: 4 × 4 transposes that move nothing between a register's quarters."""
    a, b, c, d = (_joined(builder, runs[lane::4]) for lane in range(4))

    def pick(left: ir.Value, right: ir.Value, *pattern: int) -> ir.Value:
        picks = [quarter + lane for quarter in range(0, WIDTH, 4) for lane in pattern]
        return builder.shuffle_vector(left, right, ir.VectorType(INT, WIDTH)(picks))

    rows = []
    for half in 0, 2:
        ab, cd = (pick(*pair, half, WIDTH + half, half + 1, WIDTH + half + 1) for pair in ((a, b), (c, d)))
        rows += [pick(ab, cd, 0, 1, WIDTH, WIDTH + 1), pick(ab, cd, 2, 3, WIDTH + 2, WIDTH + 3)]
    return _joined(builder, rows)


def _joined(builder: ir.IRBuilder, vectors: list[ir.Value]) -> ir.Value:
    """End to end. Their number is a power of two."""
    while len(vectors) > 1:
        count = 2 * vectors[0].type.count
        both = ir.VectorType(INT, count)(list(range(count)))
        vectors = [builder.shuffle_vector(*vectors[at : at + 2], both) for at in range(0, len(vectors), 2)]
    return vectors[0]


@primitive(lambda array, at, like: _if_float32(array, like))
def load_rows(builder: ir.IRBuilder, array: ir.Value, at: ir.Value, like: ir.Value) -> ir.Value:
    """As `load`, but as many rows as `like` has."""
    return builder.load(_address(builder, array, at, 1, like.type), align=4)


@primitive(lambda array, at, spilled, first: _if_float32(array, types.none))
def add_run(builder: ir.IRBuilder, array: ir.Value, at: ir.Value, spilled: ir.Value, first: ir.Value) -> None:
    """array.flat[at : at + 4] += spilled[first : first + 4]"""
    _add_at(builder, array, at, 1, builder.load(_address(builder, spilled, first, 1, _RUN), align=4))


@primitive(lambda points, row, values: _if_float32(points, types.none))
def store_points(builder: ir.IRBuilder, points: ir.Value, row: ir.Value, values: ir.Value) -> None:
    """points[row : row + WIDTH] = values"""
    by_point = _by_point(builder, values)
    builder.store(by_point, _address(builder, points, row, values.rows, by_point.type), align=4)


@primitive(lambda points, row, values: _if_float32(points, types.none))
def add_points(builder: ir.IRBuilder, points: ir.Value, row: ir.Value, values: ir.Value) -> None:
    """points[row : row + WIDTH] += values"""
    _add_at(builder, points, row, values.rows, _by_point(builder, values))


@primitive(lambda points, indices, at, values: _if_float32(points, types.none))
def scatter_add_points(
    builder: ir.IRBuilder, points: ir.Value, indices: ir.Value, at: ir.Value, values: ir.Value
) -> None:
    """points[indices.flat[at : at + WIDTH]] += values"""
    dims = values.rows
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


def _stack_tables(_: Any, count: Any, rows: Any) -> Any:
    """An empty float32 array of count × rows × WIDTH on the stack. It lasts until its caller returns."""
    kind = types.Array(float32, 3, "C")

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, sizes: list[ir.Value]) -> ir.Value:
        memory = builder.alloca(FLOAT, builder.mul(builder.mul(*sizes), _INDEX(WIDTH)))
        memory.align = row_bytes = 4 * WIDTH
        strides = builder.mul(sizes[1], _INDEX(row_bytes)), _INDEX(row_bytes), _INDEX(4)
        array = context.make_array(kind)(context, builder)
        shape = *sizes, _INDEX(WIDTH)
        context.populate_array(array, data=memory, shape=shape, strides=strides, itemsize=4, meminfo=None)
        return array._getvalue()

    return kind(types.int64, types.int64), emit


stack_tables: Callable[..., np.ndarray] = intrinsic(_stack_tables)


@primitive(lambda array, at, value: types.int64 if array.dtype == types.int32 else None)
def equal_bits(builder: ir.IRBuilder, array: ir.Value, at: ir.Value, value: ir.Value) -> ir.Value:
    """A bit for each of the int32 values array.flat[at : at + WIDTH], set where it equals `value`."""
    values = builder.load(_address(builder, array, at, 1, ir.VectorType(INT, WIDTH)), align=4)
    equal = builder.icmp_signed("==", values, widen(builder, builder.trunc(value, INT), WIDTH))
    return builder.zext(builder.bitcast(equal, ir.IntType(WIDTH)), _INDEX)
