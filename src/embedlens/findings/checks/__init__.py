"""The built-in claim checks, a file each. Importing one registers it."""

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
    "misplaced",
    "mixing",
    "paths",
    "purity",
    "sizes",
    "splits",
    "tears",
]
