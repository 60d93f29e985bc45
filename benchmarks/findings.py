"""How often the claim checks find planted errors, how often they cry wolf, and how long they take.

python -m benchmarks.findings [planted] [tears] [alarms] [speed] [--runs N]
"""

import argparse
from itertools import product

import numpy as np
from sklearn.datasets import load_digits

import embedlens as el
from benchmarks import planted
from benchmarks.data import load, simulated
from benchmarks.harness import print_table, race
from embedlens.datasets.synthetic import s_curve_with_hole, swiss_roll
from embedlens.findings import gather_evidence, judge_layouts
from embedlens.neighbors import search
from embedlens.numerics.space import Space

METHODS = ("tsne", "umap", "pacmap")
DATA = ("zhengmix8eq", "pbmc3k", "cell_lines", "hipc_flow", "fashion50", "digits", "pancreas_trvae")
MAX_CELLS = 5000


def planted_errors(runs):
    for name in DATA:
        X, labels = load_digits(return_X_y=True) if name == "digits" else load(name)
        rng = np.random.default_rng(0)
        rows = rng.permutation(len(X))[:MAX_CELLS]
        scene = planted.Scene(X[rows], labels[rows])
        layouts = [el.embed(scene.X, method) for method in METHODS] * runs
        plants = [*planted.LABELLED, planted.misplacement] if scene.far_pairs else planted.LABELLED
        found = {plant: [scene.shows(plant(scene, Y, rng)) for Y in layouts] for plant in plants}
        yield {"data": name, "misplacement": "-"} | {
            plant.__name__: planted.count(hits) for plant, hits in found.items()
        }


def planted_tears(runs):
    for tear in planted.TEARS:
        yield {
            "sheet": tear.__name__,
            "found": planted.count([planted.finds_tear(tear, s) for s in range(10 * runs)]),
        }
    for make in (swiss_roll, s_curve_with_hole):
        sheets = (make(rng=seed) for seed in range(10 * runs))
        alarms = [len(planted.Scene(X).findings(flat)) > 0 for X, flat in sheets]
        yield {"sheet": f"{make.__name__}, whole", "found": planted.count(alarms)}


def false_alarms(runs):
    """One Gaussian with random labels and batches: any finding at all counts."""
    for columns in (2, 5, 10, 20, 50):
        alarms = {method: [] for method in METHODS}
        for n, n_labels, seed in product((300, 1000, 3000), (2, 4, 10), range(max(1, runs // 5))):
            rng = np.random.default_rng([columns, n, n_labels, seed])
            scene = planted.Scene(
                rng.standard_normal((n, columns), np.float32), rng.integers(n_labels, size=n)
            )
            for method in METHODS:
                table = scene.findings(el.embed(scene.X, method, rng=seed), batch=rng.integers(2, size=n))
                alarms[method].append(len(table) > 0)
        yield {"columns": columns} | {method: planted.count(raised) for method, raised in alarms.items()}


def speed(runs):
    for n in (10_000, 70_000, 1_000_000):
        yield {"cells": f"{n:,}"} | _seconds(*simulated(n))


def _seconds(X, labels):
    space, layouts = Space.of(X), {"umap": el.embed(X, "umap")}
    neighbors, batch = search(space, 15), np.arange(len(X)) % 2
    timings = race(
        {
            "30 labels, 2 batches (s)": lambda: judge_layouts(
                gather_evidence(space, neighbors, labels=labels, batch=batch), layouts
            ),
            "no labels (s)": lambda: judge_layouts(gather_evidence(space, neighbors), layouts),
        }
    )
    return {name: timing.seconds for name, timing in timings.items()}


TABLES = {"planted": planted_errors, "tears": planted_tears, "alarms": false_alarms, "speed": speed}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    parser.add_argument("--runs", type=int, default=10)
    arguments = parser.parse_args()
    for name in arguments.tables:
        print_table(TABLES[name](arguments.runs))
        print(flush=True)
