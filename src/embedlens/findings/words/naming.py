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
        return self.groups([name])

    def groups(self, names: Iterable[str], limit: int = 3) -> str:
        """Labels in quotes. A cluster's number means nothing, so its top marker goes with it."""
        names = list(dict.fromkeys(names))
        if self.evidence.has_labels:
            return listed([quoted(name) for name in names], limit)
        noun = "cluster" if len(names) == 1 else "clusters"
        return f"{noun} {listed([self._with_marker(name) for name in names], limit)}"

    def cells(self, rows: np.ndarray) -> str:
        """A set of cells, by the groups that it is made of."""
        groups, count = self.evidence.groups, plural(len(rows), "cell")
        counts = np.bincount(groups.codes[rows] + 1, minlength=len(groups) + 1)[1:]
        if len(groups) == 1 or counts.sum() < _MOSTLY * len(rows):
            return count
        order = np.argsort(-counts, kind="stable")
        main = order[: 1 + np.searchsorted(np.cumsum(counts[order]), _MOSTLY * len(rows))]
        names = self.groups((groups.names[code] for code in main), 2)
        if counts[main[0]] == len(rows) == groups.sizes[main[0]]:
            return f"{names} ({count})"
        return f"{count} of {names}" if counts[main[0]] == len(rows) else f"{count} (mostly {names})"

    def _with_marker(self, cluster: str) -> str:
        marker = self.evidence.once(_telling_markers).get(cluster)
        return f"{cluster} [{marker}]" if marker else cluster


def _telling_markers(evidence: Evidence) -> dict[str, str]:
    """Each cluster's best marker that no larger cluster is known by."""
    chosen: dict[str, str] = {}
    for cluster in evidence.markers:
        if unused := [gene for gene in evidence.marker_names(cluster) if gene not in chosen.values()]:
            chosen[cluster] = unused[0]
    return chosen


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
