"""Every threshold that decides a finding, a verdict or advice, each with its reason."""

# How much a finding matters. Severity runs from 0, where the picture does not mislead, to 1.
SEVERE = 0.5  # a reader would draw a wrong conclusion about a whole group
MISLEADING = 0.15  # below this a finding is a remark: a true split, a size, PCA's crowding

# How few cells can be judged.
K = 15  # neighbours a cell in every check: scanpy's and UMAP's default
MIN_CELLS = 20  # a smaller set has too few neighbours of its own for a verdict on gaps, contact or size
MIN_TESTED_CELLS = 10  # five to choose the genes on, and five to test them on
MIN_RARE_CELLS = 5  # the smallest group that can be seen to be hidden or sharpened
MAX_PAIRED_GROUPS = 200  # the gap test of every pair grows with the square of this

# The gap test. Two Gaussians 3 standard deviations apart are continuous, and 5 or more apart separate.
FEW_LINKS = 0.05  # separate sets have a lower connectivity
SOME_LINKS = 0.02  # continuous sets have at least this, or a wide neck
DEEP_VALLEY = 0.5  # the density between separate sets falls under half of the lower peak
VALLEY_NOISE = (
    2  # over the root of the smaller set's size: the share by which a sample's valley may be too deep
)
NO_VALLEY = 0.7  # sampling alone digs valleys nearly this deep
WIDE_NECK = 0.4  # a sheet cut at full width scores 0.5 to 1
MIN_LINKS = 10  # fewer links between two groups can come from one stray cell

# Replication. Cuts through noise agree by up to 0.2, and by up to 3.2 standard errors; cell types by 0.8.
AXIS_GENES = 30  # more would pick up the noise that chose the two sets, which is spread over all genes
REPLICATES = 0.25
REPLICATES_ERRORS = 4  # standard errors, for both the agreement and the separation
NOISE = 0.2
NOISE_ERRORS = 3.2
SEPARATES = 0.5  # standard deviations between the held-out sides; a random cut reaches 0.3
TOO_NOISY = 0.17  # with a larger standard error a weak real difference would pass for noise
MARKER_T = 3.5  # of 10,000 genes that do not differ, about two pass this in one direction

# What explains a difference.
DIFFERS = 0.6  # an annotation is named if the two sides' make-up differs by this share
COINCIDES = 0.8  # and the batch is blamed at this
MITOCHONDRIAL_RATIO = 1.5  # healthy cell types differ by less
MITOCHONDRIAL_GAIN = 0.15  # of what damaged cells gain is in mitochondrial genes; a cell type gains others
STRONG_REPLICATION = 0.6  # depth alone does not make genes agree this well
DOUBLET_DEPTH = 1.5  # times the parents' depth; a cell state between two others is about as deep as they
SUSPECT_DEPTH = 1.3  # times its cluster's median: a cell that is searched for doublets
CHOSEN_DOUBLET_DEPTH = 1.75  # asked of those, since choosing them by depth gives 1.6 by itself
DOUBLET_SHARE = 0.15  # of a doublet's molecules come from its smaller cell, at least
DOUBLET_MISFIT = 0.15  # of the squared distance to the parents; a real type has genes of its own

# Clusters.
RESOLUTION = 2.0  # twice Leiden's usual one: merging can undo a cut, but nothing adds one
LEAKY = 0.25  # without genes, a cluster with this share of its links to others is part of a larger cloud
CONTINUUM_SHARE = 0.8  # of the cells in one chain of clusters; blood's T and NK cells reach 0.65

