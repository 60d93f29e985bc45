"""What things are called in front of a reader."""

from collections import defaultdict
from os.path import commonprefix
from typing import Any

import pandas as pd

from embedlens.findings import words
from embedlens.measures import CATALOG
from embedlens.results import Layout, Record

UNVERIFIED = "input not verified"
_SHORT = 22  # letters


def layout_titles(record: Record) -> dict[str, str]:
    return words.layout_titles(record.layouts)


def measure_title(measure: str, k: Any = None, record: Record | None = None) -> str:
    """With a record, also of a measure that was registered only where the record was made."""
    title = (CATALOG if record is None else record.scores.catalog)[measure].title
    return title if pd.isna(k) else f"{title}, k = {k}"


def is_pca(layout: Layout) -> bool:
    """Only such a layout's axes mean something."""
    settings = layout.settings
    return layout.verified and (settings.get("kind") == "pca" or settings.get("forces", "") is None)


def short_names(names: list[str], longest: int = _SHORT) -> list[str]:
    """With those of over `longest` letters cut short, so that they still differ from each other.

    >>> short_names(["B", "CD4-positive, naive alpha-beta T cell", "CD4-positive, memory alpha-beta T cell"])
    ['B', 'CD4-po…naive alpha-be…', 'CD4-po…memory alpha-b…']
    """
    alike: dict[str, list[str]] = defaultdict(list)
    for name in names:
        alike[name if len(name) <= longest else f"{name[:13]}…{name[-8:]}"].append(name)
    chosen: dict[str, str] = {}
    for short, group in alike.items():
        start = max(6, len(commonprefix(group)))  # noqa: RUF071  (these are no paths)
        cut = [short] if len(group) == 1 else [f"{name[:6]}…{name[start : start + 14]}…" for name in group]
        chosen |= dict(zip(group, cut, strict=True))
    uses = pd.Series(list(chosen.values()), dtype=object).value_counts()
    return [chosen[name] if uses[chosen[name]] == 1 and len(name) > longest else name for name in names]


def sampling_note(record: Record) -> str:
    """Which scores rest on a sample of the cells. Empty if none does."""
    samples, total = record.scores.samples, len(record.reference.ids)
    scored, ranked = len(samples["cells"]), len(samples.get("ranked_cells", samples["cells"]))
    parts = []
    if scored < total:
        parts.append(f"Scores used a fixed sample of {scored:,} cells, each compared with all cells.")
    if ranked < scored:
        parts.append(
            f"The costlier measures, such as trustworthiness, used a fixed sample of {ranked:,} cells."
        )
    return " ".join(parts)
