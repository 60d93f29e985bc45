import pytest

from embedlens import datasets


@pytest.fixture(scope="session")
def pbmc():
    """Counts of 900 cells. Copy it before changing it."""
    return datasets.pbmc3k()[:900].copy()
