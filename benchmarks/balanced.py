"""`balanced` beside UMAP, t-SNE and PaCMAP: scores, misleading findings, pictures and time.

python -m benchmarks.balanced [--seeds 3] [--pictures DIR] [tuning|held-out|DATA...]
python -m benchmarks.balanced --time [DATA...]

A score is `balanced`'s lead over the better of UMAP and t-SNE. The defaults were chosen on the tuning sets.
"""

import argparse
from functools import partial
from pathlib import Path

import embedlens as el
from benchmarks.data import load
from benchmarks.harness import print_table, race
from benchmarks.quality import ONE_SEED_FROM, three_places
from embedlens.findings.advice import misleading

SMALL_TUNING = ("pbmc3k", "paul15", "s1k", "amp_ra", "rnamix")
SMALL_HELD_OUT = ("iris", "oli", "cell_lines", "zhengmix8eq", "snare_cortex_rna", "snare_cortex_atac")
HALVES = {
    "tuning": (*SMALL_TUNING, "pancreas_trvae", "kang_harmony", "kang_ifnb", "banking77"),
    "held-out": (*SMALL_HELD_OUT, "asap_pbmc_protein", "hipc_flow", "fashion50"),
}
METHODS = ("balanced", "umap", "tsne", "pacmap")
# (measure, k): the least lead that counts as a success. Reversals are negated, so that more is better.
TARGETS = {
    ("group_purity", 65): -0.01,
    ("overlap", 15): -0.04,
    ("triplet_accuracy", None): 0.01,
    ("group_reversals", None): -0.01,
}


def compared(name, seeds):
    X, labels = load(name)
    return el.compare(
        X,
        METHODS,
        labels=labels.astype(str),
        preprocess="none",
        seeds=seeds if len(X) < ONE_SEED_FROM else 1,
        k=(15, 65),
        measures=[measure for measure, _ in TARGETS],
    )


def mean_score(result, measure, k):
    rows = result.scores[result.scores["measure"] == measure]
    return (rows if k is None else rows[rows["k"] == k]).groupby("layout")["value"].mean().reindex(METHODS)


def summary(name, result):
    row, missed = {"data": name}, []
    for (measure, k), target in TARGETS.items():
        scores = mean_score(result, measure, k) * (-1 if measure == "group_reversals" else 1)
        lead = scores["balanced"] - scores[["umap", "tsne"]].max()
        row[measure] = three_places(lead, "+")
        if lead < target:
            missed.append(measure)
    reversals = mean_score(result, "group_reversals", None)
    faults = misleading(result.record.findings)["layout"].value_counts()
    return row | {
        "misses": ", ".join(missed),
        "reversals: balanced, umap": ", ".join(map(three_places, reversals[["balanced", "umap"]])),
        "findings: " + ", ".join(METHODS): ", ".join(str(faults.get(method, 0)) for method in METHODS),
    }


def scored(names, seeds, pictures):
    for name in names:
        result = compared(name, seeds)
        if pictures:
            result.plot().savefig(pictures / f"{name}.png")
        yield summary(name, result)


def timed(names):
    for name in names:
        times = race({method: partial(el.embed, load(name)[0], method) for method in ("balanced", "tsne")})
        own, tsne = times["balanced"].seconds, times["tsne"].seconds
        yield {"data": name, "balanced, s": own, "t-SNE, s": tsne, "ratio": own / tsne}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", default=list(HALVES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--pictures", type=Path)
    parser.add_argument("--time", action="store_true")
    arguments = parser.parse_args()
    chosen = [name for each in arguments.data for name in HALVES.get(each, [each])]
    print_table(timed(chosen) if arguments.time else scored(chosen, arguments.seeds, arguments.pictures))
