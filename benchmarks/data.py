"""The benchmarks' data: public sets from EMBEDLENS_DATA, Fashion-MNIST, and simulations."""

import gzip
import os
import re
from functools import cache
from pathlib import Path

import numpy as np
import scipy.sparse

# Where Debian's dataset-fashion-mnist package puts it.
FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))


def shared_folder():
    folder = os.environ.get("EMBEDLENS_DATA")
    if not folder:
        raise SystemExit("Skipped: set EMBEDLENS_DATA to the folder of public data.")
    return Path(folder)


@cache
def load(name):
    """(float32 matrix, labels or None). Counts come as scanpy's 50 PCs, so that no side prepares its own."""
    if name.startswith("fashion"):
        return _fashion(int(name.removeprefix("fashion")))
    if simulation := re.fullmatch(r"(\d+)x(\d+)-(\w+)", name):
        return simulated(int(simulation[1]), int(simulation[2]), simulation[3])
    path = shared_folder() / "data" / f"{name}.npz"
    if not path.exists():
        return _principal_components(path.with_suffix(".h5ad"))
    with np.load(path) as arrays:
        return np.ascontiguousarray(arrays["X"], np.float32), arrays.get("labels")


def simulated(n, columns=50, kind="clustered"):
    """(matrix, labels): 30 uneven clusters that each span 10 directions, a curved sheet, or pure noise.

    The kind "sparse" is the clusters' largest tenth of values, as CSR.
    """
    if kind == "sparse":
        X, labels = simulated(n, columns)
        return scipy.sparse.csr_matrix(X * (np.quantile(X[:1000], 0.9) < X)), labels
    rng = np.random.default_rng(n + columns)
    X = rng.standard_normal((n, columns), np.float32)
    labels = rng.choice(30, n, p=rng.dirichlet(np.full(30, 2.0)))
    if kind == "clustered":
        X *= 0.3
        for label in range(30):
            rows = np.flatnonzero(labels == label)
            directions = rng.standard_normal((10, columns)) * np.geomspace(0.8, 0.2, 10)[:, None]
            X[rows] += 2 * rng.standard_normal(columns) + rng.standard_normal((len(rows), 10)) @ directions
    elif kind == "continuous":
        latent = rng.random((n, 3), np.float32) * np.float32([6, 2, 1])
        X = 0.05 * X + np.sin(latent @ rng.standard_normal((3, columns), np.float32))
        labels = (latent[:, 0] * 5).astype(int)
    return X, labels


def _fashion(columns):
    from sklearn.decomposition import PCA

    if not FASHION.is_dir():
        raise SystemExit("Skipped: install dataset-fashion-mnist, or set FASHION_MNIST to its folder.")

    def read(kind, header):
        parts = (
            gzip.decompress((FASHION / f"{part}-{kind}-ubyte.gz").read_bytes()) for part in ("train", "t10k")
        )
        return np.concatenate([np.frombuffer(part, np.uint8, offset=header) for part in parts])

    X = read("images-idx3", 16).reshape(-1, 784).astype(np.float32)
    if columns < 784:
        X = np.ascontiguousarray(PCA(columns, random_state=0).fit_transform(X), np.float32)
    return X, read("labels-idx1", 8)


def _principal_components(path):
    import scanpy as sc

    cells = sc.read_h5ad(path)
    sc.pp.normalize_total(cells)
    sc.pp.log1p(cells)
    sc.pp.highly_variable_genes(cells, n_top_genes=2000)
    sc.pp.pca(cells, 50)
    return np.ascontiguousarray(cells.obsm["X_pca"], np.float32), cells.obs["cell_type"].astype(
        str
    ).to_numpy()
