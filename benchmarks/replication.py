"""How often the judge is right about the cells: on noise, on planted structure, and against outside truth.

python -m benchmarks.replication [noise] [subtypes] [shapes] [bends] [doublets] [mixtures] [proteins]
"""

import argparse
from itertools import combinations

import anndata
import numpy as np
import scipy.sparse
from scipy.stats import mannwhitneyu
from sklearn.cluster import KMeans

import embedlens as el
from benchmarks import counts
from benchmarks.data import shared_folder
from benchmarks.harness import print_table
from benchmarks.planted import bend, count
from embedlens.findings import check_pair, judge_layouts
from embedlens.findings.links import link_table

SIZES = (300, 600, 1200, 2400)


def noise(runs):
    """One cluster, and `noise` for a cut in the t-SNE, along a PC, by depth and at random."""
    for overdispersed in (False, True):
        one, cuts = [], []
        for run in range(runs):
            rng = np.random.default_rng([run, overdispersed])
            scene = counts.noise(SIZES[run % len(SIZES)], rng, overdispersed)
            one.append(len(scene.evidence.clusters) == 1)
            drawn = KMeans(2, n_init=1, random_state=0).fit_predict(el.embed(scene.X, "tsne"))
            ways = scene.X[:, rng.integers(3)], scene.expression.depth, rng.random(len(scene.X))
            sides = [drawn == 0, *(way > np.quantile(way, rng.uniform(0.15, 0.85)) for way in ways)]
            cuts.append(all(check_pair(scene.evidence, side, ~side).relation == "noise" for side in sides))
        yield {"overdispersed": overdispersed, "one cluster": count(one), "all four cuts noise": count(cuts)}


def subtypes(runs):
    """50 of 1,000 cells with 20 genes changed: found as a cluster, and told from noise when named."""
    is_subtype = np.arange(1000) < 50
    for ranks, fold, overdispersed in (
        ((0, 100), 2, False),
        ((0, 100), 1.5, False),
        ((100, 200), 2, False),
        ((200, 500), 2, False),
        ((0, 100), 2, True),
    ):
        clustered, told = [], []
        for run in range(runs):
            scene = counts.subtype(1000, np.random.default_rng([run, *ranks]), ranks, fold, overdispersed)
            clusters = scene.evidence.clusters
            own = clusters.members[clusters.commonest(np.arange(50))]
            clustered.append(is_subtype[own].sum() > max(25, len(own) / 2))
            told.append(
                check_pair(scene.evidence, is_subtype, ~is_subtype).relation in ("distinct", "continuous")
            )
        shares, depths = counts.t_cells()
        yield {
            "counts a gene": f"{np.median(shares[slice(*ranks)]) * np.median(depths):.1f}",
            "fold": fold,
            "overdispersed": overdispersed,
            "a cluster": count(clustered),
            "replicates": count(told),
        }


def shapes(runs):
    """The links between a path's segments are exactly right; without labels, the clusters' have its shape."""
    for shape in ("line", "branch", "loop"):
        labelled, unlabelled = [], []
        for run in range(runs):
            rng = np.random.default_rng([run, len(shape)])
            places, segments, links = counts.path(shape, SIZES[1 + run % 3], rng)
            scene = counts.along(places, rng, segments, overdispersed=run % 2)
            found = link_table(scene.evidence)[["a", "b"]].to_numpy(int)
            labelled.append(set(map(tuple, found)) == links)
            unlabelled.append(shape_of(link_table(scene.evidence_with(labels=None))) == shape)
        yield {"shape": shape, "segments as labels": count(labelled), "no labels": count(unlabelled)}


def bends(runs):
    """A line of counts, drawn straight and drawn as two arms."""
    raised = {"straight": [], "bent": []}
    for run in range(runs):
        rng = np.random.default_rng(run)
        places = counts.path("line", SIZES[1 + run % 3], rng)[0]
        scene = counts.along(places, rng, overdispersed=run % 2)
        straight = np.c_[places, rng.normal(0, 0.02, len(places))]
        for name, layout in (("straight", straight), ("bent", bend(places[:, 0], rng))):
            raised[name].append("bent_path" in set(scene.findings(layout)["kind"]))
    yield {name: count(outcomes) for name, outcomes in raised.items()}


