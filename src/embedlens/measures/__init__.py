"""What a layout kept of its reference."""

from embedlens.measures.catalog import CATALOG, Measure
from embedlens.measures.functions import (
    centroid_correlation,
    centroid_overlap,
    continuity,
    density_correlation,
    emd,
    geodesic_correlation,
    knn_accuracy,
    lcmc,
    mrre_false,
    mrre_missing,
    overlap,
    pearson,
    reliability,
    rnx_auc,
    spearman,
    stress,
    triplet_accuracy,
    trustworthiness,
)
from embedlens.measures.scores import Scores, ScoringOptions
from embedlens.measures.scoring import score_layouts

__all__ = [
    "CATALOG",
    "Measure",
    "Scores",
    "ScoringOptions",
    "centroid_correlation",
    "centroid_overlap",
    "continuity",
    "density_correlation",
    "emd",
    "geodesic_correlation",
    "knn_accuracy",
    "lcmc",
    "mrre_false",
    "mrre_missing",
    "overlap",
    "pearson",
    "reliability",
    "rnx_auc",
    "score_layouts",
    "spearman",
    "stress",
    "triplet_accuracy",
    "trustworthiness",
]
