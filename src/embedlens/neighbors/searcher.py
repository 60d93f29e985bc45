"""The former home of this name."""

from embedlens.neighbors.dense import MIN_RECALL

__all__ = ["MIN_RECALL"]
