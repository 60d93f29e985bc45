"""Speed, memory and honesty of the scores.

python -m benchmarks.measures [scikit-learn] [zadu] [scale] [million] [hard] [coverage] [dijkstra] [uniform]
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import embedlens as el
from benchmarks.data import load, shared_folder, simulated
from benchmarks.harness import print_table, race
from embedlens.measures import ScoringOptions, score_layouts
from embedlens.measures.paths import path_lengths, without_shortcuts
from embedlens.numerics.space import Space

PEER_ROWS = 20_000
METHODS = ("pca", "tsne", "umap", "pacmap")


def lay_out(X, seeds=1):
    return {
        method: np.stack([el.embed(X, method, rng=seed) for seed in range(1 if method == "pca" else seeds)])
        for method in METHODS
    }


def score(X, layouts, labels=None, neighbors=None, **options):
    return score_layouts(
        Space.of(X), layouts, labels=labels, neighbors=neighbors, options=ScoringOptions(**options)
    )


def seconds(run, repeats=1):
    """After compiling on a little data, rather than after a whole run."""
    X, labels = simulated(1500)
    score(X, {"warm-up": X[:, :2]}, labels)
    return race({"run": run}, repeats, warm_up=False)["run"].seconds


def against_scikit_learn():
    from sklearn.manifold import trustworthiness

    X = load("fashion50")[0][:PEER_ROWS]
    Y = el.embed(X, "umap")
    ours = race({"ours": partial(el.measures.trustworthiness, X, Y)})["ours"]
    [theirs] = race({"theirs": partial(trustworthiness, X, Y, n_neighbors=15)}, 1, warm_up=False).values()
    yield {
        "trustworthiness": f"{PEER_ROWS:,} rows",
        "embedlens s": ours.seconds,
        "scikit-learn s": theirs.seconds,
        "ratio": theirs.seconds / ours.seconds,
        "difference": abs(ours.result - theirs.result),
    }


def against_zadu(rows=PEER_ROWS):
    from zadu import ZADU

    X, labels = (array[:rows] for array in load("fashion50"))
    layouts = lay_out(X)
    spec = [{"id": name, "params": {"k": k}} for name in ("tnc", "mrre", "lcmc") for k in (15, 65)]
    spec += [{"id": name} for name in ("sn_stress", "srho", "pr")]

    def zadu():
        """One layout only, as it takes minutes for each."""
        return ZADU(spec, X).measure(layouts["umap"][0])

    ours, theirs = seconds(partial(score, X, layouts, labels), 3), seconds(zadu)
    yield {
        "rows": f"{rows:,}",
        "all our measures of four layouts s": ours,
        "ZADU's six of one layout s": theirs,
        "ratio": theirs / ours,
    }


def at_scale():
    for name in "pbmc3k", "kang_ifnb", "fashion50":
        X, labels = load(name)
        layouts, graph = lay_out(X, seeds=3), el.nearest_neighbors(X, 30, exact=True)  # as `compare` has it
        first = {method: layout[:1] for method, layout in layouts.items()}
        yield {
            "data": name,
            "cells": len(X),
            "one seed s": seconds(partial(score, X, first, labels, graph)),
            "three seeds s": seconds(partial(score, X, layouts, labels, graph)),
        }


def islands(X, labels, seed):
    """A stand-in for a nonlinear layout that costs nothing: each cluster's own PCA, placed on a grid."""
    places = np.random.default_rng(seed).permutation(labels.max() + 1)
    Y = np.column_stack(np.divmod(places[labels], 6)).astype(np.float32)
    for label in np.unique(labels):
        flat = el.embed(X[labels == label], "pca")
        Y[labels == label] += flat / (8 * flat.std())
    return Y


def at_a_million():
    X, labels = simulated(1_000_000)
    layouts = {"pca": el.embed(X, "pca")} | {f"islands {seed}": islands(X, labels, seed) for seed in range(3)}
    graph = el.nearest_neighbors(X, 30)
    yield {
        "four layouts": "1,000,000 × 50, simulated",
        "s": seconds(partial(score, X, layouts, labels, graph)),
    }


