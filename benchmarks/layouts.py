"""End-to-end time of each method beside its fastest peers, with the quality of both.

python -m benchmarks.layouts [--methods umap,tsne,pacmap,15,90] [--repeats 3] [DATA...]

A number as a method is the search for that many neighbours. DATA is a name, or CELLSxCOLUMNS-KIND for a
simulation, such as 100000x50-clustered; the other kinds are continuous, noise and sparse.
"""

import argparse
from functools import partial

import numpy as np
import scipy.sparse

import embedlens as el
from benchmarks import peers
from benchmarks.data import load
from benchmarks.harness import print_table, race
from benchmarks.quality import mean_scores
from embedlens.neighbors import search
from embedlens.numerics.space import Space

WARM_UP_ROWS = 5000  # enough for every side to compile the code that it runs on large data
RECALL_ROWS = 2000


def time_all(ours, rivals, X, repeats):
    if scipy.sparse.issparse(X):  # the peers are fastest on dense rows, or take no others
        rivals = {name: lambda X, run=run: run(X.toarray()) for name, run in rivals.items()}
    entrants = {"ours": ours, **rivals}
    for run in entrants.values():
        run(X[:WARM_UP_ROWS])
    ours(X)
    timings = race({name: partial(run, X) for name, run in entrants.items()}, repeats, warm_up=False)
    fastest = min(rivals, key=lambda name: timings[name].seconds)
    mine, theirs = timings["ours"], timings[fastest]
    row = {"ours, s": mine.seconds, "fastest peer": fastest, "peer, s": theirs.seconds}
    return row | {"ratio": f"{theirs.seconds / mine.seconds:.1f}×"}, mine.result, theirs.result


def layout_row(X, method, repeats):
    row, ours, theirs = time_all(partial(el.embed, method=method), peers.FASTEST[method], X, repeats)
    scores = mean_scores(X, None, {"ours": ours, "peer": theirs}, ("overlap", "triplet_accuracy"))
    quality = ("overlap {:.3f}, triplets {:.2f}".format(*scores.loc[side]) for side in ("ours", "peer"))
    return {"job": method} | row | dict(zip(("our quality", "peer's"), quality, strict=True))


def search_row(X, k, repeats):
    rivals = {name: partial(run, k=k) for name, run in peers.SEARCHES.items()}
    row, ours, theirs = time_all(lambda X: el.nearest_neighbors(X, k).indices, rivals, X, repeats)
    rows = np.random.default_rng(0).permutation(X.shape[0])[:RECALL_ROWS]
    truth = search(Space.of(X), k, exact=True, rows=rows).indices
    quality = (
        f"recall {(truth[:, :, None] == found[rows, None]).any(axis=2).mean():.3f}"
        for found in (ours, theirs)
    )
    return {"job": f"{k} neighbours"} | row | dict(zip(("our quality", "peer's"), quality, strict=True))


def rows(arguments):
    for name in arguments.data:
        X = load(name)[0]
        for job in arguments.methods.split(","):
            row = (
                search_row(X, int(job), arguments.repeats)
                if job.isdigit()
                else layout_row(X, job, arguments.repeats)
            )
            yield {"data": name} | row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", default=["fashion50", "kang_ifnb", "hipc_flow", "fashion784"])
    parser.add_argument("--methods", default="umap,tsne,pacmap,15,90")
    parser.add_argument("--repeats", type=int, default=3)
    print_table(rows(parser.parse_args()))
