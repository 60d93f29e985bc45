"""Everything that a comparison found, as plain data: enough to draw the report and to run it again."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from embedlens.findings import Findings
    from embedlens.measures import Scores
    from embedlens.reference import Reference

# The path of one input, those of several, or those of several by sample name. None for data in memory.
InputPaths = str | list[str] | dict[str, str] | None


@dataclass(frozen=True)
class Layout:
    """One panel: a method's layouts for every seed, or one layout from outside."""

    coordinates: np.ndarray  # seeds × cells × 2, rows in input order
    seeds: tuple[int, ...] = ()  # one for each of the above; empty if no seed applies (PCA, outside layouts)
    method: str | None = None  # the recipe's name; None for an outside layout
    settings: dict[str, Any] = field(default_factory=dict)  # as really used
    source: str | None = None  # of an outside layout: a file name or an obsm key

    @property
    def verified(self) -> bool:
        """Whether it is known to have been computed from the reference."""
        return self.method is not None


@dataclass(frozen=True)
class Graph:
    """The first columns of the shared neighbour graph, and what is known about it."""

    indices: np.ndarray  # cells × (at most 15), nearest first, self excluded
    recall: float
    exact: bool
    component_sizes: tuple[int, ...]  # of this graph, largest first
    n_copies: int = 0  # cells that repeat an earlier cell's values
    layout_recall: float | None = None  # of the graph that layouts were made from, which may be rougher


@dataclass(frozen=True)
class Record:
    name: str  # of the data: a file name, never a path
    reference: Reference  # X has no columns when the input was a graph alone
    layouts: dict[str, Layout]
    graph: Graph
    scores: Scores
    verdicts: pd.DataFrame
    findings: Findings
    annotations: pd.DataFrame  # a row a cell, indexed by id: categorical and numeric columns to colour by
    genes: pd.DataFrame  # a row a cell: expression of the genes named with `color`; often no columns
    labels: str | None = None  # a column of `annotations`
    batch: str | None = None  # likewise
    gaps: pd.DataFrame | None = None  # the gap test for every pair of labels
    checks: pd.DataFrame | None = None  # answers for the pairs of groups that the user named
    scored_against: str = ""  # what the scores' reference is, in a few words
    pca_loss: pd.DataFrame | None = None  # the reference's own scores against the features
    options: dict[str, Any] = field(default_factory=dict)  # as asked for; JSON values
    versions: dict[str, str] = field(default_factory=dict)
    timings: dict[str, float] = field(default_factory=dict)  # seconds by stage; side by side they overlap
    notes: tuple[str, ...] = ()  # decisions and caveats, beyond the reference's and the scores' own
    command: str = ""  # runs it again; written into the report, and not stored
    input_path: InputPaths = None  # for replay alone: never shown, and stored without its folders' names
    shown: tuple[str, ...] = ()  # the columns of `annotations` that a report may hold
    computed: tuple[str, ...] = ()  # the columns of `annotations` that embedlens added, such as depth
    used_data: bool = (
        False  # whether conclusions rest on genes or an uncorrected matrix, which are not stored
    )
    joined: pd.DataFrame | None = None  # for replay: outside annotations that chose or corrected the cells
    palettes: dict[str, dict[str, str]] = field(default_factory=dict)  # an AnnData's, by column and value
    advice: pd.DataFrame | None = None  # a row a purpose: the layout to use for it, and why
    reviewer_paragraph: str = ""  # answers "why this layout, and is it faithful?"
    integration: pd.DataFrame | None = None  # a row a group: batch mixing before and after correction
    integration_notes: tuple[str, ...] = ()  # its summary, and what cannot be known
    yardstick: pd.DataFrame | None = None  # in an audit: what the usual methods score on the same data
