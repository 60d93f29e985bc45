"""What a matrix's values are: counts, normalised, logged, or something to be used as it is."""

from typing import Any

import numpy as np
import scipy.sparse

from embedlens.io.dataset import Dataset
from embedlens.io.evidence import WIDE, are_whole, look_like_cells, look_like_counts, look_like_genes

EXPRESSION = ("counts", "normalised", "logged")  # of genes, at some stage of the usual steps
COUNTED = ("counts", "clr", "tfidf")  # counts of genes, antibodies and peaks, named for the step they get

_KIND_OF_COUNTED_FEATURES = {"Antibody Capture": "clr", "Peaks": "tfidf"}
_LARGEST_LOG = 25  # log2 of a million is 20
_ROWS_JUDGED = 100


def recognise(sample: Any, dataset: Dataset) -> str:
    """One of EXPRESSION, COUNTED, scaled, arcsinh and none, from a sample of the rows."""
    if dataset.origin == "array":
        return "none"
    if dataset.origin.endswith("cytometry"):
        return "arcsinh"
    rows = scipy.sparse.csr_array(sample.astype(np.float64))
    rows.data[~np.isfinite(rows.data)] = 0  # reported later, with their place
    rows.eliminate_zeros()
    if rows.nnz == 0:
        return "counts" if dataset.origin == "counts" else "none"
    has_genes = dataset.origin == "counts" or look_like_genes(dataset.var.index)
    if rows.data.min() < 0:
        return (
            "scaled" if rows.shape[1] > WIDE and (has_genes or "highly_variable" in dataset.var) else "none"
        )
    if are_whole(rows.data):
        feature_type = dataset.var["feature_types"].iloc[0] if "feature_types" in dataset.var else None
        if feature_type in _KIND_OF_COUNTED_FEATURES:
            return _KIND_OF_COUNTED_FEATURES[feature_type]
        return "counts" if _are_counts(rows, dataset, has_genes) else "none"
    return _kind_of_fractions(rows, dataset, has_genes)


def _are_counts(rows: Any, dataset: Dataset, has_genes: bool) -> bool:
    """Whole numbers need evidence: pixels and measurements are whole numbers too."""
    if dataset.origin == "counts":
        return True
    has_barcodes = look_like_cells(dataset.obs.index)
    if rows.shape[1] > WIDE:
        return look_like_counts(rows) or (has_genes and rows.data.max() > 1)
    # A narrow table may be a panel of genes, but also of antibodies, or a questionnaire.
    return look_like_counts(rows) and (dataset.origin == "anndata" or (has_genes and has_barcodes))


def _kind_of_fractions(rows: Any, dataset: Dataset, has_genes: bool) -> str:
    """Scaling a cell's counts, or taking their logarithm, leaves traces in its smallest values."""
    is_small = rows.data.max() <= _LARGEST_LOG
    cells = [row for row in np.split(rows.data, rows.indptr[1:-1]) if len(row) >= 5][:_ROWS_JUDGED]
    levels = [np.unique(cell, return_counts=True) for cell in cells]
    were_counts = _mostly([counts[0] > 0.25 * counts.sum() and counts[0] > 1 for _, counts in levels])
    is_linear = _mostly([len(values) > 1 and _is_whole(values[1] / values[0]) for values, _ in levels])
    is_expression = (rows.shape[1] > WIDE and (has_genes or were_counts)) or dataset.origin == "counts"
    if "log1p" in dataset.uns and is_small and not (were_counts and is_linear):
        return "logged"
    if not is_expression:
        return "none"
    totals = np.array([cell.sum() for cell in cells])
    has_equal_totals = len(totals) > 1 and np.ptp(totals) <= 1e-2 * totals.max()
    has_equal_totals &= were_counts or not is_small  # quantile-normalised logarithms have them too
    if has_equal_totals or (
        were_counts and is_linear and not _mostly([values[0] == 1 for values, _ in levels])
    ):
        return "normalised"
    # What is left is too large for a logarithm: estimated counts, or FPKM.
    return "logged" if is_small else "counts"


def _mostly(verdicts: list[Any]) -> bool:
    return bool(verdicts) and np.mean(verdicts) > 0.5


def _is_whole(ratio: float) -> bool:
    return ratio > 1.5 and abs(ratio - round(ratio)) < 2e-3
