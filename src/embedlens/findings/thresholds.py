"""Every threshold that decides a finding, a verdict or advice, each with its reason."""

# How much a finding matters. Severity runs from 0, where the picture does not mislead, to 1.
SEVERE = 0.5  # a reader would draw a wrong conclusion about a whole group
MISLEADING = 0.15  # below this a finding is a remark: a true split, a size, PCA's crowding

# Verdicts and advice. Each measure's practical margin stands in its `Measure`.
# Where seeds were not tried, this stands in for two layouts' seed ranges, added. Other measures get twice
# their margin.
SEED_ALLOWANCE = {
    "overlap": 0.02,
    "held_out_overlap": 0.01,  # it is a third of overlap or less, and varies as much less
    "knn_accuracy": 0.02,
    "group_purity": 0.02,
    "spearman": 0.08,
    "geodesic_correlation": 0.08,
}
ERRATIC_CELLS = 300  # small layouts vary more by seed: the allowance doubles at this size
FOLLOWS_DEPTH = 0.3  # a rank correlation of density with depth that is worth a reader's attention
MOSTLY_DEPTH = 0.7  # from here depth explains half of the variance in density, and no layout can lead on it