def on_hard_inputs(n=20_000):
    X, rng = simulated(n)[0], np.random.default_rng(0)
    inputs = {
        "ordinary": X,
        "offset by 1e6": X.astype(float) + 1e6,
        "half the rows copies of one": X[np.where(rng.random(n) < 0.5, 0, np.arange(n))],
        "every row twice": X[np.arange(n) // 2],
        "200 places": X[np.arange(n) % 200],
        "sparse 0/1": (rng.random(X.shape) < 0.1).astype(np.float32),
        "50 far clusters": X + 1000 * rng.standard_normal((50, 50), np.float32)[np.arange(n) % 50],
        "one far outlier": np.vstack([X[1:], 1e6 * X[:1]]),
    }
    score(inputs["offset by 1e6"][:1500], {"warm-up": X[np.arange(1500) % 2, :2]})
    for name, data in inputs.items():
        yield {"20,000 × 50": name, "s": seconds(partial(score, data, {"pca": el.embed(data, "pca")}))}


def coverage(resamples=1000, n=1500, sample=300):
    """How often the 95% intervals hold the score over all cells, pairs and triplets."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from measures import brute_force
    from scipy.spatial.distance import pdist

    X, labels = (array[:n] for array in load("kang_ifnb"))
    Y = el.embed(X, "umap")
    rx, ry = brute_force.ranks(X), brute_force.ranks(Y)
    exact = {name: values.mean() for name, values in brute_force.local(rx, ry, 15).items()}
    exact |= brute_force.of_distances(pdist(X), pdist(Y)) | {
        "rnx_auc": brute_force.rnx(rx, ry)[1],
        "triplet_accuracy": brute_force.triplet_accuracy(rx, ry),
        "geodesic_correlation": brute_force.geodesic_correlation(X, Y),
        "density_correlation": brute_force.density_correlation(X, Y, 15),
        "knn_accuracy": brute_force.votes(ry, labels, 15).mean(),
    }
    del exact["emd"], exact["lcmc"]
    run = partial(
        score, X, {"umap": Y}, labels, el.nearest_neighbors(X, 30), k=15, sample=sample, measures=exact
    )
    table = pd.concat(run(sample_seed=seed).table for seed in range(resamples))
    covered = table["measure"].map(exact).between(table["low"], table["high"])
    for measure, share in covered.groupby(table["measure"], sort=False).mean().items():
        yield {"measure": measure, "covered": f"{share:.1%}"}


def against_scipys_dijkstra(n_sources=20):
    from scipy.sparse.csgraph import dijkstra

    for name in "pbmc3k", "fashion50":
        X = load(name)[0]
        edges, _ = without_shortcuts(el.nearest_neighbors(X, 30))
        sources = np.arange(n_sources)
        runs = {
            "ours": partial(path_lengths, edges, sources, sources[::-1]),
            "SciPy": partial(dijkstra, edges, directed=False, indices=sources),
        }
        ours, theirs = (timing.seconds for timing in race(runs).values())
        yield {
            f"Dijkstra from {n_sources} sources": name,
            "embedlens s": ours,
            "SciPy s": theirs,
            "ratio": theirs / ours,
        }


def uniform_types(runs=20):
    """How often a layout leads on neighbourhoods when the cell types have nothing inside them."""
    import anndata

    cells = anndata.read_h5ad(shared_folder() / "data" / "pbmc3k.h5ad")
    counts, types = cells.X.toarray(), cells.obs["cell_type"].to_numpy(str)
    counts, depth = counts[:, (counts > 0).sum(axis=0) > 100], counts.sum(axis=1, keepdims=True)
    profiles = {
        name: counts[types == name].sum(axis=0) / depth[types == name].sum() for name in np.unique(types)
    }
    for noise in "Poisson", "overdispersed":
        outcomes = []
        for run in range(runs):
            rng = np.random.default_rng(run)
            rows = rng.choice(len(types), 800, replace=False)
            means = depth[rows] * np.array([profiles[name] for name in types[rows]])
            means = means if noise == "Poisson" else means * rng.gamma(2, 0.5, means.shape)
            data = anndata.AnnData(rng.poisson(means).astype(np.float32))
            options = {
                "seeds": 1,
                "measures": ("overlap", "held_out_overlap"),
                "labels": types[rows] if run % 2 else None,
            }
            outcomes.append(set(el.compare(data, METHODS, **options).verdicts["outcome"]))
        led, denied = (sum(outcome in each for each in outcomes) for outcome in ("leader", "unconfirmed"))
        yield {"uniform types": noise, "runs": runs, "with a local leader": led, "with a lead denied": denied}


PARTS = {
    "scikit-learn": against_scikit_learn,
    "zadu": against_zadu,
    "scale": at_scale,
    "million": at_a_million,
    "hard": on_hard_inputs,
    "coverage": coverage,
    "dijkstra": against_scipys_dijkstra,
    "uniform": uniform_types,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        print_table(PARTS[part]())
        print()
