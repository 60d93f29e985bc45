"""Principal components with fixed signs, of a matrix or of a stream of row chunks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import iadd
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse

from embedlens.numerics.covariance import CovarianceSums, covariance_sums, is_really_sparse, shifted
from embedlens.numerics.threads import map_tiles, parallel_map, use_threads

# Applies a function to each row chunk of a matrix and yields the results in order.
MapChunks = Callable[[Callable[[Any], Any]], Iterable[Any]]

WIDEST_COVARIANCE = 4096  # beyond it, a features × features matrix costs more than iterating on the data
_FLOAT32_SPREAD = 1e-5  # a component this much weaker than the first is lost in float32 products
_FLOAT32_SMALLEST = 1e-25
_TOLERANCE = 1e-7  # of Lanczos residuals; the scores are float32


@dataclass(frozen=True)
class PCA:
    """Each loading's largest entry is positive. Variances divide by n − 1."""

    scores: np.ndarray  # cells × components, float32
    loadings: np.ndarray  # features × components
    mean: np.ndarray
    variance: np.ndarray  # of each component
    total_variance: float  # of all features

    def transform(self, rows: Any) -> np.ndarray:
        """The scores of rows, dense or sparse. Equal rows get equal scores, wherever they stand."""
        rows = scipy.sparse.csr_array(rows) if scipy.sparse.issparse(rows) else np.asarray(rows)
        scores = np.empty((rows.shape[0], len(self.variance)), np.float32)
        if is_really_sparse(rows):
            _project_sparse(rows, self.mean, self.loadings, scores)
        else:
            dtype = np.float64 if _needs_float64(self.variance) else np.float32
            _project_dense(rows, self.mean, self.loadings, scores, dtype)
        return scores


def pca(X: Any, n_components: int) -> PCA:
    """The leading components of a finite matrix, dense or sparse; at most min(rows, columns) of them."""
    X = scipy.sparse.csr_array(X) if scipy.sparse.issparse(X) else np.asarray(X)
    n, columns = X.shape
    n_components = min(n_components, n, columns)
    # With so few entries, multiplying by the data costs no more than multiplying by its covariance.
    is_thin = is_really_sparse(X) and X.nnz <= columns**2 and _suits_lanczos(min(n, columns), n_components)
    if fits_covariance(n, columns) and not is_thin:
        return streamed_pca(lambda function: [function(X)], n_components)
    with use_threads():
        is_short = n <= WIDEST_COVARIANCE and not is_thin
        axes = _axes_from_row_products(X, n_components) if is_short else _axes_by_iteration(X, n_components)
    return replace(axes, scores=axes.transform(X))


def fits_covariance(n: int, columns: int) -> bool:
    """Whether `streamed_pca` is the cheap way for a matrix of this shape."""
    return columns <= min(WIDEST_COVARIANCE, 2 * n)


def streamed_pca(map_chunks: MapChunks, n_components: int) -> PCA:
    """PCA in two passes over row chunks, holding only a features × features matrix and the scores."""
    with use_threads():
        for dtype in (np.float32, np.float64):
            total: CovarianceSums = reduce(iadd, map_chunks(partial(covariance_sums, dtype=dtype)))
            if dtype is np.float32 and not np.isfinite(total.matrix.trace()):
                continue
            axes = _axes(total.n, total.mean, total.matrix.trace(), *_leading(total.matrix, n_components))
            if total.is_float64 or not _needs_float64(axes.variance):
                break
        return replace(axes, scores=np.concatenate(list(map_chunks(axes.transform))))


def _needs_float64(variance: np.ndarray) -> bool:
    return bool(variance[-1] < max(_FLOAT32_SPREAD * variance[0], _FLOAT32_SMALLEST))


def _axes(n: int, mean: np.ndarray, squares: float, values: np.ndarray, vectors: np.ndarray) -> PCA:
    """A PCA still without scores, from the eigenpairs and trace of (n − 1) × the covariance."""
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])]
    loadings = np.ascontiguousarray(vectors * np.where(largest < 0, -1, 1))
    degrees = max(n - 1, 1)
    no_scores = np.empty((0, len(values)), np.float32)
    return PCA(no_scores, loadings, mean, values.clip(0) / degrees, max(float(squares), 0.0) / degrees)


