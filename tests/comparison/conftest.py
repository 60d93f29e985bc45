import numpy as np
import pytest


@pytest.fixture(scope="session")
def blobs():
    """(150 × 8 values, labels) of three separate groups."""
    X = np.random.default_rng(0).normal(size=(150, 8)) + np.repeat(np.eye(3, 8) * 10, 50, axis=0)
    X.flags.writeable = False
    return X, np.repeat(["a", "b", "c"], 50)
