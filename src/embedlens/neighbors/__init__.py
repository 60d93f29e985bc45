"""Exact and approximate nearest neighbours."""

from embedlens.neighbors.graph import Neighbors
from embedlens.neighbors.searching import Searcher, nearest_neighbors, search

__all__ = ["Neighbors", "Searcher", "nearest_neighbors", "search"]
