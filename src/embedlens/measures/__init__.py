"""What a layout kept of its reference."""

from embedlens.measures.catalog import CATALOG, Measure, register_family, unregister
from embedlens.measures.custom import register
from embedlens.measures.functions import (
    batch_mixing,
    centroid_correlation,
    centroid_overlap,
    continuity,
    density_correlation,
    emd,
    geodesic_correlation,
    group_purity,
    group_reversals,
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
from embedlens.measures.scoring import score_layouts, yardstick
from embedlens.measures.sides import HeldOut

__all__ = [
    "CATALOG",
    "HeldOut",
    "Measure",
    "Scores",
    "ScoringOptions",
    "batch_mixing",
    "centroid_correlation",
    "centroid_overlap",
    "continuity",
    "density_correlation",
    "emd",
    "geodesic_correlation",
    "group_purity",
    "group_reversals",
    "knn_accuracy",
    "lcmc",
    "mrre_false",
    "mrre_missing",
    "overlap",
    "pearson",
    "register",
    "register_family",
    "reliability",
    "rnx_auc",
    "score_layouts",
    "spearman",
    "stress",
    "triplet_accuracy",
    "trustworthiness",
    "unregister",
    "yardstick",
]
