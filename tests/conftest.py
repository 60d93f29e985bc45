import os
from pathlib import Path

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
