"""A comparison in the terminal: the reference, the score table, the verdicts and the top findings."""

from collections.abc import Iterable

import pandas as pd
from rich.table import Table
from rich.text import Text

from embedlens.cli.terminal import console, say, text
from embedlens.comparison import Comparison
from embedlens.measures import CATALOG
from embedlens.results import Record, score_summary

_TOP_FINDINGS = 5
_HEADLINE = {
    "overlap": "overlap",
    "trustworthiness": "trustworthiness",
    "continuity": "continuity",
    "triplet_accuracy": "triplet accuracy",
    "spearman": "Spearman",
    "pearson": "Pearson",
    "emd": "EMD",
    "geodesic_correlation": "geodesic",
    "knn_accuracy": "label accuracy",
    "density_correlation": "density",
}


def print_comparison(result: Comparison) -> None:
    record = result.record
    section("Reference", [record.reference.summary], bullet="")
    say(f"\nScores against {record.scored_against}", "bold")
    _print_scores(record)
    section("Verdicts", record.verdicts["headline"])
    were_checked = record.reference.X.shape[1] > 0
    findings = result.findings[~result.findings["repeat"]]
    shown = (
        f"Findings (the top {_TOP_FINDINGS} of {len(findings)})"
        if len(findings) > _TOP_FINDINGS
        else "Findings"
    )
    section(shown, list(findings["sentence"][:_TOP_FINDINGS]) or ["None."] * were_checked)
    section("Checks", [] if record.checks is None else record.checks["sentence"])
    section("Notes", [*result.notes, *_left_out(record)])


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
    is_headline = summary["measure"].isin(_HEADLINE) | (len(record.options["measures"]) < len(CATALOG))
    rows = dict(list(summary[is_headline].groupby(["measure", "k"], sort=False, dropna=False)))
    if not rows:
        return
    columns = {
        name + "\n(unverified)" * (not layout.verified): [
            _cell(row[row["layout"] == name]) for row in rows.values()
        ]
        for name, layout in record.layouts.items()
    }
    columns["chance"] = [_number(row["chance"].mean(), "dim") for row in rows.values()]
    if (loss := record.pca_loss) is not None:
        kept = {
            measure_name(*key): value
            for *key, value in loss[["measure", "k", "value"]].itertuples(index=False)
        }
        columns["the PCs\nthemselves"] = [_number(kept.get(measure_name(*key)), "dim") for key in rows]
    print_wide([text(measure_name(*key)) for key in rows], columns)
    if any(len(layout.seeds) > 1 for layout in record.layouts.values()):
        say(f" Means of {record.options['seeds']} seeds, ± half their range.", "dim")


def measure_name(measure: str, k: int) -> str:
    name = _HEADLINE.get(measure, measure) + ("" if pd.isna(k) else f" k={int(k)}")
    return name if CATALOG[measure].higher_is_better else f"{name} (lower is better)"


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
