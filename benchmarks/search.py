"""The neighbour search: its parts against the libraries', its recall, and UMAP of sentence vectors.

python -m benchmarks.search libraries [DATA...]
python -m benchmarks.search recall [DATA...]
python -m benchmarks.search topics [--repeats 3] [--peer NAME] [DATA...]
python -m benchmarks.search topic-quality [--seeds 3] [--cache DIR] [DATA...]

DATA is a name, or the path of an .npz file such as the one that `benchmarks.wordnet` writes.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy.cluster.vq import kmeans2, vq
from scipy.sparse.csgraph import connected_components

import embedlens as el
from benchmarks import data, peers
from benchmarks.harness import print_table, race
from benchmarks.layouts import time_all
from embedlens.measures import ScoringOptions, score_layouts
from embedlens.neighbors import ivf, search
from embedlens.neighbors.codes import encode
from embedlens.neighbors.panels import nearest_centres
from embedlens.numerics.space import Space
from embedlens.numerics.threads import parallel_map, thread_count, use_threads

AS_BERTOPIC = {"metric": "cosine", "n_components": 5, "min_dist": 0.0}
TOPIC_PEERS = {
    "umap-learn, fast mode": lambda X: peers.umap_learn(X, compatibility_layout=False, **AS_BERTOPIC),
    "manifolds-rs": lambda X: peers.manifolds(X, "UMAP", n_epochs=200, **AS_BERTOPIC),
}
SENTENCE_COLUMNS = 384
SAMPLE = 3000


def load(name):
    if not name.endswith(".npz"):
        return data.load(name)
    with np.load(name) as arrays:
        return arrays["X"].astype(np.float32), arrays.get("labels")


def libraries(name, arguments):
    """Each library gets the same sample, start and number of rounds as our own code."""
    from sklearn.cluster import KMeans

    points = Space.of(load(name)[0]).fast
    count, graph = ivf.list_count(len(points)), el.nearest_neighbors(points)
    sample = points[np.random.default_rng(0).choice(len(points), count * ivf.TRAINING_ROWS, replace=False)]
    start, rounds, pool = sample[:count], ivf.TRAINING_ROUNDS, ThreadPoolExecutor(thread_count())

    def our_kmeans():
        with use_threads():
            codes = encode(points) if points.shape[1] >= 64 else None
            return nearest_centres(points if codes is None else codes, ivf.kmeans(points, count, codes))

    jobs = {
        "connected components": {
            "ours": graph.components,
            "SciPy": lambda: connected_components(graph.to_sparse(), directed=False),
        },
        "k-means and assignment": {
            "ours": our_kmeans,
            "scikit-learn": lambda: KMeans(count, init=start, max_iter=rounds).fit(sample).predict(points),
            "SciPy": lambda: vq(points, kmeans2(sample, start, rounds, minit="matrix")[0]),
        },
        "1,000 hand-outs of 8 tiles": {
            "ours": lambda: [parallel_map(np.sort, points[:8]) for _ in range(1000)],
            "concurrent.futures": lambda: [list(pool.map(np.sort, points[:8])) for _ in range(1000)],
        },
    }
    for job, entrants in jobs.items():
        seconds = {side: timing.seconds for side, timing in race(entrants, arguments.repeats).items()}
        ours, library = seconds.pop("ours"), min(seconds, key=lambda side: seconds[side])
        times = {"ours, s": ours, "fastest library": library, "its s": seconds[library]}
        yield {"job": job} | times | {"ratio": f"{seconds[library] / ours:.1f}×"}


def recall(name, arguments):
    X = load(name)[0]
    space = Space.of(X, "cosine" if X.shape[1] == SENTENCE_COLUMNS else "euclidean")
    rows = np.random.default_rng(0).permutation(len(X))[:1000]
    truth = search(space, 15, exact=True, rows=rows).indices
    entrants = {"scores": partial(search, space, 15), "a layout": partial(search, space, 15, for_layout=True)}
    for purpose, (seconds, found) in race(entrants, arguments.repeats).items():
        on_others = (truth[:, :, None] == found.indices[rows, None]).any(axis=2).mean()
        yield {"for": purpose, "s": seconds, "recall recorded": found.recall, "on other rows": on_others}


def topics(name, arguments):
    rivals = {peer: run for peer, run in TOPIC_PEERS.items() if arguments.peer in peer}
    yield time_all(el.UMAP(**AS_BERTOPIC).fit_transform, rivals, load(name)[0], arguments.repeats)[0]


def topic_quality(name, arguments):
    X, labels = load(name)

    def original(seed):
        path = arguments.cache and arguments.cache / f"{Path(name).stem}-topics-{seed}.npy"
        if path and not path.exists():
            np.save(path, peers.umap_learn(X, **AS_BERTOPIC))
        return np.load(path) if path else peers.umap_learn(X, **AS_BERTOPIC)

    seeds = range(arguments.seeds)
    layouts = {
        "ours": np.array([el.embed(X, "umap", rng=seed, **AS_BERTOPIC) for seed in seeds]),
        "umap-learn": np.array([original(seed) for seed in seeds]),
    }
    measures = "overlap", "trustworthiness", "knn_accuracy", "triplet_accuracy", "geodesic_correlation"
    options = ScoringOptions(k=(15,), measures=measures, sample=SAMPLE)
    table = score_layouts(Space.of(X, "cosine"), layouts, labels=labels, options=options).table
    for side, scores in table.pivot_table("value", "layout", "measure").iterrows():
        yield {"layout": side} | scores.to_dict()


JOBS = {"libraries": libraries, "recall": recall, "topics": topics, "topic-quality": topic_quality}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("data", nargs="*", default=["banking77"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peer", default="", help="only the peers whose name holds this text")
    parser.add_argument("--cache", type=Path, help="a folder that keeps umap-learn's layouts")
    arguments = parser.parse_intermixed_args()
    job = JOBS[arguments.job]
    print_table({"data": Path(name).stem} | row for name in arguments.data for row in job(name, arguments))
