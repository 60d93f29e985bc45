"""One reference, many layouts, their scores and findings; and running it all again."""

from embedlens.comparison.comparing import compare, load, score
from embedlens.comparison.replaying import Replay, replay
from embedlens.comparison.result import Comparison

__all__ = ["Comparison", "Replay", "compare", "load", "replay", "score"]
