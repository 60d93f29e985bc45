"""Barnes-Hut in up to three dimensions: a far group of cells acts as one, from its centre of mass."""

from typing import NamedTuple

import numpy as np

from embedlens.engine.workers import share, tiled
from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.simd import (
    WIDTH,
    Lanes,
    at_most,
    dot,
    gather_points,
    repeat_point,
    scatter_add_points,
    splat,
)

_BITS = 16  # of each coordinate in a cell's Morton code
_LEAF = 12
_COULOMB_SOFTENING = 1e-6  # a cell meets itself at distance 0


class _Nodes(NamedTuple):
    """In depth-first order. A node holds the sorted cells first[node] to last[node]."""

    first: np.ndarray
    last: np.ndarray
    after: np.ndarray  # the next node that is not inside it
    centres: np.ndarray
    masses: np.ndarray
    near: np.ndarray  # the squared distance within which it must be opened


class Tree:
    """Sums t-SNE's repulsion at the sources themselves, sixteen close ones at a time.

    With `masses`, it sums ForceAtlas2's instead: mass / distance. A node is opened when its width over its
    distance exceeds `theta`.
    """

    def __init__(self, axes: tuple[int, ...], masses: np.ndarray | None = None, theta: float = 0.5) -> None:
        self.axes, self.masses, self.theta = axes, masses, theta

    def build(self, sources: np.ndarray) -> None:
        n, dims = sources.shape
        low, high = float(sources.min()), float(sources.max())
        codes = np.empty(n, np.int64)
        share(_morton_codes, 0, n, sources, low, (2**_BITS - 1) / max(high - low, 1e-30), self.axes, codes)
        order = np.argsort(codes)
        self.order = np.append(order, np.full(-n % WIDTH, n)).astype(np.int32)
        self.sorted = sources.take(order, axis=0)
        self.sorted_masses = np.ones(n, np.float32) if self.masses is None else self.masses.take(order)
        ranges = np.empty((3, 2 * n), np.int64)
        count = _split(codes.take(order), np.empty((_BITS * dims + 2, 2), np.int64), ranges[0], ranges[1])
        first, last, after = ranges[:, :count]
        centres, (masses, near) = np.empty((count, dims), np.float32), np.empty((2, count), np.float32)
        self.nodes = _Nodes(first, last, after, centres, masses, near)
        opening = 12 / (dims * self.theta**2)  # a full cube's variance along an axis is its width² / 12
        _summarize(self.sorted, self.sorted_masses, opening, np.zeros((count, dims + 2)), self.nodes)

    def evaluate(self, targets: np.ndarray, pushes: np.ndarray, potentials: np.ndarray) -> None:
        pushes.fill(0)
        potentials.fill(0)
        sources = self.order, self.sorted, self.sorted_masses, self.nodes, self.masses is not None
        share(_walk, 0, len(targets), targets, *sources, self.axes, pushes, potentials)


@tiled(512)
def _morton_codes(
    start: int,
    stop: int,
    points: np.ndarray,
    low: float,
    per_unit: float,
    axes: tuple[int, ...],
    codes: np.ndarray,
) -> None:
    for row in range(start, stop):
        code = np.int64(0)
        for axis in range(len(axes)):
            step = np.int64((points[row, axis] - low) * per_unit)
            for bit in range(_BITS):
                code |= (step >> bit & 1) << (bit * len(axes) + axis)
        codes[row] = code


@kernel
def _split(codes: np.ndarray, stack: np.ndarray, firsts: np.ndarray, lasts: np.ndarray) -> int:
    """Cut runs of sorted codes at their highest differing bit. Returns the number of nodes."""
    stack[0, 0], stack[0, 1] = 0, len(codes)
    depth, count = 1, 0
    while depth:
        depth -= 1
        first, last = stack[depth, 0], stack[depth, 1]
        firsts[count], lasts[count] = first, last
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
def _summarize(
    points: np.ndarray, masses: np.ndarray, opening: float, sums: np.ndarray, nodes: _Nodes
) -> None:
    """From the leaves up. A node's sums are those of mass × (each coordinate, 1, squared length)."""
    dims, count = points.shape[1], len(sums)
    for node in range(count - 1, -1, -1):
        if node + 1 == count or nodes.first[node + 1] != nodes.first[node]:
            nodes.after[node] = node + 1
            for cell in range(nodes.first[node], nodes.last[node]):
                sums[node, dims] += masses[cell]
                for axis in range(dims):
                    moment = np.float64(masses[cell]) * points[cell, axis]
                    sums[node, axis] += moment
                    sums[node, dims + 1] += moment * points[cell, axis]
        else:
            left, right = node + 1, nodes.after[node + 1]
            nodes.after[node] = nodes.after[right]
            for column in range(dims + 2):
                sums[node, column] = sums[left, column] + sums[right, column]
        mass = sums[node, dims]
        variance = sums[node, dims + 1] / mass
        for axis in range(dims):
            nodes.centres[node, axis] = sums[node, axis] / mass
            variance -= (sums[node, axis] / mass) ** 2
        nodes.masses[node], nodes.near[node] = mass, opening * max(variance, 0)


@inline
def _repel(gap: Lanes, mass: float, is_coulomb: bool, push: Lanes, potential: Lanes) -> tuple[Lanes, Lanes]:
    if is_coulomb:
        return push + gap * (mass / (_COULOMB_SOFTENING + dot(gap, gap))), potential
    kappa = 1 / (1 + dot(gap, gap))
    return push + gap * (kappa * kappa * mass), potential + kappa * mass


@tiled(4 * WIDTH)
def _walk(
    start: int,
    stop: int,
    targets: np.ndarray,
    order: np.ndarray,
    sources: np.ndarray,
    masses: np.ndarray,
    nodes: _Nodes,
    is_coulomb: bool,
    axes: tuple[int, ...],
    pushes: np.ndarray,
    potentials: np.ndarray,
) -> None:
    for at in range(start, stop, WIDTH):
        cells = gather_points(targets, order, at, axes)
        push, potential = cells * 0, splat(0.0)
        node = 0
        while node < len(nodes.first):
            gap = cells - repeat_point(nodes.centres, node, axes)
            if not at_most(dot(gap, gap), nodes.near[node]):
                push, potential = _repel(gap, nodes.masses[node], is_coulomb, push, potential)
                node = nodes.after[node]
                continue
            if nodes.after[node] == node + 1:
                for source in range(nodes.first[node], nodes.last[node]):
                    gap = cells - repeat_point(sources, source, axes)
                    push, potential = _repel(gap, masses[source], is_coulomb, push, potential)
            node += 1
        scatter_add_points(pushes, order, at, push)
        scatter_add_points(potentials, order, at, potential)
