"""Which layout leads on each question, if any does."""

from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd

from embedlens.findings.standings import Standings, Verdict, standings
from embedlens.findings.thresholds import MOSTLY_DEPTH
from embedlens.findings.words.verdicts import VerdictWords
from embedlens.measures import Scores

# A lead on the first measure counts only if it also holds on the second.
_CONFIRMED_BY = {"overlap": "held_out_overlap", "density_correlation": "density_at_equal_depth"}

_COLUMNS = [
    *("question", "k", "measure", "leader", "outcome", "best", "runner_up", "best_value", "runner_up_value"),
    *("difference", "interval", "seed_range", "margin", "topic", "answer", "headline", "caveat", "sentence"),
]


def verdicts(
    scores: Scores,
    *,
    unverified: Collection[str] = (),
    among: Collection[str] | None = None,
    titles: Mapping[str, str] | None = None,
    yardstick: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """A row a question. `leader` is missing unless the best layout's lead over every other one holds.

    unverified: layouts made elsewhere, whose input is not known.
    among: the layouts that compete, if not all.
    titles: what the sentences call the layouts.
    yardstick: the usual methods' scores, in an audit.
    """
    words = VerdictWords(scores, titles or {}, unverified, yardstick)
    rows = [_row(verdict) | words.of(verdict) for verdict in decide(scores, unverified, among)]
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"k": "Int64"})


def decide(
    scores: Scores, unverified: Collection[str] = (), among: Collection[str] | None = None
) -> Iterator[Verdict]:
    """The verdicts as data."""
    on = partial(standings, scores, among=among, unverified=unverified)
    for question, measures, k in _questions(scores):
        deciding = next(filter(None, (on(measure, k) for measure in measures)), None)
        if deciding is None:
            continue
        second = _CONFIRMED_BY.get(deciding.measure)
        confirming = on(second, deciding.k) if second else None
        is_mostly_depth = question == "density" and abs(scores.depth_correlation) >= MOSTLY_DEPTH
        yield Verdict(question, _outcome(deciding, confirming, is_mostly_depth), deciding, confirming)


def _questions(scores: Scores) -> Iterator[tuple[str, tuple[str, ...], int | None]]:
    """Each question, the measures that can decide it in order of preference, and its k."""
    for k in sorted(set(scores.table["k"][scores.table["measure"] == "overlap"])):
        yield "local", ("overlap",), k
    # Triplets are drawn everywhere, so they cannot answer for a selection of pairs.
    arrangement = ("triplet_accuracy", "spearman")
    yield "global", arrangement if scores.pair_selection == "all" else arrangement[::-1], None
    yield "geodesic", ("geodesic_correlation",), None
    yield "labels", ("group_purity", "knn_accuracy"), None
    yield "density", ("density_correlation",), None


def _outcome(deciding: Standings, confirming: Standings | None, is_mostly_depth: bool) -> str:
    if len(deciding.values) == 1:
        return "alone"
    if not deciding.beats_chance:
        return "chance"
    if len(deciding.tied) > 1:
        return "tie"
    if confirming and deciding.best in confirming.values:
        holds = confirming.tied == [deciding.best] and confirming.beats_groups_alone
        if not holds:
            return "unconfirmed"
    return "unconfirmed" if is_mostly_depth else "leader"


def _row(verdict: Verdict) -> dict[str, Any]:
    deciding, rival = verdict.deciding, verdict.deciding.runner_up
    row = {
        "question": verdict.question,
        "k": deciding.k,
        "measure": deciding.measure,
        "leader": deciding.best if verdict.outcome == "leader" else None,
        "outcome": verdict.outcome,
        "best": deciding.best,
        "best_value": deciding.values[deciding.best],
    }
    if rival is None:
        return row
    lead = deciding.lead(deciding.best, rival)
    return row | {"runner_up": rival, "runner_up_value": deciding.values[rival], **vars(lead)}
