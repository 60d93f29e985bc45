"""Optimisers: how forces become moves."""

from embedlens.engine.optimizers.adam import Adam
from embedlens.engine.optimizers.base import BatchOptimizer, Optimizer
from embedlens.engine.optimizers.momentum import Momentum
from embedlens.engine.optimizers.sgd import EdgeSGD

__all__ = ["Adam", "BatchOptimizer", "EdgeSGD", "Momentum", "Optimizer"]
