"""Checks on the scores themselves: how far seeds agree, and how closely a layout follows PCA."""

from itertools import combinations

import numpy as np
import pandas as pd

from embedlens.measures.estimates import Ranked, pearson
from embedlens.measures.local import shared_neighbors
from embedlens.measures.sampling import squared_between
from embedlens.measures.sides import LayoutSide, ReferenceSide
from embedlens.numerics.pca import pca
from embedlens.numerics.space import Space
from embedlens.numerics.threads import parallel_map

_COMPARED_SEEDS = 5
_COMPARED_PAIRS = 20_000


def control_table(
    reference: ReferenceSide, layouts: dict[str, list[LayoutSide]], cells: dict[str, pd.DataFrame]
) -> pd.DataFrame:
    k, names = reference.ks[0], list(layouts)
    is_uniform = reference.cells.is_uniform
    flags = [cells[name].get("reliability_flag") for name in names]
    columns = {
        "layout": names,
        "k": k,
        "seed_overlap": parallel_map(lambda name: _seed_overlap(layouts[name], k), names),
        "pca_correlation": _pca_correlations(reference, layouts),
        "dubious_share": [
            np.nan if flag is None else (flag == "dubious")[is_uniform].mean() for flag in flags
        ],
    }
    return pd.DataFrame(columns)


def _seed_overlap(layouts: list[LayoutSide], k: int) -> float:
    if len(layouts) < 2 or not layouts[0].reference.wants("overlap"):
        return np.nan
    is_uniform = layouts[0].reference.cells.is_uniform
    tables = [layout.neighbors(k)[is_uniform] for layout in layouts[:_COMPARED_SEEDS]]
    return float(np.mean([shared_neighbors(a, b).mean() for a, b in combinations(tables, 2)]) / k)


def _pca_correlations(reference: ReferenceSide, layouts: dict[str, list[LayoutSide]]) -> list[float]:
    if "pairs" not in reference.samples or not reference.wants("spearman"):
        return [np.nan] * len(layouts)
    pairs = reference.samples["pairs"][:: 1 + (len(reference.samples["pairs"]) - 1) // _COMPARED_PAIRS]

    def ranks(space: Space) -> np.ndarray:
        return Ranked(squared_between(space, pairs[:, 0], pairs[:, 1:])[:, 0]).ranks

    of_pca = ranks(Space.of(pca(reference.space.fast, 2).scores))

    def correlation(layouts: list[LayoutSide]) -> float:
        return float(np.mean([pearson(of_pca, ranks(layout.space)).value for layout in layouts]))

    return parallel_map(correlation, list(layouts.values()))
