"""The attraction law of `balanced`."""

from typing import Any, NamedTuple

import numpy as np


class TenseAttraction(NamedTuple):
    """t-SNE's attraction, plus a pull of `tension` that does not fade with distance.

    t-SNE lets go of an edge once it is stretched, and so tears groups at their necks. This law holds on.
    """

    tension: float

    def loss(self, d2: Any) -> Any:
        return np.log1p(d2) / 2 + self.tension * np.sqrt(1 + d2)

    def force(self, d2: Any) -> Any:
        root = (1 + d2) ** -0.5
        return -root * (root + self.tension)
