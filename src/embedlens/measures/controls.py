"""Checks on the scores themselves: how far seeds agree, and how closely a layout follows PCA."""

from itertools import combinations

import numpy as np
import pandas as pd

from embedlens.measures.estimates import Ranked, pearson
from embedlens.measures.local import shared_neighbors
from embedlens.measures.sampling import squared_between
from embedlens.measures.setting import Picture, Setting
from embedlens.numerics.pca import pca
from embedlens.numerics.space import Space
from embedlens.numerics.threads import parallel_map

_COMPARED_SEEDS = 5
_COMPARED_PAIRS = 20_000


def control_table(
    setting: Setting, layouts: dict[str, list[Picture]], cells: dict[str, pd.DataFrame]
) -> pd.DataFrame:
    k, names = setting.ks[0], list(layouts)
    flags = [cells[name].get("reliability_flag") for name in names]
    columns = {
        "layout": names,
        "k": k,
        "seed_overlap": parallel_map(lambda name: _seed_overlap(layouts[name], k), names),
        "pca_correlation": _pca_correlations(setting, layouts),
        "dubious_share": [np.nan if flag is None else (flag == "dubious").mean() for flag in flags],
    }
    return pd.DataFrame(columns)


def _seed_overlap(pictures: list[Picture], k: int) -> float:
    if len(pictures) < 2 or not pictures[0].setting.wants("overlap"):
        return np.nan
    tables = [picture.nearest()[0][:, :k] for picture in pictures[:_COMPARED_SEEDS]]
    return float(np.mean([shared_neighbors(a, b).mean() for a, b in combinations(tables, 2)]) / k)


def _pca_correlations(setting: Setting, layouts: dict[str, list[Picture]]) -> list[float]:
    if "pairs" not in setting.samples or not setting.wants("spearman"):
        return [np.nan] * len(layouts)
    pairs = setting.samples["pairs"][:: 1 + (len(setting.samples["pairs"]) - 1) // _COMPARED_PAIRS]

    def ranks(space: Space) -> np.ndarray:
        return Ranked(squared_between(space, pairs[:, 0], pairs[:, 1:])[:, 0]).ranks

    of_pca = ranks(
        layouts["pca"][0].space if "pca" in layouts else Space.of(pca(setting.space.fast, 2).scores)
    )

    def correlation(pictures: list[Picture]) -> float:
        return float(np.mean([pearson(of_pca, ranks(picture.space)).value for picture in pictures]))

    return parallel_map(correlation, list(layouts.values()))
