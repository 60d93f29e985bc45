"""The plain record of a run, and its stored format."""

from embedlens.results.record import Graph, Layout, Record

__all__ = ["Graph", "Layout", "Record"]
