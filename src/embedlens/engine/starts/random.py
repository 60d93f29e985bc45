"""The random start."""

import numpy as np

from embedlens.engine.affinities import Affinities
from embedlens.engine.starts.base import register_start
from embedlens.numerics.random import generator


@register_start("random")
def random_start(features: np.ndarray | None, affinities: Affinities, count: int, seed: int) -> np.ndarray:
    return generator("random start", seed).standard_normal((len(affinities), count))
