"""From each seed's claims to a ranked table of findings, and one statement for each cause."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from embedlens.findings.claims import Claim, same_cells
from embedlens.findings.evidence import Evidence
from embedlens.findings.record import COLUMNS, STATEMENT_COLUMNS, table_of
from embedlens.findings.references import Votes
from embedlens.findings.thresholds import SEVERE
from embedlens.findings.words import statements as words
from embedlens.findings.words.naming import Wording

_SUMMARY_SEVERITY = 0.1  # nobody expects two linear axes to keep groups apart


@dataclass(frozen=True)
class Finding:
    """A claim, and how many of a layout's seeds make it."""

    layout: str
    claim: Claim
    seed_index: int
    n_seeds: int
    other_seeds: set[int] = field(default_factory=set)
    is_severe_if_folded: bool = False

    @property
    def seeds_agree(self) -> int:
        return 1 + len(self.other_seeds)

    @property
    def severity(self) -> float:
        """Halved if the first seed, which is the one shown, does not have it."""
        severity = self.claim.severity * (0.5 + 0.5 * self.seeds_agree / self.n_seeds)
        return severity if self.seed_index == 0 else severity / 2

    @property
    def rank(self) -> float:
        """Orders the statements."""
        return max(self.severity, self.claim.prominence if self.seed_index == 0 else 0)


class _Seen:
    """Claims so far, for looking up one that says the same."""

    def __init__(self) -> None:
        self._by_name: dict[tuple, list[tuple[Claim, int]]] = defaultdict(list)

    def first_like(self, claim: Claim, number: int) -> int:
        """The number of the first such claim; its own if it is new."""
        alike = self._by_name[claim.kind, () if claim.anywhere else claim.groups, claim.variant]
        for other, others_number in alike:
            if claim.anywhere or same_cells(other, claim):
                return others_number
        alike.append((claim, number))
        return number


def agree(layout: str, claims_by_seed: list[list[Claim]]) -> list[Finding]:
    """The claims of the first seed, which is the one shown, and any that most seeds make."""
    seen, findings = _Seen(), list[Finding]()
    for seed_index, claims in enumerate(claims_by_seed):
        for claim in claims:
            first = seen.first_like(claim, len(findings))
            if first == len(findings):
                findings.append(Finding(layout, claim, seed_index, len(claims_by_seed)))
            elif findings[first].seed_index != seed_index:
                findings[first].other_seeds.add(seed_index)
    return [found for found in findings if found.seed_index == 0 or 2 * found.seeds_agree > found.n_seeds]


def fold(findings: list[Finding], layout: str) -> list[Finding]:
    """One line for all that is wrong with a linear projection, which crowds many groups at once."""
    wrong = [found for found in findings if found.layout == layout and found.severity > 0]
    if len(wrong) < 2:
        return findings
    worst = max(wrong, key=lambda found: found.severity)
    facts = {"worst": worst.claim, "count": len(wrong)}
    summary = replace(worst.claim, kind="summary", severity=_SUMMARY_SEVERITY, facts=facts, topic=None)
    others = [found for found in findings if found.layout != layout or found.severity == 0]
    return [*others, replace(worst, claim=summary, is_severe_if_folded=worst.severity >= SEVERE)]


def tabulate(
    evidence: Evidence, findings: list[Finding], titles: Mapping[str, str]
) -> tuple[pd.DataFrame, list[np.ndarray], pd.DataFrame]:
    """The table, worst first, each row's cells, and the statements."""
    findings = sorted(findings, key=lambda found: (-found.severity, -sum(map(len, found.claim.cells))))
    wordings = [Wording(evidence, titles.get(found.layout, found.layout)) for found in findings]
    causes = _causes([found.claim for found in findings])
    leading = {rows[0] for rows in causes}
    causes = [sorted(rows, key=lambda at: -findings[at].rank) for rows in causes]
    causes.sort(key=lambda rows: -findings[rows[0]].rank)
    rows = [_row(found, wordings[at]) | {"repeat": at not in leading} for at, found in enumerate(findings)]
    told = [(found.claim, wordings[at], found.seed_index == 0) for at, found in enumerate(findings)]
    statements = [
        rows[covered[0]]
        | {
            "layouts": list(dict.fromkeys(findings[at].layout for at in covered)),
            "rows": covered,
            "sentence": words.statement([told[at] for at in covered]),
        }
        for covered in causes
    ]
    cells = [np.concatenate(found.claim.cells).astype(np.int32) for found in findings]
    return table_of(rows, COLUMNS), cells, table_of(statements, STATEMENT_COLUMNS)


def _causes(claims: list[Claim]) -> list[list[int]]:
    """The numbers of the claims that say the same or share a topic, in order."""
    causes, seen, topics = DisjointSet(range(len(claims))), _Seen(), dict[Hashable, int]()
    for number, claim in enumerate(claims):
        causes.merge(number, seen.first_like(claim, number))
        if claim.topic is not None:
            causes.merge(number, topics.setdefault(claim.topic, number))
    return sorted(sorted(numbers) for numbers in causes.subsets())


def _row(found: Finding, wording: Wording) -> dict[str, object]:
    claim = found.claim
    votes = claim.votes or Votes(1, 1)
    return {
        **vars(found),
        **vars(claim),
        "groups": " | ".join(claim.groups) or "all cells",
        "seeds_agree": found.seeds_agree,
        "n_cells": sum(map(len, claim.cells)),
        "n_first": len(claim.cells[0]),
        "severity": found.severity,
        "sentence": words.sentence(claim, wording, is_first_seed=found.seed_index == 0),
        "details": words.details(claim, found.seeds_agree, found.n_seeds),
        "references_agree": votes.agree,
        "n_references": votes.total,
        "severe": found.severity >= SEVERE or found.is_severe_if_folded,
    }
