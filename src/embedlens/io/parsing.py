"""The body of a table: its numbers as one matrix, sparse if they are, and its other columns."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from embedlens.errors import InputError
from embedlens.io.columns import is_id_name, typed
from embedlens.io.evidence import WIDE
from embedlens.io.header import Header, find_header, is_blank
from embedlens.io.matrices import dense, stack
from embedlens.io.numbers import are_numbers, decimal_mark, is_missing, to_numbers
from embedlens.io.text import Grid
from embedlens.numerics.threads import parallel_map, thread_count, tiles

_BLOCK_CELLS = 2**18
_SPARSE_SHARE = 0.3
_TOTALS = re.compile(r"(?:grand |sub)?(?:totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """Columns are known by their position in `names`."""

    name: str
    names: list[str]
    numbers: Any  # rows × numeric columns, dense or CSR
    numeric: list[int]
    others: dict[int, pd.Series]
    strays: dict[int, dict[int, str]] = field(default_factory=dict)  # text in numeric columns: column, row
    described: list[list[str]] = field(default_factory=list)  # rows of text under the header
    notes: tuple[str, ...] = ()

    @property
    def n_rows(self) -> int:
        return self.numbers.shape[0]

    def numbers_of(self, positions: list[int]) -> Any:
        if positions == self.numeric:
            return self.numbers
        return self.numbers[:, pd.Index(self.numeric).get_indexer(positions)]

    def column(self, position: int) -> pd.Series:
        if position in self.others:
            return self.others[position]
        values = dense(self.numbers_of([position]))[:, 0]
        if position not in self.strays:
            return pd.Series(values)
        texts = np.array([f"{value:.15g}" for value in values], object)
        texts[list(self.strays[position])] = list(self.strays[position].values())
        return typed(texts, ".")


def parse(grid: Grid, *, as_matrix: bool, ids: Container[str] = (), header: Header | None = None) -> Table:
    """Unless `as_matrix`, every column is kept apart, so that ids and labels keep their spelling."""
    header = header or find_header(grid, ids)
    grid = _without_totals(grid, header)
    numeric = _numeric_columns(header.sample)
    marked = {row[position] for row in header.sample for position in numeric}
    decimal = grid.decimal or decimal_mark(marked, grid.delimiter, grid.name)
    has_ids_first = any(header.names) and is_id_name(header.names[0])  # which must keep their spelling
    numeric = [position for position in numeric if as_matrix and (position or not has_ids_first)]
    strays: dict[int, dict[int, str]] = {}
    try:
        numbers, texts = _collect(_plain_blocks(grid, header, numeric, decimal))
    except ValueError:
        numbers, texts = _collect(_careful_blocks(grid, header, numeric, decimal, strays))
    positions = sorted(set(range(len(header.names))) - set(numeric))
    others = {position: typed(column, decimal) for position, column in zip(positions, texts.T, strict=True)}
    notes = grid.notes + header.notes
    return Table(grid.name, header.names, numbers, numeric, others, strays, header.described, notes)


def _numeric_columns(sample: list[list[str]]) -> list[int]:
    verdicts: dict[frozenset[str], bool] = {}  # the columns of a count table repeat a few values

    def is_numeric(texts: tuple[str, ...]) -> bool:
        distinct = frozenset(texts)
        if distinct not in verdicts:
            verdicts[distinct] = all(are_numbers([text]) for text in distinct)
        return verdicts[distinct] or are_numbers(texts)

    return [position for position, texts in enumerate(zip(*sample, strict=True)) if is_numeric(texts)]


def _without_totals(grid: Grid, header: Header) -> Grid:
    """A spreadsheet's last row of sums is not a cell."""
    start = max(header.body_start + 1, len(grid.lines) - 5)
    tail = [(end, row) for end, row in grid.rows(start) if not is_blank(row)]
    if not tail:
        return grid
    end, row = tail[-1]
    word = next(filter(None, map(str.strip, row)))
    is_usual = any(word in other for other in header.sample if other[: len(row)] != row)
    if is_usual or not _TOTALS.fullmatch(word):
        return grid
    note = f"Left out the last row of {grid.name}, {word!r}."
    return replace(grid, lines=grid.lines[: end - 1], notes=(*grid.notes, note))


def _collect(blocks: Iterator[tuple[np.ndarray, np.ndarray]]) -> tuple[Any, np.ndarray]:
    numbers, texts = [], []
    is_sparse = None
    for block, text in blocks:
        if is_sparse is None:
            is_sparse = block.shape[1] > WIDE and np.count_nonzero(block) < _SPARSE_SHARE * block.size
        numbers.append(_compressed(block) if is_sparse else block)
        texts.append(text)
    return stack(numbers), np.concatenate(texts)


