"""A hint to the processor, for kernels that wait on memory."""

from llvmlite import ir
from numba import types

from embedlens.numerics.simd.lanes import INT, primitive


@primitive(lambda array, at: types.none)
def prefetch(builder: ir.IRBuilder, array: ir.Value, at: ir.Value) -> None:
    """Start bringing array.flat[at] into cache. Any array will do, and `at` may lie outside it."""
    address = builder.bitcast(builder.gep(array, [at]), ir.IntType(8).as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [address.type, INT, INT, INT])
    intrinsic = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
    builder.call(intrinsic, [address, INT(0), INT(3), INT(1)])  # to read, to keep, as data
