"""How two sets of cells are related: the gap test in every reference, and replication on held-out genes."""

from dataclasses import dataclass

import numpy as np

from embedlens.findings.causes import Cause, technical_cause
from embedlens.findings.evidence import Evidence
from embedlens.findings.gaps import is_deep_valley
from embedlens.findings.markers import markers
from embedlens.findings.record import Gap
from embedlens.findings.references import Votes
from embedlens.findings.replication import Replication, replicate
from embedlens.findings.thresholds import MIN_TESTED_CELLS, SOME_LINKS


@dataclass(frozen=True)
class Relation:
    relation: str  # one of RELATIONS
    gap: Gap  # in the reference as given
    verdict: str  # of the gap test in most references; "unclear" if they disagree
    votes: Votes  # for that verdict
    test: Replication | None  # None without genes, or with too few cells
    higher_in_a: tuple[str, ...] = ()
    higher_in_b: tuple[str, ...] = ()
    cause: Cause | None = None

    @property
    def replicates(self) -> bool:
        return self.test is not None and self.test.holds

    @property
    def replication(self) -> float:
        return np.nan if self.test is None else self.test.agreement

    @property
    def markers(self) -> tuple[str, ...]:
        return (*self.higher_in_a, *self.higher_in_b)


def relate(evidence: Evidence, a: np.ndarray, b: np.ndarray) -> Relation:
    """For any two sets of row numbers that share no cell."""
    views = [evidence.reference, *(view for view in evidence.other_references if view.covers([a, b]))]
    return _relation(evidence, a, b, [view.gap(a, b) for view in views])


def relate_groups(evidence: Evidence, a: str, b: str) -> Relation:
    """The same for two groups by name, from the gap tests of all pairs where those have them."""
    rows = [evidence.groups.members[evidence.groups.code_of[name]] for name in (a, b)]
    views = [evidence.reference, *(view for view in evidence.other_references if view.covers(rows))]
    gaps = [view.gap_between_groups(a, b) or view.gap(*rows) for view in views]
    return _relation(evidence, rows[0], rows[1], gaps)


def _relation(evidence: Evidence, a: np.ndarray, b: np.ndarray, gaps: list[Gap]) -> Relation:
    verdict, votes = _most_common(gaps)
    genes = evidence.genes
    if genes is None or min(len(a), len(b)) < MIN_TESTED_CELLS:
        relation = {"separate": "distinct", "continuous": "continuous"}.get(verdict, "unclear")
        return Relation(relation, gaps[0], verdict, votes, None, cause=technical_cause(evidence, a, b, None))
    first, second = genes.profile(a), genes.profile(b)
    test = replicate(first, second)
    cause = technical_cause(evidence, a, b, test)
    if test.holds:
        relation = "distinct" if _is_apart(verdict, gaps) else "continuous"
    elif test.fails and (verdict != "separate" or (cause and cause.name == "depth")):
        return Relation("noise", gaps[0], verdict, votes, test, cause=cause)
    else:  # a gap that a single gene makes is neither replicated nor noise
        relation = "unclear"
    up, down = (
        tuple(genes.names[markers(own.summary, other.summary)].tolist())
        for own, other in ((first, second), (second, first))
    )
    return Relation(relation, gaps[0], verdict, votes, test, up, down, cause)


def _most_common(gaps: list[Gap]) -> tuple[str, Votes]:
    verdicts = [gap.verdict for gap in gaps]
    verdict = max(verdicts, key=verdicts.count)
    votes = Votes(verdicts.count(verdict), len(verdicts))
    return verdict if votes.in_most else "unclear", votes


def _is_apart(verdict: str, gaps: list[Gap]) -> bool:
    """For sets that are known to differ, either half of the gap test settles an unclear verdict."""
    if verdict in ("separate", "continuous"):
        return verdict == "separate"
    valley, connectivity = np.median([(gap.valley, gap.connectivity) for gap in gaps], axis=0)
    return bool(is_deep_valley(valley, min(gaps[0].n_a, gaps[0].n_b)) or connectivity < SOME_LINKS / 2)
