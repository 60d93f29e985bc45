"""How well `novelty` finds a cell type that the fit never saw.

python -m benchmarks.novelty [FILE:LABELS...]

Each type in turn is left out of a fit to 80% of the cells. The AUC sets it against the other 20%. `relation`
is what `compare` finds between the type and its nearest one.
"""

import argparse
import logging

import numpy as np
from sklearn.metrics import roc_auc_score

import embedlens as el
from benchmarks.data import shared_folder
from benchmarks.harness import print_table


def rows(spec):
    name, column = spec.split(":")
    result = el.compare(shared_folder() / "data" / name, ["pca"], labels=column, measures="overlap")
    X, labels = result.reference.X, np.asarray(result.cells[column], str)
    is_held_out = np.random.default_rng(0).random(len(X)) < 0.2
    for group in result.groups.itertuples():
        is_unseen = labels == group.group
        is_new = is_held_out | is_unseen
        novelty = el.UMAP(n_epochs=1).fit(X[~is_new]).novelty(X[is_new])
        found = {"AUC": roc_auc_score(is_unseen[is_new], novelty)}
        found["known cells over 0.99"] = (novelty[~is_unseen[is_new]] > 0.99).mean()
        yield {"data": name, "left out": group.group, "relation": group.relation} | found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", default=["kang_ifnb.h5ad:cell_type", "pancreas_trvae.npz:labels"])
    logging.disable()
    print_table(row for spec in parser.parse_args().data for row in rows(spec))
