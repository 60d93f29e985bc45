"""An order of the cells in which neighbours sit close together in memory."""

from dataclasses import replace

import numpy as np

from embedlens.neighbors import Neighbors
from embedlens.numerics.jit import kernel
from embedlens.numerics.random import generator
from embedlens.numerics.threads import map_tiles, parallel_map

_FEWEST_CELLS = 1500
_PATCH_SIZE, _DISTRICT_SIZE = 48, 3000  # cells; patches lie within districts
_FEWEST_DISTRICTS, _MOST_DISTRICTS = 24, 300
_SAMPLED_CELLS = 8192
_COLUMNS = 10
_SWEEPS = 40


def locality_order(neighbors: Neighbors) -> np.ndarray:
    """It depends on the graph alone, so the same graph gives the same layout from every interface."""
    n = len(neighbors)
    if n <= _FEWEST_CELLS:
        return np.arange(n)
    nearest, shuffled = (
        np.ascontiguousarray(neighbors.indices[:, :_COLUMNS]),
        generator("patches").permutation(n),
    )
    counts = n // _PATCH_SIZE, min(max(n // _DISTRICT_SIZE, _FEWEST_DISTRICTS), _MOST_DISTRICTS)
    patch, district = parallel_map(lambda count: _nearest_seed(nearest, shuffled[:count]), counts)
    # A patch goes with its seed's district, and a cell that reached no seed with its own.
    places = _along_a_line(district, nearest)
    places = np.where(patch > 0, places[shuffled[patch - 1]], places)
    keys = (places * (counts[0] + 1) + patch) * n + np.arange(
        n
    )  # sorting these is far quicker than an argsort
    return np.sort(keys) % n


def _along_a_line(district: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """For each cell, its district's rank along the Fiedler vector of the districts' graph.

    Threads take consecutive runs of cells, so few edges then join one thread's cells to another's.
    """
    count, step = district.max() + 1, 1 + len(district) // _SAMPLED_CELLS
    pairs = district[::step, None] * count + district[nearest[::step]]
    ties = np.bincount(pairs.ravel(), minlength=count * count).reshape(count, count).astype(float)
    ties += ties.T + 1e-3  # joins separate pieces
    scale = ties.sum(axis=1) ** -0.5
    fiedler = np.linalg.eigh(scale[:, None] * ties * scale)[1][:, -2] * scale
    return fiedler.argsort(kind="stable").argsort()[district]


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
    """For each cell, the number of a seed that it reaches in few steps, from 1; 0 if it reaches none."""
    seed_of = np.full(len(nearest), -1, np.int32)
    seed_of[seeds] = np.arange(len(seeds))
    _adopt(nearest, seed_of, np.arange(len(nearest), dtype=np.int32), np.empty_like(seed_of))
    return seed_of + 1


@kernel
def _adopt(nearest: np.ndarray, seed_of: np.ndarray, waiting: np.ndarray, adopted: np.ndarray) -> None:
    """In each sweep, a waiting cell takes the seed of its nearest neighbour that has one."""
    n_waiting = len(waiting)
    for _ in range(_SWEEPS):
        for position in range(n_waiting):
            cell = np.uint64(waiting[position])
            seed = seed_of[cell]
            for column in range(nearest.shape[1]):
                seed = seed_of[np.uint64(nearest[cell, column])] if seed < 0 else seed
            adopted[position] = seed
        still_waiting = 0
        for position in range(n_waiting):
            seed_of[waiting[position]], waiting[still_waiting] = adopted[position], waiting[position]
            still_waiting += adopted[position] < 0
        n_waiting = still_waiting
