"""What the claim checks return: plain tables and arrays."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

# Each kind of finding, with a short title for lists.
KINDS = {
    "hidden_group": "Hidden group",
    "false_split": "False split",
    "false_contact": "False contact",
    "tear": "Tear",
    "false_gap": "False gap",
    "mixing": "Batch mixing",
    "sharpened_group": "Sharpened group",
    "size": "Distorted size",
    "summary": "Crowded projection",
    "unclear_split": "Unclear split",
    "real_split": "Real split",
}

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
}


@dataclass(frozen=True)
class Findings:
    """Where each layout would mislead a reader, worst first."""

    table: pd.DataFrame  # COLUMNS
    cells: list[np.ndarray]  # for each row of the table, the row numbers of its cells (int32)
    notes: list[str] = field(default_factory=list)  # what could not be checked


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

    def __str__(self) -> str:
        return self.sentence
