"""Conditions on annotations, as in `--subset cell_type=B,NK` and `--exclude "doublet_score>0.5"`."""

import operator
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from embedlens.errors import InputError, check_choice
from embedlens.io.columns import as_text, find_column
from embedlens.io.dataset import some

_OPERATOR = re.compile(r"<=|>=|==|[=<>]")
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def as_conditions(given: Any, option: str) -> tuple[str, ...]:
    """Text, from text, a list of it, or a dict of columns and their values.

    >>> as_conditions({"type": ["B", "NK"], "day": 3}, "subset")
    ('type=B', 'type=NK', 'day=3')
    """
    if given is None:
        return ()
    if isinstance(given, Mapping):
        if empty := [column for column, values in given.items() if not _as_list(values)]:
            raise InputError(f"{option} gives no value for {some(empty)}. Name at least one.")
        given = [
            f"{column}={value}" for column, values in given.items() for value in as_text(_as_list(values))
        ]
    texts = _as_list(given)
    for text in texts:
        if not isinstance(text, str) or not _OPERATOR.search(text, 1):
            raise InputError(
                f"{option} takes conditions on annotations, such as cell_type=B,NK or 'depth>500', "
                f"not {str(text)[:60]!r}."
            )
    return tuple(map(str, texts))


@dataclass(frozen=True)
class Condition:
    column: str
    relation: str  # "=" or a key of _COMPARISONS
    operand: str

    @classmethod
    def parse(cls, text: str, columns: Iterable[str]) -> "Condition":
        """Names and values may hold = and > themselves, so the known columns decide where the name ends."""
        columns, signs = list(columns), list(_OPERATOR.finditer(text, 1))
        for sign in signs:
            if (column := find_column(columns, text[: sign.start()].strip())) is not None:
                if text[: sign.start()].endswith("!"):
                    raise InputError(f"For {text!r}, write = with --exclude.")
                return cls(column, "=" if sign[0] == "==" else sign[0], text[sign.end() :].strip())
        check_choice("annotation", text[: signs[0].start()], list(map(str, columns)))
        raise AssertionError("an unknown annotation is refused above")

    def __str__(self) -> str:
        return f"{self.column} {self.relation} {self.operand}"

    def holds(self, values: pd.Series) -> np.ndarray:
        """For each cell. A missing value meets no condition."""
        if self.relation == "=":
            codes, levels = pd.factorize(values)
            texts = as_text(levels)
            return np.append(np.isin(texts, self._named(list(texts))), False)[codes]
        numbers = pd.to_numeric(values.astype(object), errors="coerce").to_numpy(float, na_value=np.nan)
        bound = pd.to_numeric(self.operand, errors="coerce")
        if np.isnan(bound) or np.isnan(numbers).all():
            raise InputError(f"'{self}' compares numbers, and one side holds none. For names, use =.")
        return _COMPARISONS[self.relation](numbers, bound)

    def _named(self, levels: list[str]) -> list[str]:
        """The levels in a list with commas. A level may hold commas too, so the longest match comes first."""
        pieces, named = self.operand.split(","), []
        while pieces:
            for length in range(len(pieces), 0, -1):
                if matches := _spelled_as(",".join(pieces[:length]).strip(), levels):
                    named += matches
                    pieces = pieces[length:]
                    break
            else:
                # One guess could be the wrong lineage: "CD8 T" is the closest spelling to "CD4 T".
                close = get_close_matches(pieces[0].strip(), levels, n=3, cutoff=0.5)
                hint = f"Did you mean {some(close)}?" if close else f"It has {some(sorted(levels), 20)}."
                raise InputError(f"No cell has {pieces[0].strip()!r} in {self.column!r}. {hint}")
        return named


def _spelled_as(name: str, levels: list[str]) -> list[str]:
    """The level itself, or else the only one that differs in letter case."""
    if name in levels:
        return [name]
    alike = [level for level in levels if level.strip().casefold() == name.casefold()]
    return alike if len(alike) == 1 else []


def _as_list(values: Any) -> list[Any]:
    if isinstance(values, set | frozenset):
        return sorted(values, key=str)
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
