"""The judge's answers as the page and the figures show them, also for results that predate some of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from embedlens.findings import ABOUT_DATA, KINDS
from embedlens.report.names import is_pca, layout_titles
from embedlens.results import Record

_DOT_PLOT_GENES = 60


@dataclass(frozen=True)
class Example:
    """A statement as it applies to one layout."""

    row: int  # of the findings' table
    sentence: str
    details: str
    severity: float


@dataclass(frozen=True)
class Statement:
    """One cause of misreading, over all the layouts that show it."""

    title: str
    sentence: str
    details: str
    severity: float
    examples: dict[str, Example]  # by layout, the best first


def statements(record: Record) -> list[Statement]:
    """Worst first."""
    table, merged = record.findings.table, record.findings.statements
    if merged is None:
        table = table.assign(details="")
        merged = table.assign(rows=[[row] for row in range(len(table))])
    findings, found = list(table.itertuples()), []
    for each in merged.itertuples():
        examples: dict[str, Example] = {}
        for row in map(int, each.rows):
            # A statement's sentence names the layout of its best example, unless it blames none.
            words = each if row == each.rows[0] or each.kind in ABOUT_DATA else findings[row]
            example = Example(row, words.sentence, words.details, findings[row].severity)
            examples.setdefault(findings[row].layout, example)
        found.append(Statement(kind_title(each.kind), each.sentence, each.details, each.severity, examples))
    return found


def kind_title(kind: str) -> str:
    return KINDS.get(kind, kind.replace("_", " ").capitalize())


def finding_sides(record: Record, row: int) -> list[np.ndarray]:
    """The one or two sets of cells that a finding is about."""
    sides = np.split(record.findings.cells[row], [record.findings.table["n_first"].iloc[row]])
    return [side for side in sides if len(side)]


def gap_answers(record: Record) -> Iterator[tuple[str, str, str]]:
    """For each tested pair of groups: whether a gap parts them, and which layouts mislead about that."""
    gaps, titles, table = record.gaps, layout_titles(record), record.findings.table
    assert gaps is not None
    blamed = table[table["severity"] > 0].groupby("groups")["layout"].unique().to_dict()
    for pair in gaps.itertuples():
        names = [*blamed.get(f"{pair.a} | {pair.b}", []), *blamed.get(f"{pair.b} | {pair.a}", [])]
        layouts = [titles[name] for name in dict.fromkeys(names)]
        if len(getattr(pair, "misleading", ())):  # which its sentence names
            yield pair.a, pair.b, pair.sentence
        elif layouts:
            yield pair.a, pair.b, f"{pair.sentence} Misleading about these two: {', '.join(layouts)}."
        else:
            yield pair.a, pair.b, f"{pair.sentence} No layout was found to mislead about these two."


def tested_on_genes(record: Record) -> bool:
    """Whether differences could be tested for replication."""
    groups = record.findings.groups
    if groups is None:
        return False
    return bool(groups["replication"].notna().any()) or "held_out_overlap" in set(
        record.scores.table["measure"]
    )


def advised_layout(record: Record) -> str:
    """The layout for showing groups. Without advice, the one that keeps the most neighbours."""
    if record.advice is not None and len(record.advice):
        return record.advice["layout"].iloc[0]
    if len(record.verdicts):
        return record.verdicts["best"].iloc[0]
    return min(record.layouts, key=lambda name: is_pca(record.layouts[name]))


@dataclass(frozen=True)
class DotPlot:
    """Groups × marker genes, each group's own markers together."""

    means: pd.DataFrame  # of the log-normalised values
    shares: pd.DataFrame  # of the group's cells in which the gene is detected

    @classmethod
    def of(cls, record: Record, max_genes: int = _DOT_PLOT_GENES) -> Self | None:
        """None without genes. With many groups, each has fewer markers, and the smallest may have none."""
        markers, groups = record.findings.markers, record.findings.groups
        if markers is None or groups is None or not markers["is_marker"].any():
            return None
        own = markers[markers["is_marker"]]
        own = own.assign(
            rank=own.groupby("group").cumcount(),
            size=-own["group"].map(groups.set_index("group")["n_cells"]),
            place=pd.Index(groups["group"]).get_indexer(own["group"]),
        )
        chosen = own.sort_values(["rank", "size"]).drop_duplicates("gene").head(max_genes)
        genes = chosen.sort_values(["place", "rank"])["gene"]
        means, shares = (
            markers.pivot_table(values, "group", "gene", sort=False)
            .reindex(index=groups["group"], columns=genes)
            .fillna(0)
            for values in ("mean", "share")
        )
        return cls(means, shares)

    @property
    def relative_means(self) -> pd.DataFrame:
        """Each gene's means over its highest."""
        return (self.means / self.means.max()).fillna(0).clip(0, 1)
