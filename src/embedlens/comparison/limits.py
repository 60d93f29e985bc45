"""Refusing a job that is too small or too large, before it starts."""

from collections.abc import Collection

from embedlens.comparison.request import Request
from embedlens.errors import InputError
from embedlens.io import Dataset
from embedlens.measures.scores import SCORE_ALL_UP_TO
from embedlens.neighbors import SHARED_K
from embedlens.numerics.memory import require_memory
from embedlens.recipes import Method
from embedlens.reference.record import DEFAULT_PCS

MIN_CELLS = 4

# Bytes for each cell, times:
_A_NEIGHBOUR = 28  # the shared graph, and a method's edges while they are built
_A_COLUMN = 12  # the reference and its working copies
_A_PICTURE = 150  # a layout's coordinates, neighbours and per-cell scores
_SCORING = 5000  # for each scored cell: its exact neighbours and ranks


def check_size(
    dataset: Dataset, request: Request, methods: Collection[Method], n_outside: int, *, is_scored: bool
) -> None:
    """A wide reference is refused where it is made, once its width is known."""
    n = dataset.n_cells
    if is_scored and n < MIN_CELLS:
        raise InputError(
            f"A comparison needs at least {MIN_CELLS} cells, and {dataset.name} has {n}. "
            "If its cells are in columns, say so with --cells-in columns."
        )
    columns = 0 if request.is_graph else min(len(dataset.var), request.reference.pcs or DEFAULT_PCS)
    k = max([SHARED_K if is_scored else 0, *(method.neighbors_needed(max(n, 2)) for method in methods)])
    needed = n * (_A_NEIGHBOUR * k + _A_COLUMN * columns)
    if is_scored:
        n_pictures = len(methods) * len(request.seeds_for(n)) + n_outside
        needed += n * _A_PICTURE * n_pictures + _SCORING * min(n, SCORE_ALL_UP_TO)
    require_memory(
        needed,
        f"A {'comparison' if is_scored else 'layout'} of {n:,} cells",
        "Use fewer cells, components (--pcs) or seeds, or a machine with more memory.",
    )
