"""Disjoint, named sets of cells, and the neighbour links between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from embedlens.errors import InputError
from embedlens.neighbors import Neighbors
from embedlens.numerics.random import mix

NO_GROUP = -1

_CENTROID_SAMPLE = 300


@dataclass(frozen=True)
class Groups:
    """Each cell is in one group or in none."""

    names: list[str]
    codes: np.ndarray  # for each cell, its group's place in `names`, or NO_GROUP

    @classmethod
    def of(cls, values: Any, n: int, what: str = "labels") -> "Groups":
        """One group for each distinct value. Cells whose value is missing are in none."""
        if np.ndim(values) != 1 or len(values) != n:
            raise InputError(f"The {what} must be one value for each of {n:,} cells, not {np.shape(values)}.")
        codes, names = pd.factorize(pd.Series(values), sort=True)
        return cls([str(name) for name in names], codes.astype(np.int32))

    @classmethod
    def numbered(cls, codes: np.ndarray) -> "Groups":
        return cls([str(code) for code in range(codes.max() + 1)], codes)

    @classmethod
    def from_members(cls, members: Sequence[np.ndarray], n: int) -> "Groups":
        codes = np.full(n, NO_GROUP, np.int32)
        for code, rows in enumerate(members):
            codes[rows] = code
        return cls([str(code) for code in range(len(members))], codes)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def values(self) -> pd.Categorical:
        """Each cell's group, by name."""
        codes, names = pd.factorize(pd.Index(self.names))  # the values 1 and "1" share a name
        return pd.Categorical.from_codes(np.append(codes, NO_GROUP)[self.codes], names)

    @cached_property
    def members(self) -> list[np.ndarray]:
        """Each group's row numbers, ascending."""
        by_group = self.rows[np.argsort(self.codes[self.rows], kind="stable")]
        return np.split(by_group, np.cumsum(self.sizes))[:-1]

    @cached_property
    def code_of(self) -> dict[str, int]:
        return {name: code for code, name in enumerate(self.names)}

    def commonest(self, rows: np.ndarray) -> int:
        """The group that holds most of these cells, which may be NO_GROUP."""
        return int(np.bincount(self.codes[rows] + 1).argmax()) - 1

    @cached_property
    def rows(self) -> np.ndarray:
        """The cells that are in some group."""
        return np.flatnonzero(self.codes != NO_GROUP).astype(np.int32)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes[self.rows], minlength=len(self))

    def largest(self, limit: int, min_cells: int) -> "Groups":
        """At most `limit` groups, of at least `min_cells`, in their present order."""
        by_size = np.argsort(-self.sizes, kind="stable")[:limit]
        kept = np.sort(by_size[self.sizes[by_size] >= min_cells])
        new_code = np.full(len(self) + 1, NO_GROUP, np.int32)
        new_code[kept] = np.arange(len(kept))
        return Groups([self.names[code] for code in kept], new_code[self.codes])

    @cached_property
    def places(self) -> np.ndarray:
        """Each cell's place among its group's members."""
        places = np.zeros(len(self.codes), np.int32)
        for rows in self.members:
            places[rows] = np.arange(len(rows))
        return places

    def links(self, indices: np.ndarray, rows: np.ndarray | None = None) -> scipy.sparse.csr_array:
        """How many neighbours the cells of each group (row) have in each other group (column).

        `indices` are the neighbours of the cells in `rows`, or of every cell.
        """
        if rows is None:
            rows, indices = self.rows, indices.take(self.rows, axis=0)
        own, theirs = self.codes[rows], self.codes.take(indices)
        crossing = np.flatnonzero((theirs != own[:, None]) & (theirs != NO_GROUP))
        ends = own[crossing // indices.shape[1]], theirs.take(crossing)
        return scipy.sparse.csr_array((np.ones(len(crossing), np.int64), ends), shape=(len(self),) * 2)

    def connectivity(self, indices: np.ndarray) -> scipy.sparse.csr_array:
        """For each pair of groups: links in both directions, over 2k times the smaller group's size."""
        links = self.links(indices)
        both = (links + links.T).tocoo()
        most = 2 * indices.shape[1] * np.minimum(self.sizes[both.row], self.sizes[both.col])
        return scipy.sparse.csr_array((both.data / most, (both.row, both.col)), shape=both.shape)

    def centroids(self, points: np.ndarray) -> np.ndarray:
        """Each group's median, from a sample. NaN for a group with no cells."""
        centroids = np.full((len(self), points.shape[1]), np.nan)
        for code in np.flatnonzero(self.sizes):
            centroids[code] = np.median(points[thin(self.members[code], _CENTROID_SAMPLE)], axis=0)
        return centroids


def thin(rows: np.ndarray, limit: int) -> np.ndarray:
    """At most `limit` of the row numbers, in their order.

    Each row has a fixed random priority, so sets that overlap get samples that overlap, and a smaller
    sample lies within a larger one.
    """
    if len(rows) <= limit:
        return rows
    priority = mix(0, rows.astype(np.uint64))
    return rows[priority <= np.partition(priority, limit - 1)[limit - 1]]


def components(indices: np.ndarray, kept: np.ndarray | bool = True) -> np.ndarray:
    """Each row's connected component, in a neighbour table of which only the `kept` entries count."""
    links = np.where(kept, indices.astype(np.int32), np.arange(len(indices), dtype=np.int32)[:, None])
    return Neighbors(links, np.empty((len(links), 0), np.float32)).components()


def distance_from_middle(points: np.ndarray) -> np.ndarray:
    """From the median of a few of the points, which no outlier can drag away."""
    return np.linalg.norm(points - np.median(points[:: len(points) // 200 + 1], axis=0), axis=1)
