"""The parts that every method is built from: graphs, starts, force laws, terms, optimisers and one loop."""

from embedlens.engine import laws, terms
from embedlens.engine.graphs import BinaryGraph, FuzzyGraph, PerplexityGraph
from embedlens.engine.loop import optimize
from embedlens.engine.optimizers import Adam, Momentum
from embedlens.engine.problem import Attachments, Force, Problem, Term, constant, phases
from embedlens.engine.sgd import EdgeSGD
from embedlens.engine.starts import Start

__all__ = [
    "Adam",
    "Attachments",
    "BinaryGraph",
    "EdgeSGD",
    "Force",
    "FuzzyGraph",
    "Momentum",
    "PerplexityGraph",
    "Problem",
    "Start",
    "Term",
    "constant",
    "laws",
    "optimize",
    "phases",
    "terms",
]
