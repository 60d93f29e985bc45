"""What a layout kept of its reference."""

from embedlens.measures.catalog import CATALOG, Measure
from embedlens.measures.scores import Scores, ScoringOptions
from embedlens.measures.scoring import score_layouts

__all__ = ["CATALOG", "Measure", "Scores", "ScoringOptions", "score_layouts"]
