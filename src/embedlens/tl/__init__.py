"""Tools in scanpy's style: they take an AnnData and fill the slots that scanpy reads."""

from embedlens.tl.comparing import compare, score
from embedlens.tl.graph import neighbors
from embedlens.tl.layouts import balanced, embed, forceatlas2, pacmap, phate, tsne, umap

__all__ = [
    "balanced",
    "compare",
    "embed",
    "forceatlas2",
    "neighbors",
    "pacmap",
    "phate",
    "score",
    "tsne",
    "umap",
]
