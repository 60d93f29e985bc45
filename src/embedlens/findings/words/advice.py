"""The advice, and the paragraph for a reviewer."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from embedlens.findings.claims import ABOUT_DATA
from embedlens.findings.record import Findings
from embedlens.findings.standings import Choice, Standings, standings
from embedlens.findings.words.naming import joined
from embedlens.findings.words.phrases import listed, plural
from embedlens.findings.words.scores import Titles, shown, span, yardstick_sentence, yardstick_values
from embedlens.measures import Scores


@dataclass(frozen=True)
class Purpose:
    goal: str  # continues "Use UMAP to ..."
    caution: str


PURPOSES = {
    "groups": Purpose("show the groups", "Do not read the groups' sizes or the widths of gaps from it."),
    "relations": Purpose(
        "show which groups are related", "Read only which groups are nearer, not how much nearer."
    ),
    "trajectory": Purpose(
        "show paths between states", "A path in it shows similarity, not time, direction or lineage."
    ),
}

# What each measure says of one layout.
_FACTS = {
    "group_purity": "Its groups are {} pure",
    "knn_accuracy": "It puts {} of the cells among their own label",
    "overlap": "It keeps {} of each cell's {k} nearest neighbours",
    "group_reversals": "It draws a group nearer to the wrong relative in {} of clear cases",
    "triplet_accuracy": "It keeps near and far in order for {} of random triplets of cells",
    "spearman": "Its distances follow the true ones with a rank correlation of {}",
    "geodesic_correlation": "It follows paths through the data with a correlation of {}",
}
_QUOTED_FINDINGS = 2


class AdviceWords:
    def __init__(
        self,
        scores: Scores,
        findings: Findings,
        titles: Mapping[str, str],
        unverified: Collection[str],
        yardstick: pd.DataFrame | None,
    ) -> None:
        self._scores, self._findings, self._titles = scores, findings, Titles(titles)
        self._unverified, self._yardstick = unverified, yardstick

    def of(self, choice: Choice) -> dict[str, str]:
        """The text columns of a purpose's row."""
        purpose, why = PURPOSES[choice.purpose], self._why(choice)
        fault = "" if choice.finding is None else self._findings.table["sentence"].iloc[choice.finding]
        use = f"Use {self._titles(choice.layout)} to {purpose.goal}."
        if len(choice.table.values) == 1:
            use = f"To {purpose.goal}, {self._titles(choice.layout)} is the only layout here."
        return {
            "title": f"To {purpose.goal}",
            "why": why,
            "caution": joined(purpose.caution, fault),
            "sentence": joined(use, why, purpose.caution, fault),
        }

    def _why(self, choice: Choice) -> str:
        table, layout = choice.table, choice.layout
        ahead = [name for name in table.values if table.lead(name, layout).holds]
        behind = [name for name in table.values if table.lead(layout, name).holds]
        alike = [name for name in table.values if name not in (layout, *ahead, *behind)]
        rank = ""
        if len(alike) > 2 and not (ahead or behind):
            rank = ", much like the other layouts"
        elif alike:
            rank = f", much like {self._titles(*alike)}"
        elif behind:
            rank = f", against {self._titles.with_values(table, behind[:1])}" if ahead else ", the best here"
        fact = _fact(table, layout)
        return joined(f"{fact}{rank}.", self._set_aside(choice), self._beside_usual(choice))

    def _set_aside(self, choice: Choice) -> str:
        if not choice.set_aside:
            return ""
        verbs = "scores better but misleads" if len(choice.set_aside) == 1 else "score better but mislead"
        return f"{self._titles.with_values(choice.table, choice.set_aside)} {verbs} about whole groups."

    def _beside_usual(self, choice: Choice) -> str:
        table, usual = choice.table, yardstick_values(self._yardstick, choice.table)
        if not usual:
            return ""
        gains = {title: table.advantage(value, table.values[choice.layout]) for title, value in usual.items()}
        best = max(gains, key=gains.__getitem__)
        value = shown(table.measure, usual[best])
        if gains[best] > 2 * table.margin:  # both are single seeds
            return f"A fresh {best} of the same data does better ({value})."
        return f"None of the usual methods does clearly better ({best} {value})."

    def for_reviewer(self, choice: Choice, faults: pd.DataFrame, advice: pd.DataFrame) -> str:
        """`faults` are the chosen layout's misleading findings."""
        title = self._titles(choice.layout)
        others = [
            f"{self._titles(row.layout)} is the better layout to {PURPOSES[row.purpose].goal}"
            for row in advice.itertuples()
            if (table := standings(self._scores, row.measure, unverified=self._unverified))
            and table.lead(row.layout, choice.layout).holds
        ]
        return joined(
            self._comparison(choice.table),
            f"We use {title} to {PURPOSES[choice.purpose].goal}.",
            self._why(choice),
            *self._fidelity(choice),
            self._checks(title, faults),
            self._fault_of_the_data(),
            f"{listed(others)}." if others else "",
            "As in any two-dimensional layout, the sizes of groups and the widths of gaps are not to scale.",
        )

    def _comparison(self, table: Standings) -> str:
        names = list(self._scores.cells)
        n_seeds = self._scores.table.groupby("layout")["seed"].nunique().max()
        seeds = f", over {n_seeds} random seeds" if n_seeds > 1 else ""
        layouts = "the layout" if len(names) == 1 else f"{len(names)} layouts of the same cells"
        return (
            f"We used embedlens to score {layouts} ({self._titles(*names)}) against the data "
            f"({table.conditions['reference']}){seeds}."
        )

    def _fidelity(self, choice: Choice) -> Iterator[str]:
        """The chosen layout on the other main measures, each beside a yardstick."""
        for measure in "overlap", "triplet_accuracy", "group_reversals":
            table = standings(self._scores, measure, unverified=self._unverified)
            if table is None or measure == choice.table.measure:
                continue
            context = [f"chance {shown(measure, 0.5)}"] if measure == "triplet_accuracy" else []
            if others := [name for name in table.values if name != choice.layout]:
                context.append(f"other layouts {span(table, others)}")
            fact = _fact(table, choice.layout)
            yield f"{fact} ({'; '.join(context)})." if context else f"{fact}."
            if measure == "overlap":
                yield yardstick_sentence(self._yardstick, table)
                yield self._held_out(choice.layout)

    def _held_out(self, layout: str) -> str:
        table = standings(self._scores, "held_out_overlap")
        if table is None or layout not in table.values:
            return ""
        own, groups_only = table.values[layout], table.conditions["groups_only"]
        reading = (
            "so positions within a group say little"
            if own - groups_only <= table.margin
            else "so positions within a group carry some information"
        )
        return (
            f"When the method is given half of the genes, {shown(table.measure, own)} of its neighbours are "
            "also neighbours in the other half, where knowing only each cell's group gives "
            f"{shown(table.measure, groups_only)}, {reading}."
        )

    def _checks(self, title: str, faults: pd.DataFrame) -> str:
        if self._findings.clusters is None:
            return "Its gaps and contacts could not be checked, as that needs features."
        checks = "Checks of its splits, gaps and contacts against the data found"
        if faults.empty:
            return f"{checks} nothing misleading in {title}."
        worst = f"; the worst {_QUOTED_FINDINGS} follow" if len(faults) > _QUOTED_FINDINGS else ""
        count = f"{checks} {plural(len(faults), 'misleading feature')}{worst}."
        return joined(count, *faults["sentence"][:_QUOTED_FINDINGS])

    def _fault_of_the_data(self) -> str:
        table = self._findings.table
        sentences = table["sentence"][table["severe"] & table["kind"].isin(ABOUT_DATA)]
        return (
            f"One fault lies in the data, and so in every layout. {sentences.iloc[0]}"
            if len(sentences)
            else ""
        )


def _fact(table: Standings, layout: str) -> str:
    if table.measure == "group_reversals" and table.values[layout] == 0:
        return "It never draws a group clearly nearer to the wrong relative"
    return _FACTS[table.measure].format(shown(table.measure, table.values[layout]), k=table.k)
