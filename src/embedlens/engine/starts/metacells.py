"""A start that places whole groups: metacells are arranged by MDS, and each cell joins its own."""

import numpy as np

from embedlens.engine.affinities import Affinities
from embedlens.engine.metacells import FAR, Metacells
from embedlens.engine.scaling import Stress, along_principal_axes, classical_mds
from embedlens.engine.starts.base import register_start
from embedlens.numerics.random import generator

_TIE_WEIGHT = 0.5  # of the graph's edges beside all pairs, so that no group is laid across another
_TRIES = 8  # groups cannot pass each other, so MDS has many local minima
_TRY_AXES = 10
_STEPS = 40


@register_start("metacells")
def metacell_start(features: np.ndarray | None, affinities: Affinities, count: int, seed: int) -> np.ndarray:
    metacells = Metacells.of(affinities, None if features is None else affinities.from_input_order(features))
    weights = metacells.pair_shares + _TIE_WEIGHT * metacells.ties / (metacells.ties.sum() or 1)
    if len(weights) == 1:
        return np.zeros((len(affinities), count))
    stress = Stress(metacells.spacing, weights, FAR)
    axes = classical_mds(metacells.spacing, max(count, _TRY_AXES))
    mixtures = generator("metacell start").standard_normal((_TRIES - 1, axes.shape[1], count)) / np.sqrt(
        count
    )
    fits = [stress.minimize(start, _STEPS) for start in (axes[:, :count], *(axes @ mixtures))]
    best = min(fits, key=lambda fit: fit[1])[0]
    return affinities.to_input_order(along_principal_axes(metacells.membership @ best))
