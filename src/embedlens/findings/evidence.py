"""What the checks share: the reference's side of each question, and the claim that a check returns."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd

from embedlens.errors import InputError
from embedlens.findings.gaps import Gaps
from embedlens.findings.groups import MIN_CELLS, NO_GROUP, Groups, K, thin
from embedlens.neighbors import search
from embedlens.numerics.space import Space

MIN_RARE_CELLS = 5  # the smallest label that can be found hidden or sharpened
MAX_PAIRED_LABELS = 200  # the gap test of every pair grows with the square of this

_COMPANY_SAMPLE = 2000

# Two sets of row numbers -> a phrase on how their genes and counts differ, or "".
Describe = Callable[[np.ndarray, np.ndarray], str]


class Graph(Protocol):
    """The reference's neighbours of every cell, as searched or as stored."""

    @property
    def indices(self) -> np.ndarray: ...
    @property
    def recall(self) -> float: ...
    @property
    def exact(self) -> bool: ...


@dataclass(frozen=True)
class Claim:
    """One finding in one seed of one layout."""

    kind: str
    groups: tuple[str, ...]
    quantity: str
    reference_value: float
    layout_value: float
    severity: float
    text: str  # continues "LAYOUT ..."
    cells: tuple[np.ndarray, ...]  # one set, or two
    variant: str = ""  # opposite errors of one kind are different claims
    topic: Hashable = None  # shared by claims that tell one story: an overlap, or a cause of splits


@dataclass(frozen=True)
class Neighborhoods:
    """A neighbour table, the reference's or a layout's, and what it says of the labels."""

    indices: np.ndarray
    labels: Groups

    @classmethod
    def in_layout(cls, points: np.ndarray, like: "Neighborhoods") -> "Neighborhoods":
        return cls(search(Space.of(points), like.indices.shape[1], exact=True).indices, like.labels)

    @cached_property
    def same_label(self) -> np.ndarray:
        """For each link, whether both its cells have one label."""
        codes = self.labels.codes
        return (codes.take(self.indices) == codes[:, None]) & (codes != NO_GROUP)[:, None]

    @cached_property
    def purity(self) -> np.ndarray:
        """Each label's share of its own cells among their nearest min(k, size − 1) neighbours."""
        k = self.indices.shape[1]
        counted = np.minimum(k, self.labels.sizes - 1)
        kin = np.count_nonzero(self.same_label, axis=1)
        for code in np.flatnonzero(counted < k):
            rows = self.labels.members[code]
            kin[rows] = np.count_nonzero(self.same_label[rows, : counted[code]], axis=1)
        rows = self.labels.rows
        totals = np.bincount(self.labels.codes[rows], kin[rows], len(self.labels))
        return totals / (counted * self.labels.sizes)

    def company(self, code: int) -> np.ndarray:
        """Each other label's share of one label's nearest min(k, size − 1) neighbours."""
        rows = thin(self.labels.members[code], _COMPANY_SAMPLE)
        around = self.labels.codes[self.indices[rows, : len(rows) - 1]]
        others = around[(around != code) & (around != NO_GROUP)]
        return np.bincount(others, minlength=len(self.labels)) / around.size

    @cached_property
    def connectivity(self) -> Any:
        return self.labels.connectivity(self.indices)


@dataclass(frozen=True)
class Evidence:
    """The reference's side of every check, worked out once for all layouts."""

    space: Space
    indices: np.ndarray
    all_labels: Groups  # empty without labels
    batches: Groups | None
    annotations: pd.DataFrame
    describe: Describe | None

    @classmethod
    def of(
        cls,
        space: Space,
        neighbors: Graph,
        labels: Any = None,
        batch: Any = None,
        annotations: pd.DataFrame | None = None,
        describe: Describe | None = None,
    ) -> "Evidence":
        n = len(space)
        if len(neighbors.indices) != n:
            raise InputError(f"Claim checks need the neighbours of all {n:,} cells.")
        if annotations is not None and len(annotations) != n:
            raise InputError(f"The annotations must have a row for each of {n:,} cells.")
        return cls(
            space,
            np.ascontiguousarray(neighbors.indices[:, :K]),
            Groups.from_members([], n) if labels is None else Groups.of(labels, n),
            None if batch is None else Groups.of(batch, n, "batches"),
            pd.DataFrame() if annotations is None else annotations,
            describe,
        )

    @cached_property
    def categories(self) -> dict[str, Groups]:
        """The annotations that are not numbers, and the batches unless they are among them."""
        columns = self.annotations.select_dtypes(exclude="number").items()
        named = {str(name): Groups.of(values, len(values)) for name, values in columns}
        batches = self.batches
        if batches is None or any(np.array_equal(batches.codes, other.codes) for other in named.values()):
            return named
        return {"batch": batches, **named}

    @cached_property
    def numbers(self) -> dict[str, np.ndarray]:
        columns = self.annotations.select_dtypes("number").items()
        return {str(name): values.to_numpy(float, na_value=np.nan) for name, values in columns}

    @cached_property
    def labels(self) -> Groups:
        return self.all_labels.largest(len(self.all_labels), MIN_RARE_CELLS)

    @cached_property
    def reference(self) -> Neighborhoods:
        return Neighborhoods(self.indices, self.labels)

    @cached_property
    def paired_labels(self) -> Groups:
        return self.labels.largest(MAX_PAIRED_LABELS, MIN_CELLS)

    @cached_property
    def label_gaps(self) -> Gaps:
        return Gaps.between(self.paired_labels, self.space, self.indices)

    def weight(self, n_cells: float) -> float:
        """From 0.7 for a handful of cells to 1 for all: an error matters even in a rare population."""
        return 0.7 + 0.3 * float(np.sqrt(min(1, n_cells / len(self.space))))
