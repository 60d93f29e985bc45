"""Estimators that the first release pickled name `EdgeSGD` by this path."""

from embedlens.engine.optimizers.sgd import EdgeSGD

__all__ = ["EdgeSGD"]
