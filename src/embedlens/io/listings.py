"""A list of the cells or the features of a matrix that is stored elsewhere."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from embedlens.io import columns
from embedlens.io.dataset import axis, reading
from embedlens.io.evidence import look_like_cells, look_like_genes
from embedlens.io.header import Header, is_blank
from embedlens.io.numbers import is_number_like
from embedlens.io.parsing import parse
from embedlens.io.text import Grid, read_delimited

Role = Literal["cells", "features"]

_CELL_RANGER_COLUMNS = ("gene_ids", "name", "feature_types")


@dataclass(frozen=True)
class Listing:
    frame: pd.DataFrame  # its columns are numbered
    titles: list[str] | None

    def role_by_content(self) -> Role | None:
        leading = [values.tolist() for _, values in self.frame.iloc[:, :2].items()]
        if any(map(look_like_cells, leading)):
            return "cells"
        return "features" if any(map(look_like_genes, leading)) else None

    def as_axis(self, role: Role) -> pd.DataFrame:
        """An `obs` or a `var`."""
        is_numeric = [
            all(is_number_like(str(value)) for value in values[:100]) for _, values in self.frame.items()
        ]
        if self.titles is None:
            return _untitled_axis(self.frame, is_numeric, role)
        return _titled_axis(self.frame, self.titles, is_numeric, role)


def read_listing(path: Path, lengths: tuple[int, ...]) -> Listing:
    """A list of names is all text, so the length that it should have tells best whether it has a header."""
    with reading(path):
        grid = read_delimited(path)
        if grid.delimiter == " " and '"' not in grid.lines[0]:  # the space is part of a name
            grid = replace(grid, delimiter="\t")
        frame = _split_plainly(grid)
        if frame is not None and len(frame) in lengths and not columns.is_id_name(frame.iat[0, 0]):
            return Listing(frame, None)
        ends, rows = zip(*((end, row) for end, row in grid.rows() if not is_blank(row)), strict=True)
        if len(rows) in lengths and not columns.is_id_name(rows[0][0]):
            return Listing(
                pd.DataFrame([list(map(str.strip, row)) for row in rows], dtype=object).fillna(""), None
            )
        header = None
        if len(rows) - 1 in lengths:
            untitled = [""] * (len(rows[1]) - len(rows[0]))  # R leaves out the title of the row names
            titles = untitled + [columns.clean(title) for title in rows[0]]
            header = Header(titles, ends[0], list(rows[1:200]), [], ())
        table = parse(grid, as_matrix=False, header=header)
    return Listing(pd.DataFrame(table.others), table.names)


def _split_plainly(grid: Grid) -> pd.DataFrame | None:
    """Ten times faster than row by row, for equal rows without quotes, as Cell Ranger's are."""
    lines, delimiter = list(filter(None, grid.lines)), grid.delimiter or "\t"
    text = delimiter.join(lines)
    fields = text.split(delimiter)
    if not lines or '"' in text or len(fields) != len(lines) * (lines[0].count(delimiter) + 1):
        return None
    return pd.DataFrame(np.array(list(map(str.strip, fields)), object).reshape(len(lines), -1), dtype=object)


def _untitled_axis(frame: pd.DataFrame, is_numeric: list[bool], role: Role) -> pd.DataFrame:
    if role == "cells":
        return axis(frame[is_numeric.index(False) if False in is_numeric else 0])
    if is_numeric[1:3] == [True, True]:  # BED: chromosome, start, end
        return axis(frame[0] + ":" + frame[1] + "-" + frame[2])
    if len(is_numeric) == 1 or is_numeric[1]:
        return axis(frame[0])
    named = {title: frame[at] for at, title in zip(frame, _CELL_RANGER_COLUMNS, strict=False)}
    return axis(named.pop("name"), named)


def _titled_axis(frame: pd.DataFrame, titles: list[str], is_numeric: list[bool], role: Role) -> pd.DataFrame:
    """One column names the rows, and the others annotate them."""

    def claim(at: int) -> tuple[bool, bool, bool, int]:
        values = frame[at]
        if role == "cells":
            return values.is_unique, not is_numeric[at], look_like_cells(values.tolist()), -at
        are_symbols = re.search("name|symbol", titles[at].lower()) is not None
        return values.nunique() > 0.5 * len(values), not is_numeric[at], are_symbols, -at

    named = max(range(len(titles)), key=claim)
    others = {
        "gene_ids" if columns.spelling(title) == "geneid" else title: frame[at]
        for at, title in enumerate(titles)
        if at != named and title
    }
    names = [name or f"row {row}" for row, name in enumerate(columns.as_text(frame[named]), 1)]
    return axis(np.array(names, object), others)
