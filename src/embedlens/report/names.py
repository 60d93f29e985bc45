"""What layouts and measures are called in front of a reader."""

import re
from typing import Any

import pandas as pd

from embedlens.measures import CATALOG
from embedlens.results import Layout, Record

_METHOD_TITLES = {
    "pca": "PCA",
    "tsne": "t-SNE",
    "umap": "UMAP",
    "pacmap": "PaCMAP",
    "localmap": "LocalMAP",
    "densmap": "densMAP",
    "trimap": "TriMap",
    "multiscale": "Multiscale",
    "balanced": "Balanced",
}
UNVERIFIED = "input not verified"


def layout_titles(record: Record) -> dict[str, str]:
    """Built-in methods as papers spell them; every other name as it was typed."""
    titles = {}
    for name, layout in record.layouts.items():
        title = _METHOD_TITLES.get(name, name) if layout.verified else name
        titles[name] = name if title in record.layouts else title
    return titles


def retitled(sentence: str, titles: dict[str, str]) -> str:
    """With layouts called by their titles. Text in quotes is a user's, and stays.

    >>> retitled("umap, not my umap, splits “umap”.", {"umap": "UMAP", "my umap": "my umap"})
    'UMAP, not my umap, splits “umap”.'
    """
    names = "|".join(map(re.escape, sorted(titles, key=len, reverse=True)))
    return re.sub(rf"“.*?”|(?<!\w)(?:{names})(?!\w)", lambda found: titles.get(found[0], found[0]), sentence)


def measure_title(measure: str, k: Any = None) -> str:
    return CATALOG[measure].title + ("" if pd.isna(k) else f", k = {k}")


def is_pca(layout: Layout) -> bool:
    """Only such a layout's axes mean something."""
    return layout.verified and layout.settings.get("forces", "") is None


def sampling_note(record: Record) -> str:
    """Which scores rest on a sample of the cells. Empty if none does."""
    samples, total = record.scores.samples, len(record.reference.ids)
    scored, ranked = len(samples["cells"]), len(samples.get("ranked_cells", samples["cells"]))
    parts = [f"Scores used a fixed random sample of {scored:,} cells, each ranked against all cells."] * (
        scored < total
    )
    parts += [f"Trustworthiness, continuity, MRRE and R_NX used a fixed sample of {ranked:,} cells."] * (
        ranked < scored
    )
    return " ".join(parts)
