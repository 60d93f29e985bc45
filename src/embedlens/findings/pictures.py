"""The picture's side of every check: one seed of one layout, and how it draws the groups."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from embedlens.errors import InputError
from embedlens.findings.evidence import Evidence
from embedlens.findings.islands import Crowding, Islands
from embedlens.findings.neighborhoods import Neighborhoods
from embedlens.findings.thresholds import GROUP_ISLAND, MIN_CELLS
from embedlens.neighbors import search
from embedlens.numerics.space import Space

Result = TypeVar("Result")


@dataclass(frozen=True)
class Picture:
    points: np.ndarray  # cells × 2, float64
    density: Crowding
    neighborhoods: Neighborhoods
    islands: dict[int, Islands]  # of each group that is large enough, by its code
    _results: dict[Callable, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, given: np.ndarray, like: Neighborhoods) -> "Picture":
        """`like` are the reference's neighbourhoods, whose groups and probes the picture's will share."""
        points, groups = np.ascontiguousarray(given, np.float64), like.groups
        density, indices = Crowding.of(points), like.indices
        if len(like.probes):
            indices = search(Space.of(given), like.indices.shape[1], exact=True, rows=like.probes).indices
        islands = {
            code: Islands.of(points, density, groups.members[code], GROUP_ISLAND)
            for code in np.flatnonzero(groups.sizes >= MIN_CELLS).tolist()
        }
        return cls(points, density, Neighborhoods.of(groups, like.probes, indices), islands)

    def once(self, function: Callable[[Evidence, "Picture"], Result], evidence: Evidence) -> Result:
        """`function(evidence, self)`, worked out for the first check that asks and kept for the others."""
        if function not in self._results:
            self._results[function] = function(evidence, self)
        return self._results[function]

    def draws_apart(self, a: int, b: int) -> bool:
        """Whether empty space lies between two groups."""
        return self.islands[a].lie_apart_from(self.islands[b])


def seeds_of(layout: np.ndarray, n: int) -> np.ndarray:
    """A layout given as seeds × n × 2, or n × 2, as the former."""
    if np.ndim(layout) not in (2, 3) or np.shape(layout)[-2:] != (n, 2):
        raise InputError(f"A layout must have two columns for {n:,} cells, not shape {np.shape(layout)}.")
    return np.reshape(layout, (-1, n, 2))
