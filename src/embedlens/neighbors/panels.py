"""Rows stored sixteen abreast, so that distances to all sixteen stay in registers.

Everything here takes float32 rows, or int32 rows from `codes.encode`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from embedlens.neighbors.codes import EXTRA_WORDS, add_byte_products
from embedlens.numerics.jit import CPU_FEATURES, kernel
from embedlens.numerics.simd import WIDTH, aligned_empty, store
from embedlens.numerics.simd.lanes import FLOAT, STRICT, LanesType, widen
from embedlens.numerics.threads import map_tiles

QUAD = 4  # rows measured against a panel at once: enough to keep the multipliers busy

_FLOATS = ir.VectorType(FLOAT, WIDTH)
_FUSE = ("contract", "nsz")


def pack(points: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """points[slots] as panels × columns × WIDTH. A slot of −1 is NaN, which passes no comparison."""
    panels = aligned_empty((-(-len(slots) // WIDTH), points.shape[1], WIDTH))
    map_tiles(pack_panels, len(panels), 512, points.view(np.float32), slots.astype(np.int32), panels)
    return panels.view(points.dtype)


def all_distances(points: np.ndarray, panels: np.ndarray) -> np.ndarray:
    """Squared distances from each point to every slot of the panels."""
    distances = np.empty((len(points) + QUAD, len(panels) * WIDTH), np.float32)
    _fill_distances(points, panels, distances)
    return distances[: len(points)]


def nearest_centres(points: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each point, the nearest of the centres and its squared distance."""
    # Repeating the last centre fills the panels, and never wins a tie.
    panels = pack(centres, np.arange(-(-len(centres) // WIDTH) * WIDTH).clip(max=len(centres) - 1))
    nearest, squared = np.empty(len(points), np.int32), np.empty(len(points), np.float32)

    def assign(start: int, stop: int) -> None:
        distances = all_distances(points[start:stop], panels)
        nearest[start:stop] = distances.argmin(axis=1)
        squared[start:stop] = distances[np.arange(stop - start), nearest[start:stop]]

    map_tiles(assign, len(points), int(np.clip(2**17 // len(centres), 32, 1024)))
    return nearest, squared


@kernel
def pack_panels(start: int, stop: int, points: np.ndarray, slots: np.ndarray, panels: np.ndarray) -> None:
    for slot in range(start * WIDTH, stop * WIDTH):
        row = slots[slot] if slot < len(slots) else -1
        for column in range(points.shape[1]):
            value = points[row, column] if row >= 0 else np.float32(np.nan)
            panels[slot // WIDTH, column, slot % WIDTH] = value


@kernel
def _fill_distances(points: np.ndarray, panels: np.ndarray, out: np.ndarray) -> None:
    last, width = len(points) - 1, out.shape[1]
    for panel in range(len(panels)):
        for row in range(0, len(points), QUAD):
            b, c, d = min(row + 1, last), min(row + 2, last), min(row + 3, last)
            distances = quad_distances(points, row, b, c, d, panels, panel)
            for member in range(QUAD):
                store(out, (row + member) * width + panel * WIDTH, distances[member])


def _quad_distances(_: Any, points: Any, a: Any, b: Any, c: Any, d: Any, panels: Any, panel: Any) -> Any:
    """Squared distances from the four points a, b, c and d to one panel, as four `Lanes`."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        rows = context.make_array(points)(context, builder, values[0])
        width = builder.extract_value(rows.shape, 1)
        element = context.get_data_type(points.dtype)
        data = context.make_array(panels)(context, builder, values[5]).data
        columns = builder.bitcast(data, ir.VectorType(element, WIDTH).as_pointer())
        quad = [builder.gep(rows.data, [builder.mul(row, width)]) for row in values[1:5]]
        measure = _between_floats if points.dtype == types.float32 else _between_codes
        distances = measure(builder, quad, builder.gep(columns, [builder.mul(values[6], width)]), width)
        return context.make_tuple(builder, signature.return_type, distances)

    if points.layout != "C" or panels.layout != "C" or points.dtype != panels.dtype:
        return None
    return types.UniTuple(LanesType(), QUAD)(points, *[types.int64] * QUAD, panels, types.int64), emit


quad_distances: Callable[..., Any] = intrinsic(_quad_distances)


def _between_floats(builder: ir.IRBuilder, quad: list[ir.Value], panel: ir.Value, width: ir.Value) -> list:
    """Differences, unlike the usual ‖x‖² − 2x·y + ‖y‖², keep float32's relative precision at any distance."""

    def add_square(builder: ir.IRBuilder, sums: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
        gap = builder.fsub(left, right, flags=_FUSE)
        return builder.fadd(sums, builder.fmul(gap, gap, flags=_FUSE), flags=_FUSE)

    halves = _sum_over_columns(builder, add_square, quad, panel, width)
    return [builder.fadd(even, odd, flags=STRICT) for even, odd in halves]


def _between_codes(builder: ir.IRBuilder, quad: list[ir.Value], panel: ir.Value, width: ir.Value) -> list:
    n_words = builder.sub(width, width.type(EXTRA_WORDS))
    extras = [builder.add(n_words, width.type(at)) for at in range(EXTRA_WORDS)]

    def unpacked(pointer: ir.Value) -> tuple[ir.Value, ir.Value, ir.Value]:
        bias, step, square = (_lanes_at(builder, pointer, column) for column in extras)
        return bias, builder.bitcast(step, _FLOATS), builder.bitcast(square, _FLOATS)

    halves = _sum_over_columns(builder, add_byte_products, quad, panel, n_words)
    biases, steps, squares = unpacked(panel)
    distances = []
    for row, (even, odd) in zip(quad, halves, strict=True):
        bias, step, square = unpacked(row)
        levels = builder.sitofp(builder.sub(builder.add(even, odd), builder.add(bias, biases)), _FLOATS)
        product = builder.fmul(builder.fmul(step, steps, flags=STRICT), levels, flags=STRICT)
        twice = builder.fadd(product, product, flags=STRICT)
        squared = builder.fsub(builder.fadd(square, squares, flags=STRICT), twice, flags=STRICT)
        zero = _FLOATS(None)
        distances.append(builder.select(builder.fcmp_ordered("<", squared, zero), zero, squared))
    return distances


def _sum_over_columns(
    builder: ir.IRBuilder,
    add: Callable[..., ir.Value],
    quad: list[ir.Value],
    panel: ir.Value,
    count: ir.Value,
) -> list[tuple[ir.Value, ir.Value]]:
    """For each row, two partial sums. Where eight fit in registers, they hide the adders' latency."""
    number = count.type
    zero = ir.VectorType(quad[0].type.pointee, WIDTH)(None)
    even, odd = ([cgutils.alloca_once_value(builder, zero) for _ in quad] for _ in range(2))

    def add_column(sums: list[ir.Value], column: ir.Value) -> None:
        values = _lanes_at(builder, panel, column)
        for member, (row, total) in enumerate(zip(quad, sums, strict=True)):
            if member == QUAD // 2:  # starting all four at once would spill narrow registers
                builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)
            builder.store(add(builder, builder.load(total), values, _lanes_at(builder, row, column)), total)

    paired = builder.and_(count, number(-2)) if "+avx512f" in CPU_FEATURES else number(0)
    with cgutils.for_range_slice(builder, number(0), paired, number(2)) as (column, _):
        add_column(even, column)
        add_column(odd, builder.add(column, number(1)))
    with cgutils.for_range_slice(builder, paired, count, number(1)) as (column, _):
        add_column(even, column)
    return [(builder.load(first), builder.load(second)) for first, second in zip(even, odd, strict=True)]


def _lanes_at(builder: ir.IRBuilder, pointer: ir.Value, column: ir.Value) -> ir.Value:
    """A panel's column, or a row's value there in every lane."""
    value = builder.load(builder.gep(pointer, [column]), align=4)
    return value if isinstance(value.type, ir.VectorType) else widen(builder, value, WIDTH)
