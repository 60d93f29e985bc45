"""From a study's tidy scores: each step's effect beside seed noise, and the local-against-global frontier."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from embedlens.measures import CATALOG
from embedlens.studies.designs import Step

_GLOBAL = "triplet_accuracy"
_LOCAL = "overlap"


def effects(scores: pd.DataFrame, steps: Iterable[Step]) -> pd.DataFrame:
    """From one data set's scores, a row for each step, measure and k.

    `effect` is the step's mean over seeds less its baseline's. `noise` is the wider of their two ranges over
    seeds, and `reading` is "better" or "worse" only where the effect exceeds both that and the measure's
    practical margin.
    """
    keys = ["step", "measure", "k"]
    seeds = scores.groupby(keys, sort=False, dropna=False)["value"]
    table = seeds.agg(value="mean", least="min", most="max", n_seeds="size").reset_index()
    table["baseline"] = table["step"].map({step.name: step.baseline or "" for step in steps})
    baselines = table.drop(columns="baseline").rename(columns={"step": "baseline"})
    before = table[["baseline", "measure", "k"]].merge(baselines, how="left")
    table["effect"] = table["value"] - before["value"]
    noise = np.maximum(table["most"] - table["least"], before["most"] - before["least"])
    table["noise"] = noise.where(np.maximum(table["n_seeds"], before["n_seeds"]) > 1)
    measures = [CATALOG[name] for name in table["measure"]]
    table["margin"] = [measure.margin for measure in measures]
    gain = table["effect"] * [1 if measure.higher_is_better else -1 for measure in measures]
    readings = {
        "": table["effect"].isna(),
        "one seed": table["noise"].isna(),
        "within noise": gain.abs() <= table["noise"],
        "too small to matter": gain.abs() <= table["margin"],
        "better": gain > 0,
    }
    table["reading"] = np.select(list(readings.values()), list(readings), "worse")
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
