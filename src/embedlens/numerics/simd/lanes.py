"""The vector type, and the means to define operations on it."""

from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from embedlens.numerics.jit import CPU_FEATURES

WIDTH = 16
HAS_WIDE_REGISTERS = "+avx512f" in CPU_FEATURES  # 32 of them, each a whole row
FLOAT, INT = ir.FloatType(), ir.IntType(32)
STRICT = ("nsz",)  # any flag stops numba from adding its own, which would allow reordering and fusing

Lanes = Any  # for annotations: the values exist only inside kernels


class LanesType(types.Type):
    """`rows` × WIDTH float32 values, row after row."""

    def __init__(self, rows: int = 1) -> None:
        self.rows = rows
        super().__init__(f"Lanes{rows}")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, ir.VectorType(FLOAT, WIDTH * stored_rows(lanes.rows)))


def stored_rows(rows: int) -> int:
    """The next power of two. LLVM splits such a vector into registers, and drops the rows that nothing reads.

    Other lengths are taken apart float by float, which is three times slower.
    """
    return 1 << (rows - 1).bit_length()


def shuffle(builder: ir.IRBuilder, vector: ir.Value, picks: Iterable[int]) -> ir.Value:
    picks = list(picks)
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(INT, len(picks)), picks))


def widen(builder: ir.IRBuilder, value: ir.Value, count: int) -> ir.Value:
    """Repeat a number or a shorter vector until it has `count` elements."""
    if not isinstance(value.type, ir.VectorType):
        value = builder.insert_element(ir.VectorType(value.type, 1)(ir.Undefined), value, INT(0))
    return shuffle(builder, value, (position % value.type.count for position in range(count)))


def widest(*operands: types.Type) -> LanesType | None:
    """The result type of an elementwise operation; None leaves plain numbers to numba."""
    rows = [operand.rows for operand in operands if isinstance(operand, LanesType)]
    return LanesType(max(rows)) if rows else None


def primitive(result: Callable[..., types.Type | None]) -> Callable[..., Callable[..., Any]]:
    """Make `emit(builder, *arguments)` callable from kernels as `emit(*arguments)`.

    `result` maps the arguments' types to the result's. Arrays arrive as pointers to their data, integers as
    int64, floats as float32, and tuples as their length. Vectors have their type's `rows`.
    """

    def define(emit: Callable[..., ir.Value | None]) -> Callable[..., Any]:
        type_callable(emit)(lambda context: result)
        lower_builtin(emit, types.VarArg(types.Any))(lowering(emit))
        return emit

    return define


def lowering(emit: Callable[..., ir.Value | None]) -> Callable[..., ir.Value]:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        def unwrap(kind: types.Type, value: ir.Value) -> Any:
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.BaseTuple):
                return len(kind)
            if isinstance(kind, LanesType):
                value.rows = kind.rows
            if isinstance(kind, types.Number):
                target = types.int64 if isinstance(kind, types.Integer) else types.float32
                return context.cast(builder, value, kind, target)
            return value

        emitted = emit(builder, *map(unwrap, signature.args, values))
        return context.get_dummy_value() if emitted is None else emitted

    return lower


@primitive(lambda: types.none)
def keep_order(builder: ir.IRBuilder) -> None:
    """No instruction; it stops the compiler from starting later work early and running out of registers."""
    builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)