def shape_of(links):
    """From the ends and the rings of a connected graph. Three clusters that meet in a point are no ring."""
    edges = {frozenset(pair) for pair in links[["a", "b"]].to_numpy()}
    nodes = set().union(*edges)
    triangles = sum(
        all(frozenset(pair) in edges for pair in combinations(trio, 2)) for trio in combinations(nodes, 3)
    )
    rings = len(edges) - len(nodes) + 1 - triangles
    ends = sum(sum(node in edge for edge in edges) == 1 for node in nodes)
    if rings == 1 and ends == 0:
        return "loop"
    return "other" if rings else "line" if ends == 2 and not triangles else "branch"


def doublets(runs):
    """Sums of two cells of different lineages, as 2% of the cells."""
    for name, lineages in (
        ("pbmc3k", ["CD4 T", "CD14 Monocytes", "B", "NK"]),
        ("kang_ifnb", ["CD4 Naive T", "CD14 Mono", "B", "NK"]),
        ("snare_cortex_rna", ["L2/3", "Oligo", "Astro", "Pvalb"]),
    ):
        cells, found = anndata.read_h5ad(shared_folder() / "data" / f"{name}.h5ad"), []
        if "condition" in cells.obs:
            cells = cells[cells.obs["condition"] == cells.obs["condition"].iloc[0]]
        for run in range(runs):
            rng = np.random.default_rng(run)
            some = cells[np.sort(rng.permutation(len(cells))[:3000])]
            pair, labels = rng.choice(lineages, 2, replace=False), some.obs["cell_type"].to_numpy()
            scene = counts.scene_of(
                counts.with_doublets(scipy.sparse.csr_matrix(some.X), labels, pair, 60, rng)
            )
            findings = judge_layouts(scene.evidence, {})
            flagged = findings.groups.query("explained_by == 'doublets'")["group"].astype(int)
            found.append(np.isin(findings.clusters[-60:], flagged).mean() > 0.5)
        yield {"data": name, "found": count(found)}


def mixtures(runs):
    """rnamix: two designed mixtures, within one protocol, always differ."""
    cells = anndata.read_h5ad(shared_folder() / "data" / "rnamix.h5ad")
    evidence, design, relations = counts.scene_of(cells.X).evidence, cells.obs["cell_type"], []
    for protocol in cells.obs["batch"].unique():
        sets = [((design == name) & (cells.obs["batch"] == protocol)).to_numpy() for name in design.unique()]
        relations += [check_pair(evidence, a, b).relation for a, b in combinations(sets, 2)]
    yield {relation: relations.count(relation) for relation in ("distinct", "continuous", "unclear", "noise")}


def proteins(runs):
    """pbmc10k_citeseq: clusters differ in the proteins if one tells them apart with an AUC of 0.7."""
    cells = anndata.read_h5ad(shared_folder() / "data" / "pbmc10k_citeseq.h5ad")
    evidence = counts.scene_of(cells.X, names=cells.var_names).evidence
    logs = np.log1p(np.asarray(cells.obsm["protein"], float))
    logs -= logs.mean(axis=1, keepdims=True)
    findings, members = judge_layouts(evidence, {}), evidence.clusters.members
    borders = [
        *findings.groups[["group", "nearest"]].to_numpy(int),
        *findings.links[["a", "b"]].to_numpy(int),
    ]
    differ = {}
    for a, b in sorted({tuple(sorted(pair)) for pair in borders}):
        auc = mannwhitneyu(logs[members[a]], logs[members[b]]).statistic / len(members[a]) / len(members[b])
        differ.setdefault(check_pair(evidence, a, b).relation, []).append(np.abs(auc - 0.5).max() >= 0.2)
    for relation, outcomes in differ.items():
        yield {"relation": relation, "differ in the proteins": count(outcomes)}


TABLES = {table.__name__: table for table in (noise, subtypes, shapes, bends, doublets, mixtures, proteins)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    parser.add_argument("--runs", type=int, default=20)
    arguments = parser.parse_args()
    for name in arguments.tables:
        print_table(TABLES[name](arguments.runs))
        print(flush=True)
