"""The built-in claim checks, a file each. Importing one registers it."""

from embedlens.findings import integration_mergers
from embedlens.findings.checks import (
    contacts,
    doublets,
    engulfed,
    false_gaps,
    misplaced,
    mixing,
    paths,
    purity,
    sizes,
    splits,
    tears,
)

__all__ = [
    "contacts",
    "doublets",
    "engulfed",
    "false_gaps",
    "integration_mergers",
    "misplaced",
    "mixing",
    "paths",
    "purity",
    "sizes",
    "splits",
    "tears",
]
