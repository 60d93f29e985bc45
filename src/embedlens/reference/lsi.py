"""The leading components of a wide, sparse TF-IDF matrix, by block Krylov iteration (Musco and Musco, 2015).

Most of 30 LSI components lie in a flat tail of noise. Telling those apart takes Lanczos hundreds of passes
over the matrix; a block finds the others exactly, and as much variance in the tail, in a dozen.
"""

from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse

from embedlens.io.matrices import row_range
from embedlens.numerics.pca import PCA, pca
from embedlens.numerics.threads import map_tiles, use_threads
from embedlens.reference.transform import Moments

_BLOCKS, _SPARE_COLUMNS = 7, 2
_REPEATED = 1e-3
_TILE_ROWS = 2048
_DEPTH_CORRELATION = 0.5  # the depth component has 0.7 to 0.99, unless depths hardly vary


def lsi(X: Any, count: int) -> PCA:
    """Of the centred matrix. Centring removes what a plain SVD puts in its first component."""
    width = count + _SPARE_COLUMNS
    if min(X.shape) <= 4 * _BLOCKS * width:
        return pca(X, count)
    X = scipy.sparse.csr_array(X, dtype=np.float32)
    by_peak, moments = X.T.tocsr(), Moments.of(X)
    with use_threads():
        block = _product(X, np.random.default_rng(0).standard_normal((X.shape[1], width), np.float32))
        basis = np.empty((X.shape[0], 0), np.float32)
        images: list[np.ndarray] = []
        for number in range(_BLOCKS):
            if number:
                block = _product(X, images[-1])
            block = _new_directions(block, basis)
            basis = np.hstack([basis, block])
            images.append(_product(by_peak, block))
        image = np.hstack(images)
        # Where the matrix has a low rank, later blocks repeat earlier ones.
        overlaps, directions = scipy.linalg.eigh((basis.T @ basis).astype(np.float64))
        whiten = directions * np.where(overlaps > _REPEATED, overlaps, np.inf) ** -0.5
        vectors = scipy.linalg.eigh(whiten.T @ (image.T @ image) @ whiten)[1][:, ::-1][:, :count]
        loadings = image @ (whiten @ vectors).astype(np.float32)
        largest = loadings[np.abs(loadings).argmax(axis=0), np.arange(count)]
        loadings *= np.sign(largest) / np.maximum(np.linalg.norm(loadings, axis=0), 1e-30)
        scores = _product(X, loadings) - (moments.mean @ loadings).astype(np.float32)
    variance = scores.var(axis=0, ddof=1, dtype=np.float64)
    return PCA(scores, loadings.astype(np.float64), moments.mean, variance, float(moments.variance.sum()))


def without_depth(scores: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """The numbers of all columns but the one, if any, that follows the logarithm of the depth."""
    columns = np.arange(scores.shape[1])
    with np.errstate(invalid="ignore", divide="ignore"):  # every cell may have the same depth
        strength = np.abs(np.nan_to_num(np.corrcoef(np.log1p(depth), scores, rowvar=False)[0, 1:]))
    follows_depth = strength.max() >= _DEPTH_CORRELATION and len(columns) > 1
    return np.delete(columns, strength.argmax()) if follows_depth else columns


def _product(rows: Any, block: np.ndarray) -> np.ndarray:
    block = np.ascontiguousarray(block)
    return np.vstack(map_tiles(lambda *tile: row_range(rows, *tile) @ block, rows.shape[0], _TILE_ROWS))


def _new_directions(block: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Centred columns, at right angles to each other and to the basis as far as the rank allows."""
    block = _centred(block)
    return _centred(
        scipy.linalg.qr(block - basis @ (basis.T @ block), mode="economic", check_finite=False)[0]
    )


def _centred(block: np.ndarray) -> np.ndarray:
    return block - block.mean(axis=0, dtype=np.float64).astype(np.float32)
