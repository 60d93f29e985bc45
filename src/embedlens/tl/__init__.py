"""Tools in scanpy's style: they take an AnnData and fill the slots that scanpy reads."""

from embedlens.tl.comparing import compare, score
from embedlens.tl.graph import neighbors
from embedlens.tl.layouts import balanced, embed, pacmap, tsne, umap

__all__ = ["balanced", "compare", "embed", "neighbors", "pacmap", "score", "tsne", "umap"]
