"""Lay out one half of the genes with each method, so that its neighbours can be tested on the other half."""

from collections.abc import Mapping
from itertools import count

import numpy as np

from embedlens.measures import HeldOut
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.random import generator
from embedlens.numerics.threads import parallel_map, use_threads
from embedlens.recipes import Method, Points, lay_out
from embedlens.reference import Expression
from embedlens.reference.record import DEFAULT_PCS

MOST_CELLS = 3000  # measures the overlap to about ±0.003, at the cost of one seed of a small data set
FEWEST_CELLS = 50


def lay_out_held_out(
    expression: Expression | None,
    methods: Mapping[str, Method],
    seed: int = 0,
    progress: Progress = silent,
    *,
    n_pcs: int = DEFAULT_PCS,
    metric: str = "euclidean",
) -> HeldOut | None:
    """One seed of each method on a fixed sample of the cells, or None if there is nothing to test.

    `n_pcs` and `metric` are those of the reference, and apply to both halves.
    """
    methods = {name: method for name, method in methods.items() if _suits_any_cells(method)}
    # The halves of a reference that was corrected elsewhere would still hold the batch effect.
    if not (methods and expression and expression.has_genes and expression.follows_reference):
        return None
    n = expression.dataset.n_cells
    if n < FEWEST_CELLS:
        return None
    rows = np.sort(generator("held-out cells").choice(n, min(n, MOST_CELLS), replace=False))
    with use_threads():
        seen, unseen = expression.halves(rows, n_pcs)
        points, done = Points.of(seen, metric), count(1)
        if points.n_distinct < FEWEST_CELLS:
            return None

        def run(method: Method) -> np.ndarray:
            coordinates = lay_out(points, None, method, seed).coordinates
            progress("layouts", next(done), len(methods))
            return coordinates

        layouts = parallel_map(run, list(methods.values()))
    return HeldOut(rows, dict(zip(methods, layouts, strict=True)), unseen, metric)


def _suits_any_cells(method: Method) -> bool:
    """A given start, or a user's own part, may hold a value for each cell of the whole data."""
    return method.key() is not None and method.to_dict().get("init") != "given"
