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
from embedlens.io.numbers import decimal_mark, is_number_like
from embedlens.io.stores import format_suffix, read_bytes

_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "cp1252"]  # among more, short files are misjudged
_DELIMITERS = "\t;,|"  # in order of preference: commas may be decimal
_SAMPLE_CHARACTERS = 2**18


@dataclass(frozen=True)
class Grid:
    """A file's lines with their delimiter, or a sheet's rows of cells."""

    name: str
    lines: list[Any]
    delimiter: str | None  # None for a sheet
    notes: tuple[str, ...] = ()
    decimal: str | None = None  # of a sheet: the mark in its text cells, given to its numbers too

    def rows(self, start: int = 0) -> Iterator[tuple[int, list[str]]]:
        """Each row from line `start` on, with the number of lines read so far."""
        lines = islice(self.lines, start, None)
        if self.delimiter is None:
            yield from enumerate(
                ([_cell_text(cell, self.decimal or ".") for cell in row] for row in lines), start + 1
            )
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
            "extension (h5ad, h5mu, zarr, rds, h5, loom, mtx, xlsx, parquet, npy, npz, fcs). "
            "Save it as one of these."
        )
    return str(text).replace("\r\n", "\n").replace("\r", "\n").split("\n"), text.encoding


def read_delimited(path: Path) -> Grid:
    lines, encoding = read_lines(path)
    notes = (f"{path.name} is not Unicode; read it as Windows-1252.",) if encoding == "cp1252" else ()
    if lines[0].strip('"').lower()[:-1] == "sep=":  # a line that tells Excel the delimiter
        return Grid(path.name, ["", *lines[1:]], lines[0].strip('"')[-1], notes)
    return Grid(path.name, lines, _delimiter(lines, format_suffix(path)), notes)


def _delimiter(lines: list[str], suffix: str) -> str:
    """The one that splits the most lines into the same number of fields. A tab is seldom anything else."""
    count = min(200, max(5, _SAMPLE_CHARACTERS // (1 + max(map(len, lines[:50])))))
    sample = list(
        islice((line for line in lines if line.strip() and not line.startswith(("#", "```"))), count)
    )
    agreement = {delimiter: _agreement(sample, delimiter) for delimiter in _DELIMITERS}
    best = max(agreement, key=lambda delimiter: agreement[delimiter])
    if agreement[best]:
        return "\t" if agreement["\t"] > 0.75 * agreement[best] else best
    # Spaces part numbers and quoted text, but not the words of a label.
    is_spaced = bool(sample) and ('"' in sample[-1] or is_number_like(sample[-1].split()[-1]))
    return " " if is_spaced and suffix != ".csv" and _agreement(sample, " ") else ","


def _agreement(lines: list[str], delimiter: str) -> float:
    """How many lines have the commonest number of fields, if that is above one. R's header has one fewer."""
    try:
        widths = [len(row) for row in _split(lines, delimiter)]
    except csv.Error:  # a field beyond the module's limit: a wide line that this delimiter does not split
        return 0
    width = commonest(widths)
    return widths.count(width) + 0.9 * (widths[0] == width - 1) if width > 1 else 0


def commonest(widths: Iterable[int]) -> int:
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width), default=0)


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
    notes = (f"Read the largest sheet, {largest.name!r}, and not {some(others)}.",) if others else ()
    rows = largest.to_python()
    texts = (cell for row in rows[:200] for cell in row if isinstance(cell, str))
    return Grid(path.name, rows, None, notes, decimal_mark(texts, None, path.name))


def _cell_text(cell: Any, decimal: str) -> str:
    return repr(cell).removesuffix(".0").replace(".", decimal) if isinstance(cell, float) else str(cell)
