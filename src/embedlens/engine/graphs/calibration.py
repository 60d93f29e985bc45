"""Turning each cell's neighbour distances into weights, by a bandwidth of its own."""

import numpy as np

from embedlens.numerics.jit import kernel
from embedlens.numerics.simd import WIDTH, exp2, load, minimum, splat, store, total
from embedlens.numerics.threads import map_tiles

_STEPS = 60
_TOLERANCE = 1e-5
_LN2 = float(np.log(2))
_UMAP_LEAST_BANDWIDTH = 1e-3  # times the mean distance
_PADDING = 1e20
_SHARPEST = 1e15
_FAINTEST = 50.0  # no weight falls under 2^−50, so products of two stay normal floats


def fuzzy_weights(distances: np.ndarray, local_connectivity: float = 1.0) -> np.ndarray:
    """UMAP's exp(−max(0, δ − ρ) / σ), with σ such that a row sums to log2 of its size, the cell included.

    ρ is the distance to the `local_connectivity`-th neighbour that is not a copy. In umap-learn these are
    `smooth_knn_dist` and `compute_membership_strengths`.
    """
    n, k = distances.shape
    weights = np.empty((n, k), np.float32)

    def weigh(start: int, stop: int) -> None:
        block = _relative(distances[start:stop])
        gaps = np.maximum(block - _nearest_positive(block, local_connectivity)[:, None], 0)
        sharpest = (k + 1) / (_UMAP_LEAST_BANDWIDTH * np.maximum(block.sum(axis=1), 1))
        weights[start:stop] = _decays(gaps, np.log(np.log2(k + 1)), sharpest, is_entropy=False)

    map_tiles(weigh, n, 4096)
    return weights


def perplexity_weights(distances: np.ndarray, perplexity: float) -> np.ndarray:
    """t-SNE's p(j|i) ∝ exp(−τδ²), with τ such that each row has the given perplexity."""
    weights = np.empty(distances.shape, np.float32)

    def weigh(start: int, stop: int) -> None:
        block = _relative(distances[start:stop])
        gaps = (block - block[:, :1]) * (block + block[:, :1])
        decays = _decays(gaps, np.log(perplexity), np.full(len(gaps), _SHARPEST, np.float32), is_entropy=True)
        np.divide(decays, decays.sum(axis=1, keepdims=True), out=weights[start:stop])

    map_tiles(weigh, len(distances), 1024)
    return weights


def _relative(distances: np.ndarray) -> np.ndarray:
    """In units of each row's last distance, so that the data's own units cannot overflow anything."""
    return distances / np.where(distances[:, -1:] > 0, distances[:, -1:], 1)


def _nearest_positive(distances: np.ndarray, rank: float) -> np.ndarray:
    """Interpolated for a fractional rank; rank 0 is the cell itself."""
    rows, n_zeros = np.arange(len(distances)), (distances == 0).sum(axis=1)

    def at(whole: int) -> np.ndarray:
        return distances[rows, np.minimum(n_zeros + whole, distances.shape[1]) - 1] * (whole > 0)

    return at(int(rank)) + np.float32(rank % 1) * (at(int(rank) + 1) - at(int(rank)))


def _decays(gaps: np.ndarray, target: float, sharpest: np.ndarray, *, is_entropy: bool) -> np.ndarray:
    n, k = gaps.shape
    padded = np.full((n, -(-k // WIDTH) * WIDTH), _PADDING, np.float32)
    padded[:, :k] = gaps
    _solve_rows(padded, float(target), sharpest, is_entropy)
    return padded[:, :k]


@kernel
def _solve_rows(gaps: np.ndarray, target: float, sharpest: np.ndarray, is_entropy: bool) -> None:
    """Replace each gap by 2^(−rate × gap), with the rate at which the row's ln(sum) or entropy is `target`.

    Both fall as the rate rises. Newton steps on ln(rate), kept inside a bracket, need about five rounds.
    """
    width = gaps.shape[1]
    for row in range(len(gaps)):
        low, high = -20.0, np.log(sharpest[row] / _LN2)
        log_rate = min(2.0, high)
        for _ in range(_STEPS):
            rate = np.exp(log_rate)
            sums = first = second = splat(0.0)
            for at in range(row * width, (row + 1) * width, WIDTH):
                power = minimum(load(gaps, at) * rate, _FAINTEST)
                decay = exp2(-power)
                sums += decay
                first += decay * power
                second += decay * power * power
            mean = _LN2 * total(first) / total(sums)
            excess, slope = np.log(total(sums)) - target, mean
            if is_entropy:
                excess, slope = excess + mean, _LN2 * _LN2 * total(second) / total(sums) - mean * mean
            if excess > 0:
                low = log_rate
            else:
                high = log_rate
            if abs(excess) < _TOLERANCE or high - low < _TOLERANCE:
                break
            log_rate += min(max(excess / max(slope, 1e-12), -2.0), 2.0)
            if not low < log_rate < high:
                log_rate = (low + high) / 2
        for at in range(row * width, (row + 1) * width, WIDTH):
            store(gaps, at, exp2(-minimum(load(gaps, at) * rate, _FAINTEST)))
