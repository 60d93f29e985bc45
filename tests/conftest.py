import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets and sample files."""
    folder = os.environ.get("EMBEDLENS_DATA")
    if not folder or not Path(folder).is_dir():
        stop = pytest.fail if os.environ.get("EMBEDLENS_REQUIRE_DATA") else pytest.skip
        stop("EMBEDLENS_DATA does not name the folder of public data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def blobs():
    """(150 × 8 values, labels) of three separate groups."""
    X = np.random.default_rng(0).normal(size=(150, 8)) + np.repeat(np.eye(3, 8) * 10, 50, axis=0)
    X.flags.writeable = False
    return X, np.repeat(["a", "b", "c"], 50)
