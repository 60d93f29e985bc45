import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from embedlens import io
from embedlens.io import matrices
from embedlens.io.matrices import StoredMatrix, dense


@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_matrix, scipy.sparse.csc_matrix])
@pytest.mark.parametrize("on_disk", [False, True])
def test_a_subset_of_a_subset_equals_anndatas(tmp_path, monkeypatch, layout, on_disk):
    monkeypatch.setattr(matrices, "_BLOCK_BYTES", 500)
    rng = np.random.default_rng(0)
    counts = rng.poisson(1, (60, 8)).astype("f4")
    adata = anndata.AnnData(layout(counts), layers={"twice": layout(2 * counts)})
    adata.obsm = {"X_pca": rng.random((60, 3)), "table": pd.DataFrame({"a": range(60)}, adata.obs_names)}
    adata.obsp["distances"] = layout(rng.random((60, 60)))
    adata.raw = adata.copy()
    adata.write_h5ad(tmp_path / "a.h5ad")
    first, second = rng.random(60) < 0.7, np.array([0, 1, 5, 20, 21, 30])
    data = io.take_cells(io.take_cells(io.read(tmp_path / "a.h5ad" if on_disk else adata), first), second)
    expected = adata[first][second]

    assert isinstance(data.X, StoredMatrix) == on_disk
    assert list(data.ids) == list(expected.obs_names)
    pairs = [(data.X, expected.X), (data.raw.X, expected.raw.X)]
    for slot in ("layers", "obsm", "obsp"):
        pairs += [(value, getattr(expected, slot)[key]) for key, value in getattr(data, slot).items()]
    assert len(pairs) == 6
    for ours, theirs in pairs:
        np.testing.assert_array_equal(dense(io.in_memory(ours)), dense(theirs))
    if on_disk and data.X.layout != "csc":
        np.testing.assert_array_equal(dense(data.X.rows([(0, 1), (2, 5)])), dense(expected.X)[[0, 2, 3, 4]])


@pytest.mark.parametrize("rows", [[], [2, 1], [1, 1], [-1], [4]])
def test_rows_must_ascend_within_the_cells(rows):
    with pytest.raises(ValueError, match="ascending"):
        io.take_cells(io.read(np.eye(4)), np.array(rows, int))
