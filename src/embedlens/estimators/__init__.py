"""scikit-learn estimators, with the parameter names of umap-learn, scikit-learn and pacmap."""

from embedlens.estimators.neighbors import KNeighborsTransformer
from embedlens.estimators.pacmap import LocalMAP, PaCMAP
from embedlens.estimators.tsne import TSNE, Balanced
from embedlens.estimators.umap import UMAP

__all__ = ["TSNE", "UMAP", "Balanced", "KNeighborsTransformer", "LocalMAP", "PaCMAP"]
