"""The report, served on this computer alone with the data behind it: any gene, and a test of any lasso."""

from embedlens.viewer.answers import Answers
from embedlens.viewer.server import Server

__all__ = ["Answers", "Server"]
