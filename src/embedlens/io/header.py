"""Where a table starts in its file, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass
from itertools import pairwise, takewhile

from embedlens.errors import InputError
from embedlens.io.columns import clean, is_annotation_name, is_id_name
from embedlens.io.numbers import are_numbers, is_missing, is_number_like
from embedlens.io.text import Grid, commonest

_HEAD_ROWS, _HEAD_CELLS = 200, 100_000
_PROBED_COLUMNS = 200  # enough to tell a row of numbers from a row of names
_UNIT = re.compile(r"[(\[].*[)\]]|units?|-", re.IGNORECASE)

Row = list[str]


@dataclass(frozen=True)
class Header:
    names: list[str]  # "" for a column without one
    body_start: int  # lines above the first row of data
    sample: list[Row]  # the first rows of data, at full width
    described: list[Row]  # rows of text between the names and the data, such as each cell's cluster
    notes: tuple[str, ...]


def is_blank(row: Row) -> bool:
    return not any(map(str.strip, row)) or (len(row) == 1 and row[0].startswith("```"))


def find_header(grid: Grid, ids: Container[str] = ()) -> Header:
    """Skip titles and comments, and tell names from data. A row that holds one of `ids` is data."""
    ends, rows = _head(grid)
    filled = [number for number, row in enumerate(rows) if not is_blank(row)]
    if not filled:
        raise InputError(f"{grid.name} holds no table: every line is empty.")
    typical = _typical_rows([rows[number] for number in filled])
    width, numeric = len(typical[0]), _numeric_columns(typical)
    data = (number for number in filled if _is_data(rows[number], typical, numeric, ids))
    first_data = next(data, None)
    end = _end_of_names_in_text(rows, filled, width) if first_data is None else first_data
    at = _best_names(rows, [number for number in filled if number < end], typical)
    top = at if at is not None else filled[0] if first_data is None else first_data
    between = (number for number in filled if top < number < (first_data or 0))
    described = list(takewhile(lambda number: _describes_columns(rows[number], numeric), between))
    start = top if at is None else max([at, *described]) + 1
    sample = [rows[number] for number in filled if number >= start]
    if not sample:
        raise InputError(f"{grid.name} has a header but no rows of data.")
    names = [""] * width if at is None else _column_names(rows[at], sample, width)
    skipped = filled.index(top)
    return Header(
        names,
        body_start=ends[start - 1] if start else 0,
        sample=[_at_width(row, len(names)) for row in sample],
        described=[_at_width(rows[number], len(names)) for number in described],
        notes=(f"Skipped {skipped} line(s) above the table in {grid.name}.",) if skipped else (),
    )


def _typical_rows(rows: list[Row]) -> list[Row]:
    """Rows that are surely data: of the later half, those of the commonest width."""
    later = rows[len(rows) // 2 :]
    width = commonest(map(len, later))
    return [row for row in later if len(row) == width]


def _head(grid: Grid) -> tuple[list[int], list[Row]]:
    ends: list[int] = []
    rows: list[Row] = []
    n_filled = n_cells = 0
    for end, row in grid.rows():
        ends.append(end)
        rows.append(row)
        n_filled += not is_blank(row) and not row[0].startswith(("#", "!"))
        n_cells += len(row)
        if n_filled >= _HEAD_ROWS or (n_filled >= 12 and n_cells > _HEAD_CELLS):
            break
    return ends, rows


def _at_width(row: Row, width: int) -> Row:
    return row[:width] + [""] * (width - len(row))


def _numeric_columns(rows: list[Row]) -> list[int]:
    columns = zip(*(row[:_PROBED_COLUMNS] for row in rows[-20:]), strict=True)
    return [at for at, texts in enumerate(columns) if are_numbers(texts) and not all(map(is_missing, texts))]


def _is_data(row: Row, typical: list[Row], numeric: list[int], ids: Container[str]) -> bool:
    if any(cell.strip() in ids and not cell.strip().isdigit() for cell in row[:_PROBED_COLUMNS]):
        return True
    if row[0].startswith("#") or row[0].rstrip().endswith(":"):
        return False
    cells = [row[column] for column in numeric if column < len(row) and row[column].strip()]
    n_numbers = sum(is_number_like(cell) or is_missing(cell) for cell in cells)
    return n_numbers > 0 and 2 * n_numbers >= len(numeric) and not _has_numbers_as_names(row, typical)


def _has_numbers_as_names(row: Row, typical: list[Row]) -> bool:
    """Columns numbered by pandas, or named by wavelength or year after a first column such as `sample`."""
    numbers = [cell.strip() for cell in row if is_number_like(cell)]
    if row in typical or len(set(numbers)) < len(numbers):
        return False
    for at, cell in enumerate(row[: len(typical[0])]):
        is_title = (cell.strip() or at == 0) and not is_number_like(cell) and _is_title(cell)
        if is_title and not any(_is_title(other[at]) for other in typical):
            return True
    if len(numbers) < 2 or numbers != [str(number) for number in range(len(numbers))]:
        return False
    return len(numbers) > 3 or not all(cell.strip().isdigit() for other in typical for cell in other)


def _is_title(cell: str) -> bool:
    return is_id_name(cell) or is_annotation_name(cell, digits=False)


def _end_of_names_in_text(rows: list[Row], filled: list[int], width: int) -> int:
    """With no numbers or ids to go by, data starts at the first value that its column repeats."""
    full = [number for number in filled if len(rows[number]) == width]
    counts = Counter((at, cell) for number in full for at, cell in enumerate(rows[number]) if cell.strip())
    repeating = (n for n in full if any(counts[at, cell] > 1 for at, cell in enumerate(rows[n])))
    return next(repeating, filled[0] + 5)


def _best_names(rows: list[Row], above: list[int], typical: list[Row]) -> int | None:
    """The row that names the most columns. Of equals: one below a blank line, then the first."""
    used = sum(any(map(str.strip, texts)) for texts in zip(*typical, strict=True))
    blocks = dict.fromkeys(above, 0)
    for previous, number in pairwise(above):
        is_preamble = rows[previous][0].startswith(("#", "!")) or rows[previous][0].rstrip().endswith(":")
        blocks[number] = blocks[previous] + (number > previous + 1 or is_preamble)

    def named(number: int) -> int:
        row = _uncommented(rows[number])
        is_too_long = row is not rows[number] and len(row) > len(typical[0])
        lacks_id_name = (
            not row or not row[0].strip() or (len(row) == len(typical[0]) - 1 and number == above[-1])
        )
        return 0 if is_too_long else min(used, len({cell.strip() for cell in row} - {""}) + lacks_id_name)

    best = max(above, key=lambda number: (named(number), blocks[number], -number), default=None)
    if best is None or 2 * named(best) > used:
        return best
    # Repeated names still make a header, if there are as many as columns.
    return next((number for number in reversed(above) if 2 * sum(map(bool, rows[number])) > used), None)


def _uncommented(row: Row) -> Row:
    """NumPy writes its header as a comment."""
    if not row[0].startswith("#"):
        return row
    first = row[0].lstrip("# ")
    return [first, *row[1:]] if first else row[1:]


def _describes_columns(row: Row, numeric: list[int]) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    are_units = 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) > len(cells)
    words = [row[column] for column in numeric if column < len(row) and not is_missing(row[column])]
    return are_units or (len(words) >= 3 and not any(map(is_number_like, words)))


def _column_names(row: Row, sample: list[Row], width: int) -> list[str]:
    names = [clean(cell) for cell in _uncommented(row)]
    while len(names) > width and not names[-1]:
        names.pop()
    # R leaves out the name of the column of row names.
    if len(names) == width - 1 and any(len(other) == width and other[-1].strip() for other in sample):
        return ["", *names]
    return _at_width(names, max(width, len(names)))
