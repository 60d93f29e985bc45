"""What names and values say about a matrix: barcodes, genes, counts."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from embedlens.errors import InputError
from embedlens.io.matrices import stored_values

_SAMPLE = 2000
_BARCODE = re.compile(r"[ACGT]{8}")
# Ensembl and other stable ids, and the large families that any list of vertebrate genes includes.
_GENE = re.compile(
    r"(?:.*[_:|])?(?:ENS[A-Z]*[GT]\d{6,}.*|FBGN\d+|WBGENE\d+|AT[1-5]G\d{5}|MT-[A-Z]+\d?|M?RP[LS]\d+[A-Z]?"
    r"|CD\d{1,3}[A-Z]?|(?:SLC\d+|COL\d+|S100)A\d+|(?:ZNF|ZFP|TMEM|CCDC|LINC|CCL|CXCL|KRT|SOX)\d+"
    r"|HLA-[A-Z]+\d?|C\d+ORF\d+|.*\dRIK|ACTB|GAPDH|MALAT1|B2M|GENE[ _.-]?\d+)"
    r"(?:\|.*|__chr\w+| \(\d+\))?",  # an accession or a chromosome after the symbol
    re.IGNORECASE,
)
_CELL = re.compile(r"(?:cell|barcode|spot|sample|GSM|SRR|ERR)[ _.-]?\d+.*", re.IGNORECASE)
WIDE = 100  # columns; a matrix with more is reduced, and may be a transcriptome


def _share(names: Sequence[Any] | np.ndarray, test: Any) -> float:
    sample = names[:: max(1, len(names) // _SAMPLE)]
    return sum(bool(test(str(name).strip("'"))) for name in sample) / max(len(sample), 1)


def matching(names: Any, pattern: str) -> np.ndarray:
    """Which names fit the pattern as a whole, in any letter case. Arrow's RE2 is quick for 30,000 genes."""
    import pyarrow
    import pyarrow.compute

    texts = pyarrow.array(names, pyarrow.large_string())
    found = pyarrow.compute.match_substring_regex(texts, f"^(?:{pattern})$", ignore_case=True)
    return np.array(found, bool)


def look_like_cells(names: Any) -> bool:
    return _share(names, lambda name: _BARCODE.search(name) or _CELL.fullmatch(name)) > 0.5


def look_like_genes(names: Any) -> bool:
    return _share(names, _GENE.fullmatch) >= max(0.02, min(0.5, 3 / max(len(names), 1)))


def evidence_of_cells(names: Any, across: Any) -> int:
    """How strongly a matrix's names show that `names` are its cells and those `across` its features."""
    return 3 * look_like_cells(names) + 2 * look_like_genes(across)


def are_whole(values: np.ndarray) -> bool:
    return values.dtype.kind in "biu" or bool((values == np.rint(values)).all())


def look_like_counts(rows: Any) -> bool:
    """Whole numbers, many zeros, and either mostly ones and twos (molecules) or a long tail (reads).

    Pixels, scores and intensities have neither, and a matrix of zeros and ones is not counts.
    """
    values = np.ravel(stored_values(rows))
    values = values[(values != 0) & ~np.isnan(values)]
    if not 0 < len(values) <= 0.8 * rows.shape[0] * rows.shape[1]:
        return False
    if values.min() < 0 or values.max() <= 1 or not are_whole(values):
        return False
    ones, twos, threes = ((values == count).mean() for count in (1, 2, 3))
    has_long_tail = values.max() > max(255, 50 * np.median(values))
    return bool((ones >= 0.25 and ones >= twos >= threes) or (has_long_tail and max(rows.shape) > WIDE))


def no_orientation(what: str, shape: tuple[int, int]) -> InputError:
    return InputError(
        f"{what} does not show whether its {shape[0]:,} rows or its {shape[1]:,} columns are the cells. "
        "Say which with --cells-in rows or --cells-in columns."
    )
