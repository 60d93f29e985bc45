import numpy as np
import pytest
import scipy.sparse
from sklearn.datasets import make_blobs

import embedlens as el

QUICK = {
    "UMAP": {"n_epochs": 60},
    "TSNE": {"max_iter": 90, "early_exaggeration_iter": 30, "perplexity": 10},
    "Balanced": {"max_iter": 90, "early_exaggeration_iter": 30, "perplexity": 10},
    "PaCMAP": {"num_iters": (20, 20, 40)},
    "LocalMAP": {"num_iters": (20, 20, 40)},
}


@pytest.fixture(params=QUICK)
def make(request):
    """Builds each layout estimator in turn, with few epochs. `metric` goes by its own name."""

    def build(**params):
        if request.param in ("PaCMAP", "LocalMAP") and "metric" in params:
            params["distance"] = params.pop("metric")
        return getattr(el, request.param)(**QUICK[request.param] | params)

    return build


@pytest.fixture(scope="session")
def blobs():
    X, labels = make_blobs(400, 12, centers=4, random_state=0)
    X.flags.writeable = False
    return X, labels


@pytest.fixture(scope="session")
def wide():
    """400 documents on four topics, among 300,000 words: 1 GB if it were made dense."""
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=400)
    words = (labels[:, None] * 150 + rng.integers(200, size=(400, 60))) * 400
    entries = rng.random(words.size), (np.repeat(np.arange(400), 60), words.ravel())
    return scipy.sparse.csr_array(entries, shape=(400, 300_000)), labels
