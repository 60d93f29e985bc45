"""Tables of features: which way round they lie, and which columns are ids, annotations and features."""

import re
from collections.abc import Container
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from embedlens.errors import InputError
from embedlens.io.columns import CELL_WORDS, GENE_WORDS, as_text, distinct_names, words
from embedlens.io.dataset import Dataset, ReadOptions, axis, is_numbering, reading, some
from embedlens.io.evidence import WIDE, evidence_of_cells, look_like_counts, no_orientation
from embedlens.io.long_tables import pivoted
from embedlens.io.matrices import row_range
from embedlens.io.numbers import are_numbers, to_numbers
from embedlens.io.parsing import Table, parse
from embedlens.io.roles import feature_columns, id_column
from embedlens.io.stores import format_suffix
from embedlens.io.text import read_delimited, read_sheet
from embedlens.numerics.memory import require_memory

SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
_SAMPLE_VALUES = 2**21
_FEWEST_GENES = 1000


def read_table(path: Path, *, as_matrix: bool, sheet: str | None = None, ids: Container[str] = ()) -> Table:
    suffix = format_suffix(path)
    with reading(path):
        if suffix in PARQUET:
            return frame_table(_read_parquet(path), path.name)
        grid = read_sheet(path, sheet) if suffix in SPREADSHEETS else read_delimited(path)
        return parse(grid, as_matrix=as_matrix, ids=ids)


def _read_parquet(path: Path) -> pd.DataFrame:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        n_bytes = 16 * file.metadata.num_rows * file.metadata.num_columns
        require_memory(n_bytes, f"Reading {path.name}", "Convert it to h5ad, which is read in pieces.")
        return file.read().to_pandas()


def frame_table(frame: pd.DataFrame, name: str) -> Table:
    """An index other than the default comes first, as a column of text."""
    has_index = not is_numbering(frame.index)
    names = [str(column) for column in frame.columns]
    if has_index:
        names.insert(0, str(frame.index.name or ""))
    others = {0: pd.Series(as_text(frame.index.to_flat_index()), dtype=object)} if has_index else {}
    is_numeric = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], bool)
    if not is_numeric.any():
        is_numeric = np.array([dtype.kind == "b" for dtype in frame.dtypes], bool)
    # Whole numbers beyond 2**53 are ids, which a float would round.
    for column in np.flatnonzero([dtype.kind in "iu" for dtype in frame.dtypes[:10]]).tolist():
        is_numeric[column] &= not (frame.iloc[:, column] > 2**53).any()
    strays: dict[int, dict[int, str]] = {}
    converted = {}
    for column in map(int, np.flatnonzero(~is_numeric)):
        values = frame.iloc[:, column].reset_index(drop=True)
        if _is_spoilt_feature(values):
            converted[column], strays[column + has_index] = to_numbers(
                values.astype("string").to_numpy(object, na_value=""), "."
            )
        else:
            others[column + has_index] = values
    numbers = _matrix(frame.iloc[:, is_numeric])
    if converted:
        numbers = np.column_stack([numbers, *converted.values()])
    numeric = [int(column) + has_index for column in (*np.flatnonzero(is_numeric), *converted)]
    return Table(name, names, numbers, numeric, others, {at: texts for at, texts in strays.items() if texts})


def _is_spoilt_feature(values: pd.Series) -> bool:
    """One stray word makes pandas keep a whole column of numbers as text."""
    if values.dtype.kind != "O" or isinstance(values.dtype, pd.CategoricalDtype):
        return False
    texts = [str(value) for value in values.dropna()[:200]]
    return bool(texts) and are_numbers(texts)


def _matrix(frame: pd.DataFrame) -> Any:
    dtypes = set(frame.dtypes)
    if dtypes and all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in dtypes):
        return scipy.sparse.csr_array(frame.sparse.to_coo())
    if dtypes and all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return frame.to_numpy()
    return frame.to_numpy(np.float64, na_value=np.nan)


def read_features(path: Path, options: ReadOptions) -> Dataset:
    return _as_dataset(read_table(path, as_matrix=True, sheet=options.sheet), options, default=None)


def from_frame(frame: pd.DataFrame, options: ReadOptions) -> Dataset:
    """In Python, rows are the cells unless the names say otherwise."""
    dataset = _as_dataset(frame_table(frame, "The table"), options, default="rows")
    is_bare = not dataset.has_ids and is_numbering(frame.columns) and len(dataset.var) == frame.shape[1]
    return replace(dataset, origin="array", notes=()) if is_bare else dataset


def _as_dataset(table: Table, options: ReadOptions, default: str | None) -> Dataset:
    if table.n_rows == 0:
        raise InputError(f"{table.name} has no rows of data.")
    if (dataset := pivoted(table, options)) is not None:
        return dataset
    id_at = id_column(table, options)
    row_names = _row_names(table, id_at)
    cells_in = (
        options.cells_in
        or _orientation(table, id_at, row_names)
        or default
        or _rows_unless_expression(table, id_at)
    )
    features = feature_columns(table, id_at, options, are_cells=cells_in == "columns")
    _refuse_strays(table, features, row_names)
    X = table.numbers_of(features)
    rows = axis(row_names, _other_columns(table, {*features, id_at}))
    notes = (*table.notes, *_empty_columns(table, {*features, id_at}))
    if cells_in == "columns":
        return _transposed(replace(table, notes=notes), X, features, rows, options)
    names = [table.names[at] or f"column {at + 1}" for at in features] if any(table.names) else len(features)
    return Dataset(X, rows, axis(names), "table", notes=(*notes, *_notes_on_rows(table, id_at, rows)))


