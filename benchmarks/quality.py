"""Our layouts' quality beside the originals'.

python -m benchmarks.quality [--methods umap,tsne,pacmap] [--seeds 5] [--cache DIR] [DATA...]
python -m benchmarks.quality --methods mid-near [DATA...]
"""

import argparse
from pathlib import Path

import numpy as np

import embedlens as el
from benchmarks import peers
from benchmarks.data import load
from benchmarks.harness import print_table
from embedlens.measures import ScoringOptions, score_layouts
from embedlens.numerics.space import Space

DATA = ("oli", "s1k", "frey", "paul15", "mammoth", "kang_ifnb", "hipc_flow", "fashion50")
# How much lower than the original's each score may be.
ALLOWED = {
    "overlap": 0.01,
    "trustworthiness": 0.01,
    "knn_accuracy": 0.01,
    "triplet_accuracy": 0.02,
    "geodesic_correlation": 0.03,
}
ONE_SEED_FROM = 20_000  # rows


def mean_scores(X, labels, layouts, measures=tuple(ALLOWED)):
    """A table of layouts × measures at k = 15, averaged over each layout's seeds."""
    options = ScoringOptions(k=(15,), measures=measures, sample=min(X.shape[0], ONE_SEED_FROM))
    table = score_layouts(Space.of(X), layouts, labels=labels, options=options).table
    return table.pivot_table("value", "layout", "measure").reindex(index=list(layouts), columns=measures)


def three_places(value, sign=""):
    return "" if np.isnan(value) else f"{value:{sign}.3f}"


def peer_layouts(run, name, method, seeds, cache):
    """Peers take minutes, so their layouts can be kept between runs."""
    for seed in seeds:
        path = cache and cache / f"{name}-{method}-{seed}.npy"
        if path and path.exists():
            yield np.load(path)
            continue
        layout = run(load(name)[0], seed)
        if path:
            np.save(path, layout)
        yield layout


def against_original(name, method, seeds, cache):
    X, labels = load(name)
    theirs = list(peer_layouts(peers.ORIGINALS[method], name, method, seeds, cache))
    ours = [el.embed(X, method, rng=seed) for seed in seeds]
    scores = mean_scores(X, labels, {"ours": np.array(ours), "original": np.array(theirs)})
    lead = scores.loc["ours"] - scores.loc["original"]
    cells = dict.fromkeys(ALLOWED, "")
    for measure in lead.dropna().index:
        cells[measure] = f"{scores.loc['ours', measure]:.3f} ({lead[measure]:+.3f})"
    missed = [measure for measure, allowed in ALLOWED.items() if lead[measure] < -allowed]
    yield {"method": method, "data": name, "seeds": len(seeds), **cells, "misses": ", ".join(missed)}


def mid_near_sources(name, method, seeds, cache):
    """PaCMAP with mid-near pairs drawn in the input, drawn in its PCA start, and without them."""
    X, labels = load(name)
    variants = {"input": {}, "start": {"mid_near_from": "start"}, "none": {"mid_near_ratio": 0}}
    layouts = {
        key: np.array([el.embed(X, "pacmap", rng=seed, **each) for seed in seeds])
        for key, each in variants.items()
    }
    scores = mean_scores(X, labels, layouts, ("overlap", "triplet_accuracy"))
    yield {"data": name} | {key: " / ".join(scores.loc[key].map(three_places)) for key in variants}


def rows(arguments):
    for method in arguments.methods.split(","):
        compare = mid_near_sources if method == "mid-near" else against_original
        for name in arguments.data:
            seeds = range(arguments.seeds if len(load(name)[0]) < ONE_SEED_FROM else 1)
            yield from compare(name, method, seeds, arguments.cache)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", default=DATA)
    parser.add_argument("--methods", default="umap,tsne,pacmap")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--cache", type=Path)
    print_table(rows(parser.parse_args()))
