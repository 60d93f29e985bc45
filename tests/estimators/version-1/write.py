"""Wrote models.pickle.xz, when run with embedlens 0.1.0 (commit 2ec6645) on the path."""

import lzma
import pickle
from pathlib import Path

import numpy as np
import scipy.sparse
from scipy.spatial.distance import cdist

import embedlens as el


def cases():
    """name: (model, rows to fit, y, new rows)"""
    rng = np.random.default_rng(0)
    labels = np.arange(75) % 3
    X = (4 * rng.standard_normal((3, 6))[labels] + rng.standard_normal((75, 6))).round(1).astype(np.float32)
    X[1] = X[0]
    wide = np.tile(X, 17) + rng.integers(2, size=(75, 102)).astype(np.float32)
    words = (labels[:, None] * 20 + rng.integers(30, size=(75, 8))) * 5000
    entries = rng.integers(1, 9, words.size).astype(float), (np.repeat(np.arange(75), 8), words.ravel())
    sparse = scipy.sparse.csr_array(entries, shape=(75, 600_000))
    distances = cdist(X, X[:70]).astype(np.float32)
    models = {
        "umap": (el.UMAP(min_dist=0.3, random_state=5), X),
        "supervised": (el.UMAP(metric="cosine", n_components=3), X),
        "sgd": (el.UMAP(optimizer="sgd", init=X[:70, :2]), X),
        "densmap": (el.UMAP(densmap=True, metric="minkowski", metric_kwds={"p": 3}), X),
        "given graph": (el.UMAP(precomputed_knn=el.nearest_neighbors(X[:70], 14)), X),
        "precomputed": (el.UMAP(metric="precomputed"), distances),
        "sparse": (el.UMAP(metric="cosine"), sparse),
        "tsne": (el.TSNE(perplexity=(4, 8)), X),
        "balanced": (el.Balanced(perplexity=8), X),
        "pacmap cut": (el.PaCMAP(), wide),
        "pacmap sparse": (el.PaCMAP(distance="angular"), sparse),
        "localmap": (el.LocalMAP(), X),
        "neighbors": (el.KNeighborsTransformer(5, metric="correlation"), X),
        "neighbors sparse": (el.KNeighborsTransformer(5), sparse),
    }
    for name, (model, rows) in models.items():
        yield name, model.fit(rows[:70], labels[:70] if name == "supervised" else None), rows[70:]


if __name__ == "__main__":
    stored = {}
    for name, model, new in cases():
        values = {"transform": model.transform(new)}
        if name == "supervised":
            values["graph_"] = model.graph_  # read before pickling, so the pickle holds it
        pickled = pickle.dumps(model)
        for attribute in "embedding_", "graph_", "kl_divergence_", "seed_":
            if hasattr(model, attribute):
                values[attribute] = getattr(model, attribute)
        stored[name] = pickled, new, values
    stored["unfitted"] = pickle.dumps(el.TSNE(perplexity=7)), None, {"perplexity": 7}
    Path(__file__).with_name("models.pickle.xz").write_bytes(lzma.compress(pickle.dumps(stored)))
