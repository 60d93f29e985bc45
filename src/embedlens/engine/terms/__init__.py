"""The terms that objectives are summed from."""

from embedlens.engine.terms.anchor import Anchor
from embedlens.engine.terms.density import Density
from embedlens.engine.terms.field import Field
from embedlens.engine.terms.mid_near import MidNearPairs
from embedlens.engine.terms.negatives import Negatives
from embedlens.engine.terms.pairs import Attraction
from embedlens.engine.terms.partners import FarPairs
from embedlens.engine.terms.triplets import Triplets

__all__ = ["Anchor", "Attraction", "Density", "FarPairs", "Field", "MidNearPairs", "Negatives", "Triplets"]
