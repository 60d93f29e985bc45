"""The one float64 distance, summed in a fixed order: every kernel must agree on it to the last bit."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from embedlens.numerics.simd.lanes import INT, STRICT, shuffle

_LANES = 8
_DOUBLE = ir.DoubleType()


def _squared_distance(_: Any, left: Any, i: Any, right: Any, j: Any) -> Any:
    """Between left[i] and right[j] of C-ordered float matrices: the distance that settles every near-tie.

    Eight running sums, joined pairwise, and then the remaining columns: NumPy's order, up to 128 columns.
    """

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        arrays = [context.make_array(signature.args[at])(context, builder, values[at]) for at in (0, 2)]
        width = builder.extract_value(arrays[0].shape, 1)
        rows = [
            builder.gep(array.data, [builder.mul(row, width)])
            for array, row in zip(arrays, values[1::2], strict=True)
        ]
        elements = [context.get_data_type(kind.dtype) for kind in (left, right)]

        def add_squares(sums: ir.Value, start: ir.Value, stop: ir.Value) -> ir.Value:
            count, running = sums.type.count, cgutils.alloca_once_value(builder, sums)
            with cgutils.for_range_slice(builder, start, stop, width.type(count)) as (column, _):
                sides = []
                for row, element in zip(rows, elements, strict=True):
                    address = builder.bitcast(
                        builder.gep(row, [column]), ir.VectorType(element, count).as_pointer()
                    )
                    side = builder.load(address, align=4)
                    sides.append(side if element == _DOUBLE else builder.fpext(side, sums.type))
                gap = builder.fsub(*sides, flags=STRICT)
                builder.store(
                    builder.fadd(builder.load(running), builder.fmul(gap, gap, flags=STRICT), flags=STRICT),
                    running,
                )
            return builder.load(running)

        whole = builder.and_(width, width.type(-_LANES))
        sums = add_squares(ir.VectorType(_DOUBLE, _LANES)([0.0] * _LANES), width.type(0), whole)
        while (count := sums.type.count) > 1:
            sums = builder.fadd(
                *(shuffle(builder, sums, range(first, count, 2)) for first in (0, 1)), flags=STRICT
            )
        return builder.extract_element(add_squares(sums, whole, width), INT(0))

    if left.layout == right.layout == "C":
        return types.float64(left, types.int64, right, types.int64), emit
    return None


squared_distance: Callable[..., float] = intrinsic(_squared_distance)
