"""PHATE beside the phate package, and ForceAtlas2 beside manifolds-rs: quality, time and memory.

python -m benchmarks.trajectories quality [--seeds 5] [--cache DIR] [DATA...]
python -m benchmarks.trajectories time [--repeats 3] [DATA...]
python -m benchmarks.trajectories memory [1000000x50-continuous]
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np

import embedlens as el
from benchmarks import peers
from benchmarks.data import load
from benchmarks.harness import print_table, run_process
from benchmarks.layouts import time_all
from benchmarks.quality import ALLOWED, DATA, ONE_SEED_FROM, mean_scores, peer_layouts, three_places

LOSS_ALLOWED = ALLOWED | {"geodesic_correlation": 0.03}
DEFAULT_DATA = {"quality": DATA, "time": ("kang_ifnb", "fashion50"), "memory": ("1000000x50-continuous",)}


def phate(X, seed=0):
    import phate

    return phate.PHATE(random_state=seed, n_jobs=-1, verbose=0).fit_transform(X)


def forceatlas2(X, seed=0):
    return peers.manifolds(X, "ForceAtlas2", seed=seed)


ORIGINALS = {"phate": phate, "forceatlas2": forceatlas2}


def quality(name, method, arguments):
    """Our lead over the original on each score."""
    X, labels = load(name)
    seeds = range(arguments.seeds if len(X) < ONE_SEED_FROM else 1)
    layouts = {
        "ours": np.array([el.embed(X, method, rng=seed) for seed in seeds]),
        "original": np.array(list(peer_layouts(ORIGINALS[method], name, method, seeds, arguments.cache))),
    }
    scores = mean_scores(X, labels, layouts, tuple(LOSS_ALLOWED))
    lead = scores.loc["ours"] - scores.loc["original"]
    missed = [measure for measure, allowed in LOSS_ALLOWED.items() if lead[measure] < -allowed]
    return lead.map(partial(three_places, sign="+")).to_dict() | {"misses": ", ".join(missed)}


def time(name, method, arguments):
    rivals = {"original": ORIGINALS[method]}
    return time_all(partial(el.embed, method=method), rivals, load(name)[0], arguments.repeats)[0]


def memory(name, method, arguments):
    """Of a whole process, the data included."""
    script = (
        f"import embedlens as el; from benchmarks.data import load; el.embed(load({name!r})[0], {method!r})"
    )
    seconds, gigabytes = run_process([sys.executable, "-c", script])
    return {"seconds": seconds, "peak GB": gigabytes}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=DEFAULT_DATA)
    parser.add_argument("data", nargs="*")
    parser.add_argument("--methods", default=",".join(ORIGINALS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cache", type=Path)
    arguments = parser.parse_intermixed_args()
    measure = {"quality": quality, "time": time, "memory": memory}[arguments.table]
    print_table(
        {"method": method, "data": name} | measure(name, method, arguments)
        for method in arguments.methods.split(",")
        for name in arguments.data or DEFAULT_DATA[arguments.table]
    )
