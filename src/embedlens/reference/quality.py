"""Each cell's depth, genes detected and mitochondrial share; and droplets that hold no cell."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from embedlens.errors import InputError
from embedlens.io.matrices import stored_values
from embedlens.reference.chunks import over_tiles
from embedlens.reference.draft import Draft
from embedlens.reference.sources import Source
from embedlens.reference.transform import cell_totals, reciprocal, unlogged, with_values
from embedlens.reference.values import COUNTED

QUALITY_COLUMNS = ("depth", "n_genes", "mito_percent", "doublet_score")

# Symbols, with or without a genome's prefix, and the Ensembl ids of the 13 human and mouse proteins.
_MITOCHONDRIAL = re.compile(
    r"(?:.*_)?mt[-:.]\w.*"
    r"|ENSG00000(?:198(?:695|712|727|763|786|804|840|886|888|899|938)|212907|228253)(?:\.\d+)?"
    r"|ENSMUSG000000(?:643(?:41|45|51|54|56|57|58|60|63|67|68|70)|65947)(?:\.\d+)?",
    re.IGNORECASE,
)
_FEWEST_MITOCHONDRIAL = 5
_FEWEST_DROPLETS = 100
# (counts, share of barcodes): the deeper they are, the more it takes to tell them from a shallow batch.
_EMPTY_DROPLETS = ((150, 0.5), (500, 0.75))
_CELL_OVER_EMPTY = 15  # in lognormal depths, this cell has 13 times the median even at a σ of 1.3


def mitochondrial_genes(source: Source) -> np.ndarray:
    """Their column numbers: those that scanpy's tutorials flag in var["mt"], or else by name."""
    flags = source.dataset.var.get("mt")
    if flags is not None and flags.dtype == bool and flags.any():
        return np.flatnonzero(flags)
    return np.flatnonzero([_MITOCHONDRIAL.fullmatch(name) is not None for name in source.names.tolist()])


def measure_quality(source: Source) -> dict[str, np.ndarray]:
    """Those of QUALITY_COLUMNS that one pass over values of this kind can tell."""
    genes = mitochondrial_genes(source) if source.unit == "genes" else np.array([], int)
    if source.kind not in COUNTED and len(genes) < _FEWEST_MITOCHONDRIAL:
        genes = genes[:0]  # processed values were cut down to the variable genes
    measure = partial(_sums, marked=genes, log_base=source.log_base)
    total, detected, mitochondrial = np.vstack(list(source.chunks.map(measure, "Quality of the cells"))).T
    quality = {"depth": total} if source.kind in COUNTED else {}
    quality["n_genes"] = detected
    if len(genes):
        quality["mito_percent"] = 100 * mitochondrial * reciprocal(total)
    return quality


def _sums(chunk: Any, marked: np.ndarray, log_base: float | None) -> np.ndarray:
    """Each cell's total, number of features detected, and total of the marked features."""

    def of_tile(rows: Any) -> np.ndarray:
        detected = cell_totals(with_values(rows, stored_values(rows) != 0))
        rows = unlogged(rows, log_base)
        return np.column_stack([cell_totals(rows), detected, cell_totals(rows[:, marked])])

    return np.vstack(over_tiles(of_tile, chunk))


@dataclass(frozen=True)
class RefuseDroplets:
    """In an unfiltered matrix most barcodes hold only ambient molecules, far fewer than a cell's."""

    def apply(self, draft: Draft) -> Draft:
        depth = np.sort(draft.require_features().depth)
        # A quarter of all molecules are in deeper barcodes. Cells hold at least that many.
        of_a_cell = depth[np.searchsorted(np.cumsum(depth), 0.75 * depth.sum())]
        for most_counts, least_share in _EMPTY_DROPLETS:
            limit = min(most_counts, of_a_cell / _CELL_OVER_EMPTY)
            n_empty = np.count_nonzero(depth < limit)
            if n_empty >= max(_FEWEST_DROPLETS, least_share * len(depth)):
                raise InputError(
                    f"{draft.dataset.name} looks like unfiltered droplets: {n_empty:,} of its {len(depth):,} "
                    f"barcodes have fewer than {np.ceil(limit):,.0f} counts, and a cell has about "
                    f"{of_a_cell:,.0f}. Use the filtered matrix of the same run, or drop the empty droplets "
                    f"with --min-genes {max(200, 100 * np.ceil(limit / 100)):.0f}. "
                    "If they are all cells, say so with --min-genes 0."
                )
        return draft
