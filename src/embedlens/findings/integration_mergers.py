"""Overcorrection: populations that are distinct before integration, and lie on each other after it.

Two populations are compared within the batches that hold both. The populations are the labels, and each
batch's own clusters before integration: labels that were given afterwards would hide a merger.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from embedlens.findings.claims import Claim, Kind, data_check
from embedlens.findings.evidence import Evidence
from embedlens.findings.groups import NO_GROUP, Groups
from embedlens.findings.integration_batches import (
    BeforeAndAfter,
    Snapshot,
    all_batches,
    each_batch,
    only_batch,
)
from embedlens.findings.leiden import leiden
from embedlens.findings.relations import relate
from embedlens.findings.thresholds import (
    BATCH_RESOLUTIONS,
    CLUSTERS_APART,
    CONFUSION_ERRORS,
    CONFUSION_JUMP,
    CONFUSION_RISE,
    DISTINCT_CONFUSION,
    IN_BATCH,
    MINOR_POPULATION,
)
from embedlens.findings.words import integration as words

_MOST_GROUPS = 200  # every pair is compared
_LEAST_WEIGHT = 5  # as for two populations of 10 cells


@dataclass(frozen=True)
class Separation:
    """For each pair of populations, before and after integration (2 × groups × groups)."""

    confusion: np.ndarray  # the share of cells nearer to the other's centre than to their own: up to ½
    mixing: np.ndarray  # their neighbour links to each other, over the chance level: up to 1
    weight: np.ndarray  # groups × groups: ab / (a + b) of their sizes, or 0 if one is too small

    @classmethod
    def of(cls, cells: BeforeAndAfter, groups: Groups) -> Self:
        """`groups` are those of `cells.rows`."""
        sizes = np.where(groups.sizes >= IN_BATCH, groups.sizes, 0)
        return cls(
            np.stack([_confusion(side, groups) for side in (cells.before, cells.after)]),
            np.stack([_mixing(side, groups) for side in (cells.before, cells.after)]),
            np.outer(sizes, sizes) / np.maximum(np.add.outer(sizes, sizes), 1),
        )

    @classmethod
    def pooled(cls, parts: list[Self]) -> Self:
        weight = np.sum([part.weight for part in parts], axis=0)
        confusion = np.sum([part.confusion * part.weight for part in parts], axis=0)
        mixing = np.sum([part.mixing * part.weight for part in parts], axis=0)
        return cls(confusion / np.where(weight, weight, 1), mixing / np.where(weight, weight, 1), weight)

    def merged(self) -> np.ndarray:
        """Centres decide, as they see a shift even in many dimensions, where neighbours barely do."""
        before, after = self.confusion
        error = np.sqrt(0.25 * after * (1 - after) / np.maximum(self.weight, 1))
        least = np.where(self.mixing[1] > self.mixing[0], CONFUSION_RISE, CONFUSION_JUMP)
        rose = after - before >= np.maximum(least, CONFUSION_ERRORS * error)
        return (self.weight >= _LEAST_WEIGHT) & (before <= DISTINCT_CONFUSION) & rose


def _confusion(cells: Snapshot, groups: Groups) -> np.ndarray:
    """The balanced leave-one-out error of assigning two groups' cells to the nearer of the two means."""
    wrong = np.zeros((len(groups), len(groups)))
    present = np.flatnonzero(groups.sizes >= IN_BATCH)
    centres = np.array(
        [cells.points[groups.members[code]].mean(axis=0, dtype=np.float64) for code in present]
    )
    for place, code in enumerate(present):
        distances, size = cdist(cells.points[groups.members[code]], centres), groups.sizes[code]
        to_own = distances[:, [place]] * size / (size - 1)  # the mean without the cell itself
        wrong[code, present] = (distances < to_own).mean(axis=0)
    np.fill_diagonal(wrong, 0)
    return (wrong + wrong.T) / 2


def _mixing(cells: Snapshot, groups: Groups) -> np.ndarray:
    """As `measures.mixing`, with each pair of groups in the place of two batches."""
    size = len(groups) + 1
    ends = (groups.codes[:, None] + 1) * size + groups.codes[cells.indices] + 1
    links = np.bincount(ends.ravel(), minlength=size**2).reshape(size, size)[1:, 1:].astype(np.float64)
    leaving, arriving = np.diag(links)[:, None] + links, np.diag(links)[:, None] + links.T
    expected = (leaving * arriving.T + leaving.T * arriving) / np.maximum(leaving + leaving.T, 1)
    return (links + links.T) / np.where(expected, expected, 1)


