"""Matching the rows of another table to the cells: by id if both have ids, and only otherwise by position."""

import os
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from embedlens.errors import InputError
from embedlens.io import columns
from embedlens.io.dataset import Dataset, is_numbering, reading, some
from embedlens.io.evidence import look_like_cells
from embedlens.io.formats import read_npy_array
from embedlens.io.matrices import dense
from embedlens.io.sources import existing
from embedlens.io.stores import format_suffix
from embedlens.io.tables import read_table


@dataclass(frozen=True)
class Joined:
    name: str
    columns: pd.DataFrame  # a row a cell, in the cells' order, without the ids
    missing: np.ndarray  # the ids of cells that have no row
    notes: tuple[str, ...]
    is_file: bool


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def load_columns(source: Any, name: str, dataset: Dataset) -> tuple[pd.DataFrame, str, tuple[str, ...]]:
    """A file, a DataFrame, a Series or an array as plain columns, its index first; its name; and notes."""
    if is_path(source):
        path = existing(source)
        name = path.name
        if format_suffix(path) != ".npy":
            table = read_table(path, as_matrix=False, ids=set(dataset.obs.index) if dataset.has_ids else ())
            return _frame(table), name, table.notes
        with reading(path):
            source = np.array(read_npy_array(path))
    if isinstance(source, dict):
        source = pd.Series(source) if np.isscalar(next(iter(source.values()), "")) else pd.DataFrame(source)
    if (
        isinstance(source, pd.Series | pd.Categorical | pd.Index)
        or isinstance(source, list | tuple)
        and np.ndim(source[:1]) == 1
    ):
        source = pd.Series(source).to_frame(getattr(source, "name", None) or "")
    if not isinstance(source, pd.DataFrame):
        array = dense(source)
        if array.ndim not in (1, 2):
            raise InputError(f"{name} must have a row for each cell, but its shape is {array.shape}.")
        source = pd.DataFrame(array.astype(object) if array.dtype.kind == "S" else array).rename(
            columns=lambda _: ""
        )
    frame = source.reset_index(drop=True).set_axis(columns.distinct_names(source.columns), axis=1)
    if not is_numbering(source.index):
        frame.insert(0, _INDEX, columns.as_text(source.index.to_flat_index()))
    return frame, name, ()


_INDEX = "index "  # the space keeps it apart from a column named index


def _frame(table: Any) -> pd.DataFrame:
    names = columns.distinct_names(table.names)
    if not table.names[0] and any(table.names):
        names[0] = _INDEX
    frame = pd.DataFrame({name: table.column(at) for at, name in enumerate(names)})
    return frame.loc[
        :, [bool(name) or frame.iloc[:, at].notna().any() for at, name in enumerate(table.names)]
    ]


def join(source: Any, name: str, dataset: Dataset) -> Joined:
    """`name` is what to call a source that is not a file."""
    frame, name, notes = load_columns(source, name, dataset)
    is_file = is_path(source)
    candidates = {
        column: pd.Index(columns.as_text(frame[column])) for column in frame if _may_hold_ids(frame, column)
    }
    ids = dataset.obs.index
    for spell in (None, _respelled, _without_suffix) if dataset.has_ids else (None,):
        ours = ids if spell is None else ids.map(spell)
        theirs = {
            key: keys if spell is None else keys.map(spell, na_action="ignore")
            for key, keys in candidates.items()
        }
        found = {key: int(ours.isin(keys).sum()) for key, keys in theirs.items()}
        key = max(found, key=lambda key: (found[key], key == _INDEX), default=None)
        if key is None or not _is_match(found[key], theirs[key], dataset, is_file):
            continue
        if spell is not None:
            if ours.has_duplicates or theirs[key].dropna().has_duplicates:
                continue
            notes += (
                f"The ids in {name} are spelled like {candidates[key][0]!r}; matched them to those like {ids[0]!r}.",
            )
        return _by_id(
            frame.drop(columns=[key, _INDEX], errors="ignore"),
            ours,
            theirs[key],
            name,
            notes,
            dataset,
            is_file,
        )
    _refuse_foreign_ids(frame, candidates, name, dataset, is_file)
    if len(frame) != dataset.n_cells:
        raise InputError(
            f"{name} has {len(frame):,} rows, but there are {dataset.n_cells:,} cells, and without ids on both sides "
            "they can only be matched by position. Give one row for each cell, or add the cell ids."
        )
    if is_file:
        notes += (f"Matched {name} to the cells by position, as they do not both have ids.",)
    return Joined(name, frame.drop(columns=_INDEX, errors="ignore"), np.array([]), notes, is_file)


