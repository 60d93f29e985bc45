"""The verdicts' sentences: the conclusion first, and the statistics in a longer form."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import pandas as pd

from embedlens.findings.standings import Standings, Verdict
from embedlens.findings.thresholds import FOLLOWS_DEPTH, MOSTLY_DEPTH
from embedlens.findings.words.naming import joined
from embedlens.findings.words.phrases import listed
from embedlens.findings.words.scores import Titles, shown, span, yardstick_sentence
from embedlens.measures import Scores


@dataclass(frozen=True)
class VerdictPhrases:
    topic: str
    criterion: str
    one_wins: str  # "UMAP ..."
    several_win: str  # "UMAP and t-SNE ..."
    alone: str  # "UMAP ...", with a place for the value
    caveat: str


_ARRANGEMENT = "Overall arrangement"
_ARRANGEMENT_WINS = "keeps near and far in the best order", "keep near and far in the best order"
_ARRANGEMENT_CAVEAT = "This does not show that neighbours are kept, and it rewards staying close to PCA."

PHRASES = {
    "overlap": VerdictPhrases(
        "Neighbourhoods",
        "neighbour overlap",
        "keeps the most neighbours",
        "keep the most neighbours",
        "keeps {} of the true neighbours",
        "This does not show how groups are arranged.",
    ),
    "triplet_accuracy": VerdictPhrases(
        _ARRANGEMENT,
        "triplet accuracy",
        *_ARRANGEMENT_WINS,
        "keeps near and far in order {} of the time",
        _ARRANGEMENT_CAVEAT,
    ),
    "spearman": VerdictPhrases(
        _ARRANGEMENT,
        "distance rank correlation",
        *_ARRANGEMENT_WINS,
        "follows the true distances with a correlation of {}",
        _ARRANGEMENT_CAVEAT,
    ),
    "geodesic_correlation": VerdictPhrases(
        "Paths",
        "geodesic correlation",
        "follows paths through the data best",
        "follow paths through the data best",
        "follows paths through the data with a correlation of {}",
        "This does not show that a path is a real trajectory.",
    ),
    "group_purity": VerdictPhrases(
        "Groups",
        "group purity",
        "draws the cleanest groups",
        "draw the cleanest groups",
        "draws groups that are {} pure",
        "This does not show that a group is in one piece, or that a gap is real.",
    ),
    "knn_accuracy": VerdictPhrases(
        "Labels",
        "label accuracy",
        "keeps the labels apart best",
        "keep the labels apart best",
        "puts {} of the cells among their own label",
        "This does not show that rare labels are kept, or gaps real.",
    ),
    "density_correlation": VerdictPhrases(
        "Density",
        "density correlation",
        "shows tight and loose regions best",
        "show tight and loose regions best",
        "follows the true density with a correlation of {}",
        "This does not show that groups' areas can be compared.",
    ),
}


class VerdictWords:
    def __init__(
        self,
        scores: Scores,
        titles: Mapping[str, str],
        unverified: Collection[str],
        yardstick: pd.DataFrame | None,
    ) -> None:
        self._scores, self._titles = scores, Titles(titles)
        self._unverified, self._yardstick = unverified, yardstick

    def of(self, verdict: Verdict) -> dict[str, str]:
        """The text columns of a verdict's row."""
        table, phrases = verdict.deciding, PHRASES[verdict.deciding.measure]
        topic = f"{phrases.topic} at k = {table.k}" if verdict.question == "local" else phrases.topic
        answer = joined(
            self._ranking(verdict, phrases),
            self._held_out(verdict) if verdict.question == "local" else "",
            self._depth(verdict) if verdict.question == "density" else "",
            yardstick_sentence(self._yardstick, table),
        )
        caveat = joined(
            phrases.caveat, self._untested(verdict), self._circularity(table), self._attribution(table)
        )
        basis = f"By {phrases.criterion} {_scale(table)}, against {table.conditions['reference']}"
        sentence = joined(answer, f"{basis}, {self._evidence(table)}.", _controls(table), caveat)
        return {
            "topic": topic,
            "answer": answer,
            "headline": f"{topic}: {answer}",
            "caveat": caveat,
            "sentence": sentence,
        }

    def _ranking(self, verdict: Verdict, phrases: VerdictPhrases) -> str:
        table, titles = verdict.deciding, self._titles
        if verdict.outcome == "alone":
            return f"{titles(table.best)} {phrases.alone.format(span(table, table.tied))}."
        if verdict.outcome == "chance":
            return f"No layout does better than chance ({span(table, table.values)})."
        if not table.behind:
            subject = titles(*table.tied) if len(table.tied) <= 3 else f"All {len(table.tied)} layouts"
            return f"{subject} are alike ({span(table, table.tied)})."
        wins = phrases.one_wins if len(table.tied) == 1 else phrases.several_win
        behind = titles.with_values(table, table.behind)
        return f"{titles(*table.tied)} {wins} ({span(table, table.tied)}), ahead of {behind}."

    def _held_out(self, verdict: Verdict) -> str:
        table = verdict.confirming
        if table is None or len(table.values) < 2:
            return ""
        groups_only = shown(table.measure, table.conditions["groups_only"])
        return self._second_test(
            verdict, table, "On held-out genes", f"; the groups alone give {groups_only}"
        )

    def _depth(self, verdict: Verdict) -> str:
        correlation, table = self._scores.depth_correlation, verdict.confirming
        spearman = f"(Spearman {shown('spearman', correlation)})"
        if abs(correlation) >= MOSTLY_DEPTH:
            return f"But density here mostly reflects sequencing depth {spearman}: read nothing into it."
        cause = (
            f"Density partly reflects sequencing depth {spearman}."
            if abs(correlation) >= FOLLOWS_DEPTH
            else ""
        )
        if table is None or len(table.values) < 2 or not (cause or verdict.outcome == "unconfirmed"):
            return cause
        return joined(cause, self._second_test(verdict, table, "At equal depth"))

    def _second_test(self, verdict: Verdict, table: Standings, where: str, note: str = "") -> str:
        values = f"({span(table, table.tied)}{note})"
        if verdict.outcome == "leader" and table.best == verdict.deciding.best:
            return f"{where} the lead holds {values}."
        if not table.beats_chance:
            result = "none does better than chance"
        elif len(table.tied) == 1 and not table.beats_groups_alone:
            result = "none adds much to the groups"
        elif len(table.tied) == 1:
            result = f"{self._titles(table.best)} does best"
        elif len(table.tied) == len(verdict.deciding.values):
            result = "they are alike" if len(table.tied) == 2 else "all are alike"
        else:
            result = f"{self._titles(*table.tied)} are alike"
        ending = ", so no layout leads" if verdict.outcome == "unconfirmed" else ""
        return f"{where} {result} {values}{ending}."

    def _untested(self, verdict: Verdict) -> str:
        was_tested = verdict.confirming is not None and verdict.deciding.best in verdict.confirming.values
        if verdict.question != "local" or verdict.outcome != "leader" or was_tested:
            return ""
        return "The lead was not tested on held-out genes, so the extra neighbours may be noise."

    def _circularity(self, table: Standings) -> str:
        if table.measure != "group_purity" or not self._scores.labels.empty:
            return ""
        return "The groups are clusters of the neighbour graph, which favours methods that follow that graph."

    def _evidence(self, table: Standings) -> str:
        if table.runner_up is None:
            return "there is no other layout to compare"
        lead, pair = table.lead(table.best, table.runner_up), self._titles(table.best, table.runner_up)
        bars = {
            "the sampling interval": lead.interval,
            "the seed range" if lead.seeds_were_tried else "the allowance for untried seeds": lead.seed_range,
            "the practical margin": lead.margin,
        }
        named = listed(
            [f"{name} ({bar:.3f})" for name, bar in bars.items() if lead.holds or lead.difference <= bar]
        )
        if lead.holds:
            return f"the difference of {lead.difference:.3f} between {pair} exceeds {named}"
        return f"{pair} are too close to call: their difference of {lead.difference:.3f} is within {named}"

    def _attribution(self, table: Standings) -> str:
        unverified = [name for name in table.values if name in self._unverified]
        if not unverified:
            return ""
        return (
            f"Input not verified for {self._titles(*unverified)}: this judges the pictures, not the methods, "
            "since a difference may come from what each was given."
        )


def _scale(table: Standings) -> str:
    if table.measure == "geodesic_correlation":
        return f"along the {table.k}-neighbour graph"
    if table.measure == "triplet_accuracy":
        return "across the whole data"
    return f"over {table.conditions['pairs']}" if table.k is None else f"at k = {table.k}"


def _controls(table: Standings) -> str:
    chance, own = table.conditions[["chance", "in_reference"]]
    itself = "" if pd.isna(own) else f", and the data itself scores {shown(table.measure, own)}"
    return f"Chance is {shown(table.measure, chance)}{itself}."
