"""The ladder and the start scales beside their published scores, and the ladder's time beside the peers'.

python -m benchmarks.studies published [DATA...]
python -m benchmarks.studies speed
"""

import sys
import warnings

import pandas as pd

import embedlens as el
from benchmarks.data import load, shared_folder
from benchmarks.harness import print_table, race

DATA_SETS = ("iris", "s1k", "oli", "frey", "mammoth", "swissroll", "fashion")
MEASURES = {
    "nnp15": ("overlap", 15),
    "nnp65": ("overlap", 65),
    "rtp": ("triplet_accuracy", 0),
    "dcorr": ("pearson", 0),
    "emd": ("emd", 0),
}
TOLERANCES = {"nnp15": 0.03, "nnp65": 0.03, "rtp": 0.05}


def published():
    """The article's scores, by data set and panel."""
    lines = (shared_folder() / "published-scores.md").read_text().splitlines()
    rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]
    rows = [row for row in rows if len(row) == 7 and row[0] in DATA_SETS]
    return (
        pd.DataFrame(rows, columns=["dataset", "step", *MEASURES])
        .set_index(["dataset", "step"])
        .astype(float)
    )


def matrix(name):
    if name == "swissroll":
        return el.datasets.swiss_roll().X
    return load("fashion784" if name == "fashion" else name)[0]


def ours(study, names):
    """Means of three seeds, in the shape of `published`."""
    means = study({name: matrix(name) for name in names}, conventions="published", seeds=3).effects
    means = means.fillna({"k": 0}).set_index(["measure", "k", "dataset", "step"])["value"]
    return pd.DataFrame({title: means.xs(key, level=["measure", "k"]) for title, key in MEASURES.items()})


def beside_published(names):
    for study in (el.studies.ladder, el.studies.start_scale):
        found = ours(study, names)
        theirs = published().reindex(found.index)
        print_table(
            {"data": name, "step": step}
            | {
                key: f"{row[key]:.3f} ({theirs.loc[(name, step), key]:.2f})".replace(" (nan)", "")
                for key in MEASURES
            }
            for (name, step), row in found.iterrows()
        )
        misses = (found - theirs).dropna().abs()
        print()
        print_table(
            {"measure": key, "within": limit, "cells": f"{(misses[key] <= limit).sum()} of {len(misses)}"}
            for key, limit in TOLERANCES.items()
        )
        print()


def speed():
    import pacmap
    import umap

    X = matrix("fashion")

    def entrants(rows):
        return {
            "ladder, seven steps with scores": lambda: el.studies.ladder(rows, seeds=1),
            "umap-learn": lambda: umap.UMAP().fit_transform(rows),
            "pacmap": lambda: pacmap.PaCMAP().fit_transform(rows),
        }

    warnings.simplefilter("ignore")
    race(entrants(X[:5000]), repeats=1, warm_up=False)
    seconds = {name: timing.seconds for name, timing in race(entrants(X), repeats=1, warm_up=False).items()}
    peers = seconds["umap-learn"] + seconds["pacmap"]
    print_table(
        {"job": name, "s": each, "over the two peers' sum": each / peers} for name, each in seconds.items()
    )


if __name__ == "__main__":
    speed() if sys.argv[1:] == ["speed"] else beside_published(sys.argv[2:] or DATA_SETS)
