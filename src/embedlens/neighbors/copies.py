"""From the neighbours of distinct rows to those of all rows, so that copies never make a search quadratic."""

import numpy as np

from embedlens.neighbors.graph import Neighbors
from embedlens.numerics.distinct import Distinct
from embedlens.numerics.jit import kernel
from embedlens.numerics.simd import squared_distance
from embedlens.numerics.threads import map_tiles


def with_copies(
    among_distinct: Neighbors, exact: np.ndarray, distinct: Distinct, rows: np.ndarray | None, k: int
) -> Neighbors:
    """The k nearest others of `rows`, or of all rows.

    `among_distinct` has a line for each distinct value among those rows, in order and in distinct numbering.
    """
    rows = np.arange(len(exact)) if rows is None else np.asarray(rows, np.int64)
    lines = np.unique(distinct.inverse[rows], return_inverse=True)[1]
    next_copy = np.full(len(exact), -1, np.int32)
    by_value = np.argsort(distinct.inverse, kind="stable")
    same = distinct.inverse[by_value[1:]] == distinct.inverse[by_value[:-1]]
    next_copy[by_value[:-1][same]] = by_value[1:][same]
    # Each row's own value comes first, at distance 0.
    originals = distinct.first.astype(np.int32)[
        np.column_stack([distinct.inverse[rows], among_distinct.indices[lines]])
    ]
    distances = np.column_stack([np.zeros(len(rows), np.float32), among_distinct.distances[lines]])
    result = Neighbors(
        np.empty((len(rows), k), np.int32),
        np.empty((len(rows), k), np.float32),
        among_distinct.recall,
        among_distinct.exact,
    )
    map_tiles(
        _expand,
        len(rows),
        2048,
        rows,
        exact,
        next_copy,
        originals,
        distances,
        result.indices,
        result.distances,
    )
    return result


@kernel
def _expand(
    start: int,
    stop: int,
    rows: np.ndarray,
    exact: np.ndarray,
    next_copy: np.ndarray,
    heads: np.ndarray,
    distances: np.ndarray,
    out_indices: np.ndarray,
    out_distances: np.ndarray,
) -> None:
    """Merge the chains of copies; `heads` is used up. Chains at exactly equal distance interleave by row."""
    width, k = heads.shape[1], out_indices.shape[1]
    for line in range(start, stop):
        row, filled, first = rows[line], 0, 0
        while filled < k:
            end = first + 1
            while (
                end < width
                and distances[line, end] == distances[line, first]
                and squared_distance(exact, row, exact, heads[line, end])
                == squared_distance(exact, row, exact, heads[line, first])
            ):
                end += 1
            while filled < k:
                lowest = -1
                for chain in range(first, end):
                    if heads[line, chain] >= 0 and (lowest < 0 or heads[line, chain] < heads[line, lowest]):
                        lowest = chain
                if lowest < 0:
                    break
                out_indices[line, filled], out_distances[line, filled] = (
                    heads[line, lowest],
                    distances[line, first],
                )
                filled += heads[line, lowest] != row
                heads[line, lowest] = next_copy[heads[line, lowest]]
            first = end
