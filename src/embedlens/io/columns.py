"""What a column's name and values say about its role."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from embedlens.io.evidence import are_whole
from embedlens.io.numbers import is_missing, to_numbers

CELL_WORDS = r"cells?|(?:cell )?barcodes?|cb|spots?|samples?|obs|events?"
GENE_WORDS = (
    r"(?:ensembl |hgnc |mgi |entrez )?(?:genes?|symbols?)|features?|ensembl|entrez|transcripts?|probes?|var"
)

_ID = re.compile(
    rf"(?:{CELL_WORDS}|{GENE_WORDS})(?: ?(?:ids?|names?|index|symbols?|ref))?"
    r"|ids?|names?|index|idx|rows?|row ?(?:names?|id|number)|unnamed 0|index level 0|"
)
_GROUPING = (
    r"cluster(?:ing)?s?|leiden|louvain|kmeans|phenograph|flowsom|metacluster|labels?|class|batch|donor|patient"
    r"|subject|sample|replicate|group|condition|treatment|(?:cell)?type|population|category|target|plate|lane|fov"
)
_GROUPING_NAME = re.compile(
    rf"(?:.* )?(?:{_GROUPING}|ident|id|index|barcode|res)(?: .*)?|y|sex|gate|well|run|day|rep"
)
_NUMBERED_GROUPING = re.compile(rf"(?:{_GROUPING})\d+")
# What Seurat, scanpy and featureCounts write beside the values.
_SUMMARY = re.compile(
    r"(?:log1p )?(?:n (?:counts?|feature|genes?|umis?)|total counts)(?: .*)?"
    r"|pct counts.*|percent (?:mt|mito|ribo).*"
)
_HINT = re.compile(rf"{_GROUPING}|id|index|barcode|res|row|unnamed|^(?:y|sex|gate|well|run|day|rep|cell)$")
_CONTROL = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\u200b\ufeff]")
# Quotes that are part of the field: they keep a spreadsheet from turning the gene MARCH1 into a date.
_QUOTED = re.compile(r"""=?(['"])([^'"]+)\1""")
_MAX_CODES = 100


def clean(text: str) -> str:
    """Without stray spaces and invisible marks, and with one spelling of each accent."""
    if not (text.isascii() and text.isprintable()):
        text = " ".join(unicodedata.normalize("NFC", _CONTROL.sub("", text)).split())
    text = text.strip()
    if text.endswith(("'", '"')) and (quoted := _QUOTED.fullmatch(text)):
        return quoted[2]
    return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text  # as `write_csv` guards it


def words(name: Any) -> str:
    """
    >>> words("nCount_RNA"), words("Unnamed: 0"), words("ClusterID")
    ('n count rna', 'unnamed 0', 'cluster id')
    """
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)))).lower()


def spelling(name: Any) -> str:
    """What is left of a name without its letter case and punctuation."""
    return words(name).replace(" ", "")


def is_id_name(name: str) -> bool:
    return _ID.fullmatch(words(name)) is not None


def is_annotation_name(name: str, *, digits: bool = True) -> bool:
    """Whether whole numbers under this name would be codes for groups."""
    spelled = words(name)
    if not digits:
        return _GROUPING_NAME.fullmatch(spelled) is not None and not re.search(r"\d", spelled)
    return bool(_GROUPING_NAME.fullmatch(spelled) or _NUMBERED_GROUPING.fullmatch(spelled))


def is_summary_name(name: str) -> bool:
    return _SUMMARY.fullmatch(words(name)) is not None


def find_column(columns: Iterable[Any], name: str) -> Any:
    """The column of that name, or else the only one that differs in letter case and punctuation; or None."""
    columns = list(columns)
    if name in columns:
        return name
    wanted = spelling(clean(str(name)))
    close = [column for column in columns if spelling(column) == wanted]
    return close[0] if len(close) == 1 and wanted else None


def is_row_numbers(values: np.ndarray) -> bool:
    """Consecutive whole numbers from 0 or 1, in any order."""
    if len(values) < 2 or values.min() not in (0, 1) or values.max() != values.min() + len(values) - 1:
        return False
    return are_whole(values) and len(np.unique(values)) == len(values)


def is_codes(values: np.ndarray) -> bool:
    """A few whole numbers, counted from −1, 0 or 1 with hardly a gap, as clusters are."""
    values = values[~np.isnan(values)]
    if (
        len(values) == 0
        or values.min() not in (-1, 0, 1)
        or values.max() > _MAX_CODES
        or not are_whole(values)
    ):
        return False
    n_levels = len(np.unique(values))
    return 2 <= n_levels <= len(values) / 2 and n_levels >= 0.75 * (values.max() - values.min() + 1)


def holds_containers(values: pd.Series) -> bool:
    return values.dtype == object and any(
        isinstance(value, list | dict | set | np.ndarray) for value in values[:100]
    )


def as_text(values: Any) -> np.ndarray:
    """Objects: each value as str, whole numbers without a point, and None where it is missing."""
    values = pd.Series(values)
    if values.dtype.kind == "O" and pd.api.types.infer_dtype(values) == "string":
        return values.to_numpy(object, copy=True, na_value=None)
    codes, levels = pd.factorize(values)
    texts = [
        str(int(level)) if isinstance(level, float | np.floating) and level.is_integer() else _decoded(level)
        for level in levels
    ]
    return np.array([*texts, None], object)[codes]


def _decoded(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def typed(texts: np.ndarray, decimal: str) -> pd.Series:
    """A column of a file as numbers if all of it is, and otherwise as clean text."""
    codes, levels = pd.factorize(texts)
    values, strays = to_numbers(levels[:50], decimal)
    if not strays:
        values, strays = to_numbers(levels, decimal)
    if not strays and not _are_names(levels, values):
        return pd.Series(values[codes])
    cleaned = [None if is_missing(level) else clean(level) for level in levels]
    return pd.Series(np.array(cleaned, object)[codes], dtype=object)


def _are_names(levels: np.ndarray, values: np.ndarray) -> bool:
    """Ids such as 007 or of 19 digits, and subclusters 1.1 and 1.10, are not the numbers that they spell."""
    if any(re.fullmatch(r"0\d+|\d{16,}", level.strip()) for level in levels[:1000]):
        return True
    fractions = values[np.isfinite(values) & (values != np.rint(values))]
    return (
        len(levels) <= 10 * _MAX_CODES
        and len(np.unique(fractions)) < len(fractions)
        and all(re.fullmatch(r"\d+(\.[1-9]\d?)?", level) or is_missing(level) for level in levels)
    )


def distinct_names(names: Iterable[Any]) -> list[str]:
    """
    >>> distinct_names(["a", "", "a"])
    ['a', 'column 2', 'a (3)']
    """
    distinct: dict[str, None] = {}
    for number, name in enumerate(map(str, names), 1):
        distinct[f"column {number}" if not name else f"{name} ({number})" if name in distinct else name] = (
            None
        )
    return list(distinct)


def may_be_annotation(name: str) -> bool:
    """Whether a numeric column of this name may hold groups or ids. Quick to deny, for 30,000 gene names."""
    return _HINT.search(name.lower()) is not None and (is_annotation_name(name) or is_id_name(name))
