"""From counts to a reference.

python -m benchmarks.reference                # Kang, beside scanpy: warm, and in a fresh process
python -m benchmarks.reference steps [WORD]   # each other step, or those named, beside scanpy
python -m benchmarks.reference doublets       # AUC on planted doublets, beside Scrublet
python -m benchmarks.reference assays         # label accuracy for antibodies and peaks
python -m benchmarks.reference atlas [CELLS]  # simulated counts of 20,000 genes, streamed from disk
"""

import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import scipy.sparse
from scipy.sparse.linalg import svds
from sklearn.metrics import roc_auc_score

from benchmarks.data import shared_folder
from benchmarks.harness import print_table, race, run_process
from embedlens import io, nearest_neighbors, reference

OURS = "import sys; from embedlens import io, reference; reference.freeze(io.read(sys.argv[1]))"
SCANPY = """
import sys, scanpy as sc
cells = sc.read_h5ad(sys.argv[1])
sc.pp.normalize_total(cells); sc.pp.log1p(cells)
sc.pp.highly_variable_genes(cells, n_top_genes=2000); sc.pp.pca(cells, 50)
"""
GENES, BLOCK = 20_000, 5_000


def with_scanpy(cells, batch=None):
    import scanpy as sc

    cells = cells.copy()
    sc.pp.normalize_total(cells)
    sc.pp.log1p(cells)
    sc.pp.highly_variable_genes(cells, n_top_genes=2000, batch_key=batch, subset=batch is not None)
    if batch is not None:
        sc.pp.scale(cells, max_value=10)
    sc.pp.pca(cells, 50 if batch is None else 30)
    return cells


def load(name):
    return anndata.read_h5ad(shared_folder() / f"data/{name}.h5ad")


def ours(cells, **options):
    return reference.freeze(io.read(cells), reference.ReferenceOptions(**options)).X


def filtered_by_scanpy(cells):
    import scanpy as sc

    cells = cells.copy()
    cells.var["mt"] = cells.var_names.str.startswith("MT-")
    quality = sc.pp.calculate_qc_metrics(cells, qc_vars=["mt"], percent_top=None)[0]
    return with_scanpy(cells[(quality["n_genes_by_counts"] >= 300) & (quality["pct_counts_mt"] <= 5)])


def harmony_after_scanpy(cells):
    import harmonypy

    return harmonypy.run_harmony(
        with_scanpy(cells, "condition").obsm["X_pca"], cells.obs, "condition", verbose=False
    ).Z_corr


def scrublet(cells):
    import scanpy as sc

    return sc.pp.scrublet(cells, threshold=0.25, use_approx_neighbors=False, copy=True).obs["doublet_score"]


def our_doublets(cells):
    """With the whole reference and the other annotations, which a run makes anyway."""
    return reference.build(io.read(cells)).quality["doublet_score"]


def clr_and_pca(cells):
    """Seurat's CLR within each cell, and scanpy's PCA."""
    import scanpy as sc

    counts = cells.X.toarray()
    return sc.pp.pca(np.log1p(counts / np.exp(np.log1p(counts).mean(axis=1, keepdims=True))), 30)


def tfidf_and_lsi(cells):
    """As in Signac and muon: log(TF × IDF × 10,000), and the components from the second to the 30th."""
    X = scipy.sparse.csr_array(cells.X)
    tfidf = X.multiply(1 / X.sum(axis=1)[:, None]).multiply(len(cells) / np.maximum(X.sum(axis=0), 1))
    vectors, values, _ = svds((tfidf.tocsr() * 1e4).log1p(), 30, random_state=0)
    return (vectors * values)[:, np.argsort(-values)[1:]]


T_CELLS = ["CD4 Naive T", "CD4 Memory T", "CD8 T"]
STEPS = {
    "subset": (
        "kang_ifnb",
        partial(ours, subset={"cell_type": T_CELLS}),
        lambda cells: with_scanpy(cells[cells.obs["cell_type"].isin(T_CELLS)]),
    ),
    "quality limits": ("pbmc3k", partial(ours, min_genes=300, max_mito=5), filtered_by_scanpy),
    "doublet score": ("pbmc3k", our_doublets, scrublet),
    "Harmony": ("kang_ifnb", partial(ours, integrate="harmony", batch="condition"), harmony_after_scanpy),
    "CLR": ("asap_pbmc_protein", ours, clr_and_pca),
    "TF-IDF and LSI": ("snare_cortex_atac", ours, tfidf_and_lsi),
}


def steps(*words):
    for step, (name, our_way, their_way) in STEPS.items():
        if not words or any(word in step for word in words):
            cells = load(name)
            times = race({"ours": partial(our_way, cells), "scanpy": partial(their_way, cells)})
            mine, theirs = times["ours"].seconds, times["scanpy"].seconds
            yield {
                "step": step,
                "data": name,
                "embedlens s": mine,
                "scanpy's way s": theirs,
                "ratio": theirs / mine,
            }


def doublets():
    """One cell in 15 is the sum of two others, which are left out."""
    for name in ("pbmc3k", "kang_ifnb", "pbmc10k_citeseq", "paul15", "snare_cortex_rna"):
        cells = load(name)
        X = scipy.sparse.csr_matrix(cells.X)[np.random.default_rng(2).permutation(len(cells))].astype(
            np.float32
        )
        n = len(cells) // 16
        mixed = anndata.AnnData(scipy.sparse.vstack([X[:n] + X[n : 2 * n], X[2 * n :]], "csr"), var=cells.var)
        is_planted = np.arange(len(mixed)) < n
        mine, theirs = (roc_auc_score(is_planted, score(mixed)) for score in (our_doublets, scrublet))
        yield {"data": name, "embedlens AUC": mine, "Scrublet AUC": theirs}


def assays():
    for name, by_hand in (("asap_pbmc_protein", clr_and_pca), ("snare_cortex_atac", tfidf_and_lsi)):
        cells = load(name)
        labels = pd.factorize(cells.obs["cell_type"])[0]
        row = {"data": name}
        for way, X in (("embedlens", ours(cells)), ("usual steps", by_hand(cells))):
            votes = np.eye(labels.max() + 1)[labels[nearest_neighbors(X, 15).indices]].sum(axis=1)
            row[f"{way}, label accuracy"] = f"{(votes.argmax(axis=1) == labels).mean():.4f}"
        yield row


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
        mine, theirs = times["ours"].seconds, times["scanpy"].seconds
        yield {"Kang": name, "embedlens s": mine, "scanpy s": theirs, "ratio": theirs / mine}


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
    tables = {"steps": steps, "doublets": doublets, "assays": assays, "atlas": atlas}
    print_table(tables[sys.argv[1]](*sys.argv[2:]) if sys.argv[1:] else beside_scanpy())
