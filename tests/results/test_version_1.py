"""If version-1/ stops loading, the stored format has changed. Never write it again."""

from pathlib import Path

import numpy as np

import embedlens as el

STORED = Path(__file__).with_name("version-1")


def test_version_1_still_loads_and_draws(tmp_path):
    result = el.load(STORED)
    assert list(result.reference.ids) == ["=1+1", "细胞 β", "007", "d", "e", "f"]
    assert result.layouts["mine"].tolist() == [[0, 0], [1, 0], [0, 2], [9, 9], [9, 8], [7, 9]]
    assert result.all_layouts["umap"].shape == (2, 6, 2)
    assert result.summary.loc[("overlap", 2), "mine"] == 1
    assert list(result.cells["kind"]) == list("aaabbb")
    again = el.load(result.save(tmp_path / "again"))
    assert np.array_equal(again.reference.pca.loadings, result.reference.pca.loadings)
