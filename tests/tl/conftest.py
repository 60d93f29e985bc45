import warnings

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from sklearn.datasets import make_blobs


@pytest.fixture(scope="session")
def sc():
    import matplotlib

    matplotlib.use("agg")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import scanpy
    return scanpy


@pytest.fixture
def adata():
    """300 cells of three types, with 60 genes and a stored PCA of 20."""
    pcs, types = make_blobs(300, 20, centers=3, random_state=0)
    genes = pcs @ np.random.default_rng(0).standard_normal((20, 60))
    obs = pd.DataFrame({"type": pd.Categorical.from_codes(types, list("abc"))}).rename(index=str)
    return AnnData(genes.astype(np.float32), obs, obsm={"X_pca": pcs.astype(np.float32)})


@pytest.fixture
def round_trip(tmp_path):
    import anndata

    def write_and_read(adata):
        with anndata.settings.override(allow_write_nullable_strings=True):  # pandas 3's cell names
            adata.write_h5ad(tmp_path / "cells.h5ad")
        return anndata.read_h5ad(tmp_path / "cells.h5ad")

    return write_and_read
