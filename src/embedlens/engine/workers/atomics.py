"""What kernels need to cooperate: atomic access to int64 arrays, waiting, and calls through an address."""

import os
import platform
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from embedlens.errors import InputError
from embedlens.numerics.simd.lanes import INT, primitive

ARGUMENT_WORDS = 512  # the room that a stored call needs

_WORD = ir.IntType(64)
_TILE_FUNCTION = ir.FunctionType(ir.VoidType(), [_WORD, _WORD, _WORD.as_pointer()])  # start, stop, arguments


@primitive(lambda array, at: types.int64)
def atomic_load(builder: ir.IRBuilder, array: ir.Value, at: ir.Value) -> ir.Value:
    return builder.load_atomic(builder.gep(array, [at]), "acquire", 8)


@primitive(lambda array, at, value: types.none)
def atomic_store(builder: ir.IRBuilder, array: ir.Value, at: ir.Value, value: ir.Value) -> None:
    """A thread that loads this value also sees everything that was written before it."""
    builder.store_atomic(value, builder.gep(array, [at]), "release", 8)


@primitive(lambda array, at, value: types.int64)
def atomic_add(builder: ir.IRBuilder, array: ir.Value, at: ir.Value, value: ir.Value) -> ir.Value:
    return builder.atomic_rmw("add", builder.gep(array, [at]), value, "acq_rel")


@primitive(lambda array, at, value: types.int64)
def atomic_exchange(builder: ir.IRBuilder, array: ir.Value, at: ir.Value, value: ir.Value) -> ir.Value:
    """Returns the value that was there."""
    return builder.atomic_rmw("xchg", builder.gep(array, [at]), value, "acq_rel")


@primitive(lambda: types.none)
def pause(builder: ir.IRBuilder) -> None:
    """Idle for some tens of cycles, leaving the core's units to its other hardware thread."""
    machine = platform.machine().lower()
    if machine in ("x86_64", "amd64"):
        _call(builder, "llvm.x86.sse2.pause", ir.VoidType())
    elif machine in ("aarch64", "arm64"):
        _call(builder, "llvm.aarch64.isb", ir.VoidType(), INT(15))


@primitive(lambda: types.none)
def yield_core(builder: ir.IRBuilder) -> None:
    """Let a thread that waits for this core run."""
    if hasattr(os, "sched_yield"):
        _call(builder, "sched_yield", INT)


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> None:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@primitive(lambda function, start, stop, array, at: types.none)
def call_tile(
    builder: ir.IRBuilder, function: ir.Value, start: ir.Value, stop: ir.Value, array: ir.Value, at: ir.Value
) -> None:
    """Run a tile of the call that `store_call` left at array[at:]."""
    builder.call(
        builder.inttoptr(function, _TILE_FUNCTION.as_pointer()), [start, stop, builder.gep(array, [at])]
    )


def _store_call(typing: Any, body: Any, arguments: Any, array: Any, at: Any) -> Any:
    """Copy the arguments to array[at:], and return the address of a function that calls `body` with them.

    Of an array argument only the address and shape are copied.
    """
    call = typing.resolve_function_type(body, (types.int64, types.int64, *arguments), {})

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        compiled, packed = body.dispatcher.overloads[call.args], values[1].type.as_pointer()
        if context.get_abi_sizeof(values[1].type) > 8 * ARGUMENT_WORDS:
            raise InputError("A force law has too many fields. A few hundred numbers fit.")
        context.add_linking_libs([compiled.library])
        target = builder.gep(context.make_array(array)(context, builder, values[2]).data, [values[3]])
        builder.store(values[1], builder.bitcast(target, packed))
        function = ir.Function(builder.module, _TILE_FUNCTION, builder.module.get_unique_name("run_tile"))
        function.linkage = "internal"
        inside = ir.IRBuilder(function.append_basic_block())
        start, stop, source = function.args
        unpacked = cgutils.unpack_tuple(inside, inside.load(inside.bitcast(source, packed)))
        context.call_internal_no_propagate(inside, compiled.fndesc, call, [start, stop, *unpacked])
        inside.ret_void()
        return builder.ptrtoint(function, _WORD)

    return types.int64(body, arguments, array, types.int64), emit


store_call: Callable[..., int] = intrinsic(_store_call)
