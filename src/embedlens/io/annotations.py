"""Labels, batches and other columns to colour the cells by."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from embedlens.errors import InputError, check_choice
from embedlens.io import columns
from embedlens.io.dataset import Dataset, some
from embedlens.io.evidence import are_whole
from embedlens.io.joining import Outside, join
from embedlens.io.numbers import are_numbers, decimal_mark, to_numbers
from embedlens.io.sources import is_file_name

MAX_CATEGORIES = 1000  # a column of text with more is not offered as a colour
_SPREADSHEET_ERROR = re.compile(r"#(?:[A-ZÄÖÜ/]+0?[!?]|N/A|NV)|Err:\d+")


@dataclass(frozen=True)
class Annotations:
    table: pd.DataFrame  # a row a cell, indexed by id; categorical and numeric columns; NaN where missing
    labels: str | None  # a categorical column of the table
    batch: str | None
    notes: tuple[str, ...]


def annotate(dataset: Dataset, *, metadata: Any = None, labels: Any = None, batch: Any = None) -> Annotations:
    """The data's own annotations and those of `metadata`, a file or a DataFrame.

    `labels` and `batch` each name a column or a file, or are an array or a Series.
    """
    gathered = _Gathered(dataset)
    if metadata is not None:
        joined = join(metadata, "The metadata", dataset)
        gathered.add(joined, dict(joined.frame.items()))
    labels, batch = gathered.choose(labels, "labels"), gathered.choose(batch, "batch")
    table, notes = {}, gathered.notes
    unusable = []
    for name, values in gathered.columns.items():
        is_chosen = name in (labels, batch)
        column = _as_groups(values, name) if is_chosen else _as_colour(_mended(values, name, notes), name)
        if isinstance(column, pd.Categorical) and name in gathered.typed_by_hand:
            column = _merge_spellings(column, name, notes, may_quote=is_chosen)
        if is_chosen and (n_missing := column.isna().sum()):
            notes.append(
                f"{n_missing:,} cell(s) have no {name!r}: they are shown apart, and not in its scores."
            )
        if column is not None:
            table[name] = column
        elif values.notna().any():
            unusable.append(name)
    if unusable:
        notes.append(
            f"Left out the annotation(s) {some(unusable, 20)}, which are neither numbers nor groups."
        )
    return Annotations(pd.DataFrame(table, index=dataset.obs.index), labels, batch, tuple(notes))


class _Gathered:
    """Columns from every source, in the order of the cells."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.columns = {str(name): values.reset_index(drop=True) for name, values in dataset.obs.items()}
        self.typed_by_hand = set(self.columns if dataset.origin == "table" and dataset.paths else ())
        self.notes: list[str] = []

    def add(self, joined: Outside, new: dict[str, pd.Series]) -> None:
        self.notes += joined.notes
        if missing := joined.missing:
            self.notes.append(f"{len(missing):,} cell(s) are not in {joined.name}: {some(missing)}.")
        if replaced := [name for name in new if name in self.columns]:
            self.notes.append(f"{joined.name} replaces the data's own {some(replaced)}.")
        self.columns |= new
        self.typed_by_hand.update(new if joined.is_file else ())

    def choose(self, source: Any, role: str) -> str | None:
        """The name of the column for a role, adding it if it comes from outside."""
        if source is None:
            return None
        if isinstance(source, str) and (name := columns.find_column(self.columns, source)) is not None:
            return name
        if isinstance(source, str) and not is_file_name(source):
            if not self.columns:
                raise InputError(f"The data has no annotations, so no {source!r}. Add them with --metadata.")
            check_choice(f"column for the {role}", source, list(self.columns))
        joined = join(source, f"The {role}", self.dataset)
        name, values = _only_column(joined, role)
        if name in self.columns and self.columns[name].astype(object).equals(values.astype(object)):
            return name
        while name in self.columns:  # the labels and the batch may both be called "cluster"
            name = f"{name} ({role})"
        self.add(joined, {name: values})
        return name


def _only_column(joined: Outside, role: str) -> tuple[str, pd.Series]:
    frame = joined.frame
    names = list(frame)
    if len(names) > 1:  # ids that the data does not have are of no use
        names = [name for name in names if not frame[name].is_unique]
    if len(names) != 1:
        raise InputError(
            f"{joined.name} must have one column for the {role}, but has {some(frame, 10)}. "
            f"Pass it as --metadata, and name the column with --{role}."
        )
    return role if re.fullmatch(r"column \d+|x|0", names[0]) else names[0], frame[names[0]]