def _compressed(block: np.ndarray) -> scipy.sparse.csr_array:
    places = np.flatnonzero(block != 0)
    offsets = np.searchsorted(places, np.arange(len(block) + 1) * block.shape[1]).astype(np.int32)
    columns = (places % block.shape[1]).astype(np.int32)
    return scipy.sparse.csr_array((block.ravel()[places], columns, offsets), block.shape)


def _plain_blocks(
    grid: Grid, header: Header, numeric: list[int], decimal: str
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """On every thread, for a file with nothing unusual in it. Raises ValueError at anything that is."""
    if grid.delimiter is None or (numeric and decimal != "."):
        raise ValueError
    blank = grid.delimiter + ' "`\t'
    lines = [line for line in islice(grid.lines, header.body_start, None) if line.lstrip(blank)]
    is_numeric = np.isin(np.arange(len(header.names)), numeric)
    height = max(1, _BLOCK_CELLS // len(is_numeric))
    blocks = [lines[start:stop] for start, stop in tiles(len(lines), height)]
    for start, stop in tiles(len(blocks), thread_count()):
        yield from parallel_map(partial(_split_and_cast, grid.delimiter, is_numeric), blocks[start:stop])


def _split_and_cast(
    delimiter: str, is_numeric: np.ndarray, lines: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """All fields as one Arrow vector: a reader that goes by columns is slow when there are 30,000."""
    import pyarrow
    import pyarrow.compute as arrow

    rows = arrow.split_pattern(pyarrow.array(lines, pyarrow.string()), delimiter)
    if (rows.value_lengths().to_numpy() != len(is_numeric)).any():
        raise ValueError
    fields, chosen = rows.flatten(), pyarrow.array(np.tile(is_numeric, len(lines)))
    numbers, texts = fields.filter(chosen).cast(pyarrow.float64()), fields.filter(arrow.invert(chosen))
    if arrow.any(arrow.match_substring(texts, '"')).as_py():
        if not arrow.all(arrow.match_substring_regex(texts, '^([^"]*|"[^"]*")$')).as_py():
            raise ValueError
        texts = arrow.ascii_trim(texts, '"')
    shape = (len(lines), is_numeric.sum()), (len(lines), (~is_numeric).sum())
    return numbers.to_numpy().reshape(shape[0]), texts.to_numpy(zero_copy_only=False).reshape(shape[1])


def _careful_blocks(
    grid: Grid, header: Header, numeric: list[int], decimal: str, strays: dict[int, dict[int, str]]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Row by row. Text in a numeric column becomes NaN, and is entered in `strays`."""
    width = len(header.names)
    rows = _full_rows(grid, header, must_be_full=bool(numeric))
    first = 0
    while block := list(islice(rows, max(8, _BLOCK_CELLS // width))):
        cells = np.array(block, object)
        numbers = np.empty((len(block), len(numeric)))
        # Along whichever side is longer, so that there are few calls.
        by_row = len(numeric) > len(block)
        lines, values = (cells[:, numeric], numbers) if by_row else (cells[:, numeric].T, numbers.T)
        for line, texts in enumerate(lines):
            values[line], unread = to_numbers(texts, decimal)
            for place, text in unread.items():
                row, column = (line, place) if by_row else (place, line)
                strays.setdefault(numeric[column], {})[first + row] = text
        yield numbers, np.delete(cells, numeric, axis=1)
        first += len(block)


def _full_rows(grid: Grid, header: Header, must_be_full: bool) -> Iterator[list[str]]:
    width = len(header.names)
    needed = max(position + 1 for row in header.sample for position, cell in enumerate(row) if cell.strip())
    previous = header.body_start
    for line, row in grid.rows(header.body_start):
        if line - previous > 20:
            raise InputError(
                f"Line {previous + 1:,} of {grid.name} opens a quote that is not closed. Remove it."
            )
        previous = line
        if is_blank(row):
            continue
        if len(row) != width:
            if not all(map(is_missing, row[width:])) or (must_be_full and len(row) < needed):
                fix = (
                    "Remove the line, or copy the file again if it was truncated."
                    if len(row) < width
                    else "Put quotes around values that hold the separator."
                )
                raise InputError(
                    f"Line {line:,} of {grid.name}, which starts with {row[0][:40]!r}, has {len(row):,} "
                    f"fields where the table has {width:,}. {fix}"
                )
            row = row[:width] + [""] * (width - len(row))
        yield row
