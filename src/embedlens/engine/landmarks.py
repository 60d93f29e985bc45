"""PHATE's landmarks: k-means clusters in a graph's leading eigenvectors (spectral clustering).

They crowd where diffusion is slow, along paths and in small groups, and are few in large uniform groups.
"""

import numpy as np
import scipy.linalg
from scipy.sparse import csr_array, diags_array

from embedlens.engine.coarsening import averaging, by_row_shares
from embedlens.neighbors.panels import nearest_centres
from embedlens.numerics.random import generator
from embedlens.numerics.threads import map_tiles, parallel_map, tiles

f32 = np.float32

_VECTORS = 100
_POWER_STEPS = 15  # as many products as phate's randomized SVD takes
_ORTHONORMAL_EVERY = 3
_SEEDING_ROWS = 3  # for each landmark
_SEEDING_ROUNDS = 20
_TRAINING_ROWS = 20  # for each landmark
_LLOYD_STEPS = 5
_ROWS_A_TILE = 4096


def spectral_landmarks(kernel: csr_array, count: int, seed: int) -> np.ndarray:
    """Each cell's landmark, numbered from 0. A landmark that attracts no cell is dropped."""
    rng = generator("PHATE landmarks", seed)
    points = _multiply(_row_blocks(by_row_shares(kernel)), _leading_subspace(kernel, rng))
    sample = points[rng.permutation(len(points))[: _TRAINING_ROWS * count]]
    centres = _seeds(sample[: _SEEDING_ROWS * count], count, rng)
    for _ in range(_LLOYD_STEPS):
        centres = averaging(_assign(sample, centres)) @ sample
    return _assign(points, centres)


def _leading_subspace(kernel: csr_array, rng: np.random.Generator) -> np.ndarray:
    """An orthonormal basis of roughly the leading eigenvectors of D^−½ K D^−½, by subspace iteration."""
    scaling = diags_array(kernel.sum(axis=1) ** f32(-0.5))
    blocks = _row_blocks(scaling @ kernel @ scaling)
    basis = rng.random((kernel.shape[0], _VECTORS), f32)
    basis -= 0.5
    for step in range(1, _POWER_STEPS + 1):
        basis = _multiply(blocks, basis)
        if step % _ORTHONORMAL_EVERY == 0:
            basis = _orthonormal(basis)
    return basis


def _orthonormal(basis: np.ndarray) -> np.ndarray:
    gram = sum(map_tiles(lambda start, stop: _gram(basis[start:stop]), len(basis), _ROWS_A_TILE))
    values, vectors = scipy.linalg.eigh(gram)
    kept = values > 1e-5 * values[-1]  # the rest is rounding error
    return basis @ (vectors[:, kept] / np.sqrt(values[kept])).astype(f32)


def _gram(rows: np.ndarray) -> np.ndarray:
    return (rows.T @ rows).astype(np.float64)


def _row_blocks(matrix: csr_array) -> list[tuple[slice, csr_array]]:
    return [(slice(*tile), matrix[slice(*tile)]) for tile in tiles(matrix.shape[0], _ROWS_A_TILE)]


def _multiply(blocks: list[tuple[slice, csr_array]], dense: np.ndarray) -> np.ndarray:
    product = np.empty_like(dense)
    parallel_map(lambda block: np.copyto(product[block[0]], block[1] @ dense), blocks)
    return product


def _seeds(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """k-means++, many at a time: each is drawn by its squared distance from the earlier rounds' seeds."""
    squares, seeds = np.ones(len(points)), []
    for round_ in np.array_split(np.arange(count), min(_SEEDING_ROUNDS, count)):
        seeds.append(points[np.argsort(-squares / rng.exponential(size=len(points)))[: len(round_)]])
        squares = np.minimum(squares, nearest_centres(points, seeds[-1])[1])
    return np.concatenate(seeds)


def _assign(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.unique(nearest_centres(points, centres)[0], return_inverse=True)[1].astype(np.int32)
