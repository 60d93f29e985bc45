"""Tables with a row for each pair of a cell and a feature, as BD Rhapsody and UMI-tools write them."""

import re

import numpy as np
import pandas as pd
import scipy.sparse

from embedlens.errors import InputError
from embedlens.io import columns
from embedlens.io.dataset import Dataset, ReadOptions, axis, some
from embedlens.io.evidence import look_like_cells, look_like_genes
from embedlens.io.parsing import Table

_MOST_COLUMNS = 12
_SUFFIX = r"(?: ?(?:ids?|names?|index|idx|symbols?|barcode))?"
_CELL_TITLE = re.compile(rf"(?:{columns.CELL_WORDS}){_SUFFIX}|id")
_FEATURE_TITLE = re.compile(
    rf"(?:{columns.GENE_WORDS}|variable|markers?|channel|protein|antibody|bioproduct|peak){_SUFFIX}"
)
_VALUE_TITLES = ("dbec adjusted molecules", "rsec adjusted molecules")  # BD's final counts, best first


def pivoted(table: Table, options: ReadOptions) -> Dataset | None:
    """None unless one column repeats cells, another repeats features, and few pairs come twice."""
    if options.cells_in is not None or not 3 <= len(table.names) <= _MOST_COLUMNS or not table.numeric:
        return None
    keys = _key_columns(table)
    if keys is None:
        return None
    (rows, cells), (places, features) = (pd.factorize(columns.as_text(table.column(at))) for at in keys)
    if max(len(cells), len(features)) == table.n_rows or min(len(cells), len(features)) == 0:
        return None
    n_repeats = table.n_rows - len(pd.unique(rows * (len(features) + 1) + places))
    if 2 * n_repeats > table.n_rows:  # the "gene" of a screen is a label, and its "sample" a batch
        return None
    cell_title, feature_title = (columns.distinct_names(table.names)[at] for at in keys)
    looks = f"{table.name} seems to have a row for each {cell_title!r} and {feature_title!r}"
    if n_repeats:
        raise InputError(
            f"{looks}, but {n_repeats:,} pair(s) come again. Give each cell its own id, and one value "
            "for each feature; or, if every row is a cell, say so with --cells-in rows."
        )
    if len(unnamed := np.flatnonzero((rows < 0) | (places < 0))):
        raise InputError(
            f"{looks}, but row {unnamed[0] + 1:,} lacks one of them. Fill it in, or remove the row."
        )
    firsts = np.unique(rows, return_index=True)[1]
    others = {at: table.column(at) for at in range(len(table.names)) if at not in keys}
    about_cells = {at for at, values in others.items() if _follows(values, firsts[rows])}
    value_at = _value_column(table, [at for at in table.numeric if at in others], about_cells, options, looks)
    X = _matrix(table, value_at, (rows, places), looks)
    obs = {table.names[at]: others[at].to_numpy()[firsts] for at in sorted(about_cells - {value_at})}
    note = (
        f"{table.name} has a row for each {cell_title!r} and {feature_title!r}; absent pairs count as zero."
    )
    obs.pop("", None)
    return Dataset(X, axis(cells, obs), axis(features), "table", notes=(*table.notes, note))


def _key_columns(table: Table) -> tuple[int, int] | None:
    """The columns of cells and of features, by their titles or else their values."""
    titles = [columns.words(name) for name in table.names]
    samples = {at: values[:2000].tolist() for at, values in table.others.items()}
    titled = [at for at, title in enumerate(titles) if _CELL_TITLE.fullmatch(title)]
    cells = [at for at in titled if not titles[at].startswith("sample")]
    cells = cells or [at for at, values in samples.items() if look_like_cells(values)] or titled
    features = [at for at, title in enumerate(titles) if _FEATURE_TITLE.fullmatch(title)]
    features = features or [at for at, values in samples.items() if look_like_genes(values)]
    if len(table.names) == 3 and len(samples) == 2:  # with one number a row, one sign is enough
        if not cells and not features:
            _refuse_untitled(table)
        cells, features = (cells + list(samples), features) if features else (cells, list(samples))
    return next(((cell, feature) for feature in features for cell in cells if cell != feature), None)


def _refuse_untitled(table: Table) -> None:
    keys = pd.DataFrame(table.others)
    if table.n_rows >= 20 and (2 * keys.nunique() <= table.n_rows).all() and not keys.duplicated().any():
        raise InputError(
            f"{table.name} seems to have a row for each cell and feature, but does not show which column is "
            "which. Title them cell and gene; or, if every row is a cell, say so with --cells-in rows."
        )


def _follows(values: pd.Series, first_rows: np.ndarray) -> bool:
    codes = pd.factorize(values)[0]
    return bool((codes == codes[first_rows]).all())


def _value_column(
    table: Table, numeric: list[int], about_cells: set[int], options: ReadOptions, looks: str
) -> int:
    asked = {columns.find_column(table.names, name) for name in options.annotations}
    numeric = [at for at in numeric if table.names[at] not in asked] or numeric
    varying = [at for at in numeric if at not in about_cells] or numeric
    varying = [at for at in varying if not columns.is_row_numbers(table.column(at).to_numpy())] or varying
    known = [at for title in _VALUE_TITLES for at in varying if columns.words(table.names[at]) == title]
    if known or len(varying) == 1:
        return (known or varying)[0]
    raise InputError(
        f"{looks}. Keep one column of values, and name the others with --annotations "
        f"({some((table.names[at] for at in varying), 10)}); "
        "or, if every row is a cell, say so with --cells-in rows."
    )


def _matrix(
    table: Table, at: int, places: tuple[np.ndarray, np.ndarray], looks: str
) -> scipy.sparse.csr_array:
    if at in table.strays:
        row, text = next(iter(table.strays[at].items()))
        raise InputError(f"{looks}, but row {row + 1:,} has {text[:40]!r} for its value. Correct it.")
    values = table.column(at).to_numpy()
    X = scipy.sparse.csr_array((values, places))
    if values.min() < 0 and len(values) < X.shape[0] * X.shape[1]:
        raise InputError(
            f"{looks}, but lacks some pairs, and its values are not counts. Give every pair a value."
        )
    X.eliminate_zeros()
    return X
