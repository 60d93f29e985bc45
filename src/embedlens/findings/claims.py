"""Run every claim check on every seed of every layout."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from embedlens.findings import company
from embedlens.findings.evidence import (
    MAX_PAIRED_LABELS,
    MIN_RARE_CELLS,
    Claim,
    Describe,
    Evidence,
    Graph,
    Neighborhoods,
)
from embedlens.findings.groups import MIN_CELLS, Groups
from embedlens.findings.islands import LABEL_ISLAND, LAYOUT_ISLAND, Islands, Picture
from embedlens.findings.ranking import Finding, agree, fold, rank
from embedlens.findings.record import Findings
from embedlens.findings.splits import Split, false_gaps
from embedlens.findings.tears import tears
from embedlens.findings.wording import listed, plural, quoted
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.space import Space
from embedlens.numerics.threads import parallel_map, use_threads

_STAGE = "Checking claims"
_SIDE_BY_SIDE = 200_000  # cells; past this, pictures take turns and share the threads, to save memory


def check_claims(
    space: Space,
    neighbors: Graph,
    layouts: Mapping[str, np.ndarray],
    *,
    labels: Any = None,
    batch: Any = None,
    annotations: pd.DataFrame | None = None,
    describe: Describe | None = None,
    linear: Collection[str] = ("pca",),
    progress: Progress = silent,
) -> Findings:
    """Find where each layout (name -> seeds × n × 2) would mislead a reader about the reference.

    `neighbors` are the reference's, for all cells. Cells with a missing label or batch are left out of the
    checks that need one. `annotations` and `describe` explain splits. The findings of a layout named in
    `linear` are folded into one line.
    """
    with use_threads():
        evidence = Evidence.of(space, neighbors, labels, batch, annotations, describe)
        pictures = {name: list(Picture.each(seeds, len(space))) for name, seeds in layouts.items()}
        claims = iter(
            _Checker(evidence).check_all([p for seeds in pictures.values() for p in seeds], progress)
        )
        found: list[Finding] = []
        for name, seeds in pictures.items():
            agreed = agree(name, [next(claims) for _ in seeds])
            found += fold(agreed) if name in linear else agreed
        table, cells = rank(evidence, found)
    return Findings(table, cells, list(_notes(evidence, neighbors)))


class _Checker:
    """Checks one picture after another against one reference."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.everything = np.arange(len(evidence.space), dtype=np.int32)

    def check_all(self, pictures: list[Picture], progress: Progress) -> list[list[Claim]]:
        done = count(1)

        def check(picture: Picture) -> list[Claim]:
            claims = list(self._claims(picture))
            progress(_STAGE, next(done), len(pictures))
            return claims

        progress(_STAGE, 0, len(pictures))
        if len(self.everything) > _SIDE_BY_SIDE:
            return [check(picture) for picture in pictures]
        return parallel_map(check, pictures)

    def _claims(self, picture: Picture) -> Iterator[Claim]:
        evidence = self.evidence
        if not evidence.labels:
            yield from self._as_a_whole(picture)
        if not evidence.labels and evidence.batches is None:
            return
        layout = Neighborhoods.in_layout(picture.given, evidence.reference)
        if evidence.labels:
            yield from self._by_label(picture, layout)
        if evidence.batches is not None:
            drawn = company.batch_mixing(self._mixed_groups, evidence.batches, layout.indices)
            yield from company.mixing_errors(evidence, self._mixed_groups, self._true_mixing, drawn)

    def _by_label(self, picture: Picture, layout: Neighborhoods) -> Iterator[Claim]:
        evidence, labels = self.evidence, self.evidence.labels
        islands = parallel_map(lambda rows: Islands.of(picture, rows, LABEL_ISLAND), labels.members)
        for name, pieces in zip(labels.names, islands, strict=True):
            if len(pieces) > 1:
                yield from Split(evidence, name, pieces).claims()
        if len(evidence.paired_labels) > 1:
            yield from false_gaps(evidence, layout, dict(zip(labels.names, islands, strict=True)))
        yield from company.false_contacts(evidence, layout, islands)
        yield from company.hidden_groups(evidence, layout)
        yield from company.sharpened_groups(evidence, layout)
        in_one_piece = [len(pieces) == 1 for pieces in islands]
        drawn = company.spreads(labels, picture.points) * in_one_piece
        yield from company.size_errors(evidence, self._true_spreads, drawn)

    def _as_a_whole(self, picture: Picture) -> Iterator[Claim]:
        islands = Islands.of(picture, self.everything, LAYOUT_ISLAND)
        split = Split(self.evidence, None, islands) if len(islands) > 1 else None
        if split:
            yield from split.claims()
        yield from tears(self.evidence, picture.points, lambda a, b: bool(split and split.has_judged(a, b)))

    @cached_property
    def _true_spreads(self) -> np.ndarray:
        return company.spreads(self.evidence.labels, self.evidence.space.exact)

    @cached_property
    def _mixed_groups(self) -> Groups:
        return self.evidence.labels or Groups(["all cells"], np.zeros_like(self.everything))

    @cached_property
    def _true_mixing(self) -> np.ndarray:
        assert self.evidence.batches is not None
        return company.batch_mixing(self._mixed_groups, self.evidence.batches, self.evidence.indices)


def _notes(evidence: Evidence, neighbors: Graph) -> Iterator[str]:
    labels, n = evidence.all_labels, len(evidence.space)
    if n < 2 * MIN_CELLS:
        yield f"With under {2 * MIN_CELLS} cells, gaps and splits cannot be checked."
    if len(labels) and (missing := n - len(labels.rows)):
        yield f"Left out of the checks on labels: {plural(missing, 'cell')} without a label."
    if small := [quoted(labels.names[code]) for code in np.flatnonzero(labels.sizes < MIN_CELLS)]:
        yield (
            f"Labels of under {MIN_CELLS} cells are checked only for being hidden or sharpened, and those of "
            f"under {MIN_RARE_CELLS} not at all: {listed(small)}."
        )
    if np.count_nonzero(labels.sizes >= MIN_CELLS) > MAX_PAIRED_LABELS:
        yield f"Gaps between labels are tested for the {MAX_PAIRED_LABELS} largest only."
    if not neighbors.exact:
        recall = "unknown" if np.isnan(neighbors.recall) else f"{neighbors.recall:.3f}"
        yield f"Claim checks use the approximate neighbour graph (recall {recall})."
