"""Each method's original, which sets the quality to match, and its fastest peers, which set the time."""

import numpy as np

import embedlens as el
from embedlens.numerics.threads import available_cores


def umap_learn(X, seed=0, **settings):
    import umap

    return umap.UMAP(**settings).fit_transform(X)  # unseeded: a seed would hold it to one thread


def open_tsne(X, seed=0):
    import openTSNE

    return np.asarray(openTSNE.TSNE(n_jobs=available_cores(), random_state=seed).fit(X))


def pacmap(X, seed=None, kind="PaCMAP"):
    import pacmap

    return getattr(pacmap, kind)(random_state=seed).fit_transform(X)


def trimap(X, seed=0):
    import trimap

    return trimap.TRIMAP().fit_transform(X)


def manifolds(X, kind, **settings):
    import manifolds_rs

    return getattr(manifolds_rs, kind)(ann="ivf", **settings).fit_transform(X)


ORIGINALS = {
    "umap": umap_learn,
    "tsne": open_tsne,
    "pacmap": pacmap,
    "localmap": lambda X, seed=None: pacmap(X, seed, "LocalMAP"),
    "densmap": lambda X, seed=0: umap_learn(X, densmap=True),
    "trimap": trimap,
}

FASTEST = {
    "umap": {
        "umap-learn, fast mode": lambda X: umap_learn(X, compatibility_layout=False),
        "manifolds-rs": lambda X: manifolds(X, "UMAP", min_dist=0.1, n_epochs=200),
    },
    "tsne": {"manifolds-rs": lambda X: manifolds(X, "TSNE", approx="fft_3k", n_epochs=750)},
    "pacmap": {"pacmap": pacmap},
    "balanced": {"our t-SNE": lambda X: el.embed(X, "tsne")},
    "localmap": {"pacmap": ORIGINALS["localmap"]},
    "densmap": {"umap-learn": ORIGINALS["densmap"]},
    "trimap": {"trimap": trimap},
}


def rinnd_search(X, k):
    import rinnd

    return rinnd.RINND(X, n_neighbors=k, graph_only=True).neighbor_graph[0]


def ivf_search(X, k):
    import manifolds_rs

    return manifolds_rs.knn_graph(X, k, ann="ivf")[0]


SEARCHES = {"rinnd": rinnd_search, "manifolds-rs": ivf_search}
