"""Many layouts of many data sets, to learn which part of a method causes a difference."""

from embedlens.studies import designs
from embedlens.studies.designs import Design, Step
from embedlens.studies.recommendation import Recommendation
from embedlens.studies.result import Study
from embedlens.studies.running import ladder, run, start_scale, sweep

__all__ = ["Design", "Recommendation", "Step", "Study", "designs", "ladder", "run", "start_scale", "sweep"]
