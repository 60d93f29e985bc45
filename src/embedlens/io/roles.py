"""Which of a table's columns holds the ids, and which hold features."""

import re

import numpy as np
import pandas as pd
import scipy.sparse

from embedlens.errors import InputError
from embedlens.io import columns
from embedlens.io.dataset import ReadOptions, some
from embedlens.io.evidence import WIDE, are_whole, look_like_cells, look_like_genes
from embedlens.io.matrices import dense
from embedlens.io.numbers import are_numbers
from embedlens.io.parsing import Table

EDGE = 20  # in a wide table, only so many columns at each end are judged by their values
_ABOUT_GENES = re.compile(r"(?:\w+ )?(?:length|start|end|stop)|chr(?:om(?:osome)?)?|strand")


def id_column(table: Table, options: ReadOptions) -> int | None:
    """The column of nearly distinct values with the best claim to name the rows."""
    asked = {columns.find_column(table.names, name) for name in (*options.annotations, *options.features)}
    # Numbers under a plural, such as "events" or the gene IDS, are counts.
    numeric = [at for at in _edges(table.numeric) if table.names[at] and table.names[at][-1] not in "sS"]
    candidates = [*table.others, *(at for at in numeric if columns.is_id_name(table.names[at]))]
    claims = {at: _claim_to_ids(table, at) for at in candidates if table.names[at] not in asked}
    return max((at for at in claims if claims[at]), key=lambda at: (claims[at], -at), default=None)


