"""Scores inside sentences."""

from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from embedlens.findings.standings import Standings
from embedlens.findings.words.layouts import METHOD_TITLES
from embedlens.findings.words.phrases import listed

MOST_NAMED = 8  # layouts in one list

_SHARES = (
    "overlap",
    "held_out_overlap",
    "triplet_accuracy",
    "knn_accuracy",
    "group_purity",
    "group_reversals",
)


def shown(measure: str, value: float) -> str:
    """
    >>> shown("overlap", 0.301), shown("overlap", 0.0349), shown("spearman", -0.5)
    ('30%', '3.5%', '−0.50')
    """
    if measure not in _SHARES:
        return f"{value:z.2f}".replace("-", "−")
    needs_a_decimal = 0 < value < 0.0995 or 0.995 <= value < 1
    return f"{value:.1%}" if needs_a_decimal else f"{value:.0%}"


def span(table: Standings, names: Collection[str]) -> str:
    """The values of one or two layouts, or the range of more. Those that read the same are given once."""
    values = [table.values[name] for name in names]
    if len(values) <= 2:
        return " and ".join(dict.fromkeys(shown(table.measure, value) for value in values))
    return " to ".join(dict.fromkeys(shown(table.measure, value) for value in (min(values), max(values))))


def yardstick_values(yardstick: pd.DataFrame | None, table: Standings) -> dict[str, float]:
    """What the usual methods score on the same measure at the same k, by their titles."""
    if yardstick is None:
        return {}
    rows = yardstick[yardstick["measure"] == table.measure]
    rows = rows if table.k is None else rows[rows["k"] == table.k]
    return {METHOD_TITLES.get(row.method, row.method): row.value for row in rows.itertuples()}


def yardstick_sentence(yardstick: pd.DataFrame | None, table: Standings) -> str:
    usual = [
        f"{title} {shown(table.measure, value)}"
        for title, value in yardstick_values(yardstick, table).items()
    ]
    return (
        f"Run afresh on the same data, the usual methods score: {listed(usual, MOST_NAMED)}." if usual else ""
    )


class Titles:
    """Calls layouts by their display titles."""

    def __init__(self, titles: Mapping[str, str]) -> None:
        self._titles = titles

    def __call__(self, *names: str) -> str:
        return listed([self._titles.get(name, name) for name in names], MOST_NAMED)

    def with_values(self, table: Standings, names: Sequence[str]) -> str:
        return listed(
            [f"{self(name)} ({shown(table.measure, table.values[name])})" for name in names], MOST_NAMED
        )
