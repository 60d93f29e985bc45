"""What the claim checks could not test."""

import numpy as np

from embedlens.findings.evidence import Evidence
from embedlens.findings.thresholds import MAX_PAIRED_GROUPS, MIN_CELLS, MIN_RARE_CELLS
from embedlens.findings.words.phrases import listed, plural, quoted

WITHOUT_FEATURES = "Claims are not checked: the gap test needs features."


def notes(evidence: Evidence) -> list[str]:
    groups, n, found = evidence.groups, len(evidence.space), []
    if n < 2 * MIN_CELLS:
        found.append(f"With under {2 * MIN_CELLS} cells, gaps and splits cannot be checked.")
    if missing := n - len(groups.rows):
        found.append(f"Left out of the checks on labels: {plural(missing, 'cell')} without a label.")
    small = [quoted(groups.names[code]) for code in np.flatnonzero(groups.sizes < MIN_CELLS)]
    if small and evidence.has_labels:
        found.append(
            f"Labels of under {MIN_CELLS} cells are checked in the pictures only for being hidden or "
            f"sharpened, and those of under {MIN_RARE_CELLS} not at all: {listed(small)}."
        )
    if np.count_nonzero(groups.sizes >= MIN_CELLS) > MAX_PAIRED_GROUPS:
        found.append(
            f"Gaps, links and markers are worked out for the {MAX_PAIRED_GROUPS} largest groups only."
        )
    if evidence.genes is None:
        found.append(
            "The input has no genes to hold out, so replication, markers, depth and doublets were not "
            "tested. Clusters and relations rest on the neighbour graph and the gap test alone."
        )
    if evidence.recall is not None:
        recall = "unknown" if np.isnan(evidence.recall) else f"{evidence.recall:.3f}"
        found.append(f"Claim checks use the approximate neighbour graph (recall {recall}).")
    return found
