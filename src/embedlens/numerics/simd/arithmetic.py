"""Arithmetic, comparisons and sums of `Lanes`."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable
from numpy.polynomial import Chebyshev, Polynomial

from embedlens.numerics.simd.lanes import (
    FLOAT,
    INT,
    STRICT,
    WIDTH,
    LanesType,
    lowering,
    primitive,
    shuffle,
    widen,
    widest,
)

_FUSE = ("contract", "nsz")  # multiply-adds may fuse, but sums keep their order
_MANTISSA_BITS, _EXPONENT_BIAS = 23, 127


def _matched(builder: ir.IRBuilder, *values: ir.Value) -> list[ir.Value]:
    count = max(getattr(value.type, "count", 0) for value in values)
    floats = [
        builder.sitofp(value, FLOAT) if isinstance(value.type, ir.IntType) else value for value in values
    ]
    return [widen(builder, value, count or WIDTH) for value in floats]


def _filled(like: ir.Value, number: float, element: ir.Type = FLOAT) -> ir.Constant:
    return ir.Constant(ir.VectorType(element, like.type.count), [number] * like.type.count)


def _instruction(name: str) -> Callable[..., ir.Value]:
    return lambda builder, a, b: getattr(builder, name)(*_matched(builder, a, b), flags=_FUSE)


_add, _subtract, _multiply, _divide = map(_instruction, ("fadd", "fsub", "fmul", "fdiv"))


def _fit(function: Callable[..., Any], low: float, high: float, degree: int) -> Sequence[float]:
    """Coefficients, lowest first, of a near-minimax polynomial."""
    return (
        Chebyshev.interpolate(function, degree, (low, high))
        .convert(kind=Polynomial)
        .coef.astype(float)
        .tolist()
    )


def _polynomial(builder: ir.IRBuilder, x: ir.Value, coefficients: Sequence[float]) -> ir.Value:
    terms = [_filled(x, coefficient) for coefficient in reversed(coefficients)]
    return reduce(lambda value, term: _add(builder, _multiply(builder, value, x), term), terms)


def _exp2(builder: ir.IRBuilder, x: ir.Value, degree: int) -> ir.Value:
    """2**x for |x| ≤ 125: the whole part goes into the exponent's bits, the rest into a polynomial."""
    rounder = _filled(x, 1.5 * 2**_MANTISSA_BITS)  # adding it leaves round(x) in the lowest bits
    shifted = builder.fadd(x, rounder, flags=STRICT)
    rest = builder.fsub(x, builder.fsub(shifted, rounder, flags=STRICT), flags=STRICT)
    shift = _filled(x, _MANTISSA_BITS, INT)
    exponent = builder.shl(builder.bitcast(shifted, shift.type), shift)
    mantissa = builder.bitcast(_polynomial(builder, rest, _fit(np.exp2, -0.5, 0.5, degree)), shift.type)
    return builder.bitcast(builder.add(mantissa, exponent), x.type)


def _power(builder: ir.IRBuilder, x: ir.Value, exponent: ir.Value) -> ir.Value:
    """x**exponent for positive x, to about 0.1%: ample for a force, and several times faster than libm."""
    x, exponent = _matched(builder, x, exponent)
    bits = builder.bitcast(x, ir.VectorType(INT, x.type.count))
    whole = builder.sitofp(builder.lshr(bits, _filled(x, _MANTISSA_BITS, INT)), x.type)
    fraction = builder.and_(bits, _filled(x, 2**_MANTISSA_BITS - 1, INT))
    mantissa = builder.bitcast(
        builder.or_(fraction, _filled(x, _EXPONENT_BIAS << _MANTISSA_BITS, INT)), x.type
    )
    unbiased = _fit(lambda m: np.log2(m) - _EXPONENT_BIAS, 1, 2, 3)
    log2 = _add(builder, whole, _polynomial(builder, mantissa, unbiased))
    return _exp2(builder, clip(builder, _multiply(builder, log2, exponent), FLOAT(60)), 3)


