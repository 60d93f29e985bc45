"""Matching another table's rows to the cells: by id if both have ids, and only otherwise by position."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from embedlens.errors import InputError
from embedlens.io import columns, rds
from embedlens.io.arrays import read_npy_array
from embedlens.io.dataset import Dataset, is_numbering, reading, some
from embedlens.io.evidence import are_whole, look_like_cells
from embedlens.io.matrices import dense
from embedlens.io.parsing import Table
from embedlens.io.sources import existing
from embedlens.io.stores import format_suffix
from embedlens.io.tables import read_table

_INDEX = "row names "  # no cleaned name ends in a space


@dataclass(frozen=True)
class Outside:
    """A table about the cells. Once joined, it has a row for each of them, in order, and no ids."""

    name: str
    frame: pd.DataFrame
    is_file: bool
    notes: tuple[str, ...] = ()
    missing: list[str] = field(default_factory=list)  # the ids of cells that had no row

    def noting(self, note: str) -> "Outside":
        return replace(self, notes=(*self.notes, note))


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def load(source: Any, name: str, dataset: Dataset) -> Outside:
    """A file, DataFrame, Series, dict or array as plain columns. `name` is for those that are not files."""
    if not is_path(source):
        return Outside(name, _from_object(source, name), is_file=False)
    path = existing(source)
    if format_suffix(path) == ".npy":
        with reading(path):
            return Outside(path.name, _from_object(np.array(read_npy_array(path)), path.name), is_file=True)
    if format_suffix(path) == ".rds":
        with reading(path):
            return Outside(path.name, _from_object(rds.read_frame(path), path.name), is_file=True)
    table = read_table(path, as_matrix=False, ids=set(dataset.obs.index) if dataset.has_ids else ())
    return Outside(path.name, _from_table(table), is_file=True, notes=table.notes)


def _from_object(source: Any, name: str) -> pd.DataFrame:
    if isinstance(source, dict):
        source = pd.Series(source) if np.isscalar(next(iter(source.values()), "")) else pd.DataFrame(source)
    is_flat_list = isinstance(source, list | tuple) and np.ndim(source[:1]) == 1
    if is_flat_list or isinstance(source, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        source = pd.Series(source).to_frame(getattr(source, "name", None) or "")
    if not isinstance(source, pd.DataFrame):
        array = dense(source)
        if array.ndim not in (1, 2):
            raise InputError(f"{name} must have a row for each cell, but its shape is {array.shape}.")
        source = pd.DataFrame(array.astype(object) if array.dtype.kind == "S" else array)
        source = source if array.dtype.names else source.rename(columns=lambda _: "")
    frame = source.reset_index(drop=True).set_axis(columns.distinct_names(source.columns), axis=1)
    if not is_numbering(source.index):
        frame.insert(0, _INDEX, columns.as_text(source.index.to_flat_index()))
    return frame


def _from_table(table: Table) -> pd.DataFrame:
    names = columns.distinct_names(table.names)
    if not table.names[0] and any(table.names):
        names[0] = _INDEX
    values = map(table.column, range(len(names)))
    parts = zip(names, table.names, values, strict=True)
    return pd.DataFrame({name: column for name, given, column in parts if given or column.notna().any()})


def join(source: Any, name: str, dataset: Dataset) -> Outside:
    outside = load(source, name, dataset)
    names = [name for name in outside.frame if _may_hold_ids(outside, name)]
    keys = {name: pd.Index(columns.as_text(outside.frame[name]), object) for name in names}
    ids = dataset.obs.index
    if (key := _matching_key(ids, keys, dataset)) is not None:
        return _by_id(outside, key, ids, keys[key], dataset)
    for spell in (_respelled, _without_suffix) if keys and dataset.has_ids else ():
        ours = _spelled(ids, spell)
        theirs = {name: _spelled(values, spell) for name, values in keys.items()}
        key = _matching_key(ours, theirs, dataset)
        if key is not None and ours.is_unique and theirs[key].dropna().is_unique:
            note = f"{outside.name} spells ids like {keys[key][0]!r}; matched them to those like {ids[0]!r}."
            return _by_id(outside.noting(note), key, ours, theirs[key], dataset)
    for key, values in keys.items():
        _refuse_foreign_ids(outside, key, values, dataset)
    return _by_position(outside, dataset)


def _may_hold_ids(outside: Outside, name: str) -> bool:
    values = outside.frame[name]
    if name == _INDEX:
        return True
    if outside.frame.shape[1] == 1 or 2 * values.nunique() < len(values) - 1:
        return False
    if values.dtype.kind not in "iuf":
        return values.dtype.kind == "O"
    is_first = outside.is_file and name == outside.frame.columns[0] and values.is_unique
    return (is_first or columns.is_id_name(name)) and are_whole(values.dropna().to_numpy())


def _matching_key(ids: pd.Index, keys: dict[str, pd.Index], dataset: Dataset) -> str | None:
    """The column that holds the most ids, if it holds enough: unrelated runs share a few barcodes."""
    found = {name: int(ids.isin(values).sum()) for name, values in keys.items()}
    key = max(found, key=lambda name: (found[name], name != _INDEX), default=None)
    if key is None:
        return None
    if found[key] == len(ids):
        return key if dataset.has_ids or dataset.origin != "array" else None
    is_enough = dataset.has_ids and 2 * found[key] > min(len(ids), len(keys[key]))
    # R numbers the rows from 1, which overlaps any ids that are numbers.
    return key if is_enough and not (key == _INDEX and _are_row_numbers(keys[key], in_order=True)) else None


def _are_row_numbers(keys: pd.Index, *, in_order: bool) -> bool:
    if not all(str(key).isdecimal() for key in keys):
        return False
    numbers = keys.to_numpy(float)
    return columns.is_row_numbers(numbers) and (not in_order or bool((np.diff(numbers) > 0).all()))


def _spelled(ids: pd.Index, spell: Callable[[str], str]) -> pd.Index:
    return ids.map(spell, na_action="ignore")


def _respelled(name: str) -> str:
    """R turns `-` into `.`, and spreadsheets change the letter case."""
    return re.sub(r"[._ ]", "-", columns.clean(name)).upper()


def _without_suffix(name: str) -> str:
    """Cell Ranger ends each barcode of a single run with -1, which other programs drop."""
    return re.sub(r"(?<=[ACGT]{8})-1$", "", _respelled(name))


def _by_id(outside: Outside, key: str, ours: pd.Index, theirs: pd.Index, dataset: Dataset) -> Outside:
    frame = outside.frame.drop(columns=[key, _INDEX], errors="ignore")
    if np.array_equal(ours, theirs):
        return replace(outside, frame=frame)
    frame, theirs = frame[theirs.notna()].reset_index(drop=True), theirs.dropna()
    for side, ids in ((dataset.name, ours), (outside.name, theirs)):
        if len(repeated := ids[ids.duplicated()].unique()):
            raise InputError(
                f"{side} repeats {len(repeated):,} cell id(s): {some(repeated)}. "
                "Make them distinct, so that each cell can be matched to one row."
            )
    if len(extra := theirs[~theirs.isin(ours)]):
        outside = outside.noting(f"{outside.name} has {len(extra):,} id(s) not in the data: {some(extra)}.")
    rows = theirs.get_indexer(ours)
    missing = dataset.obs.index[rows < 0].tolist()
    return replace(outside, frame=frame.reindex(rows).reset_index(drop=True), missing=missing)


def _refuse_foreign_ids(outside: Outside, key: str, values: pd.Index, dataset: Dataset) -> None:
    """Position is no fallback for ids that do not match."""
    is_first = key == outside.frame.columns[0]
    if _are_row_numbers(values, in_order=False):
        if outside.is_file and is_first and not _are_row_numbers(values, in_order=True):
            raise InputError(
                f"{outside.name} numbers its rows out of order ({some(values, 3)}), and the data has no such "
                "ids. Put the rows in the order of the data, and remove the numbers."
            )
        return
    is_first_text = is_first and outside.frame[key].dtype.kind == "O"
    are_ids = key == _INDEX or columns.is_id_name(key) or look_like_cells(values) or is_first_text
    if dataset.has_ids and are_ids and values.nunique() > 0.9 * len(values):
        ids = dataset.obs.index
        raise InputError(
            f"Only {ids.isin(values).sum():,} of the {len(ids):,} cells are in {outside.name}: it has "
            f"ids like {some(values[:2])}, and the data has {some(ids[:2])}. "
            "Give both the same ids, or remove its ids to match by position."
        )


def _by_position(outside: Outside, dataset: Dataset) -> Outside:
    frame = outside.frame.drop(columns=_INDEX, errors="ignore")
    if len(frame) != dataset.n_cells:
        raise InputError(
            f"{outside.name} has {len(frame):,} rows, but there are {dataset.n_cells:,} cells. "
            "Give one row for each cell, in order, or give both sides cell ids."
        )
    if not outside.is_file:
        return replace(outside, frame=frame)
    blank = [name for name in frame if columns.is_id_name(name) and frame[name].isna().all()]
    if blank and dataset.has_ids:
        raise InputError(f"{outside.name} has no ids in {some(blank)}. Fill them in, or remove the column.")
    note = f"Matched {outside.name} to the cells by position, as they do not both have ids."
    return replace(outside, frame=frame).noting(note)
