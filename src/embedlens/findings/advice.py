"""For each purpose, the one layout to use."""

from collections.abc import Collection, Iterator, Mapping
from functools import partial

import pandas as pd

from embedlens.findings.claims import ABOUT_DATA
from embedlens.findings.record import Findings
from embedlens.findings.standings import Choice, standings
from embedlens.findings.thresholds import MISLEADING
from embedlens.findings.words.advice import AdviceWords
from embedlens.measures import Scores

# For each purpose: the first of these measures that was scored decides, and the others break its ties.
MEASURES = {
    "groups": ("group_purity", "knn_accuracy", "group_reversals", "overlap"),
    "relations": ("group_reversals", "triplet_accuracy", "spearman"),
    "trajectory": ("geodesic_correlation", "continuity"),
}
_ONLY_BREAKS_TIES = {"groups": "group_reversals", "trajectory": "continuity"}

# The kinds of finding that spoil a purpose directly. A kind that is not listed anywhere spoils them all.
_SPOILED_BY = {
    "groups": {"hidden_group", "engulfed_group", "false_split", "false_contact", "sharpened_group"},
    "relations": {
        "misplaced_group",
        "false_contact",
        "false_gap",
        "exaggerated_gap",
        "engulfed_group",
        "size",
    },
    "trajectory": {"tear", "bent_path", "false_gap", "exaggerated_gap", "false_split", "false_contact"},
}

_COLUMNS = ["purpose", "title", "layout", "measure", "k", "value", "why", "caution", "finding", "sentence"]


def advise(
    scores: Scores,
    findings: Findings,
    *,
    titles: Mapping[str, str] | None = None,
    unverified: Collection[str] = (),
    yardstick: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """A row for each purpose that the scores can answer. The arguments are those of `verdicts`."""
    words = AdviceWords(scores, findings, titles or {}, unverified, yardstick)
    rows = [
        {
            "purpose": choice.purpose,
            "layout": choice.layout,
            "measure": choice.table.measure,
            "k": choice.table.k,
            "value": choice.table.values[choice.layout],
            "finding": choice.finding,
            **words.of(choice),
        }
        for choice in choose(scores, findings, unverified)
    ]
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"k": "Int64", "finding": "Int64"})


def reviewer_paragraph(
    advice: pd.DataFrame,
    scores: Scores,
    findings: Findings,
    *,
    titles: Mapping[str, str] | None = None,
    unverified: Collection[str] = (),
    yardstick: pd.DataFrame | None = None,
) -> str:
    """The answer to "why this layout, and is it faithful?", for the layout of the advice's first row."""
    if advice.empty:
        return ""
    choice = next(choose(scores, findings, unverified))
    faults = misleading(findings)
    words = AdviceWords(scores, findings, titles or {}, unverified, yardstick)
    return words.for_reviewer(choice, faults[faults["layout"] == choice.layout], advice)


def misleading(findings: Findings) -> pd.DataFrame:
    """The findings that count against a layout, worst first."""
    table = findings.table.reset_index(drop=True)
    return table[(table["severe"] | (table["severity"] >= MISLEADING)) & ~table["kind"].isin(ABOUT_DATA)]


def choose(scores: Scores, findings: Findings, unverified: Collection[str] = ()) -> Iterator[Choice]:
    """The advice as data: set aside the layouts with severe findings, then take the best of the rest."""
    on, faults = partial(standings, scores, unverified=unverified), misleading(findings)
    for purpose, measures in MEASURES.items():
        table = next(
            filter(None, (on(name) for name in measures if name != _ONLY_BREAKS_TIES.get(purpose))), None
        )
        if table is None:
            continue
        relevant = faults[~faults["kind"].isin(set().union(*_SPOILED_BY.values()) - _SPOILED_BY[purpose])]
        eligible = list(table.values)
        for rows in faults, relevant:  # if every layout has a severe finding, only relevant ones can tell
            severe = set(rows["layout"][rows["severe"]])
            eligible = [name for name in eligible if name not in severe] or eligible
        candidates = (on(table.measure, among=eligible) or table).tied
        harm = relevant.groupby("layout")["severity"].sum().reindex(candidates, fill_value=0)
        candidates = list(harm.index[harm < harm.min() + MISLEADING])
        for measure in measures:
            if tie_break := on(measure, among=candidates):
                candidates = [name for name in candidates if name in tie_break.tied]
        layout = candidates[0]
        better = [name for name in table.values if table.lead(name, layout).holds and name not in eligible]
        own = pd.concat([rows[rows["layout"] == layout] for rows in (relevant, faults[faults["severe"]])])
        yield Choice(purpose, layout, table, better, None if own.empty else int(own.index[0]))
