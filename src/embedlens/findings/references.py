"""The reference, and other reasonable ones in which a statement about the cells must hold too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from embedlens.findings.gaps import Gaps
from embedlens.findings.groups import NO_GROUP, Groups, thin
from embedlens.findings.neighborhoods import Neighborhoods, probes_of
from embedlens.findings.record import Gap
from embedlens.findings.thresholds import MAX_PAIRED_GROUPS, MIN_CELLS, MIN_TESTED_CELLS, K
from embedlens.neighbors import search
from embedlens.numerics.pca import pca
from embedlens.numerics.space import Space
from embedlens.reference import Expression

_SAMPLE = 8000  # cells of each other reference
_FEWEST_PCS, _MOST_PCS = 10, 100


@dataclass(frozen=True)
class ReferenceView:
    """One reference of all cells, or of a sample. Methods take the row numbers of all cells."""

    space: Space
    indices: np.ndarray  # the neighbours within this view
    rows: np.ndarray  # the cells in it, ascending
    places: np.ndarray  # each cell's row in it, or -1
    groups: Groups  # of its own rows

    @classmethod
    def of(cls, space: Space, indices: np.ndarray, rows: np.ndarray, groups: Groups) -> "ReferenceView":
        places = np.full(len(groups.codes), -1, np.int32)
        places[rows] = np.arange(len(rows))
        return cls(space, indices, rows, places, Groups(groups.names, groups.codes[rows]))

    def own(self, rows: np.ndarray) -> np.ndarray:
        """Its row numbers of those of these cells that it has."""
        places = self.places[rows]
        return places[places >= 0]

    def covers(self, sets: Sequence[np.ndarray]) -> bool:
        """Whether its sample has enough of each set to judge it."""
        return all(len(self.own(rows)) >= min(len(rows), MIN_CELLS) for rows in sets)

    def gap(self, a: np.ndarray, b: np.ndarray) -> Gap:
        pair = Groups.from_members([self.own(a), self.own(b)], len(self.rows))
        return Gaps.between(pair, self.space, self.indices)[0, 1]

    def gap_between_groups(self, a: str, b: str) -> Gap | None:
        """None if either has too few cells here, or is not among the largest."""
        first, second = (self.paired.code_of.get(name, NO_GROUP) for name in (a, b))
        return None if NO_GROUP in (first, second) else self.group_gaps[first, second]

    @cached_property
    def paired(self) -> Groups:
        """The groups of which every pair gets the gap test."""
        return self.groups.largest(MAX_PAIRED_GROUPS, MIN_TESTED_CELLS)

    @cached_property
    def group_gaps(self) -> Gaps:
        return Gaps.between(self.paired, self.space, self.indices)

    @cached_property
    def neighborhoods(self) -> Neighborhoods:
        probes = probes_of(self.groups)
        return Neighborhoods.of(self.groups, probes, self.indices.take(probes, axis=0))

    @cached_property
    def centroids(self) -> np.ndarray:
        return self.groups.centroids(self.space.exact)


class Votes(NamedTuple):
    agree: int
    total: int

    @property
    def in_most(self) -> bool:
        return 2 * self.agree > self.total


def retested(
    test: Callable[[ReferenceView], bool], sets: Sequence[np.ndarray], others: Sequence[ReferenceView]
) -> Votes:
    """In how many references something holds that the given one shows, counting that one."""
    outcomes = [True, *(bool(test(view)) for view in others if view.covers(sets))]
    return Votes(sum(outcomes), len(outcomes))


def other_references(space: Space, groups: Groups, expression: Expression | None) -> list[ReferenceView]:
    """With fewer PCs, since late ones are mostly noise; and with every cell thinned to the same depth."""
    if len(space) < 2 * MIN_CELLS:
        return []
    rows = thin(np.arange(len(space), dtype=np.int32), _SAMPLE)
    spaces = []
    if counts := fewer_pcs(min(space.n_features, len(rows))):
        scores = pca(space.exact[rows] * np.float64(space.scale), max(counts)).scores
        spaces += [Space.of(np.ascontiguousarray(scores[:, :count])) for count in counts]
    if expression is not None:
        levelled = expression.at_equal_depth(rows, min(space.n_features, 50))
        if levelled is not None:
            spaces.append(Space.of(levelled, space.metric))
    return [ReferenceView.of(other, search(other, K).indices, rows, groups) for other in spaces]


def fewer_pcs(n_columns: int) -> tuple[int, ...]:
    """A fifth as many, but at least 10; and the geometric mean of that and all.

    >>> fewer_pcs(50), fewer_pcs(20), fewer_pcs(12)
    ((22, 10), (14, 10), ())
    """
    most = min(n_columns, _MOST_PCS)
    fewest = max(_FEWEST_PCS, most // 5)
    return (round((fewest * most) ** 0.5), fewest) if most > 1.5 * fewest else ()
