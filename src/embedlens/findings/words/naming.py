"""What groups, sets of cells and genes are called in a sentence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from embedlens.findings.evidence import Evidence
from embedlens.findings.words.phrases import listed, plural, quoted

_MOSTLY = 0.7  # of a set's cells


@dataclass(frozen=True)
class Wording:
    """The names that a sentence needs."""

    evidence: Evidence
    layout: str = ""  # its title

    @property
    def unit(self) -> str:
        """ "genes", "peaks" or "antibodies"."""
        return "genes" if self.evidence.genes is None else self.evidence.genes.expression.unit

    def group(self, name: str) -> str:
        """A label in quotes. A cluster's number means nothing, so its top marker goes with it."""
        if self.evidence.has_labels:
            return quoted(name)
        markers = self.evidence.marker_names(name)
        return f"cluster {name} [{markers[0]}]" if markers else f"cluster {name}"

    def groups(self, names: Iterable[str], limit: int = 3) -> str:
        return listed([self.group(name) for name in dict.fromkeys(names)], limit)

    def cells(self, rows: np.ndarray) -> str:
        """A set of cells, by the groups that it is made of."""
        groups, count = self.evidence.groups, plural(len(rows), "cell")
        counts = np.bincount(groups.codes[rows] + 1, minlength=len(groups) + 1)[1:]
        order = np.argsort(-counts, kind="stable")
        main = order[: 1 + np.searchsorted(np.cumsum(counts[order]), _MOSTLY * len(rows))]
        if len(groups) == 1 or counts.sum() < _MOSTLY * len(rows):
            return count
        names = self.groups((groups.names[code] for code in main), 2)
        if len(main) > 1:
            return f"{count} (mostly {names})"
        return (
            f"{names} ({count})"
            if counts[main[0]] >= _MOSTLY * groups.sizes[main[0]]
            else f"{count} of {names}"
        )


def genes(higher: Sequence[str], lower: Sequence[str]) -> str:
    """In brackets after a space, or nothing.

    >>> genes(["A", "B", "C", "D"], ["E"])
    ' (more A, B, C; less E)'
    """
    parts = [
        f"{word} {', '.join(names)}" for word, names in (("more", higher[:3]), ("less", lower[:2])) if names
    ]
    return f" ({'; '.join(parts)})" if parts else ""


def capitalised(phrase: str) -> str:
    return phrase[:1].upper() + phrase[1:]


def joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))
