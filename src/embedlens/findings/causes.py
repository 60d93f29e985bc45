"""Technical causes of a difference between two sets of cells: doublets, damage, depth or a batch."""

from dataclasses import dataclass

import numpy as np

from embedlens.findings.differences import by_category, by_number
from embedlens.findings.evidence import Evidence
from embedlens.findings.replication import Replication, replicate
from embedlens.findings.thresholds import (
    COINCIDES,
    MITOCHONDRIAL_GAIN,
    MITOCHONDRIAL_RATIO,
    STRONG_REPLICATION,
)


@dataclass(frozen=True)
class Cause:
    name: str  # "doublets", "mitochondrial share", "depth" or "batch"
    side: int | None  # 0 or 1: the set that is at fault, if one is
    values: tuple[float, float] | None = None  # each set's median; for doublets, theirs and their parents'
    parents: tuple[str, ...] = ()  # the clusters that doublets are made of


def technical_cause(
    evidence: Evidence, a: np.ndarray, b: np.ndarray, replication: Replication | None
) -> Cause | None:
    if replication is not None and replication.holds:
        for side, rows in enumerate((a, b)):
            if doublets := as_doublets(evidence, rows, side):
                return doublets
    return (
        _damage(evidence, a, b, replication) or _depth(evidence, a, b, replication) or _batch(evidence, a, b)
    )


def as_doublets(evidence: Evidence, rows: np.ndarray, side: int = 0) -> Cause | None:
    found = evidence.doublet_test(rows) if evidence.doublet_test else None
    return Cause("doublets", side, (found.depth, found.parents_depth), found.parents) if found else None


def _damage(
    evidence: Evidence, a: np.ndarray, b: np.ndarray, replication: Replication | None
) -> Cause | None:
    """A damaged cell loses its cytoplasm, so that its mitochondrial share rises."""
    if "mito_percent" not in evidence.quality:
        return None
    found = by_number("", evidence.quality["mito_percent"].to_numpy(float), a, b)
    if found is None or found.sides is None or max(found.sides) < MITOCHONDRIAL_RATIO * min(found.sides):
        return None
    side = int(np.argmax(found.sides))
    if evidence.genes is not None and replication is not None and replication.holds:
        damaged, intact = (evidence.genes.profile(rows).mean for rows in ((a, b)[side], (b, a)[side]))
        gain = np.maximum(damaged - intact, 0) ** 2 / (damaged + intact + 1e-9)
        is_mitochondrial = np.char.startswith(np.char.upper(evidence.genes.names.astype(str)), "MT-")
        if (
            gain[is_mitochondrial].sum() < MITOCHONDRIAL_GAIN * gain.sum()
        ):  # a cell type with genes of its own
            return None
    return Cause("mitochondrial share", side, found.sides)


def _depth(evidence: Evidence, a: np.ndarray, b: np.ndarray, replication: Replication | None) -> Cause | None:
    """Cell types differ in depth too, so it is blamed only where little else replicates."""
    if evidence.genes is None or replication is None:
        return None
    found = by_number("", evidence.genes.expression.depth, a, b)
    if found is None or found.sides is None:
        return None
    if replication.holds:
        profiles = evidence.genes.profile(a), evidence.genes.profile(b)
        if replication.agreement >= STRONG_REPLICATION or replicate(*profiles, without_depth=True).holds:
            return None
    return Cause("depth", int(np.argmin(found.sides)), found.sides)


def _batch(evidence: Evidence, a: np.ndarray, b: np.ndarray) -> Cause | None:
    found = None if evidence.batches is None else by_category("", evidence.batches, a, b)
    return Cause("batch", None) if found and found.share >= COINCIDES else None