@dataclass(frozen=True)
class Merger:
    cells: tuple[np.ndarray, np.ndarray]  # first those that only one batch has, or else the fewer
    confusion: np.ndarray  # before and after
    source: str  # "labels", "clusters" of one batch, or "labels apart" if no batch holds both


@data_check(Kind("overcorrection", "Overcorrection", words.overcorrection, words.overcorrection_details))
def overcorrection(evidence: Evidence) -> list[Claim]:
    return evidence.once(merger_claims)


def merger_claims(evidence: Evidence) -> list[Claim]:
    """One claim for each pair of groups, or for each group that is a merger in itself."""
    if not evidence.once(each_batch):
        return []
    of_clusters = sorted(_merged_clusters(evidence), key=_strength, reverse=True)
    claims: dict[frozenset[int], Claim] = {}
    for merger in (*_merged_labels(evidence), *of_clusters):
        codes = [evidence.groups.commonest(rows) for rows in merger.cells]
        if frozenset(codes) not in claims and (claim := _claim(evidence, merger, codes)):
            claims[frozenset(codes)] = claim
    return list(claims.values())


def _strength(merger: Merger) -> float:
    return float((merger.confusion[1] - merger.confusion[0]) * np.sqrt(min(map(len, merger.cells))))


def _merged_labels(evidence: Evidence) -> Iterator[Merger]:
    labels = evidence.groups.largest(_MOST_GROUPS, IN_BATCH)
    if not evidence.has_labels or len(labels) < 2:
        return

    def separation(cells: BeforeAndAfter) -> Separation:
        return Separation.of(cells, Groups(labels.names, labels.codes[cells.rows]))

    within = Separation.pooled([separation(batch) for batch in evidence.once(each_batch)])
    is_local = np.array([only_batch(evidence, rows) is not None for rows in labels.members])
    is_apart = within.weight < _LEAST_WEIGHT
    is_merged, confusion = within.merged(), within.confusion
    # A population of one batch, or two that share no batch, can be pulled onto the cells of other batches.
    is_open = (is_local[:, None] | is_local | is_apart) & (confusion[0] <= DISTINCT_CONFUSION) & ~is_merged
    if np.triu(is_open, 1).any():
        across = separation(all_batches(evidence))
        is_merged = is_merged | (is_open & across.merged())
        confusion = np.where(is_open, across.confusion, confusion)
    for a, b in np.argwhere(np.triu(is_merged, 1)):
        first, second = sorted((a, b), key=lambda code: (not is_local[code], labels.sizes[code]))
        cells = labels.members[first], labels.members[second]
        yield Merger(cells, confusion[:, a, b], "labels apart" if is_apart[a, b] else "labels")


def _merged_clusters(evidence: Evidence) -> Iterator[Merger]:
    for batch in evidence.once(each_batch):
        for resolution in BATCH_RESOLUTIONS:
            clusters = Groups.numbered(leiden(batch.before.indices, resolution)).largest(
                _MOST_GROUPS, IN_BATCH
            )
            if len(clusters) < 2:
                continue
            separation = Separation.of(batch, clusters)
            is_merged = separation.merged() & (separation.mixing[0] <= CLUSTERS_APART)
            for larger, smaller in np.argwhere(np.triu(is_merged, 1)):
                cells = batch.rows[clusters.members[smaller]], batch.rows[clusters.members[larger]]
                yield Merger(cells, separation.confusion[:, smaller, larger], "clusters")


def _claim(evidence: Evidence, merger: Merger, codes: list[int]) -> Claim | None:
    relation = relate(evidence, *merger.cells)
    # Found clusters may differ by noise or by depth alone, and an integration may rightly remove that.
    is_technical = relation.cause is not None and relation.cause.name == "depth"
    if (
        merger.source == "clusters"
        and relation.test is not None
        and (is_technical or not relation.replicates)
    ):
        return None
    before, after = merger.confusion.tolist()
    completeness = min(1.0, (after - before) / (0.5 - before))
    severity = 0.8 + 0.2 * completeness  # every layout inherits it, so it outranks the faults of one
    if merger.source == "clusters" and len(merger.cells[0]) < MINOR_POPULATION:
        severity /= 2
    facts = {
        "source": merger.source,
        "batch": only_batch(evidence, merger.cells[0]),
        "higher": relation.higher_in_a,
        "lower": relation.higher_in_b,
    }
    return Claim(
        "overcorrection",
        tuple(dict.fromkeys(evidence.groups.names[code] for code in codes if code != NO_GROUP)),
        "share of cells nearer to the other population's centre",
        before,
        after,
        severity,
        merger.cells,
        facts,
        topic=("overcorrection", codes[0]),
    )