def _as_groups(values: pd.Series, name: str) -> pd.Categorical:
    groups = _categories(values)
    if len(groups.categories) == 0:
        raise InputError(f"{name!r} has no values. Choose another column.")
    is_continuous = values.dtype.kind == "f" and not are_whole(values.dropna().to_numpy())
    if len(groups.categories) > max(20, len(values) / 2) or (is_continuous and len(groups.categories) > 200):
        raise InputError(
            f"{name!r} has {len(groups.categories):,} different values among {len(values):,} cells, "
            "so it does not name groups. Choose a column of categories, or pass this one to --color."
        )
    return groups


def _mended(values: pd.Series, name: str, notes: list[str]) -> pd.Series:
    """A few words among numbers, such as a spreadsheet's #DIV/0!, are missing values and not categories."""
    if values.dtype.kind != "O" or columns.holds_containers(values):
        return values
    codes, levels = pd.factorize(values)
    texts = columns.as_text(levels)
    if len(texts) < 3 or not are_numbers(texts[:200]):
        return values
    numbers, strays = to_numbers(texts, decimal_mark(texts[:1000], ",", name))
    n_strays = np.isin(codes, list(strays)).sum()
    are_errors = all(_SPREADSHEET_ERROR.fullmatch(text) for text in strays.values())
    # Clusters 0 to 12 and "doublet" are categories.
    is_measured = len(texts) > _most_categories(values) or (
        len(texts) > 20 and not are_whole(np.nan_to_num(numbers))
    )
    if not ((strays and are_errors) or (is_measured and 5 * n_strays <= len(values))):
        return values
    if n_strays:
        notes.append(f"{name!r} has {n_strays:,} value(s) that are not numbers; they count as missing.")
    return pd.Series(np.append(numbers, np.nan)[codes])


def _most_categories(values: pd.Series) -> float:
    return min(MAX_CATEGORIES, max(20, len(values) / 2))


def _as_colour(values: pd.Series, name: str) -> Any:
    """Categories, numbers, or None for a column that is neither."""
    present = values.dropna()
    if present.empty or columns.holds_containers(present):
        return None
    has_few_values = present.nunique() <= _most_categories(values)
    if values.dtype.kind not in "iuf":
        return _categories(values) if has_few_values else None
    if has_few_values and columns.is_annotation_name(name) and are_whole(present.to_numpy()):
        return _categories(values)
    numbers = values.to_numpy(np.float64, na_value=np.nan)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _categories(values: pd.Series) -> pd.Categorical:
    """Categories of text, in their stored order or else with 2 before 10."""
    codes, levels = pd.factorize(values, sort=isinstance(values.dtype, pd.CategoricalDtype))
    texts = [None if _names_no_group(text) else text for text in columns.as_text(levels)]
    order = list(dict.fromkeys(filter(None, texts)))
    if not isinstance(values.dtype, pd.CategoricalDtype):
        is_numeric = values.dtype.kind in "iuf"
        order.sort(key=float if is_numeric else _natural)
    return pd.Categorical.from_codes(np.append(pd.Index(order, object).get_indexer(texts), -1)[codes], order)


def _names_no_group(text: str) -> bool:
    return text.strip().lower() in ("", "nan", "<na>") or _SPREADSHEET_ERROR.fullmatch(text) is not None


def _natural(text: str) -> list[Any]:
    return [int(part) if at % 2 else part.casefold() for at, part in enumerate(re.split(r"(\d{1,18})", text))]


def _merge_spellings(
    groups: pd.Categorical, name: str, notes: list[str], *, may_quote: bool
) -> pd.Categorical:
    """`Blood`, `blood` and `blood.` are one group. Short codes and genotypes (`AaBb`) are left alone."""
    spellings = defaultdict(list)
    for level in groups.value_counts().sort_values(ascending=False, kind="stable").index:
        spellings[unicodedata.normalize("NFKC", level).casefold().rstrip(".")].append(level)
    merged = {
        level: levels[0]
        for key, levels in spellings.items()
        if len(key) > 2 and not re.fullmatch(r"(?:(\w)\1)+", key)
        for level in levels[1:]
    }
    if not merged:
        return groups
    if may_quote:  # notes go into the report, which holds the values of chosen columns only
        notes.append(f"In {name!r}, counted {some(merged)} as {some(merged.values())}.")
    else:
        notes.append(
            f"In {name!r}, merged {len(merged):,} spelling(s) that differ only in letter case or a full stop."
        )
    kept = groups.categories.drop(list(merged))
    recode = kept.get_indexer([merged.get(level, level) for level in groups.categories])
    return pd.Categorical.from_codes(np.append(recode, -1)[groups.codes], kept)