# Islands and tears.
GROUP_ISLAND = 0.05  # the smallest island that a reader notices, as a share of its group
LAYOUT_ISLAND = 0.01  # and of all cells
PURE = 0.6  # share of a group's neighbours that are its own; two interleaved labels have 0.5
BRIDGE = 0.05  # of two islands' cells lie at each end of a bridge; doublets make thinner ones
LONG_EDGE = 3  # times a set's median radius: a longer link joins nothing
EMPTY = 2.5  # times the picture's median radius; a blob's pieces score about 1.4
LOST_CONTACT = 0.1  # groups drawn apart keep at most this share of their connectivity
STRETCH = 3.5  # times the median link's length: a faithful layout's longest links reach about 3
LONG_STRETCH = 2  # and times the 90th percentile: many dimensions leave long links all over any picture
VISIBLE = 0.03  # share of the picture's width that the eye sees as an opening
SEAM_SHARE = 0.12  # of its cells' links cross a seam; about 0.22 for a clean cut through a sheet
THINNING = 1.5  # a seam whose cells lie this much farther apart than their surroundings' is a real gap

# Contact, purity, mixing and size.
CONTACT = 0.05  # a connectivity that reads as contact; islands that merely adjoin score under 0.03
OVERLAP = 0.10  # and one that reads as overlap
CONTACT_RATIO = 3  # two dimensions crowd any border by up to twice
ENCLOSED = 0.4  # share of a group drawn within another, at which it looks like a part of it
DISTINCT = 0.3  # share of a group's neighbours that are its own, below which it has nothing to lose
HIDDEN_RATIO = 0.6  # of that share is left in the layout; two equal groups drawn as one keep 0.5
HOST_SHARE = 0.25  # or one other group, far from it in the data, supplies this share of its neighbours
SHARPENING = 0.25  # every method raises purity by up to 0.2
PURITY_NOISE = 0.7  # over the root of the number of cells: two standard errors
MIXING_CHANGE = 0.10  # less is not seen in a picture
MIXING_NOISE = 1.5  # over the root of the effective number of cells; random batches stay within it
SIZE_RATIO = 4  # every neighbour embedding evens out sizes by up to 3 times

# Arrangement.
CLEARLY_NEARER = 1.3  # a smaller ratio of two distances changes with the number of PCs
DRAWN_NEARER = 1.15  # and a smaller one is not seen in a picture
MISPLACED = 2.0  # the two ratios multiplied: how far the picture is off
BESIDE = 1.5  # times the distance to the nearest group drawn, within which others look as near
INSIDE = 0.01  # a point is inside a group if every line through it has this share of the group on each side
ENGULFED = 0.35  # so much more of a group lies inside another in the picture than in the data
SOLID = 0.45  # of a host's neighbours are its own or its guest's; with fewer it is strewn among other groups
STRAIGHT = 0.8  # distance between a path's ends over its length: a turn of under 75°
ARM = 0.2  # share of the picture's width: a shorter arm is a wiggle
TORN_LINK = 2  # times the usual scale, for the step from one cluster to the next
FOLDED = 0.35  # a turn of 140°, which is a fold even if the arms touch
BENT = 0.25  # so much less straight in the picture: from a line to a right angle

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

# The integration audit. Confusion is the share of two populations' cells nearer to the other's centre.
IN_BATCH = 5  # a batch holds a group from this many cells; fewer may be mislabelled
ONE_BATCH = 0.95  # of a population's cells
DISTINCT_CONFUSION = 0.15  # naive and memory T cells score 0.07, resting and activated B cells 0.09
CONFUSION_RISE = 0.12  # Harmony raises it by up to 0.07 where it merges nothing
CONFUSION_JUMP = 0.18  # this needs no mixing of neighbours: a group can land between another's subtypes
CONFUSION_ERRORS = 3  # standard errors of that rise, which bind for populations under 50 cells
CLUSTERS_APART = 0.2  # Leiden also cuts through gradients, and the sides of such a cut mix more than this
BATCH_RESOLUTIONS = (0.1, 1.0)  # whole lineages, and their subtypes
MINOR_POPULATION = 50  # cells of one batch with no label of their own; often doublets or debris
FEW_MIXED_CELLS = 8  # effective cells; with fewer, mixing is uncertain by more than a third
WELL_MIXED = 0.7  # batches that are truly alike score 0.9 or more, and 0.7 is not seen in a picture
PARTLY_MIXED = 0.3  # below this, a picture shows each batch as a patch of its own
LITTLE_CONSERVED = 0.3  # of the neighbours within a batch; Harmony keeps about 0.8
