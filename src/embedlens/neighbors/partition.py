"""The former names of `ivf`."""

from types import SimpleNamespace
from typing import Any

from embedlens.neighbors.ivf import inverted_lists
from embedlens.neighbors.ivf import list_count as region_count

__all__ = ["partition", "region_count"]


def partition(points: Any, n_regions: int) -> Any:
    lists = inverted_lists(points, n_regions)
    return SimpleNamespace(**lists._asdict(), region_of=lists.list_of)
