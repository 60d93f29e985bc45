"""Every measure: its question, its direction, and what it can and cannot say."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Measure:
    title: str
    question: str  # local, global, geodesic, labels or density
    higher_is_better: bool
    says: str
    does_not_say: str
    needs_features: bool = True  # False when a neighbour graph is reference enough


CATALOG = {
    "overlap": Measure(
        "Neighbour overlap",
        "local",
        True,
        "The share of each cell's k true neighbours that are also its k nearest in the layout.",
        "It does not show where the lost neighbours went, or how groups are arranged.",
        needs_features=False,
    ),
    "trustworthiness": Measure(
        "Trustworthiness",
        "local",
        True,
        "Whether cells drawn as neighbours are near in the reference; an intruder costs its excess rank.",
        "It flatters: a layout that keeps few true neighbours can still score above 0.85.",
    ),
    "continuity": Measure(
        "Continuity",
        "local",
        True,
        "Whether true neighbours stay near in the layout; one that is torn away costs its excess rank.",
        "It does not see unrelated cells piled on each other, and it flatters as trustworthiness does.",
        needs_features=False,
    ),
    "lcmc": Measure(
        "LCMC",
        "local",
        True,
        "Neighbour overlap less the overlap of a random layout.",
        "It orders layouts exactly as overlap does.",
        needs_features=False,
    ),
    "mrre_false": Measure(
        "Rank error of drawn neighbours (MRRE)",
        "local",
        False,
        "How far the k drawn neighbours' ranks are from their true ranks, the nearest counting most.",
        "It does not see true neighbours that were torn away.",
    ),
    "mrre_missing": Measure(
        "Rank error of true neighbours (MRRE)",
        "local",
        False,
        "How far the ranks of the k true neighbours moved in the layout, the nearest counting most.",
        "It does not see intruders.",
        needs_features=False,
    ),
    "rnx_auc": Measure(
        "Area under the R_NX curve",
        "local",
        True,
        "Overlap above chance at every k at once, with each doubling of k counting equally.",
        "One area hides the scale at which a layout is good: read the curve.",
    ),
    "triplet_accuracy": Measure(
        "Triplet accuracy",
        "global",
        True,
        "How often the nearer of two random cells in the reference is also the nearer in the layout.",
        "It does not see neighbourhoods, and it rewards staying close to the PCA layout.",
    ),
    "spearman": Measure(
        "Distance rank correlation (Spearman)",
        "global",
        True,
        "Whether pairs of cells keep their order from near to far.",
        "Most random pairs are far apart, so it says little of neighbours or rare groups.",
    ),
    "pearson": Measure(
        "Distance correlation (Pearson)",
        "global",
        True,
        "Whether layout distances rise in a straight line with reference distances.",
        "A few outlying cells can decide it.",
    ),
    "stress": Measure(
        "Scale-normalised stress",
        "global",
        False,
        "The relative error of the layout's distances after the best uniform rescaling.",
        "Long distances dominate it, and even a random layout scores far below 1.",
    ),
    "emd": Measure(
        "Earth mover's distance",
        "global",
        False,
        "How much the histogram of layout distances differs from that of the reference.",
        "It cannot see which cell is which, so it never decides a verdict.",
    ),
    "geodesic_correlation": Measure(
        "Geodesic correlation",
        "geodesic",
        True,
        "Whether layout distances follow the length of the shortest path through the neighbour graph.",
        "It ignores pairs that no path joins, and one stray edge can short-circuit a path.",
        needs_features=False,
    ),
    "density_correlation": Measure(
        "Density correlation",
        "density",
        True,
        "Whether cells in tight regions of the reference are also drawn in tight regions.",
        "It compares the order of densities, not their ratios or the areas of groups.",
        needs_features=False,
    ),
    "knn_accuracy": Measure(
        "Label accuracy",
        "labels",
        True,
        "How often the vote of a cell's k layout neighbours gives its own label.",
        "Large labels dominate it. Above the reference's own accuracy, groups look cleaner than they are.",
        needs_features=False,
    ),
    "centroid_correlation": Measure(
        "Label-centroid correlation",
        "labels",
        True,
        "Whether the centres of the labels keep their order from near to far.",
        "A centre misrepresents a label that is split or curved.",
    ),
    "centroid_overlap": Measure(
        "Label-centroid overlap",
        "labels",
        True,
        "The share of each label's k nearest labels, centre to centre, that the layout keeps.",
        "With few labels it moves in large steps.",
    ),
    "reliability": Measure(
        "Reliability",
        "global",
        True,
        "Whether the nearer half of the data lies around each cell in its true order, as scDEED asks.",
        "It does not see a cell's closest neighbours.",
    ),
}
