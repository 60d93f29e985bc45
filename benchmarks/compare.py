"""Whole processes, with kernels cached: start-up, `embed` beside scanpy, and `compare` at growing sizes.

python -m benchmarks.compare start
python -m benchmarks.compare sizes [fashion50 | CELLS]...
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.data import load, shared_folder, simulated
from benchmarks.harness import print_table, race, run_process

EMBEDLENS = [sys.executable, "-m", "embedlens"]
SIZES = ("1000", "10000", "fashion50", "100000", "1000000")
SCANPY = """
import sys
import scanpy as sc

cells = sc.read_h5ad(sys.argv[1])
sc.pp.normalize_total(cells)
sc.pp.log1p(cells)
sc.pp.highly_variable_genes(cells, n_top_genes=2000)
sc.pp.pca(cells, 50)
sc.pp.neighbors(cells)
sc.tl.umap(cells)
sc.get.obs_df(cells, obsm_keys=[("X_umap", 0), ("X_umap", 1)]).to_csv(sys.argv[2])
"""


def start(folder):
    pbmc, quietly = shared_folder() / "data" / "pbmc3k.h5ad", ["--quiet", "--force", "--out"]
    commands = {
        "`embedlens --help`": [*EMBEDLENS, "--help"],
        "`embedlens demo`": [*EMBEDLENS, "demo", *quietly, folder / "demo"],
        "`embedlens embed pbmc3k.h5ad`": [*EMBEDLENS, "embed", pbmc, *quietly, folder / "ours.csv"],
        "The same with scanpy": [sys.executable, "-c", SCANPY, pbmc, folder / "theirs.csv"],
    }
    timings = race({name: lambda argv=argv: run_process(argv) for name, argv in commands.items()})
    print_table(
        {"process": name, "s": each.seconds, "peak GB": each.result[1]} for name, each in timings.items()
    )


def one_seed_comparison(name, folder):
    X, labels = simulated(int(name)) if name.isdigit() else load(name)
    np.savez(folder / "cells.npz", X=X, labels=labels)
    options = ["--methods", "pca,tsne,umap,pacmap", "--seeds", 1, "--labels", "labels", "--quiet", "--force"]
    seconds, peak = run_process(
        [*EMBEDLENS, "compare", folder / "cells.npz", *options, "--out", folder / "out"]
    )
    stages = json.loads((folder / "out" / "results.json").read_text())["timings"]
    return {
        "data": f"{len(X):,} simulated" if name.isdigit() else name,
        "s": seconds,
        "peak GB": peak,
        "neighbours": stages["Finding neighbours"],
        "layouts": sum(each for stage, each in stages.items() if stage.startswith("Laying out")),
        "scores": stages["Scoring"],
        "claims": stages["Checking claims"],
        "start-up and files": seconds - sum(stages.values()),
    }


def sizes(folder, names):
    one_seed_comparison("25000", folder)  # compiles what large data needs
    print_table(one_seed_comparison(name, folder) for name in names)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        start(Path(scratch)) if sys.argv[1:] == ["start"] else sizes(Path(scratch), sys.argv[2:] or SIZES)
