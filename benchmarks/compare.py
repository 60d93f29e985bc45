"""Whole processes, with kernels cached: start-up, `embed` beside scanpy, and `compare` at growing sizes.

python -m benchmarks.compare start
python -m benchmarks.compare sizes [fashion50 | CELLS]...
python -m benchmarks.compare beside OTHER_CHECKOUT
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.data import load, shared_folder, simulated
from benchmarks.harness import print_table, race, run_process

EMBEDLENS = [sys.executable, "-m", "embedlens"]
SIZES = ("fashion50", "100000", "1000000")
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


def default_comparison(name, folder):
    X, labels = simulated(int(name)) if name.isdigit() else load(name)
    np.savez(folder / "cells.npz", X=X, labels=labels)
    options = ["--labels", "labels", "--quiet", "--force"]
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
        "groups and claims": stages["Finding groups"] + stages["Checking claims"],
        "start-up and files": seconds - sum(stages.values()),
    }


def sizes(folder, names):
    default_comparison("25000", folder)  # compiles what large data needs
    print_table(default_comparison(name, folder) for name in names)


def beside(folder, other):
    """This checkout and another one, such as a release, on the same jobs."""
    X, labels = load("fashion50")
    np.savez(folder / "fashion50.npz", X=X, labels=labels)
    jobs = {
        "demo, first run": ["demo"],
        "demo": ["demo"],
        "`compare` of fashion50": ["compare", folder / "fashion50.npz", "--labels", "labels"],
    }
    sources = {"this": Path(__file__).parents[1] / "src", "other": Path(other) / "src"}
    for job, arguments in jobs.items():
        argv = [*EMBEDLENS, *arguments, "--quiet", "--force", "--out", folder / "out"]
        entrants = {
            side: partial(run_process, argv, PYTHONPATH=str(source), NUMBA_CACHE_DIR=str(folder / side))
            for side, source in sources.items()
        }
        timings = race(entrants, repeats=1, warm_up=False) if "first" in job else race(entrants)
        this, that = timings["this"].seconds, timings["other"].seconds
        yield {"process": job, "this, s": this, "other, s": that, "share": this / that}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        match sys.argv[1:]:
            case ["start"]:
                start(Path(scratch))
            case ["beside", other]:
                print_table(beside(Path(scratch), other))
            case ["sizes", *names]:
                sizes(Path(scratch), names or SIZES)
            case _:
                sys.exit(__doc__)
