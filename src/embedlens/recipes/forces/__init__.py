"""Each method's attraction and repulsion, as terms over any graph."""

from embedlens.recipes.forces.base import Forces
from embedlens.recipes.forces.pacmap import PacmapForces
from embedlens.recipes.forces.trimap import TrimapForces
from embedlens.recipes.forces.tsne import TsneForces
from embedlens.recipes.forces.umap import UmapForces

__all__ = ["Forces", "PacmapForces", "TrimapForces", "TsneForces", "UmapForces"]
