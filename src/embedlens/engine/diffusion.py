"""PHATE's steps: the α-decay kernel, a diffusion operator on landmarks, its time, and potential distances.

After Moon et al. 2019. The operator is kept in its symmetric form D^½ P D^−½, which halves each product.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.linalg
from scipy.sparse import csr_array, diags_array, eye_array

from embedlens.engine.coarsening import by_row_shares, contract
from embedlens.engine.graphs import directed
from embedlens.engine.landmarks import spectral_landmarks
from embedlens.neighbors import Neighbors
from embedlens.numerics.threads import map_tiles, parallel_map, tiles

f32 = np.float32

_LEAST_AFFINITY = 1e-4
_LEAST_PROBABILITY = 1e-7  # added before the logarithm, so it sets how far apart unconnected cells lie
_NEGLIGIBLE = 1e-15  # dropped, or products of such entries would be subnormal floats, which are slow
_LONGEST_TIME = 100
_BLOCK = 512


def alpha_decay_kernel(neighbors: Neighbors, knn: int, decay: float) -> csr_array:
    """exp(−(δ / σ)^decay), with σ the distance to the `knn`-th neighbour; averaged over both directions."""
    bandwidths = neighbors.distances[:, min(knn, neighbors.k) - 1, None]
    weights = np.empty(neighbors.distances.shape, f32)

    def weigh(start: int, stop: int) -> None:
        distances = neighbors.distances[start:stop]
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            decayed = np.exp(-((distances / bandwidths[start:stop]) ** f32(decay)))
        weights[start:stop] = np.where(distances == 0, 1, decayed * (decayed >= _LEAST_AFFINITY)) / 2

    map_tiles(weigh, len(neighbors), 4096)
    halves = directed(neighbors.indices, weights)
    return halves + halves.T + eye_array(len(neighbors), dtype=f32, format="csr")


@dataclass(frozen=True)
class Diffusion:
    """A random walk among landmarks: from one to a cell, and on to a landmark. Few cells need none."""

    symmetric: np.ndarray
    roots: np.ndarray  # of the landmarks' weighted degrees
    to_landmarks: csr_array  # a row for each cell, which sums to 1

    @classmethod
    def of(cls, kernel: csr_array, n_landmarks: int, seed: int) -> Self:
        n = kernel.shape[0]
        if n <= n_landmarks:
            flows, to_landmarks = kernel, eye_array(n, dtype=f32, format="csr")
        else:
            reached = contract(kernel, None, spectral_landmarks(kernel, n_landmarks, seed))
            to_landmarks = by_row_shares(reached)
            flows = reached.T @ to_landmarks
        roots = np.sqrt(flows.sum(axis=1))
        scaling = diags_array(1 / roots)
        return cls(_without_negligible((scaling @ flows @ scaling).toarray("C")), roots, to_landmarks)

    def operator(self, t: int = 1) -> np.ndarray:
        """Pᵗ: row i holds where a walk of t steps from landmark i ends."""
        power = self.symmetric
        for digit in f"{t:b}"[1:]:
            power = _without_negligible(_symmetric_product(power, power))
            if digit == "1":
                power = _without_negligible(_symmetric_product(power, self.symmetric))
        return power * self.roots / self.roots[:, None]

    def best_time(self) -> int:
        """The knee of the von Neumann entropy, at which diffusion has removed noise and starts on signal."""
        operator = _without_negligible(self.operator())
        squares = scipy.linalg.eigvalsh(
            _symmetric_product(operator, operator), driver="evd", check_finite=False
        )
        log_values = np.log(np.maximum(squares, 1e-30, dtype=np.float64) / squares.max()) / 2
        logs = np.outer(np.arange(1, _LONGEST_TIME + 1), log_values)
        totals = np.exp(logs).sum(axis=1)
        return _knee(np.log(totals) - (np.exp(logs) * logs).sum(axis=1) / totals)

    def potential_distances(self, t: int, gamma: float) -> np.ndarray:
        """Euclidean distances between the rows of −ln Pᵗ, or for γ under 1 of (Pᵗ)^c / c, c = (1 − γ) / 2."""
        walks, c = self.operator(t), (1 - gamma) / 2
        potentials = np.log(walks + f32(_LEAST_PROBABILITY)) if c == 0 else walks ** f32(c) / f32(c)
        potentials -= potentials.mean(axis=0)
        squares = _symmetric_product(potentials, potentials)
        norms = squares.diagonal().copy()
        squares *= -2
        squares += norms
        squares += norms[:, None]
        return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def _symmetric_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left × rightᵀ, where that is known to be symmetric."""
    product = np.empty_like(left)
    blocks = [slice(*tile) for tile in tiles(len(left), _BLOCK)]

    def multiply(pair: tuple[slice, slice]) -> None:
        rows, columns = pair
        product[rows, columns] = block = left[rows] @ right[columns].T
        product[columns, rows] = block.T

    parallel_map(multiply, [(rows, columns) for at, rows in enumerate(blocks) for columns in blocks[at:]])
    return product


def _without_negligible(matrix: np.ndarray) -> np.ndarray:
    matrix *= matrix >= _NEGLIGIBLE
    return matrix


def _knee(curve: np.ndarray) -> int:
    """The index at which two least-squares lines, which share that point, miss the curve least."""

    def misfit(part: np.ndarray) -> float:
        x, y = np.arange(len(part)) - (len(part) - 1) / 2, part - part.mean()
        return float(np.abs(y - x * (x @ y) / (x @ x)).sum())

    return min(range(1, len(curve) - 1), key=lambda at: misfit(curve[: at + 1]) + misfit(curve[at:]))
