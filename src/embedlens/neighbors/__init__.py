"""Exact and approximate nearest neighbours of dense rows, sparse rows and given distances."""

from embedlens.neighbors.calibration import SHARED_K
from embedlens.neighbors.graph import Neighbors
from embedlens.neighbors.index import Index
from embedlens.neighbors.searching import index_of, nearest_neighbors, search
from embedlens.neighbors.sparse import sparse_components

__all__ = [
    "SHARED_K",
    "Index",
    "Neighbors",
    "index_of",
    "nearest_neighbors",
    "search",
    "sparse_components",
]