def _empty_columns(table: Table, used: set[int | None]) -> list[str]:
    unused = (at for at, name in enumerate(table.names) if name and at not in used)
    empty = [table.names[at] for at in unused if table.column(at).isna().all()]
    return [f"Left out the empty column(s) {some(empty)}."] if empty else []


def _notes_on_rows(table: Table, id_at: int | None, obs: pd.DataFrame) -> list[str]:
    skipped = [f"Skipped {len(table.described)} row(s) of text under the header."] if table.described else []
    ids = "" if id_at is None or not table.names[id_at] else f", their ids in {table.names[id_at]!r}"
    annotations = (
        f" Annotations, not features: {some(obs, 20)}; --features overrides." if obs.shape[1] else ""
    )
    return [*skipped, f"Cells are in rows{ids}.{annotations}"]


def _row_names(table: Table, id_at: int | None) -> Any:
    if id_at is None:
        return table.n_rows
    return [name or f"row {row + 1}" for row, name in enumerate(as_text(table.column(id_at)))]


def _other_columns(table: Table, used: set[int | None]) -> dict[str, pd.Series]:
    columns = {
        name: table.column(at) for at, name in enumerate(distinct_names(table.names)) if at not in used
    }
    return {name: values for name, values in columns.items() if values.notna().any()}


def _orientation(table: Table, id_at: int | None, row_names: Any) -> str | None:
    """Weigh the names of the rows and the columns, and what the header calls the columns of text."""
    rows = [] if id_at is None else row_names
    columns = [table.names[at] for at in table.numeric]
    titles = [words(table.names[at]) for at in (id_at, *table.others) if at is not None]

    def is_titled(nouns: str) -> bool:
        return any(
            re.fullmatch(rf"(?:{nouns})(?: ?(?:ids?|index|names?|symbols?|type))?", title) for title in titles
        )

    for_rows = evidence_of_cells(rows, columns) + is_titled(f"{CELL_WORDS}|cluster|label")
    for_columns = evidence_of_cells(columns, rows) + is_titled(GENE_WORDS)
    return None if for_rows == for_columns else "rows" if for_rows > for_columns else "columns"


def _rows_unless_expression(table: Table, id_at: int | None) -> str:
    """Expression is as often saved one way round as the other, so it needs evidence."""
    height = min(table.n_rows, max(1, _SAMPLE_VALUES // max(1, len(table.numeric))))
    sample = row_range(table.numbers, 0, height)
    if look_like_counts(sample):
        raise no_orientation(f"{table.name} looks like a table of counts, but it", table.numbers.shape)
    could_be_genes = id_at in table.others and table.n_rows > max(_FEWEST_GENES, len(table.numeric))
    if could_be_genes and len(table.numeric) > WIDE and sample.min() == 0 and (sample != 0).mean() < 0.5:
        raise no_orientation(f"{table.name} looks like a table of expression, but it", table.numbers.shape)
    return "rows"


def _refuse_strays(table: Table, features: list[int], row_names: Any) -> None:
    strays = sorted((row, at, text) for at in features for row, text in table.strays.get(at, {}).items())
    if strays:
        row, at, text = strays[0]
        where = f"row {row + 1:,} of the data" if isinstance(row_names, int) else f"row {row_names[row]!r}"
        raise InputError(
            f"{table.name} has {len(strays):,} value(s) that are not numbers among its features; the "
            f"first is {text[:40]!r} in {where}, column {distinct_names(table.names)[at]!r}. "
            "Correct them, or name the columns to use with --features."
        )


def _transposed(table: Table, X: Any, cells: list[int], var: pd.DataFrame, options: ReadOptions) -> Dataset:
    """Rows of text under the header, and rows named as annotations, describe the cells."""
    names = [table.names[at] for at in cells]
    described = {
        row[0] or f"row {n}": [row[at] or None for at in cells] for n, row in enumerate(table.described, 2)
    }
    X = X.T.tocsr() if scipy.sparse.issparse(X) else X.T
    turned = Table(table.name, list(var.index), X, list(range(len(var))), {})
    features = feature_columns(turned, None, options, are_cells=False, by_values=False)
    described |= _other_columns(turned, {*features})
    dataset = Dataset(
        X, axis(names if any(names) else len(names), described), var, "table", notes=table.notes
    )
    if len(features) < len(var):
        dataset = replace(dataset, X=X[:, features], var=var.iloc[features])
    note = f" Annotations, not features: {some(described, 20)}." if described else ""
    return dataset.noting(f"Cells are in columns and features in rows; --cells-in overrides.{note}")