def _claim_to_ids(table: Table, at: int) -> tuple[bool, ...]:
    """The evidence, strongest first; empty if the column cannot hold ids."""
    name, values = table.names[at], table.column(at)
    is_whole = values.dtype.kind in "iuf" and are_whole(values.dropna().to_numpy())
    if not (is_whole or values.dtype.kind == "O") or columns.holds_containers(values):
        return ()
    sample = columns.as_text(values[:: max(1, len(values) // 2000)])
    is_text = not all(str(value).isdigit() for value in sample)
    is_named, are_genes = columns.is_id_name(name), look_like_genes(sample)
    is_known = are_genes or look_like_cells(sample)
    is_expected = is_named or is_known or at == 0
    least_distinct = 0.5 if is_named else 0.9 if is_expected else 1
    if values.nunique() < least_distinct * len(values) or values.nunique() == 1 < len(values):
        return ()
    if columns.is_annotation_name(name) and not (is_named or is_known):
        return ()
    are_symbols = are_genes and not str(sample[0]).startswith("ENS")
    return is_text and is_expected, are_symbols, is_named, is_known, bool(name)


def feature_columns(
    table: Table, id_at: int | None, options: ReadOptions, *, are_cells: bool, by_values: bool = True
) -> list[int]:
    """The numeric columns that are measurements or, if `are_cells`, cells."""
    if options.features and not are_cells:
        return [_named_column(table, name) for name in options.features]
    filled = _filled_columns(table)
    candidates = [at for at in filled if at != id_at and not _is_mostly_words(table, at)]
    if are_cells:
        named = ((at, columns.words(table.names[at])) for at in _edges(candidates))
        left_out = {
            at for at, name in named if _ABOUT_GENES.fullmatch(name) or (name and columns.is_id_name(name))
        }
    else:
        left_out = annotation_columns(table, candidates, options, by_values=by_values)
    features = [at for at in candidates if at not in left_out]
    if not features:
        raise InputError(
            f"{table.name} has no numeric column that looks like a feature; its columns are "
            f"{some(columns.distinct_names(table.names), 10)}. Check the file, or name them with --features."
        )
    return features


def annotation_columns(
    table: Table, candidates: list[int], options: ReadOptions, *, by_values: bool
) -> set[int]:
    """Those that the user or their title marks and, `by_values`, counters and codes for groups."""
    asked = {columns.find_column(table.names, name) for name in options.annotations}
    found = {at for at in candidates if table.names[at] in asked} | _named_annotations(table, candidates)
    if by_values:
        found |= _unnamed_annotations(table, [at for at in candidates if at not in found])
    return found


def _is_mostly_words(table: Table, at: int) -> bool:
    """Such a column was taken for numbers because its first rows were empty."""
    return at in table.strays and (
        2 * len(table.strays[at]) > table.column(at).count() and not are_numbers(table.strays[at].values())
    )


def _named_column(table: Table, name: str) -> int:
    found = columns.find_column(table.names, name)
    if found is None or table.names.index(found) not in table.numeric:
        numeric = some((table.names[at] for at in table.numeric), 20)
        raise InputError(f"{table.name} has no numeric column {name!r}. It has {numeric}.")
    return table.names.index(found)


def _edges(positions: list[int]) -> list[int]:
    return positions if len(positions) <= WIDE else positions[:EDGE] + positions[-EDGE:]


def _filled_columns(table: Table) -> list[int]:
    """Numeric columns, but for those without a single value."""
    first_row = dense(table.numbers[[0]])[0]
    suspects = np.flatnonzero(np.isnan(first_row))
    if len(suspects) == 0:
        return table.numeric
    block = table.numbers[:, suspects]
    if scipy.sparse.issparse(block):
        n_missing = np.bincount(block.indices[np.isnan(block.data)], minlength=len(suspects))
    else:
        n_missing = np.isnan(block).sum(axis=0)
    empty = {table.numeric[column] for column in suspects[n_missing == table.n_rows]}
    return [at for at in table.numeric if at not in empty or at in table.strays]


def _named_annotations(table: Table, candidates: list[int]) -> set[int]:
    summaries = {at for at in _edges(candidates) if columns.is_summary_name(table.names[at])}
    named = [at for at in candidates if columns.may_be_annotation(table.names[at])]
    if len(named) > max(10, len(candidates) / 2):  # class_1, class_2, ...: these are the features
        return summaries
    return summaries | {at for at in named if _is_grouping(table.column(at), table.names[at])}


def _is_grouping(values: pd.Series, name: str) -> bool:
    if values.dtype.kind == "O":
        return True
    present = values.dropna().to_numpy()
    if columns.words(name) == "y":  # a class, or a coordinate
        return columns.is_codes(present)
    if not columns.is_annotation_name(name):  # an id, or the gene IDS
        return are_whole(present) and values.is_unique
    return are_whole(present) or 10 * values.nunique() <= len(present)


def _unnamed_annotations(table: Table, candidates: list[int]) -> set[int]:
    """Counters, and codes for groups where they stand out from the other columns."""
    judged = _edges(candidates)
    values = dict(zip(judged, dense(table.numbers_of(judged)).T, strict=True))
    whole = {at for at in judged if _are_whole(values[at][:100]) and _are_whole(values[at])}
    numbering = {at for at in whole if table.n_rows >= 5 and columns.is_row_numbers(values[at])}
    if len(whole) < len(judged):  # whole numbers alone may be a lattice
        numbering |= {
            at for at in whole if _is_counter(values[at]) and table.names[at] not in ("x", "y", "z")
        }
    if len(numbering) == len(judged):
        return set()
    sizes = {at: np.unique(values[at], return_counts=True)[1] for at in whole if columns.is_codes(values[at])}
    # A rare gene's counts and a corner pixel look like codes too, but are mostly zero.
    filled = {at for at in sizes if (values[at] == 0).mean() <= 0.6}
    if len(whole) < len(judged) and 2 * len(sizes) <= len(judged):
        return numbering | (filled if len(candidates) > WIDE else set(sizes))
    # Among nothing but whole numbers, only a first or last column that is the one of its kind stands out.
    rest = [at for at in judged if at not in numbering]
    balanced = {at for at in sizes if len(sizes[at]) > 2 and sizes[at].max() < 1.5 * sizes[at].min()}
    unusual = filled if 4 * len(sizes) <= len(rest) else balanced if len(rest) > EDGE else set()
    is_lone = len(unusual) == 1 and not look_like_genes([table.names[at] for at in unusual])
    return numbering | (unusual & {rest[0], rest[-1]} if is_lone else set())


def _is_counter(values: np.ndarray) -> bool:
    """It rises in equal steps, and may start again now and then."""
    steps = np.diff(values)
    return len(values) >= 30 and steps[0] > 0 and (steps == steps[0]).mean() >= 0.9


def _are_whole(values: np.ndarray) -> bool:
    return are_whole(values[~np.isnan(values)])
