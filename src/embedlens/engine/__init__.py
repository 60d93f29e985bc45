"""The parts that every method is built from: graphs, starts, force laws, terms, optimisers and one loop."""

from embedlens.engine import laws, terms
from embedlens.engine.affinities import Affinities
from embedlens.engine.graphs import BinaryGraph, FuzzyGraph, GraphRule, PerplexityGraph
from embedlens.engine.loop import optimize
from embedlens.engine.optimizers import Adam, BatchOptimizer, EdgeSGD, Momentum, Optimizer
from embedlens.engine.parts import Part, Regularizer, register
from embedlens.engine.problem import Force, Problem, Term, constant, phases
from embedlens.engine.schedules import Exaggeration
from embedlens.engine.starts import STARTS, Start, register_start

__all__ = [
    "STARTS",
    "Adam",
    "Affinities",
    "BatchOptimizer",
    "BinaryGraph",
    "EdgeSGD",
    "Exaggeration",
    "Force",
    "FuzzyGraph",
    "GraphRule",
    "Momentum",
    "Optimizer",
    "Part",
    "PerplexityGraph",
    "Problem",
    "Regularizer",
    "Start",
    "Term",
    "constant",
    "laws",
    "optimize",
    "phases",
    "register",
    "register_start",
    "terms",
]
