"""An order of the cells in which neighbours sit close together in memory."""

from dataclasses import replace

import numpy as np

from embedlens.neighbors import Neighbors
from embedlens.numerics.jit import kernel
from embedlens.numerics.random import generator
from embedlens.numerics.threads import map_tiles

_FITS_IN_CACHE = 4096
_PATCH_SIZES = (48, 3000)  # patches within districts
_COLUMNS = 10
_SWEEPS = 40


def locality_order(neighbors: Neighbors) -> np.ndarray:
    """It depends on the graph alone, so the same graph gives the same layout from every interface."""
    n = len(neighbors)
    if n <= _FITS_IN_CACHE:
        return np.arange(n)
    nearest, shuffled = (
        np.ascontiguousarray(neighbors.indices[:, :_COLUMNS]),
        generator("patches").permutation(n),
    )
    patch, district = (_nearest_seed(nearest, shuffled[: -(-n // size)]) for size in _PATCH_SIZES)
    return np.lexsort((patch, district[patch]))


def renumber(neighbors: Neighbors, order: np.ndarray) -> Neighbors:
    position = np.empty(len(order), np.int32)
    position[order] = np.arange(len(order))
    result = replace(
        neighbors, indices=np.empty_like(neighbors.indices), distances=np.empty_like(neighbors.distances)
    )

    def move(start: int, stop: int) -> None:
        result.indices[start:stop] = position.take(neighbors.indices.take(order[start:stop], axis=0))
        result.distances[start:stop] = neighbors.distances.take(order[start:stop], axis=0)

    map_tiles(move, len(order), 4096)
    return result


def _nearest_seed(nearest: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    seed_of = np.full(len(nearest), -1, np.int32)
    seed_of[seeds] = seeds
    waiting = np.flatnonzero(seed_of < 0)
    for _ in range(_SWEEPS):
        adopted = np.empty(len(waiting), np.int32)
        map_tiles(_adopt, len(waiting), 16384, waiting, nearest, seed_of, adopted)
        seed_of[waiting] = adopted
        waiting = waiting[adopted < 0]
    seed_of[waiting] = nearest[waiting].min(axis=1)
    return seed_of


@kernel
def _adopt(
    start: int, stop: int, waiting: np.ndarray, nearest: np.ndarray, seed_of: np.ndarray, adopted: np.ndarray
) -> None:
    """Each waiting cell takes the seed of its nearest neighbour that has one."""
    for position in range(start, stop):
        for column in range(nearest.shape[1]):
            adopted[position] = seed_of[nearest[waiting[position], column]]
            if adopted[position] >= 0:
                break
