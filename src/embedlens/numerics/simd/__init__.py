"""Sixteen floats at a time, for kernels.

A `Lanes` value takes +, −, * and / like a float, and ** if it is positive, so a formula written once runs on
floats, on NumPy arrays and in vector registers. It has one row for plain numbers and one row an axis for
points; a single row is repeated to match. LLVM lowers it to whatever the processor offers, so no loop depends
on being auto-vectorised. The functions here can be called from kernels only.
"""

from embedlens.numerics.simd.arithmetic import (
    at_most,
    clip,
    count_bits,
    dot,
    exp2,
    first_half,
    lowest_bit,
    maximum,
    minimum,
    second_half,
    splat,
    stack,
    total,
)
from embedlens.numerics.simd.distance import squared_distance
from embedlens.numerics.simd.lanes import HAS_WIDE_REGISTERS, WIDTH, Lanes, LanesType, keep_order
from embedlens.numerics.simd.memory import (
    add_points,
    add_run,
    aligned_empty,
    equal_bits,
    gather_points,
    gather_runs,
    load,
    load_points,
    load_rows,
    prefetch,
    reload,
    repeat_point,
    scatter_add_points,
    spill,
    stack_tables,
    store,
    store_points,
    transpose,
)

__all__ = [
    "HAS_WIDE_REGISTERS",
    "WIDTH",
    "Lanes",
    "LanesType",
    "add_points",
    "add_run",
    "aligned_empty",
    "at_most",
    "clip",
    "count_bits",
    "dot",
    "equal_bits",
    "exp2",
    "first_half",
    "gather_points",
    "gather_runs",
    "keep_order",
    "load",
    "load_points",
    "load_rows",
    "lowest_bit",
    "maximum",
    "minimum",
    "prefetch",
    "reload",
    "repeat_point",
    "scatter_add_points",
    "second_half",
    "spill",
    "splat",
    "squared_distance",
    "stack",
    "stack_tables",
    "store",
    "store_points",
    "total",
    "transpose",
]
