"""Multidimensional scaling (MDS) of a full matrix of distances, for up to a few thousand nodes."""

import numpy as np
import scipy.linalg

from embedlens.numerics.jit import kernel
from embedlens.numerics.random import generator
from embedlens.numerics.threads import map_tiles

f32 = np.float32

_SPARE_VECTORS = 8
_POWER_STEPS = 4
_PAIRS_A_TILE = 2**19


def classical_mds(distances: np.ndarray, count: int) -> np.ndarray:
    """Principal coordinates (Torgerson 1952), by subspace iteration. Axes beyond the rank are 0."""
    gram = np.square(distances) / -2
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    width = min(count + _SPARE_VECTORS, len(gram))
    basis = generator("classical MDS").standard_normal((len(gram), width), gram.dtype)
    for _ in range(_POWER_STEPS):
        basis = scipy.linalg.qr(gram @ basis, mode="economic")[0]
    values, vectors = np.linalg.eigh(basis.T @ (gram @ basis))
    scores = (basis @ vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1][:, :count]
    return np.pad(scores, ((0, 0), (0, count - scores.shape[1])))


class Stress:
    """Σ weight × (drawn distance − distance)² over all pairs. Without `weights`, all pairs count alike.

    A distance of `far` or more is only a lower bound: drawing that pair farther apart costs nothing.
    """

    def __init__(self, distances: np.ndarray, weights: np.ndarray | None = None, far: float = np.inf) -> None:
        n = len(distances)
        self.distances, self.far = np.ascontiguousarray(distances, f32), far
        self.weights = np.ones((1, n), f32) if weights is None else np.ascontiguousarray(weights, f32)
        self.inverse = None
        if weights is not None:
            laplacian = np.diag(weights.sum(axis=1)) - weights
            self.inverse = np.linalg.inv(laplacian + laplacian.trace() / n**2).astype(f32)

    def minimize(self, start: np.ndarray, n_steps: int) -> tuple[np.ndarray, float]:
        """Positions and their stress, by SMACOF (de Leeuw 1977) with Nesterov's momentum."""
        positions = ahead = np.ascontiguousarray(start.T, f32)
        stress, steps_downhill = np.inf, 0
        for _ in range(n_steps):
            following, new_stress = self._guttman_transform(ahead)
            steps_downhill = steps_downhill + 1 if new_stress < stress else 0
            ahead = following + steps_downhill / (steps_downhill + 3) * (following - positions)
            positions, stress = following, new_stress
        return positions.T, stress

    def _guttman_transform(self, by_axis: np.ndarray) -> tuple[np.ndarray, float]:
        n = by_axis.shape[1]
        pushes = np.empty_like(by_axis)

        def push(start: int, stop: int) -> float:
            row = np.empty(n, f32)
            return _push_apart(start, stop, by_axis, self.distances, self.weights, self.far, row, pushes)

        stress = sum(map_tiles(push, n, max(1, _PAIRS_A_TILE // n)))
        return pushes / n if self.inverse is None else pushes @ self.inverse, stress


def along_principal_axes(positions: np.ndarray) -> np.ndarray:
    """The same layout, centred and turned so that its longest axis comes first."""
    centred = positions - positions.mean(axis=0)
    return centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1]


@kernel
def _push_apart(
    start: int,
    stop: int,
    by_axis: np.ndarray,
    distances: np.ndarray,
    weights: np.ndarray,
    far: float,
    row: np.ndarray,
    pushes: np.ndarray,
) -> float:
    """Write Σⱼ weight × distance × (unit vector from j to i), and return these rows' stress."""
    stress = 0.0
    for i in range(start, stop):
        for j in range(len(row)):
            row[j] = 1e-20
        for axis in range(len(by_axis)):
            own = by_axis[axis, i]
            for j in range(len(row)):
                row[j] += (own - by_axis[axis, j]) * (own - by_axis[axis, j])
        misfit, own_weights, own_distances = f32(0), weights[i % len(weights)], distances[i]
        for j in range(len(row)):
            drawn, wanted = np.sqrt(row[j]), own_distances[j]
            wanted = drawn if (wanted >= f32(far)) & (drawn > wanted) else wanted
            misfit += own_weights[j] * (drawn - wanted) * (drawn - wanted)
            row[j] = own_weights[j] * wanted / drawn
        stress += float(misfit)
        for axis in range(len(by_axis)):
            own, push = by_axis[axis, i], f32(0)
            for j in range(len(row)):
                push += row[j] * (own - by_axis[axis, j])
            pushes[axis, i] = push
    return stress