def _overload(emit: Callable[..., ir.Value], *operators: Callable[..., Any]) -> None:
    for symbol in operators:
        type_callable(symbol)(lambda context: lambda a, b: widest(a, b))
        for operands in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
            lower_builtin(symbol, *operands)(lowering(emit))


_overload(_add, operator.add, operator.iadd)
_overload(_subtract, operator.sub, operator.isub)
_overload(_multiply, operator.mul, operator.imul)
_overload(_divide, operator.truediv, operator.itruediv)
_overload(_power, operator.pow)
type_callable(operator.neg)(lambda context: lambda x: widest(x))
lower_builtin(operator.neg, LanesType)(lowering(lambda builder, x: builder.fneg(x)))


@primitive(lambda number: LanesType())
def splat(builder: ir.IRBuilder, number: ir.Value) -> ir.Value:
    """One number in every lane."""
    return _matched(builder, number)[0]


@primitive(lambda a, b: LanesType(2 * a.rows))
def stack(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    """The rows of a, then those of b. Arithmetic on them runs in step, which hides its latency."""
    count = 2 * a.type.count
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(INT, count), list(range(count))))


@primitive(lambda x: LanesType(x.rows // 2))
def first_half(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    return shuffle(builder, x, range(x.type.count // 2))


@primitive(lambda x: LanesType(x.rows // 2))
def second_half(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    return shuffle(builder, x, range(x.type.count // 2, x.type.count))


@primitive(lambda a, b: widest(a, b))
def minimum(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    a, b = _matched(builder, a, b)
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@primitive(lambda a, b: widest(a, b))
def maximum(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    a, b = _matched(builder, a, b)
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@primitive(lambda x, limit: widest(x, limit))
def clip(builder: ir.IRBuilder, x: ir.Value, limit: ir.Value) -> ir.Value:
    """Limit each value to [−limit, limit]."""
    x, limit = _matched(builder, x, limit)
    return maximum(builder, minimum(builder, x, limit), builder.fneg(limit))


@primitive(lambda x: widest(x))
def exp2(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """2**x to float32's precision, with x limited to ±100."""
    return _exp2(builder, clip(builder, x, FLOAT(100)), 5)


@primitive(lambda a, b: LanesType())
def dot(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    """Lane by lane, the inner product of two sets of points."""
    rows = [range(row * WIDTH, (row + 1) * WIDTH) for row in range(max(a.rows, b.rows))]
    a, b = _matched(builder, a, b)
    products = [_multiply(builder, shuffle(builder, a, row), shuffle(builder, b, row)) for row in rows]
    return reduce(lambda left, right: _add(builder, left, right), products)


@primitive(lambda x: types.float32)
def total(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """The sum of one row's lanes."""
    while (half := x.type.count // 2) > 0:
        x = builder.fadd(
            shuffle(builder, x, range(half)), shuffle(builder, x, range(half, 2 * half)), flags=STRICT
        )
    return builder.extract_element(x, INT(0))


@primitive(lambda x, limit: types.int64)
def at_most(builder: ir.IRBuilder, x: ir.Value, limit: ir.Value) -> ir.Value:
    """A bit for each lane of one row, set where x ≤ limit. NaN sets none."""
    passed = builder.fcmp_ordered("<=", *_matched(builder, x, limit))
    return builder.zext(builder.bitcast(passed, ir.IntType(WIDTH)), ir.IntType(64))


@primitive(lambda bits: types.int64)
def lowest_bit(builder: ir.IRBuilder, bits: ir.Value) -> ir.Value:
    """The position of the lowest set bit. `bits &= bits - 1` then clears it."""
    return builder.cttz(bits, ir.IntType(1)(1))


@primitive(lambda bits: types.int64)
def count_bits(builder: ir.IRBuilder, bits: ir.Value) -> ir.Value:
    return builder.ctpop(bits)
