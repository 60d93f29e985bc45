"""Edges stored so that sixteen cells each take their next edge at once."""

from typing import NamedTuple

import numpy as np

from embedlens.numerics.jit import kernel
from embedlens.numerics.simd import WIDTH
from embedlens.numerics.threads import map_tiles

# Cells are sorted by degree within a window, so that a block's cells need about as many slots.
# Work is cut only between windows.
WINDOW = 512


class Blocks(NamedTuple):
    """Cell `heads[b × WIDTH + lane]` has its edges at `offsets[b] + lane` and every WIDTH slots after it."""

    heads: np.ndarray
    offsets: np.ndarray
    tails: np.ndarray
    weights: np.ndarray  # 0 in padding, whose tail is its own head


def padded(n: int) -> int:
    return -(-n // WINDOW) * WINDOW


def pack_edges(offsets: np.ndarray, tails: np.ndarray, weights: np.ndarray) -> Blocks:
    """From the three arrays of a CSR matrix."""
    n = len(offsets) - 1
    offsets = np.pad(offsets.astype(np.int64), (0, padded(n) - n), mode="edge")
    degrees = np.diff(offsets).reshape(-1, WINDOW)
    order = np.argsort(-degrees, axis=1, kind="stable") + np.arange(0, padded(n), WINDOW)[:, None]
    heads = order.ravel().astype(np.int32)
    longest = degrees.ravel()[heads[::WIDTH]]
    block_offsets = np.concatenate([[0], np.cumsum((longest + longest % 2) * WIDTH)])  # taken two at a time
    blocks = Blocks(
        heads, block_offsets, np.empty(block_offsets[-1], np.int32), np.empty(block_offsets[-1], np.float32)
    )
    tails, weights = tails.astype(np.int32, copy=False), weights.astype(np.float32, copy=False)
    map_tiles(_fill, len(heads), 8 * WINDOW, offsets, tails, weights, blocks)
    return blocks


@kernel
def _fill(
    start: int, stop: int, offsets: np.ndarray, tails: np.ndarray, weights: np.ndarray, blocks: Blocks
) -> None:
    for position in range(start, stop):
        head, block = blocks.heads[position], position // WIDTH
        edge = offsets[head]
        for slot in range(blocks.offsets[block] + position % WIDTH, blocks.offsets[block + 1], WIDTH):
            if edge < offsets[head + 1]:
                blocks.tails[slot], blocks.weights[slot] = tails[edge], weights[edge]
            else:
                blocks.tails[slot], blocks.weights[slot] = head, 0
            edge += 1
