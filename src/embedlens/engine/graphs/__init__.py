"""Graphs: which neighbours attract a cell, and how strongly."""

from embedlens.engine.graphs.base import SMALL_DATA, GraphRule, local_scales
from embedlens.engine.graphs.binary import BinaryGraph
from embedlens.engine.graphs.edges import directed, supervise, symmetrize
from embedlens.engine.graphs.fuzzy import FuzzyGraph
from embedlens.engine.graphs.perplexity import PerplexityGraph

__all__ = [
    "SMALL_DATA",
    "BinaryGraph",
    "FuzzyGraph",
    "GraphRule",
    "PerplexityGraph",
    "directed",
    "local_scales",
    "supervise",
    "symmetrize",
]
