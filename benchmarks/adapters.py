"""The estimators and el.tl against the originals and the engine.

python -m benchmarks.adapters [transform] [scanpy] [overhead] [--rows N] [--data NAME]
"""

import argparse
import logging
import warnings
from functools import partial

import numpy as np
from anndata import AnnData
from sklearn.neighbors import KNeighborsClassifier

import embedlens as el
from benchmarks.data import load
from benchmarks.harness import print_table, race

HELD_OUT = 10_000  # Fashion-MNIST's own test set, its last rows
ESTIMATORS = {"umap": el.UMAP, "tsne": el.TSNE, "pacmap": el.PaCMAP, "localmap": el.LocalMAP}


def fit_original(method, X):
    """(layout, function that places new rows), with the original's defaults on every core."""
    if method == "tsne":
        import openTSNE

        fitted = openTSNE.TSNE(n_jobs=-1).fit(X)
        return fitted, fitted.transform  # transform shifts the layout, which is therefore read afterwards
    if method == "umap":
        import umap

        model = umap.UMAP().fit(X)
        return model.embedding_, model.transform
    import pacmap

    model = {"pacmap": pacmap.PaCMAP, "localmap": pacmap.LocalMAP}[method](save_tree=True).fit(X)
    return model.embedding_, model.transform


def transform(options):
    """Held-out rows placed on a fitted layout, and labelled by their 15 nearest fitted rows there."""
    X, labels = load(options.data)
    train, new = X[:-HELD_OUT][: options.rows], X[-HELD_OUT:]

    def accuracy(layout, placed):
        classifier = KNeighborsClassifier(15).fit(np.asarray(layout), labels[: len(train)])
        return f"{classifier.score(np.asarray(placed), labels[-HELD_OUT:]):.3f}"

    for method, estimator in ESTIMATORS.items():
        model, (layout, place) = estimator().fit(train), fit_original(method, train)
        ours, theirs = race({"ours": partial(model.transform, new), "theirs": partial(place, new)}).values()
        yield {
            "method": method,
            "accuracy": accuracy(model.embedding_, ours.result),
            "original's": accuracy(layout, theirs.result),
            "s": ours.seconds,
            "original's s": theirs.seconds,
            "times faster": theirs.seconds / ours.seconds,
        }


def scanpy(options):
    """Neighbours and UMAP from stored PCs, each with its defaults."""
    import scanpy as sc

    sc.settings.n_jobs = -1

    def pair(neighbors, umap, X):
        adata = AnnData(obsm={"X_pca": X}, shape=(len(X), 0))
        neighbors(adata, use_rep="X_pca")
        umap(adata)

    for name in "kang_ifnb", "fashion50":
        X = load(name)[0][: options.rows]
        ours, theirs = race(
            {
                "ours": partial(pair, el.tl.neighbors, el.tl.umap, X),
                "scanpy": partial(pair, sc.pp.neighbors, sc.tl.umap, X),
            }
        ).values()
        yield {
            "data": name,
            "el.tl s": ours.seconds,
            "scanpy s": theirs.seconds,
            "times faster": theirs.seconds / ours.seconds,
        }


def overhead(options):
    """Each adapter's time over that of el.embed doing the same work."""
    X = load("fashion50")[0][: options.rows]
    for method in "umap", "tsne", "pacmap":
        bare = AnnData(X)
        stored = el.tl.neighbors(bare, 15 if method == "umap" else 91, copy=True)
        graph, tool = el.Neighbors.from_distances(stored.obsp["distances"]), getattr(el.tl, method)
        times = race(
            {
                "embed": partial(el.embed, X, method),
                "estimator": partial(ESTIMATORS[method]().fit_transform, X),
                "tl": partial(tool, bare),
                "embed on graph": partial(el.embed, X, method, neighbors=graph),
                "tl on graph": partial(tool, stored),
            },
            repeats=9,  # the differences are smaller than the noise of one run
        )
        seconds = {name: timing.seconds for name, timing in times.items()}
        yield {
            "method": method,
            "el.embed s": seconds["embed"],
            "estimator": f"{seconds['estimator'] / seconds['embed'] - 1:+.0%}",
            "el.tl": f"{seconds['tl'] / seconds['embed'] - 1:+.0%}",
            "el.tl on a stored graph": f"{seconds['tl on graph'] / seconds['embed on graph'] - 1:+.0%}",
        }


def main():
    tables = {table.__name__: table for table in (transform, scanpy, overhead)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(tables), help=", ".join(tables))
    parser.add_argument("--rows", type=int, help="fit no more rows than this")
    parser.add_argument(
        "--data", default="fashion50", choices=["fashion50", "fashion784"], help="of transform"
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    for name in options.tables:
        print_table(tables[name](options))
        print()


if __name__ == "__main__":
    main()
