"""What is known of the cells before any layout: the data's side of every check."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np
import pandas as pd

from embedlens.errors import InputError
from embedlens.findings.clusters import find_clusters
from embedlens.findings.doublets import DoubletTest, split_off_doublets
from embedlens.findings.genes import GeneSample
from embedlens.findings.groups import Groups
from embedlens.findings.markers import markers_of_each
from embedlens.findings.references import ReferenceView, other_references
from embedlens.findings.thresholds import FEW_LINKS, K
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.space import Space
from embedlens.numerics.threads import parallel_map, use_threads
from embedlens.reference import Expression

Result = TypeVar("Result")

_STAGE = "Finding groups"


class NeighborTable(Protocol):
    """The reference's neighbours of every cell, as searched or as stored."""

    @property
    def indices(self) -> np.ndarray: ...
    @property
    def recall(self) -> float: ...
    @property
    def exact(self) -> bool: ...


@dataclass(frozen=True)
class Evidence:
    space: Space
    indices: np.ndarray  # each cell's nearest neighbours, at most K
    recall: float | None  # of those; None if they are exact
    clusters: Groups
    groups: Groups  # the labels, or else the clusters
    batches: Groups | None
    annotations: pd.DataFrame
    shown: frozenset[str]  # the annotations whose values a sentence may hold
    quality: pd.DataFrame  # what was computed of depth, mito_percent and doublet_score
    genes: GeneSample | None
    uncorrected: Space | None  # the cells before integration
    _results: dict[Callable, Any] = field(default_factory=dict, repr=False)

    def once(self, function: Callable[["Evidence"], Result]) -> Result:
        """`function(self)`, worked out for the first picture that asks and kept for the others."""
        if function not in self._results:
            self._results[function] = function(self)
        return self._results[function]

    @property
    def has_labels(self) -> bool:
        return self.groups is not self.clusters

    @cached_property
    def reference(self) -> ReferenceView:
        return ReferenceView.of(
            self.space, self.indices, np.arange(len(self.space), dtype=np.int32), self.groups
        )

    @cached_property
    def cluster_reference(self) -> ReferenceView:
        """The same, with the clusters for its groups."""
        if not self.has_labels:
            return self.reference
        return ReferenceView.of(self.space, self.indices, self.reference.rows, self.clusters)

    @cached_property
    def other_references(self) -> list[ReferenceView]:
        return other_references(
            self.space, self.groups, None if self.genes is None else self.genes.expression
        )

    @cached_property
    def markers(self) -> dict[str, np.ndarray]:
        """The marker genes of each group that is large enough, as places in `genes.names`."""
        groups = self.reference.paired
        if self.genes is None:
            return {}
        summaries = [profile.summary for profile in parallel_map(self.genes.profile, groups.members)]
        return dict(zip(groups.names, markers_of_each(summaries, groups.sizes), strict=True))

    @cached_property
    def doublet_test(self) -> DoubletTest | None:
        return None if self.genes is None else DoubletTest.of(self.indices, self.genes, self.clusters)

    def marker_names(self, group: str) -> list[str]:
        return [] if self.genes is None else self.genes.names[self.markers.get(group, [])].tolist()

    def is_own_cut(self, a: int, b: int) -> bool:
        """Whether two groups are clusters that we cut from one cloud, whose border no picture need keep."""
        return not self.has_labels and self.reference.neighborhoods.connectivity[a, b] >= FEW_LINKS

    def weight(self, n_cells: float) -> float:
        """From 0.7 for a handful of cells to 1 for all: an error matters even in a rare population."""
        return 0.7 + 0.3 * float(np.sqrt(min(1, n_cells / len(self.space))))


def gather_evidence(
    space: Space,
    neighbors: NeighborTable,
    *,
    labels: Any = None,
    batch: Any = None,
    annotations: pd.DataFrame | None = None,
    shown: Collection[str] = (),
    quality: pd.DataFrame | None = None,
    expression: Expression | None = None,
    uncorrected: Any = None,
    clusters: np.ndarray | None = None,
    progress: Progress = silent,
) -> Evidence:
    """Cluster the cells, unless their `clusters` are known, and hold what the checks need.

    Cells with a missing label or batch are left out of the checks that need one. A sentence may name any
    of the `annotations`, but gives the values only of those that are `shown`.
    """
    n = len(space)
    if len(neighbors.indices) != n:
        raise InputError(f"Claim checks need the neighbours of all {n:,} cells.")
    if annotations is not None and len(annotations) != n:
        raise InputError(f"The annotations must have a row for each of {n:,} cells.")
    given = None if labels is None else Groups.of(labels, n)
    batches = None if batch is None else Groups.of(batch, n, "batches")
    indices = np.ascontiguousarray(neighbors.indices[:, :K])
    genes = GeneSample(expression, n) if expression is not None and expression.has_genes else None
    quality = pd.DataFrame() if quality is None else quality
    if clusters is None:
        progress(_STAGE, 0, 1)
        with use_threads():
            clusters = find_clusters(space, indices, genes)
            if genes is not None:
                clusters = split_off_doublets(space, indices, genes, clusters)
        progress(_STAGE, 1, 1)
    found = Groups.numbered(clusters)
    return Evidence(
        space=space,
        indices=indices,
        recall=None if neighbors.exact else neighbors.recall,
        clusters=found,
        groups=given or found,
        batches=batches,
        annotations=pd.DataFrame() if annotations is None else annotations,
        shown=frozenset(shown),
        quality=quality,
        genes=genes,
        uncorrected=None if uncorrected is None else Space.of(uncorrected, space.metric),
    )
