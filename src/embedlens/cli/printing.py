"""A comparison in the terminal: its groups, scores, verdicts, top findings and advice."""

from collections.abc import Iterable

import pandas as pd
from rich.table import Table
from rich.text import Text

from embedlens.cli.terminal import console, say, text
from embedlens.comparison import Comparison
from embedlens.findings.standings import deciding_size
from embedlens.measures import CATALOG
from embedlens.measures.catalog import is_built_in
from embedlens.results import Record, score_summary

LOWER_IS_BETTER = " ↓ marks a score where lower is better."

_TOP_FINDINGS = 5
_MOST_GROUPS = 25
_HEADLINE = {
    "overlap": "overlap",
    "held_out_overlap": "held-out",
    "trustworthiness": "trustworthiness",
    "triplet_accuracy": "triplet accuracy",
    "geodesic_correlation": "geodesic",
    "knn_accuracy": "label accuracy",
    "group_purity": "group purity",
    "group_reversals": "reversals",
    "batch_mixing": "batch mixing",
    "density_correlation": "density",
}


def print_comparison(result: Comparison) -> None:
    """The conclusions come last, where they stay on the screen."""
    record = result.record
    section("The data", [record.reference.summary], bullet="")
    section("Notes", [*result.notes, *_left_out(record)])
    _print_groups(record)
    section("Batches", record.integration_notes)
    _print_scores(record)
    section("Verdicts", record.verdicts["headline"])
    _print_findings(result.statements)
    section("Checks", [] if record.checks is None else record.checks["sentence"])
    if (advice := result.advice) is not None:
        section("Which layout to use", advice["sentence"])


def _print_findings(statements: pd.DataFrame | None) -> None:
    if statements is None:
        return
    section("Findings", list(statements["sentence"][:_TOP_FINDINGS]) or ["None."])
    if len(statements) > _TOP_FINDINGS:
        say(f"   {len(statements) - _TOP_FINDINGS} more left out here; the report has them all.", "dim")


def _print_groups(record: Record) -> None:
    groups = record.findings.groups
    if groups is None or len(groups) < 2:
        return
    say(f"\nGroups ({record.labels or 'clusters found in the data'})", "bold")
    shown = groups.head(_MOST_GROUPS)
    columns = {
        "cells": [f"{count:,}" for count in shown["n_cells"]],
        "nearest": shown["nearest"],
        "relation": shown["relation"],
        "markers": [", ".join(markers.split(", ")[:3]) for markers in shown["markers"]],
    }
    filled = {title: list(map(text, values)) for title, values in columns.items() if any(values)}
    print_wide(list(map(text, shown["group"])), filled)
    if len(groups) > _MOST_GROUPS:
        say(f" {len(groups) - _MOST_GROUPS} more left out here; the report has them all.", "dim")


def section(title: str, sentences: Iterable[str], bullet: str = "-") -> None:
    screen = console()
    for number, sentence in enumerate(sentences):
        if number == 0:
            say(f"\n{title}", "bold")
        for place, line in enumerate(text(sentence).wrap(screen, screen.width - 3, overflow="fold")):
            say(f"{'' if place else bullet:>2} {line.plain.rstrip()}")


def print_wide(names: list[Text], columns: dict[str, list[Text]]) -> None:
    """A table with named rows, cut into several where the terminal is too narrow for it."""
    screen = console()
    room = screen.width - max(name.cell_len for name in names) - 1
    widths = {
        title: max(cell.cell_len for cell in (*text(title).split(), *columns[title])) for title in columns
    }
    gap = 2 if sum(widths.values()) + 2 * len(widths) < room else 1
    pages: list[list[str]] = [[]]
    for title, width in widths.items():
        if pages[-1] and sum(widths[other] + gap for other in pages[-1]) + width + gap > room:
            pages.append([])
        pages[-1].append(title)
    for page in pages:
        table = Table("", box=None, padding=(0, 0, 0, gap))
        for title in page:
            table.add_column(text(title), overflow="fold")
        for row, name in enumerate(names):
            table.add_row(name, *(columns[title][row] for title in page))
        screen.print(table)


def _print_scores(record: Record) -> None:
    summary = score_summary(record.scores.table)
    were_chosen = set(record.options["measures"]) != set(CATALOG)
    is_headline = summary["measure"].map(
        lambda name: were_chosen or name in _HEADLINE or not is_built_in(name)
    )
    deciding_k = {name: deciding_size(name, sizes) for name, sizes in summary.groupby("measure")["k"]}
    is_deciding = (summary["k"] == summary["measure"].map(deciding_k).astype("Int64")).fillna(True)
    is_headline &= is_deciding | (summary["measure"] == "overlap") | were_chosen
    rows = dict(list(summary[is_headline].groupby(["measure", "k"], sort=False, dropna=False)))
    if not rows:
        return
    say(f"\nScores against {record.scored_against}", "bold")
    columns = {
        name if layout.verified else f"{name}\n(unverified)": [
            _cell(row[row["layout"] == name]) for row in rows.values()
        ]
        for name, layout in record.layouts.items()
    }
    columns["chance"] = [_chance(measure, row) for (measure, _), row in rows.items()]
    if (loss := record.pca_loss) is not None:
        kept = {
            measure_name(*key): value
            for *key, value in loss[["measure", "k", "value"]].itertuples(index=False)
        }
        columns["the PCs\nthemselves"] = [_number(kept.get(measure_name(*key)), "dim") for key in rows]
    print_wide([text(measure_name(*key)) for key in rows], columns)
    if any(len(layout.seeds) > 1 for layout in record.layouts.values()):
        say(f" Means of {record.options['seeds']} seeds, ± half their range.", "dim")
    if not all(layout.verified for layout in record.layouts.values()):
        say(" Unverified: made elsewhere, so what it was made from is inferred, not known.", "dim")
    if not all(CATALOG[measure].higher_is_better for measure, _ in rows):
        say(LOWER_IS_BETTER, "dim")


def measure_name(measure: str, k: int) -> str:
    name = _HEADLINE.get(measure, measure) + ("" if pd.isna(k) else f" k={int(k)}")
    return name if CATALOG[measure].higher_is_better else f"{name} ↓"


def _chance(measure: str, row: pd.DataFrame) -> Text:
    """Some measures have a chance level for each layout, and their mean would be nobody's."""
    if CATALOG[measure].chance_by_layout and len(row) > 1:
        return Text("varies", "dim")
    return _number(row["chance"].iloc[0], "dim")


def _cell(row: pd.DataFrame) -> Text:
    if row.empty:
        return _number(None)
    value, least, most = row[["value", "least", "most"]].iloc[0]
    spread = f"±{(most - least) / 2:.3f}".replace("±0.", "±.") if most > least else ""
    return _number(value) + Text(spread, "dim")


def _number(value: float | None, style: str = "") -> Text:
    return Text("-" if pd.isna(value) else f"{value:z.3f}", style)


def _left_out(record: Record) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for measure, reason in record.scores.left_out.items():
        by_reason.setdefault(reason, []).append(measure)
    return [f"Left out: {', '.join(measures)} ({reason})." for reason, measures in by_reason.items()]
