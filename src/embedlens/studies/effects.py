"""From a study's tidy scores: each step's effect beside seed noise, and the local-against-global frontier."""

import numpy as np
import pandas as pd

from embedlens.measures import CATALOG
from embedlens.studies.designs import Design

_GLOBAL = "triplet_accuracy"
_LOCAL = "overlap"


def effects(scores: pd.DataFrame, design: Design) -> pd.DataFrame:
    """A row for each data set, step, measure and k.

    `effect` is the step's mean over seeds less its baseline's. `noise` is the wider of their two ranges over
    seeds, and `reading` is "better" or "worse" only where the effect exceeds it.
    """
    keys = ["dataset", "step", "measure", "k"]
    seeds = scores.groupby(keys, sort=False, dropna=False)["value"]
    table = seeds.agg(value="mean", least="min", most="max", n_seeds="size").reset_index()
    table["baseline"] = table["step"].map({step.name: step.baseline or "" for step in design.steps})
    baselines = table.drop(columns="baseline").rename(columns={"step": "baseline"})
    before = table[["dataset", "baseline", "measure", "k"]].merge(baselines, how="left")
    table["effect"] = table["value"] - before["value"]
    noise = np.maximum(table["most"] - table["least"], before["most"] - before["least"])
    table["noise"] = noise.where(np.maximum(table["n_seeds"], before["n_seeds"]) > 1)
    gain = table["effect"] * [1 if CATALOG[measure].higher_is_better else -1 for measure in table["measure"]]
    readings = {
        "": table["effect"].isna(),
        "one seed": table["noise"].isna(),
        "better": gain > table["noise"],
        "worse": gain < -table["noise"],
    }
    table["reading"] = np.select(list(readings.values()), list(readings), "within noise")
    return table


def frontier(effects: pd.DataFrame) -> pd.DataFrame:
    """Overlap at the smallest k against triplet accuracy. No step beats one on the frontier on both."""
    first = effects.drop_duplicates(["dataset", "step", "measure"])
    local, wide = (first[first["measure"] == measure] for measure in (_LOCAL, _GLOBAL))
    table = local[["dataset", "step", "k", "value"]].rename(columns={"value": _LOCAL})
    table = table.merge(wide[["dataset", "step", "value"]].rename(columns={"value": _GLOBAL}))
    table["on_frontier"] = False
    for _, rows in table.groupby("dataset", sort=False):
        points = rows[[_LOCAL, _GLOBAL]].to_numpy()
        beats = (points[:, None] >= points).all(axis=2) & (points[:, None] > points).any(axis=2)
        table.loc[rows.index, "on_frontier"] = ~beats.any(axis=0)
    return table
