"""What the claim checks return: plain tables and arrays."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

# `Findings.table`: one row a finding and layout, worst first.
COLUMNS = {
    "layout": str,
    "kind": str,
    "groups": str,  # "B cells", or "B cells | NK cells"
    "quantity": str,  # what the two values measure
    "reference_value": float,
    "layout_value": float,
    "n_cells": int,
    "n_first": int,  # of two sets of cells, the first this many are one and the rest the other
    "seeds_agree": int,
    "n_seeds": int,
    "seed_index": int,  # the first of the layout's seeds that shows it; values and cells are that seed's
    "severity": float,  # 0 to 1; 0 where the picture does not mislead
    "repeat": bool,  # a row above says the same of another layout, or has the same cause
    "sentence": str,
    "details": str,  # the statistics behind the sentence
    "references_agree": int,  # in how many references it holds: as given, with fewer PCs, at equal depth
    "n_references": int,
    "severe": bool,  # by its severity; for PCA's one row, by that of the worst finding behind it
}

# `Findings.statements`: one row a cause, the most important first.
STATEMENT_COLUMNS = {
    "kind": str,
    "groups": str,
    "layouts": object,  # list of the names of the layouts that show it
    "rows": object,  # list of the rows of `Findings.table` that it covers; the first one is its best example
    "severity": float,
    "sentence": str,  # the conclusion, for a biologist to quote
    "details": str,  # the statistics behind it
}

# `Findings.groups`: one row a label, or a cluster when no labels are given.
GROUP_COLUMNS = {
    "group": str,
    "n_cells": int,
    "nearest": str,  # the group that it is hardest to tell from; "" if it is the only one
    "relation": str,  # to the nearest: one of RELATIONS
    "replication": float,  # of that difference on held-out genes, up to 1; NaN without genes
    "markers": str,  # "MS4A1, CD79A, ...": higher here than in the other cells
    "explained_by": str,  # "depth", "mitochondrial share", "doublets", "batch" or ""
    "populations": int,  # above 1 for a label that holds several, with gaps between them
    "sentence": str,
}

# `Findings.links`: one row for each pair of groups that adjoin in the data, strongest first.
LINK_COLUMNS = {
    "a": str,
    "b": str,
    "strength": float,  # the pair's connectivity: see `Gap`
    "references_agree": int,  # in how many references they adjoin: as given, with fewer PCs, at equal depth
    "n_references": int,
}

# `Findings.markers`, for a dot plot: one row for each group and each of the groups' top markers.
MARKER_COLUMNS = {
    "group": str,
    "gene": str,
    "mean": float,  # of the log-normalised values
    "share": float,  # of the group's cells in which the gene is detected
    "is_marker": bool,  # of this group
}

RELATIONS = ("distinct", "continuous", "noise", "unclear")


def table_of(rows: Iterable[Mapping[str, Any]], columns: dict[str, type]) -> pd.DataFrame:
    """A table with these columns and types, also when it has no rows."""
    return pd.DataFrame(list(rows), columns=list(columns)).astype(columns)


@dataclass(frozen=True)
class Findings:
    """Where each layout would mislead a reader, worst first."""

    table: pd.DataFrame  # COLUMNS
    cells: list[np.ndarray]  # for each row of the table, the row numbers of its cells (int32)
    notes: list[str] = field(default_factory=list)  # what could not be checked
    # The rest is None in results stored by the first release, and for a graph given without features.
    clusters: np.ndarray | None = None  # each cell's cluster (int32), largest first; cluster 3 is named "3"
    groups: pd.DataFrame | None = None  # GROUP_COLUMNS
    links: pd.DataFrame | None = None  # LINK_COLUMNS
    markers: pd.DataFrame | None = None  # MARKER_COLUMNS; no rows without genes
    statements: pd.DataFrame | None = None  # STATEMENT_COLUMNS


@dataclass(frozen=True)
class Gap:
    """Whether the reference separates two sets of cells."""

    verdict: str  # "separate", "continuous" (no gap detected), "unclear" or "too few cells"
    n_a: int
    n_b: int
    connectivity: float  # neighbour links between the sets, over 2k times the smaller set's size
    valley: float  # lowest density between the sets, over the lower peak
    neck: float  # links that leave the smaller set for the other, over those across its widest part


@dataclass(frozen=True)
class Check:
    """The answer about two named groups. `str()` gives the sentence."""

    a: str
    b: str
    gap: Gap
    layouts: pd.DataFrame  # layout, connectivity, drawn, misleads, seeds_agree, n_seeds
    sentence: str
    relation: str = "unclear"  # one of RELATIONS
    replication: float = float("nan")  # agreement of two halves of the genes, up to 1; NaN without genes
    higher_in_a: tuple[str, ...] = ()  # marker genes, strongest first
    higher_in_b: tuple[str, ...] = ()
    between: tuple[str, ...] = ()  # the groups through which the data joins a to b, in order
    explained_by: str = ""  # as in GROUP_COLUMNS
    details: str = ""  # the statistics behind the sentence

    @property
    def markers(self) -> tuple[str, ...]:
        """The genes that differ: those higher in a, then those higher in b."""
        return (*self.higher_in_a, *self.higher_in_b)

    def __str__(self) -> str:
        return self.sentence
