"""Barnes-Hut for one or three dimensions: a far group of cells acts as one, from its centre."""

import numpy as np

from embedlens.engine.fields.exact import repel
from embedlens.numerics.jit import kernel
from embedlens.numerics.simd import (
    WIDTH,
    at_most,
    dot,
    gather_points,
    repeat_point,
    scatter_add_points,
    splat,
)
from embedlens.numerics.threads import map_tiles

_BITS = 16  # of each coordinate in a cell's position along the Z-order curve
_LEAF = 12
_FAR = 48.0  # squared distance over a group's variance along an axis: an opening angle of 0.5 for a full cube


class Tree:
    """Evaluates at the sources themselves, sixteen close ones at a time."""

    def __init__(self, axes: tuple[int, ...]) -> None:
        self.axes = axes

    def build(self, sources: np.ndarray) -> None:
        low, high = sources.min(), sources.max()
        steps = ((sources - low) * ((2**_BITS - 1) / max(high - low, 1e-30))).astype(np.int64)
        codes = np.empty(len(sources), np.int64)
        _interleave(steps, codes)
        order = np.argsort(codes)
        self.sorted = sources.take(order, axis=0)
        self.order = np.pad(order, (0, -len(order) % WIDTH), constant_values=len(order)).astype(np.int32)
        ranges = np.empty((2 * len(sources), 2), np.int64)
        first, last = ranges[: _split(codes[order], np.empty((len(sources), 2), np.int64), ranges)].T
        wide = self.sorted.astype(np.float64)
        running = np.pad(np.column_stack([wide, np.einsum("ij,ij->i", wide, wide)]), ((1, 0), (0, 0))).cumsum(
            axis=0
        )
        means = (running[last] - running[first]) / (last - first)[:, None]
        centres = means[:, :-1]
        near = _FAR / len(self.axes) * (means[:, -1] - np.einsum("ij,ij->i", centres, centres))
        after = np.searchsorted(first, last)  # nodes are in depth-first order
        self.nodes = first.copy(), last.copy(), after, centres.astype(np.float32), near.astype(np.float32)

    def evaluate(self, targets: np.ndarray, pushes: np.ndarray, potentials: np.ndarray) -> None:
        pushes.fill(0)
        potentials.fill(0)
        map_tiles(
            _walk,
            len(targets),
            1024,
            targets,
            self.order,
            self.sorted,
            *self.nodes,
            self.axes,
            pushes,
            potentials,
        )


@kernel
def _interleave(steps: np.ndarray, codes: np.ndarray) -> None:
    for row in range(len(steps)):
        code = 0
        for axis in range(steps.shape[1]):
            for bit in range(_BITS):
                code |= (steps[row, axis] >> bit & 1) << (bit * steps.shape[1] + axis)
        codes[row] = code


@kernel
def _split(codes: np.ndarray, stack: np.ndarray, ranges: np.ndarray) -> int:
    """Cut runs of sorted codes at their highest differing bit. Returns the number of nodes."""
    stack[0, 0], stack[0, 1] = 0, len(codes)
    depth, count = 1, 0
    while depth:
        depth -= 1
        first, last = stack[depth, 0], stack[depth, 1]
        ranges[count, 0], ranges[count, 1] = first, last
        count += 1
        if last - first <= _LEAF or codes[first] == codes[last - 1]:
            continue
        low, high = first, last - 1
        while high - low > 1:
            middle = (low + high) // 2
            if codes[middle] ^ codes[first] < codes[middle] ^ codes[last - 1]:
                low = middle
            else:
                high = middle
        stack[depth, 0], stack[depth + 1, 0], stack[depth + 1, 1] = high, first, high
        depth += 2
    return count


@kernel
def _walk(
    start: int,
    stop: int,
    targets: np.ndarray,
    order: np.ndarray,
    sources: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    after: np.ndarray,
    centres: np.ndarray,
    near: np.ndarray,
    axes: tuple[int, ...],
    pushes: np.ndarray,
    potentials: np.ndarray,
) -> None:
    for at in range(start, stop, WIDTH):
        cells = gather_points(targets, order, at, axes)
        push, potential = cells * 0, splat(0.0)
        node = 0
        while node < len(first):
            gap = cells - repeat_point(centres, node, axes)
            if not at_most(dot(gap, gap), near[node]):
                push, potential = repel(gap, np.float64(last[node] - first[node]), push, potential)
                node = after[node]
                continue
            if after[node] == node + 1:
                for source in range(first[node], last[node]):
                    push, potential = repel(cells - repeat_point(sources, source, axes), 1.0, push, potential)
            node += 1
        scatter_add_points(pushes, order, at, push)
        scatter_add_points(potentials, order, at, potential)