def _may_hold_ids(frame: pd.DataFrame, column: str) -> bool:
    values = frame[column]
    if column == _INDEX:
        return True
    if frame.shape[1] == 1 or values.nunique() <= len(values) / 2 - 1:
        return False
    if values.dtype.kind == "O":
        return True
    is_whole = values.dtype.kind in "iuf" and (values.dropna() % 1 == 0).all()
    return is_whole and (
        columns.is_id_name(column) or (column == frame.columns[0] and frame.shape[1] > 1 and values.is_unique)
    )


def _is_match(n_found: int, keys: pd.Index, dataset: Dataset, is_file: bool) -> bool:
    if dataset.has_ids:
        # Barcodes of unrelated runs coincide now and then, and R's row numbers overlap any numeric ids.
        is_numbered = (
            n_found < dataset.n_cells and _are_row_numbers(keys) and keys.equals(_sorted_numbers(keys))
        )
        return 2 * n_found > min(dataset.n_cells, len(keys)) and not is_numbered
    return dataset.origin != "array" and n_found == dataset.n_cells


def _sorted_numbers(keys: pd.Index) -> pd.Index:
    return keys[np.argsort(keys.astype(int))]


def _are_row_numbers(keys: pd.Index) -> bool:
    return all(str(key).isdigit() for key in keys) and columns.is_row_numbers(keys.to_numpy(float))


def _respelled(name: str) -> str:
    """R turns `-` into `.`, and spreadsheets change the letter case."""
    return re.sub(r"[-._ ]", "-", columns.clean(name)).upper()


def _without_suffix(name: str) -> str:
    """Cell Ranger ends each barcode of a single run with -1, which other programs drop."""
    return _respelled(name).removesuffix("-1")


def _by_id(
    frame: pd.DataFrame,
    ours: pd.Index,
    theirs: pd.Index,
    name: str,
    notes: tuple[str, ...],
    dataset: Dataset,
    is_file: bool,
) -> Joined:
    if ours.equals(theirs):
        return Joined(name, frame, np.array([]), notes, is_file)
    frame, theirs = frame[theirs.notna()], theirs.dropna()
    for side, ids in ((dataset.name, ours), (name, theirs)):
        if ids.has_duplicates:
            repeated = ids[ids.duplicated()].unique()
            raise InputError(
                f"{side} repeats {len(repeated):,} cell id(s): {some(repeated)}. "
                f"Make them distinct, so that the rows of {name} can be matched to the cells."
            )
    rows = theirs.get_indexer(ours)
    extra = theirs[~theirs.isin(ours)]
    if len(extra):
        notes += (
            f"{name} has {len(extra):,} id(s) that are not in the data, and were left out: {some(extra)}.",
        )
    aligned = frame.reset_index(drop=True).reindex(rows).reset_index(drop=True)
    return Joined(name, aligned, dataset.ids[rows < 0], notes, is_file)


def _refuse_foreign_ids(
    frame: pd.DataFrame, candidates: dict[str, pd.Index], name: str, dataset: Dataset, is_file: bool
) -> None:
    """Position is no fallback for ids that do not match."""
    for column, keys in candidates.items():
        are_numbers = _are_row_numbers(keys)
        if are_numbers and is_file and column == frame.columns[0] and not keys.equals(_sorted_numbers(keys)):
            raise InputError(
                f"{name} numbers its rows out of order ({some(keys, 3)}), and the data has no such ids to match. "
                "Sort it into the order of the data and, if that is not the order of the numbers, remove them."
            )
        is_declared = column == _INDEX or columns.is_id_name(column) or look_like_cells(keys)
        is_first_text = column == frame.columns[0] and frame[column].dtype.kind == "O" and keys.is_unique
        if (
            dataset.has_ids
            and not are_numbers
            and (is_declared or is_first_text)
            and len(keys.unique()) > 0.9 * len(keys)
        ):
            n_found = dataset.obs.index.isin(keys).sum()
            raise InputError(
                f"Only {n_found:,} of the {dataset.n_cells:,} cells are in {name}: it has ids like {some(keys[:2])}, "
                f"and the data has {some(dataset.obs.index[:2])}. Give both the same ids, or remove the ids to "
                "match by position."
            )
