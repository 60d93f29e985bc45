import numpy as np
import pytest

from benchmarks.planted import Scene


@pytest.fixture(scope="session")
def blobs():
    """Four far-apart clusters in 10 dimensions whose first two axes are a faithful layout."""
    rng = np.random.default_rng(0)
    codes = rng.permutation(np.repeat(np.arange(4), [400, 300, 200, 120]))
    X = rng.standard_normal((len(codes), 10)) * np.r_[1, 1, np.full(8, 0.3)]
    X[:, :2] += np.array([[0, 0], [14, 0], [0, 14], [14, 14]])[codes]
    return Scene(X.astype(np.float32), np.array(list("ABCD"))[codes])
