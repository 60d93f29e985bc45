"""Pair forces in four or more dimensions, compiled once for any number of them.

In up to three, sixteen cells fit in registers and each kernel is specialised. Here they lie on the stack, as
tables with a row for each axis and a lane for each cell, and the kernels loop over the rows.
"""

import numpy as np

from embedlens.engine.laws import TINY, Law, force_of
from embedlens.numerics.jit import inline
from embedlens.numerics.simd import (
    WIDTH,
    Lanes,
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

N_TABLES = 4
CELLS, GAPS, OTHER_GAPS, SUMS = range(N_TABLES)


@inline
def begin_cell(tables: np.ndarray, lane: int, points: np.ndarray, row: int) -> None:
    for axis in range(points.shape[1]):
        tables[CELLS, axis, lane], tables[SUMS, axis, lane] = points[row, axis], 0


@inline
def finish_cell(tables: np.ndarray, lane: int, weight: float, forces: np.ndarray, row: int) -> None:
    for axis in range(forces.shape[1]):
        forces[row, axis] += np.float32(weight) * tables[SUMS, axis, lane]


@inline
def gaps_to_points(tables: np.ndarray, gaps: int, points: np.ndarray, indices: np.ndarray, at: int) -> None:
    """From the cells to points[indices[at : at + WIDTH]], four axes at a time; the last four may overlap."""
    dims = points.shape[1]
    for axis in range(0, dims, 4):
        first = min(axis, dims - 4)
        others = gather_runs(points, indices, at, dims, first)
        store(tables[gaps], first * WIDTH, load_rows(tables[CELLS], first * WIDTH, others) - others)


@inline
def gaps_to_run(tables: np.ndarray, gaps: int, by_axis: np.ndarray, at: int, is_one_point: bool) -> None:
    """From the cells to the points by_axis[:, at : at + WIDTH], or all of them to the first of those."""
    for axis in range(len(by_axis)):
        others = splat(by_axis[axis, at]) if is_one_point else load(by_axis[axis], at)
        store(tables[gaps], axis * WIDTH, load(tables[CELLS], axis * WIDTH) - others)


@inline
def add_two_forces(
    tables: np.ndarray, dims: int, weight: Lanes, other_weight: Lanes, law: Law, limit: float | None
) -> None:
    """Add the weighted forces of both tables of gaps to the sums."""
    gaps, other_gaps, sums = tables[GAPS], tables[OTHER_GAPS], tables[SUMS]
    d2 = stack(splat(TINY), splat(TINY))
    for at in range(0, dims * WIDTH, WIDTH):
        both = stack(load(gaps, at), load(other_gaps, at))
        d2 += both * both
    coefficients, weights = force_of(law, d2), stack(splat(weight), splat(other_weight))
    for at in range(0, dims * WIDTH, WIDTH):
        forces = stack(load(gaps, at), load(other_gaps, at)) * coefficients
        if limit is not None:
            forces = clip(forces, limit)
        forces *= weights
        store(sums, at, load(sums, at) + (first_half(forces) + second_half(forces)))
