"""Refusing a job that is too small or too large, before it starts."""

from embedlens.comparison.options import Options
from embedlens.errors import InputError
from embedlens.io import Dataset
from embedlens.measures.scores import SCORE_ALL_UP_TO
from embedlens.numerics.memory import require_memory
from embedlens.reference.record import DEFAULT_PCS

MIN_CELLS = 4

# Bytes for each cell, times:
_A_NEIGHBOUR = 28  # the shared graph, and a method's edges while they are built
_A_COLUMN = 12  # the reference and its working copies
_A_PICTURE = 150  # a layout's coordinates, neighbours and per-cell scores
_SCORING = 5000  # for each scored cell: its exact neighbours and ranks


def check_enough_cells(dataset: Dataset) -> None:
    if (n := dataset.n_cells) < MIN_CELLS:
        raise InputError(
            f"{dataset.name} has {n} cell{'s' * (n != 1)}, and a comparison needs at least {MIN_CELLS}. "
            "If its cells are in columns, say so with --cells-in columns."
        )


def check_memory(dataset: Dataset, options: Options, job: str, *, k: int, n_pictures: int = 0) -> None:
    """A wide reference is refused where it is made, once its width is known."""
    columns = 0 if options.is_graph else min(len(dataset.var), options.reference.pcs or DEFAULT_PCS)
    scored = min(dataset.n_cells, SCORE_ALL_UP_TO) if n_pictures else 0
    require_memory(
        dataset.n_cells * (_A_NEIGHBOUR * k + _A_COLUMN * columns + _A_PICTURE * n_pictures)
        + _SCORING * scored,
        f"{job} of {dataset.n_cells:,} cells",
        "Use fewer cells, components (--pcs) or seeds, or a machine with more memory.",
    )
