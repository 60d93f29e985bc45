"""From counts to 50 principal components.

python -m benchmarks.reference                # Kang, beside scanpy: warm, and in a fresh process
python -m benchmarks.reference atlas [CELLS]  # simulated counts of 20,000 genes, streamed from disk
"""

import sys
import tempfile
import warnings
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import scipy.sparse

from benchmarks.data import shared_folder
from benchmarks.harness import print_table, race, run_process
from embedlens import io, reference

OURS = "import sys; from embedlens import io, reference; reference.freeze(io.read(sys.argv[1]))"
SCANPY = """
import sys, scanpy as sc
cells = sc.read_h5ad(sys.argv[1])
sc.pp.normalize_total(cells); sc.pp.log1p(cells)
sc.pp.highly_variable_genes(cells, n_top_genes=2000); sc.pp.pca(cells, 50)
"""
GENES, BLOCK = 20_000, 5_000


def with_scanpy(cells):
    import scanpy as sc

    cells = cells.copy()
    sc.pp.normalize_total(cells)
    sc.pp.log1p(cells)
    sc.pp.highly_variable_genes(cells, n_top_genes=2000)
    sc.pp.pca(cells, 50)


def beside_scanpy():
    path = shared_folder() / "data/kang_ifnb.h5ad"
    cells = anndata.read_h5ad(path)
    warm = {"ours": lambda: reference.freeze(io.read(cells)), "scanpy": lambda: with_scanpy(cells)}
    fresh = {
        "ours": lambda: run_process([sys.executable, "-c", OURS, path]),
        "scanpy": lambda: run_process([sys.executable, "-c", SCANPY, path]),
    }
    for name, entrants in (("warm, from memory", warm), ("fresh process, from the file", fresh)):
        times = race(entrants, warm_up=entrants is warm)
        ours, theirs = times["ours"].seconds, times["scanpy"].seconds
        yield {"Kang": name, "embedlens s": ours, "scanpy s": theirs, "ratio": theirs / ours}


def write_atlas(path, n):
    """20 cell types with about 1,000 genes a cell. One block's pattern is repeated, with new counts."""
    rng = np.random.default_rng(0)
    rates = rng.gamma(0.15, 0.45, GENES) * rng.lognormal(0, 0.5, (20, GENES))
    block = scipy.sparse.vstack(
        [scipy.sparse.csr_array(rng.poisson(rate, (BLOCK // 20, GENES))) for rate in rates]
    )
    n_blocks = n // BLOCK
    anndata.AnnData(obs=numbered("cell", n_blocks * BLOCK), var=numbered("gene", GENES)).write_h5ad(path)
    with h5py.File(path, "r+") as file:
        file.pop("X", None)
        X = file.create_group("X")
        X.attrs.update({"encoding-type": "csr_matrix", "encoding-version": "0.1.0"})
        X.attrs["shape"] = (n_blocks * BLOCK, GENES)
        X["indptr"] = np.cumulative_sum(np.tile(np.diff(block.indptr), n_blocks), include_initial=True)
        for key, dtype in (("indices", np.int32), ("data", np.float32)):
            X.create_dataset(key, n_blocks * block.nnz, dtype)
        for start in range(0, n_blocks * block.nnz, block.nnz):
            X["indices"][start : start + block.nnz] = block.indices
            X["data"][start : start + block.nnz] = block.data + (rng.random(block.nnz, np.float32) < 0.1)
    return n_blocks * block.nnz


def numbered(kind, n):
    return pd.DataFrame(index=[f"{kind}{i}" for i in range(n)])


def atlas(n=1_000_000):
    with tempfile.TemporaryDirectory() as folder:
        n_counts = write_atlas(path := Path(folder) / "atlas.h5ad", int(n))
        seconds, peak = run_process([sys.executable, "-c", OURS, path])
        size = {
            "cells": f"{int(n):,}",
            "stored counts": f"{n_counts:,}",
            "file GB": path.stat().st_size / 1e9,
        }
        yield size | {"s": seconds, "peak GB": peak}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_table(atlas(*sys.argv[2:]) if sys.argv[1:2] == ["atlas"] else beside_scanpy())
