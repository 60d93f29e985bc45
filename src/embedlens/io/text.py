"""Delimited text and spreadsheets as rows of strings."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from embedlens.errors import InputError, check_choice
from embedlens.io.dataset import some
from embedlens.io.numbers import is_number_like
from embedlens.io.stores import format_suffix, read_bytes

_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "cp1252"]  # among more, short files are misjudged
_DELIMITERS = "\t;,| "  # in order of preference: commas may be decimal, and spaces part of a label
_SAMPLE_CHARACTERS = 2**18


@dataclass(frozen=True)
class Grid:
    """A file's lines with their delimiter, or a sheet's rows of cells."""

    name: str
    lines: list[Any]
    delimiter: str | None  # None for a sheet
    notes: tuple[str, ...] = ()

    def rows(self, start: int = 0) -> Iterator[tuple[int, list[str]]]:
        """Each row from line `start` on, with the number of lines read so far."""
        lines = islice(self.lines, start, None)
        if self.delimiter is None:
            yield from enumerate(([_cell_text(cell) for cell in row] for row in lines), start + 1)
            return
        reader = _split(lines, self.delimiter)
        for row in reader:
            yield start + reader.line_num, row


def _split(lines: Iterable[str], delimiter: str) -> Any:
    return csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)


def read_lines(path: Path) -> tuple[list[str], str]:
    """The lines of a text file and its encoding."""
    from charset_normalizer import from_bytes

    text = from_bytes(
        read_bytes(path), cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False
    ).best()
    if text is None or str(text).count("\0", 0, 4096) > 16:
        raise InputError(
            f"{path.name} is neither text in UTF-8, UTF-16 or Windows-1252 nor a format known by its "
            "extension (h5ad, zarr, h5, loom, mtx, xlsx, parquet, npy, npz, fcs). Save it as one of these."
        )
    return str(text).replace("\r\n", "\n").replace("\r", "\n").split("\n"), text.encoding


def read_delimited(path: Path) -> Grid:
    lines, encoding = read_lines(path)
    notes = (f"{path.name} is not Unicode; read it as Windows-1252.",) * (encoding == "cp1252")
    if lines[0].strip('"').lower()[:-1] == "sep=":  # a line that tells Excel the delimiter
        return Grid(path.name, ["", *lines[1:]], lines[0].strip('"')[-1], notes)
    return Grid(path.name, lines, _delimiter(lines, format_suffix(path)), notes)


def _delimiter(lines: list[str], suffix: str) -> str:
    """The first that splits most lines into the same number of fields."""
    count = min(200, max(5, _SAMPLE_CHARACTERS // (1 + max(map(len, lines[:50])))))
    sample = list(
        islice((line for line in lines if line.strip() and not line.startswith(("#", "```"))), count)
    )
    agreement = {}
    for delimiter in _DELIMITERS:
        try:
            rows = list(_split(sample, delimiter))
        except csv.Error:  # a field beyond the module's limit: a wide line that this delimiter does not split
            continue
        widths = Counter(map(len, rows))
        width = max(widths, key=lambda width: (widths[width], width), default=1)
        is_label = delimiter == " " and (
            suffix == ".csv" or not any(is_number_like(row[-1]) for row in rows[-3:])
        )
        if width > 1 and not (is_label and '"' not in sample[-1]):
            agreement[delimiter] = (widths[width] + (len(rows[0]) == width - 1)) / len(rows)
    best = max(agreement.values(), default=0)
    return next((delimiter for delimiter, share in agreement.items() if share >= 0.75 * best), ",")


def read_sheet(path: Path, sheet: str | None) -> Grid:
    """The named sheet, or else the one with the most cells."""
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(path) as workbook:
        names = workbook.sheet_names
        if sheet is not None:
            check_choice("sheet", sheet, names)
        sheets = [
            workbook.get_sheet_by_name(name, load_merged_cells=False)
            for name in names
            if sheet in (None, name)
        ]
    largest = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    others = [sheet.name for sheet in sheets if sheet.height and sheet is not largest]
    notes = (f"Read the largest sheet of {path.name}, {largest.name!r}, and not {some(others)}.",) * bool(
        others
    )
    return Grid(path.name, largest.to_python(), None, notes)


def _cell_text(cell: Any) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
