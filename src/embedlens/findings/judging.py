"""Run every claim check on every seed of every layout, and keep what survives."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import count

import numpy as np

import embedlens.findings.checks  # noqa: F401  (registers the built-in checks)
from embedlens.findings.claims import CHECKS, Claim, ClaimCheck
from embedlens.findings.evidence import Evidence
from embedlens.findings.group_tables import group_table, marker_table
from embedlens.findings.links import link_table
from embedlens.findings.pictures import Picture, seeds_of
from embedlens.findings.record import COLUMNS, Findings, table_of
from embedlens.findings.references import retested
from embedlens.findings.statements import Finding, agree, fold, tabulate
from embedlens.findings.words.notes import WITHOUT_FEATURES, notes
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.threads import parallel_map, use_threads

_STAGE = "Checking claims"
_SIDE_BY_SIDE = 200_000  # cells; past this, pictures take turns and share the threads, to save memory


def judge_layouts(
    evidence: Evidence,
    layouts: Mapping[str, np.ndarray],
    *,
    titles: Mapping[str, str] | None = None,
    linear: Collection[str] = (),
    progress: Progress = silent,
) -> Findings:
    """Find where each layout (name -> seeds × n × 2) would mislead a reader about the cells.

    Sentences call layouts by their `titles`. The findings of a layout in `linear` are folded into one line.
    """
    with use_threads():
        links = evidence.once(link_table)
        found = _in_pictures(evidence, layouts, progress)
        for name in linear:
            found = fold(found, name)
        found += _in_data(evidence, layouts)
        table, cells, statements = tabulate(evidence, found, titles or {})
        return Findings(
            table,
            cells,
            notes(evidence),
            clusters=evidence.clusters.codes,
            groups=evidence.once(group_table),
            links=links,
            markers=evidence.once(marker_table),
            statements=statements,
        )


def no_findings() -> Findings:
    """For a graph given without features."""
    return Findings(table_of([], COLUMNS), [], [WITHOUT_FEATURES])


def _in_pictures(evidence: Evidence, layouts: Mapping[str, np.ndarray], progress: Progress) -> list[Finding]:
    checks = [check for check in CHECKS.values() if not check.is_about_data]
    seeds = {name: seeds_of(layout, len(evidence.space)) for name, layout in layouts.items()}
    pictures = [(name, points) for name in seeds for points in seeds[name]]
    reference, done = evidence.reference.neighborhoods, count(1)

    def look_at(named: tuple[str, np.ndarray]) -> tuple[str, list[list[Claim]]]:
        picture = Picture.of(named[1], reference)
        claims = [list(check.find(evidence, picture)) for check in checks]
        progress(_STAGE, next(done), len(pictures))
        return named[0], claims

    progress(_STAGE, 0, len(pictures))
    seen = (
        list(map(look_at, pictures))
        if len(evidence.space) > _SIDE_BY_SIDE
        else parallel_map(look_at, pictures)
    )
    found = []
    for number, check in enumerate(checks):
        agreed = [
            finding
            for layout in seeds
            for finding in agree(layout, [claims[number] for name, claims in seen if name == layout])
        ]
        found += _surviving(evidence, check, agreed)
    return found


def _surviving(evidence: Evidence, check: ClaimCheck, findings: list[Finding]) -> list[Finding]:
    claims = [finding.claim for finding in findings]
    survivors = []
    for finding, claim in zip(
        findings, check.conclude(evidence, claims) if check.conclude else claims, strict=True
    ):
        if claim is not None and claim.retest is not None:
            votes = retested(claim.retest, claim.cells, evidence.other_references)
            claim = replace(claim, votes=votes) if votes.in_most else None
        if claim is not None:
            survivors.append(replace(finding, claim=claim))
    return survivors


def _in_data(evidence: Evidence, layouts: Collection[str]) -> list[Finding]:
    claims = [claim for check in CHECKS.values() if check.is_about_data for claim in check.find(evidence)]
    return [Finding(layout, claim, 0, 1) for claim in claims for layout in layouts]
