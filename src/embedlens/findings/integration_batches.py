"""Each batch on its own, before and after integration: within one batch there is nothing to correct."""

from dataclasses import dataclass

import numpy as np

from embedlens.findings.evidence import Evidence
from embedlens.findings.groups import NO_GROUP, Groups, thin
from embedlens.findings.thresholds import IN_BATCH, MIN_CELLS, ONE_BATCH, K
from embedlens.neighbors import search
from embedlens.numerics.space import Space
from embedlens.numerics.threads import parallel_map

_SAMPLED_CELLS = 20_000  # in all batches together
_FEWEST_A_BATCH = 1000
_FEWEST_A_GROUP = 100  # in each batch's sample, so that a rare group can still be tested


@dataclass(frozen=True)
class Snapshot:
    """Some cells in one representation, with their neighbours among themselves."""

    points: np.ndarray
    indices: np.ndarray

    @classmethod
    def of(cls, space: Space, rows: np.ndarray) -> "Snapshot":
        part = space.take(rows)
        return cls(part.exact, search(part, min(K, len(rows) - 1)).indices)


@dataclass(frozen=True)
class BeforeAndAfter:
    rows: np.ndarray
    before: Snapshot
    after: Snapshot

    @classmethod
    def of(cls, evidence: Evidence, rows: np.ndarray, limit: int) -> "BeforeAndAfter":
        """Of about `limit` of the rows."""
        assert evidence.uncorrected is not None
        if len(rows) > limit:
            groups = Groups(evidence.groups.names, evidence.groups.codes[rows])
            quota = min(_FEWEST_A_GROUP, 1 + limit // max(1, len(groups)))
            kept = [thin(rows, limit), *(thin(rows[members], quota) for members in groups.members)]
            rows = np.unique(np.concatenate(kept))
        return cls(rows, Snapshot.of(evidence.uncorrected, rows), Snapshot.of(evidence.space, rows))


def each_batch(evidence: Evidence) -> list[BeforeAndAfter]:
    """The batches that are large enough. There are none without an uncorrected representation."""
    if evidence.batches is None or evidence.uncorrected is None:
        return []
    batches = [rows for rows in evidence.batches.members if len(rows) >= MIN_CELLS]
    share = _SAMPLED_CELLS / len(evidence.space)

    def compare(rows: np.ndarray) -> BeforeAndAfter:
        return BeforeAndAfter.of(evidence, rows, max(_FEWEST_A_BATCH, round(share * len(rows))))

    return parallel_map(compare, batches)


def count_batches(evidence: Evidence, rows: np.ndarray) -> int:
    """How many batches have more than a stray few of these cells."""
    assert evidence.batches is not None
    return int(np.count_nonzero(np.bincount(evidence.batches.codes[rows] + 1)[1:] >= IN_BATCH))


def only_batch(evidence: Evidence, rows: np.ndarray) -> str | None:
    """The name of the batch that has all but a stray few of these cells, if one does."""
    assert evidence.batches is not None
    code = evidence.batches.commonest(rows)
    if code == NO_GROUP or count_batches(evidence, rows) != 1:
        return None
    return (
        evidence.batches.names[code] if np.mean(evidence.batches.codes[rows] == code) >= ONE_BATCH else None
    )


def all_batches(evidence: Evidence) -> BeforeAndAfter:
    return BeforeAndAfter.of(evidence, np.arange(len(evidence.space)), _SAMPLED_CELLS)
