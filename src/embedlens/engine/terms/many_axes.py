"""Pair forces in four or more dimensions, compiled once for any number of them.

In up to three, sixteen cells fit in registers and each kernel is specialised. Here they lie on the stack, in
`tables[row, slot, lane]`. A lane is a cell, a slot is one partner of each cell, and a row is an axis of the
gaps to those partners. The innermost loops run over the slots, which do not wait for each other.
"""

import numpy as np

from embedlens.engine.laws import TINY, Law, force_of
from embedlens.numerics.jit import inline
from embedlens.numerics.simd import (
    WIDTH,
    clip,
    first_half,
    gather_runs,
    load,
    load_rows,
    second_half,
    splat,
    stack,
    store,
)

# Slot 0 of an axis's row holds the cells, and slot 1 their summed forces. Two rows follow the axes.
_CELLS, _SUMS, _FIRST_GAP = range(3)
_CACHED_SLOTS = 400  # of all rows together, so that the tables stay in the first-level cache


@inline
def table_shape(dims: int) -> tuple[int, int, int]:
    """The rows and slots for `stack_tables`, and the even number of partners that they hold."""
    partners = 2 * min(max(_CACHED_SLOTS // (2 * dims + 4), 3), 12)
    return dims + 2, _FIRST_GAP + partners, partners


@inline
def begin_cell(tables: np.ndarray, lane: int, points: np.ndarray, row: int) -> None:
    for axis in range(points.shape[1]):
        tables[axis, _CELLS, lane], tables[axis, _SUMS, lane] = points[np.uint64(row), axis], 0


@inline
def finish_cell(tables: np.ndarray, lane: int, weight: float, forces: np.ndarray, row: int) -> None:
    for axis in range(forces.shape[1]):
        forces[np.uint64(row), axis] += np.float32(weight) * tables[axis, _SUMS, lane]


@inline
def meet_points(
    tables: np.ndarray, count: int, points: np.ndarray, indices: np.ndarray, weights: np.ndarray, first: int
) -> None:
    """The partners are points[indices[first:]], WIDTH for each of `count` slots."""
    dims, row_size = points.shape[1], tables.shape[1] * WIDTH
    for group in range(0, dims, 4):
        axis = min(group, dims - 4)  # four axes at a time; the last four may overlap
        for slot in range(count):
            others = gather_runs(points, indices, first + slot * WIDTH, dims, axis)
            low, high = first_half(others), second_half(others)
            rows = first_half(low), second_half(low), first_half(high), second_half(high)
            for step in range(4):
                at = (axis + step) * row_size
                store(tables, at + (_FIRST_GAP + slot) * WIDTH, load(tables, at) - rows[step])
    for slot in range(count):
        store(tables, dims * row_size + slot * WIDTH, load(weights, first + slot * WIDTH))


@inline
def meet_run(tables: np.ndarray, slot: int, by_axis: np.ndarray, first: int, is_one_point: bool) -> None:
    """One slot's partners, of weight 1, are by_axis[:, first : first + WIDTH], or all the first of those."""
    dims, row_size = len(by_axis), tables.shape[1] * WIDTH
    for axis in range(dims):
        at = axis * by_axis.shape[1] + first
        others = splat(by_axis[axis, np.uint64(first)]) if is_one_point else load(by_axis, at)
        store(tables, axis * row_size + (_FIRST_GAP + slot) * WIDTH, load(tables, axis * row_size) - others)
    store(tables, dims * row_size + slot * WIDTH, splat(1.0))


@inline
def add_forces(tables: np.ndarray, count: int, law: Law, limit: float | None) -> None:
    """Add the weighted forces of `count` slots to the sums, two slots at a time."""
    dims, row_size, two = len(tables) - 2, tables.shape[1] * WIDTH, stack(splat(0.0), splat(0.0))
    weights, coefficients = dims * row_size, (dims + 1) * row_size
    for at in range(0, count * WIDTH, 2 * WIDTH):
        d2 = two + TINY
        for axis in range(dims):
            gaps = load_rows(tables, axis * row_size + _FIRST_GAP * WIDTH + at, two)
            d2 += gaps * gaps
        store(tables, coefficients + at, d2)
    for at in range(coefficients, coefficients + count * WIDTH, 2 * WIDTH):
        store(tables, at, force_of(law, load_rows(tables, at, two)))
    for axis in range(dims):
        summed, row = two, axis * row_size
        for at in range(0, count * WIDTH, 2 * WIDTH):
            forces = load_rows(tables, row + _FIRST_GAP * WIDTH + at, two) * load_rows(
                tables, coefficients + at, two
            )
            if limit is not None:
                forces = clip(forces, limit)
            summed += forces * load_rows(tables, weights + at, two)
        at = row + _SUMS * WIDTH
        store(tables, at, load(tables, at) + (first_half(summed) + second_half(summed)))
