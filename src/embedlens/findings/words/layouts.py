"""What layouts are called in front of a reader."""

from collections.abc import Mapping
from typing import Protocol

METHOD_TITLES = {
    "pca": "PCA",
    "tsne": "t-SNE",
    "umap": "UMAP",
    "pacmap": "PaCMAP",
    "localmap": "LocalMAP",
    "densmap": "densMAP",
    "trimap": "TriMap",
    "multiscale": "Multiscale",
    "balanced": "Balanced",
    "phate": "PHATE",
    "forceatlas2": "ForceAtlas2",
}


class MadeByMethod(Protocol):
    @property
    def method(self) -> str | None:
        """None for a layout made elsewhere."""


def layout_titles(layouts: Mapping[str, MadeByMethod]) -> dict[str, str]:
    """Built-in methods as papers spell them; every other name as it was typed."""
    titles = {}
    for name, layout in layouts.items():
        title = METHOD_TITLES.get(name, name) if layout.method == name else name
        titles[name] = name if title in layouts else title
    return titles