def _leading(matrix: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k largest eigenpairs, largest first, of a symmetric matrix given by its upper triangle."""
    size = len(matrix)
    if _suits_lanczos(size, k) and matrix.trace() > 0:
        multiply = partial(scipy.linalg.blas.dsymv, 1.0, matrix.T, lower=True)
        return _lanczos(multiply, size, k, matrix.trace())
    # The subset drivers can return too few vectors when eigenvalues coincide.
    values, vectors = scipy.linalg.eigh(matrix, lower=False, driver="evd", check_finite=False)
    return values[::-1][:k], vectors[:, ::-1][:, :k]


def _suits_lanczos(size: int, k: int) -> bool:
    return size > max(200, 12 * k)


def _lanczos(
    multiply: Callable[[np.ndarray], np.ndarray], size: int, k: int, trace: float
) -> tuple[np.ndarray, np.ndarray]:
    from scipy.sparse.linalg import LinearOperator, eigsh

    unit = trace / size  # ARPACK's test of convergence has an absolute floor
    operator = LinearOperator((size, size), lambda vector: multiply(vector) / unit, dtype=np.float64)
    values, vectors = eigsh(operator, k, which="LA", tol=_TOLERANCE, rng=np.random.default_rng(0))
    return values[::-1] * unit, vectors[:, ::-1]


def _column_means(X: Any) -> np.ndarray:
    """SciPy's sparse `sum` adds in the matrix's own type, whatever type it is asked for."""
    sums = X.T @ np.ones(X.shape[0]) if scipy.sparse.issparse(X) else X.sum(axis=0, dtype=np.float64)
    return sums / X.shape[0]


def _axes_from_row_products(X: Any, k: int) -> PCA:
    """For few rows of many features: the rows × rows matrix has the same eigenvalues."""
    mean = _column_means(X)
    by_column = X.tocsc() if scipy.sparse.issparse(X) else X

    def over_columns(function: Callable[[np.ndarray], np.ndarray]) -> list[np.ndarray]:
        def tile(start: int, stop: int) -> np.ndarray:
            return function(shifted(by_column[:, start:stop], mean[start:stop]))

        return map_tiles(tile, len(mean), max(1024, len(mean) // 8))

    products = reduce(iadd, over_columns(lambda block: block @ block.T))
    values, cell_vectors = _leading(products, k)
    cell_vectors = np.ascontiguousarray(cell_vectors)
    directions = np.concatenate(over_columns(lambda block: block.T @ cell_vectors))
    vectors = scipy.linalg.qr(directions, mode="economic", check_finite=False)[0]
    return _axes(X.shape[0], mean, products.trace(), values, vectors)


def _axes_by_iteration(X: Any, k: int) -> PCA:
    """Lanczos on the data itself, which stays sparse."""
    n, columns = X.shape
    mean = _column_means(X)
    is_sparse = is_really_sparse(X)
    offset = mean if is_sparse else np.zeros(columns)

    def prepare(start: int, stop: int) -> Any:
        return X[start:stop].astype(np.float64) if is_sparse else shifted(X[start:stop], mean)

    n_values = X.nnz if is_sparse else n * columns
    blocks = map_tiles(prepare, n, -(-n // int(np.clip(2 * (n_values // 2**19), 2, 16))))
    pairs = [(block.T, block) for block in blocks]
    squares = sum(np.vdot(*[block.data if is_sparse else block] * 2) for block in blocks)
    squares -= n * offset @ offset

    def multiply(vector: np.ndarray) -> np.ndarray:
        parts = parallel_map(lambda pair: pair[0] @ (pair[1] @ vector), pairs)
        return reduce(iadd, parts) - n * (offset @ vector) * offset

    if squares <= 0:
        return _axes(n, mean, 0.0, np.zeros(k), np.eye(columns, k))
    return _axes(n, mean, squares, *_lanczos(multiply, columns, min(k, columns - 1), squares))


def _project_sparse(rows: Any, mean: np.ndarray, loadings: np.ndarray, scores: np.ndarray) -> None:
    offset = np.einsum("i,ij->j", mean, loadings)

    def project(start: int, stop: int) -> None:
        scores[start:stop] = rows[start:stop] @ loadings - offset

    map_tiles(project, len(scores), 2048)


def _project_dense(
    rows: Any, mean: np.ndarray, loadings: np.ndarray, scores: np.ndarray, dtype: type
) -> None:
    from embedlens.numerics.pca_kernels import multiply_rows

    shift = mean.astype(np.result_type(dtype, rows.dtype))
    weights: np.ndarray = np.pad(loadings, ((0, 0), (0, -loadings.shape[1] % 4))).T.astype(dtype, order="C")
    offset = np.einsum("i,ij->j", mean - shift, loadings)

    def project(start: int, stop: int) -> None:
        block: np.ndarray = shifted(rows[start:stop], shift).astype(dtype, copy=False)
        multiply_rows(block, weights, offset, scores[start:stop])

    map_tiles(project, len(scores), max(64, 2**18 // len(mean)))
