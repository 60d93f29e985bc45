"""Layouts and lists of pairs that come from outside."""

import re
from typing import Any

import numpy as np
import pandas as pd

from embedlens.errors import InputError
from embedlens.io import columns
from embedlens.io.dataset import Dataset, some
from embedlens.io.evidence import are_whole
from embedlens.io.joining import Outside, join, load
from embedlens.io.matrices import in_memory
from embedlens.io.numbers import are_numbers, is_number_like
from embedlens.io.sources import is_file_name

_SAME_CELLS = "Layouts are compared on the same cells: subset the data to those that it places."
_AXIS = re.compile(r"(.*?) ?(\d+|\b[xyz])")
# Words in a key of obsm. scVelo, dynamo and CellRank name their arrows after the layout that they lie on.
_VECTORS = re.compile(r"velo|\b(?:delta|vectors?|arrows?|gradients?|drift|acceleration|curvature|fwd|bwd)\b")
_METHODS = re.compile(r"umap|t ?sne|pca|pacmap|trimap|phate|draw graph|diffmap|mds|mde|layout|embedding")
_NOT_LAYOUTS = re.compile(r"spatial|centroid|covariate|probabilit|proportion|lineage")


def stored_layouts(dataset: Dataset) -> list[str]:
    """The keys of `obsm` whose two columns are a layout that places every cell."""
    return [key for key, n_unplaced in _stored(dataset).items() if n_unplaced == 0]


def notes_on_stored_layouts(dataset: Dataset) -> tuple[str, ...]:
    """Names the layouts that `stored_layouts` leaves out for placing only some of the cells."""
    return tuple(
        f"Left out the stored layout {key!r}, which has no place for {n_unplaced:,} of the "
        f"{dataset.n_cells:,} cells. To score it, choose the cells that it places with --subset."
        for key, n_unplaced in _stored(dataset).items()
        if n_unplaced
    )


def _stored(dataset: Dataset) -> dict[str, int]:
    """Each stored layout, with the number of cells that it does not place."""
    found = {}
    for key, value in dataset.obsm.items():
        if getattr(value, "shape", ())[1:] == (2,):
            value = in_memory(value)
            coordinates = np.asarray(value)
            if coordinates.dtype.kind in "iuf":
                placed = coordinates[np.isfinite(coordinates).all(axis=1)]
                if _is_layout(key, [str(name) for name in getattr(value, "columns", ())], placed):
                    found[key] = len(coordinates) - len(placed)
    return found


def _is_layout(key: str, titles: list[str], placed: np.ndarray) -> bool:
    """Two columns may also be arrows on a layout, positions in tissue, covariates, counts or two shares."""
    name = columns.words(key)
    if key.startswith("_") or _VECTORS.search(name) or (len(placed) > 1 and (placed == placed[0]).all()):
        return False
    if _METHODS.search(name):
        return True
    if _NOT_LAYOUTS.search(name) or (
        titles and not any(_AXIS.fullmatch(columns.words(title)) for title in titles)
    ):
        return False
    return not (are_whole(placed) or np.allclose(placed.sum(axis=1), 1))


def read_layout(source: Any, dataset: Dataset, name: str = "layout") -> tuple[np.ndarray, tuple[str, ...]]:
    """Finite n × 2 coordinates in the order of the cells, and notes.

    `source` is a key of `obsm`, a file, a DataFrame or an array.
    """
    called = f"The layout {name!r}"
    if isinstance(source, str) and not is_file_name(source):
        key = dataset.obsm_key(source)
        if key is None:
            raise InputError(
                f"{called} is neither a file nor a key of obsm: {source!r}. "
                f"The stored layouts are: {some(stored_layouts(dataset), 20)}."
            )
        source = in_memory(dataset.obsm[key])
        source = source.reset_index(drop=True) if isinstance(source, pd.DataFrame) else source
    joined = join(source, called, dataset)
    if joined.missing:
        raise InputError(
            f"{joined.name} lacks {len(joined.missing):,} of the {dataset.n_cells:,} cells: "
            f"{some(joined.missing)}. {_SAME_CELLS}"
        )
    chosen = _coordinate_columns(joined, name)
    coordinates = np.column_stack([_numbers(joined, column, dataset) for column in chosen])
    unplaced = dataset.ids[~np.isfinite(coordinates).all(axis=1)]
    if len(unplaced):
        raise InputError(
            f"{joined.name} has NaN or infinite coordinates for {len(unplaced):,} cell(s): "
            f"{some(unplaced)}. {_SAME_CELLS}"
        )
    if len(coordinates) > 1 and (coordinates == coordinates[0]).all():
        raise InputError(f"{joined.name} puts every cell at the same place. Check that it is the right one.")
    if joined.frame.shape[1] > 2:
        joined = joined.noting(f"Took {some(chosen)} from {joined.name}.")
    return coordinates, joined.notes


