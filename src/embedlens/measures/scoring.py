"""Score many layouts against one reference."""

from collections.abc import Mapping, Sequence
from typing import Any

from embedlens.measures.scores import Scores, ScoringOptions
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.space import Space


def score_layouts(
    space: Space | None,
    layouts: Mapping[str, Any],
    *,
    labels: Any = None,
    neighbors: Any = None,
    options: ScoringOptions | None = None,
    seeds: Mapping[str, Sequence[int | None]] | None = None,
    reference: str = "the input",
    progress: Progress = silent,
) -> Scores:
    """Score each layout (n × q, or seeds × n × q, for any q) against `space`.

    labels: one for each cell; None or NaN where it is missing.
    neighbors: the shared graph of `space`, which may be approximate. With no space it is the whole reference.
    seeds: the seed of each of a layout's arrays, for the table; 0, 1, ... if not given.
    reference: the reference's name, for the table.
    """
    raise NotImplementedError
