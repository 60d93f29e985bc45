"""Every sentence of the findings, a file a topic. The checks return data; words come last."""

from embedlens.findings.words.layouts import layout_titles
from embedlens.findings.words.phrases import listed, percent, plural, quoted

__all__ = ["layout_titles", "listed", "percent", "plural", "quoted"]
