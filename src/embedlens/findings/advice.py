"""For each purpose, the one layout to use."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import pandas as pd

from embedlens.findings.claims import ABOUT_DATA
from embedlens.findings.record import Findings
from embedlens.findings.standings import Choice, Standings, standings
from embedlens.findings.thresholds import MISLEADING
from embedlens.findings.words.advice import AdviceWords
from embedlens.measures import Scores


@dataclass(frozen=True)
class Criteria:
    deciding: tuple[str, ...]  # the first of these measures that was scored decides
    breaking_ties: tuple[str, ...]
    spoiled_by: set[str]  # kinds of finding; one that no purpose lists spoils them all


CRITERIA = {
    "groups": Criteria(
        ("group_purity", "knn_accuracy", "overlap"),
        ("group_reversals",),
        {"hidden_group", "engulfed_group", "false_split", "false_contact", "sharpened_group"},
    ),
    "relations": Criteria(
        ("group_reversals", "triplet_accuracy", "spearman"),
        ("triplet_accuracy",),
        {"misplaced_group", "false_contact", "false_gap", "exaggerated_gap", "engulfed_group", "size"},
    ),
    "trajectory": Criteria(
        ("geodesic_correlation",),
        ("triplet_accuracy",),
        {"tear", "bent_path", "false_gap", "exaggerated_gap", "false_split", "false_contact"},
    ),
}
_LISTED_KINDS = {kind for criteria in CRITERIA.values() for kind in criteria.spoiled_by}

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
    # PCA's findings are folded into one mild line, but as a picture it is no better for that.
    counts = (table["severity"] >= MISLEADING) | (table["kind"] == "summary")
    return table[counts & ~table["kind"].isin(ABOUT_DATA)]


def choose(scores: Scores, findings: Findings, unverified: Collection[str] = ()) -> Iterator[Choice]:
    """The advice as data: set aside the layouts with severe findings, then take the best of the rest."""
    on, faults = partial(standings, scores, unverified=unverified), misleading(findings)
    advised: list[str] = []
    for purpose, criteria in CRITERIA.items():
        table = next(filter(None, map(on, criteria.deciding)), None)
        if table is None:
            continue
        relevant = faults[~faults["kind"].isin(_LISTED_KINDS - criteria.spoiled_by)]
        eligible = _without_severe(_without_severe(list(table.values), faults), relevant)
        candidates = _best_of(eligible, on, (table.measure,))
        candidates = _best_of(_least_misleading(candidates, relevant), on, criteria.breaking_ties)
        # One layout for several purposes spares the reader a second figure.
        layout = next((name for name in advised if name in candidates), candidates[0])
        advised.append(layout)
        set_aside = [name for name in table.values if table.lead(name, layout).holds and name not in eligible]
        own = pd.concat([rows[rows["layout"] == layout] for rows in (faults[faults["severe"]], relevant)])
        yield Choice(purpose, layout, table, set_aside, None if own.empty else int(own.index[0]))


def _without_severe(names: list[str], faults: pd.DataFrame) -> list[str]:
    """All of them, if each has a severe finding."""
    severe = set(faults["layout"][faults["severe"]])
    return [name for name in names if name not in severe] or names


def _least_misleading(names: list[str], faults: pd.DataFrame) -> list[str]:
    harm = (
        faults["severity"].clip(lower=MISLEADING).groupby(faults["layout"]).sum().reindex(names, fill_value=0)
    )
    return list(harm.index[harm < harm.min() + MISLEADING])


def _best_of(names: list[str], on: Callable[..., Standings | None], measures: tuple[str, ...]) -> list[str]:
    """Those that are not behind on any of the measures in turn, in their present order."""
    for measure in measures:
        if table := on(measure, among=names):
            names = [name for name in names if name not in table.behind]
    return names
