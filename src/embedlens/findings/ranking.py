"""From each seed's claims to one ranked table."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from embedlens.findings.differences import description
from embedlens.findings.evidence import Claim, Evidence
from embedlens.findings.record import COLUMNS, KINDS
from embedlens.findings.wording import listed

_TRUE_SPLITS = ("real_split", "unclear_split")
_SUMMARY_SEVERITY = 0.1  # nobody expects two linear axes to keep groups apart


@dataclass
class Finding:
    """A claim, and how many of a layout's seeds make it."""

    layout: str
    claim: Claim
    seed_index: int
    n_seeds: int
    other_seeds: set[int] = field(default_factory=set)

    @property
    def seeds_agree(self) -> int:
        return 1 + len(self.other_seeds)

    @property
    def source(self) -> tuple[str, int]:
        return self.layout, self.seed_index

    @property
    def severity(self) -> float:
        return self.claim.severity * (0.5 + 0.5 * self.seeds_agree / self.n_seeds)


class _Seen:
    """Findings so far, for looking up the one that makes the same claim."""

    def __init__(self) -> None:
        self._by_name: dict[tuple, list[Finding]] = defaultdict(list)

    def match_or_add(self, finding: Finding) -> Finding | None:
        claim = finding.claim
        alike = self._by_name[claim.kind, claim.groups, claim.variant]
        others = (other for other in alike if other.source != finding.source)
        match = next((other for other in others if _same_cells(other.claim, claim)), None)
        if match is None:
            alike.append(finding)
        return match


def _same_cells(a: Claim, b: Claim) -> bool:
    """Names identify most claims, but one label, or all cells, can split in several places."""
    if a.kind == "false_split":
        return _overlap(np.concatenate(a.cells), np.concatenate(b.cells))
    if a.kind in _TRUE_SPLITS:
        return _overlap(a.cells[0], b.cells[0]) or all(map(_overlap, a.cells, b.cells[::-1]))
    return True


def _overlap(a: np.ndarray, b: np.ndarray) -> bool:
    return bool(np.isin(a, b, kind="table").sum() > max(len(a), len(b)) / 2)


def agree(layout: str, claims_by_seed: list[list[Claim]]) -> list[Finding]:
    """The claims of the first seed, which is the one shown, and any that most seeds make."""
    seen, findings = _Seen(), []
    for seed_index, claims in enumerate(claims_by_seed):
        for claim in claims:
            finding = Finding(layout, claim, seed_index, len(claims_by_seed))
            if match := seen.match_or_add(finding):
                match.other_seeds.add(seed_index)
            else:
                findings.append(finding)
    return [found for found in findings if found.seed_index == 0 or 2 * found.seeds_agree > found.n_seeds]


def fold(findings: list[Finding]) -> list[Finding]:
    """One line for all that is wrong with a linear projection, which crowds many groups at once."""
    first = max(findings, key=lambda found: found.severity, default=None)
    if first is None or first.severity == 0 or len(findings) == 1:
        return findings
    kinds = Counter(KINDS[found.claim.kind].lower() for found in findings)
    counts = listed([f"{kind} × {count}" for kind, count in kinds.most_common()], len(KINDS))
    text = f"has {len(findings)} findings ({counts}): two linear axes seldom suffice."
    text += f" At worst it {first.claim.text}"
    return [
        replace(
            first,
            claim=replace(first.claim, kind="summary", severity=_SUMMARY_SEVERITY, text=text, topic=None),
        )
    ]


def rank(evidence: Evidence, findings: list[Finding]) -> tuple[pd.DataFrame, list[np.ndarray]]:
    """The table, worst first, and each row's cells."""
    seen, rows, cells = _Seen(), [], []
    topics: set[Hashable] = set()
    for found in sorted(findings, key=lambda found: (-found.severity, -sum(map(len, found.claim.cells)))):
        claim = found.claim
        cells.append(np.concatenate(claim.cells).astype(np.int32))
        rows.append(
            {
                **vars(found),
                **vars(claim),
                "groups": " | ".join(claim.groups) or "all cells",
                "seeds_agree": found.seeds_agree,
                "n_cells": len(cells[-1]),
                "n_first": len(claim.cells[0]),
                "severity": found.severity,
                "repeat": seen.match_or_add(found) is not None or claim.topic in topics,
                "sentence": _sentence(evidence, found),
            }
        )
        if claim.topic:
            topics.add(claim.topic)
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS), cells


def _sentence(evidence: Evidence, found: Finding) -> str:
    parts = [f"The {found.layout} layout", found.claim.text]
    if found.claim.kind in _TRUE_SPLITS:
        parts.append(description(evidence, *found.claim.cells))
    if found.n_seeds > 1:
        caveat = ", not the first" if found.seed_index else ""
        parts.append(f"Seen in {found.seeds_agree} of {found.n_seeds} seeds{caveat}.")
    return " ".join(filter(None, parts))
