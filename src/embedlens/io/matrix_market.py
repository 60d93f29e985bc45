"""A Matrix Market file, with the lists of cells and features that lie beside it."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from embedlens.errors import InputError
from embedlens.io import columns
from embedlens.io.dataset import Dataset, ReadOptions, axis, reading
from embedlens.io.evidence import no_orientation
from embedlens.io.listings import Role, read_listing
from embedlens.io.matrices import as_rows
from embedlens.io.stores import format_suffix, open_bytes, without_compression
from embedlens.numerics.memory import require_memory

_BYTES_PER_ENTRY = 40  # coordinates and values as parsed, and the CSR matrix made from them
_BYTES_PER_NAME = 2000  # a file with more is no list of names
_TEXT = (".tsv", ".txt", ".csv", ".bed", ".mtx_rows", ".mtx_cols")
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("barcode", "cell", "obs", "spot", "coldata"), "cells"),
    **dict.fromkeys(("feature", "gene", "peak", "var", "rowdata"), "features"),
}
_GENERIC = re.compile(r"(?:count_?)?matrix|mtx|counts?|" + "|".join(f"{word}s?" for word in _ROLES))


@dataclass(frozen=True)
class NameList:
    path: Path
    frame: pd.DataFrame  # as `obs` or `var`
    side: int | None  # the matrix's axis, if the file's name says "rows" or "cols"


def read_matrix_market(path: Path, options: ReadOptions) -> Dataset:
    import scipy.io

    with reading(path):
        with open_bytes(path) as stream:
            n_entries = scipy.io.mminfo(io.BytesIO(stream.read(2**16)))[2]
        require_memory(
            n_entries * _BYTES_PER_ENTRY, path.name, "Convert it to h5ad, which is read in pieces."
        )
        with open_bytes(path) as stream:
            matrix = scipy.io.mmread(stream, spmatrix=False)
    lists = _name_lists(path, matrix.shape)
    cells, features = lists.get("cells"), lists.get("features")
    cells_in = options.cells_in or _orientation(path, matrix.shape, cells, features)
    X = as_rows(matrix.T if cells_in == "columns" else matrix, path.name)
    obs = axis(X.shape[0]) if cells is None else cells.frame
    var = axis(X.shape[1]) if features is None else features.frame
    if X.shape != (len(obs), len(var)):
        raise InputError(
            f"{path.name} has {X.shape[0]:,} cells and {X.shape[1]:,} features, but the files beside it name "
            f"{len(obs):,} and {len(var):,}. Check that they belong together."
        )
    paths = (path, *(lists[role].path for role in sorted(lists)))
    return Dataset(X, obs, var, "table" if features is None else "counts", paths=paths)


def _orientation(
    path: Path, shape: tuple[int, int], cells: NameList | None, features: NameList | None
) -> str:
    for names, cell_side in ((cells, 0), (features, 1)):  # the list's side when the cells are in rows
        if names is not None and names.side is not None:
            return "rows" if names.side == cell_side else "columns"
        if names is not None and shape[0] != shape[1]:
            return "rows" if len(names.frame) == shape[cell_side] else "columns"
    if cells is None and features is None:
        raise no_orientation(f"{path.name}, which has no list of cells or features beside it,", shape)
    return "columns"  # as Cell Ranger writes it


def _name_lists(matrix: Path, shape: tuple[int, int]) -> dict[Role, NameList]:
    """The best-named file of the right length for each role. Its name gives the role, or else its content."""
    found: dict[Role, NameList] = {}
    misfits: dict[Role, NameList] = {}
    for path in _siblings(matrix, shape):
        role, side = _role_by_name(path)
        if role in found or len(found) == 2:
            continue
        lengths = shape if side is None else (shape[side],)
        is_expected = role is not None and _own_words(path) == _own_words(matrix)
        try:
            listing = read_listing(path, lengths)
        except InputError:
            if is_expected:
                raise
            continue  # some other file of the run
        fits = len(listing.frame) in lengths
        role = role or listing.role_by_content()
        if role is None and side is not None and found:
            role = "features" if "cells" in found else "cells"
        if role is not None and (fits or is_expected):
            (found if fits else misfits).setdefault(role, NameList(path, listing.as_axis(role), side))
    return misfits | found


def _siblings(matrix: Path, shape: tuple[int, int]) -> Iterator[Path]:
    """Text files, likeliest first, but for those whose names are closer to another matrix's, as on GEO."""
    files = [path for path in sorted(matrix.parent.iterdir()) if path.name[0] != "." and path.is_file()]
    matrices = [_own_words(path) for path in files if format_suffix(path) == ".mtx"]
    own = _own_words(matrix)

    def likeness(path: Path, words: set[str] = own) -> tuple[int, int]:
        return len(_own_words(path) & words), -len(words - _own_words(path))

    def rank(path: Path) -> tuple[Any, ...]:
        name = path.name.lower()
        has_role, has_symbols = _role_by_name(path)[0] is not None, bool(re.search("names|symbols", name))
        return has_role, likeness(path)[0], has_symbols, -len(_own_words(path) - own), "barcode" in name

    texts = (path for path in files if format_suffix(path) in _TEXT)
    for path in sorted(texts, key=rank, reverse=True):
        is_anothers = any(likeness(path, other)[0] > likeness(path)[0] for other in matrices)
        if not is_anothers and path.stat().st_size <= _BYTES_PER_NAME * max(shape):
            yield path


def _own_words(path: Path) -> set[str]:
    """Those of a file's name that tell one sample from another."""
    return set(columns.words(_GENERIC.sub(" ", without_compression(path).stem.lower())).split())


def _role_by_name(path: Path) -> tuple[Role | None, int | None]:
    """The last telling word counts, as in kallisto's `cells_x_genes.barcodes.txt`."""
    pattern = "|".join((*_ROLES, r"(?<![a-z])(?:rows?|cols?|columns?)(?:names)?(?![a-z])"))
    word = ["", *re.findall(pattern, without_compression(path).name.lower())][-1]
    if word in _ROLES or not word:
        return _ROLES.get(word), None
    return None, int(word.startswith("col"))