def _coordinate_columns(joined: Outside, name: str) -> list[str]:
    frame = joined.frame
    numeric = [column for column, values in frame.items() if _holds_numbers(values)]
    if len(numeric) > 2 and (joined.is_file or not numeric[0].startswith("column ")):
        numeric = _named_axes(numeric, name) or [
            column for column in numeric if not _is_annotation(frame[column])
        ]
    if len(numeric) != 2:
        raise InputError(
            f"{joined.name} must have two columns of coordinates, but has {len(numeric)}: "
            f"{some(numeric, 10)}. Keep two, or name them {name}_1 and {name}_2."
        )
    return _named_axes(numeric, name) or numeric


def _holds_numbers(values: pd.Series) -> bool:
    if values.dtype.kind == "O" and not isinstance(values.dtype, pd.CategoricalDtype):
        return values.notna().any() and are_numbers(map(str, values.dropna()[:200]))
    return values.dtype.kind in "iuf"


def _is_annotation(values: pd.Series) -> bool:
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    return (
        columns.is_codes(numbers) or columns.is_row_numbers(numbers) or columns.is_id_name(str(values.name))
    )


def _named_axes(names: list[str], layout: str) -> list[str]:
    """Columns such as UMAP_1 and UMAP_2, or x and y, in order: the layout's own, or the only such set."""
    sets: dict[str, list[tuple[str, str]]] = {}
    for name in names:
        if match := _AXIS.fullmatch(columns.words(name)):
            sets.setdefault(match[1].replace(" ", ""), []).append((match[2], name))
    sets = {stem: axes for stem, axes in sets.items() if len(axes) > 1}
    own = sets.get(columns.words(layout).replace(" ", ""))
    return [name for _, name in sorted(own or (next(iter(sets.values())) if len(sets) == 1 else []))]


def _numbers(joined: Outside, column: str, dataset: Dataset) -> np.ndarray:
    values = joined.frame[column]
    numbers = pd.to_numeric(values, errors="coerce")
    strays = np.flatnonzero(numbers.isna() & values.notna())
    if len(strays):
        row = next((row for row in strays if not is_number_like(str(values.iloc[row]))), strays[0])
        raise InputError(
            f"{joined.name} has {str(values.iloc[row])[:40]!r} for cell {str(dataset.ids[row])!r} "
            f"in column {column!r}, which is not a number. Correct it."
        )
    return numbers.to_numpy(np.float32 if numbers.dtype == np.float32 else np.float64, na_value=np.nan)


def read_pairs(source: Any, dataset: Dataset) -> np.ndarray:
    """m × 2 row numbers, from two columns of cell ids or of row numbers counted from 0."""
    outside = load(source, "The list of pairs", dataset)
    frame, name = outside.frame, outside.name
    if frame.shape[1] > 2 and dataset.has_ids:  # the others are remarks
        with_ids = [name for name, values in frame.items() if values.isin(dataset.obs.index).any()]
        frame = frame[with_ids] if len(with_ids) == 2 else frame
    if frame.shape[1] == 3 and columns.is_id_name(frame.columns[0]):
        frame = frame.iloc[:, 1:]
    if frame.shape[1] != 2 or len(frame) == 0:
        raise InputError(
            f"{name} must have two columns, with a pair of cells in each row; it has {frame.shape[1]}."
        )
    names = pd.Index(np.column_stack([columns.as_text(values) for _, values in frame.items()]).ravel())
    ids = dataset.obs.index
    are_numbers = all(dtype.kind in "iuf" for dtype in frame.dtypes)
    if are_numbers and not names.isin(ids).all() and not str(ids[0]).isdigit():
        ids = pd.RangeIndex(dataset.n_cells).astype(str)
    if ids.has_duplicates:
        raise InputError(f"The data repeats cell ids, so {name} must give row numbers, counted from 0.")
    rows = ids.get_indexer(names)
    if (rows < 0).any():
        unknown = names[rows < 0].unique()
        raise InputError(
            f"{name} names {len(unknown):,} cell(s) that are not in the data: {some(unknown)}. "
            "Use the cells' ids, or row numbers counted from 0."
        )
    pairs = rows.reshape(-1, 2)
    if (same := pairs[:, 0] == pairs[:, 1]).any():
        raise InputError(f"{name} pairs {some(dataset.ids[pairs[same, 0]])} with itself. Remove such rows.")
    return pairs
