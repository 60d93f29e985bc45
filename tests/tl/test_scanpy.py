"""With real scanpy on either side."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score, silhouette_score

import embedlens as el

pytestmark = pytest.mark.filterwarnings("ignore:::(scanpy|umap|matplotlib|numba|pynndescent).*")


@pytest.mark.filterwarnings("ignore:The argument use_rep is deprecated")  # by scanpy 1.13
@pytest.mark.parametrize(
    "options", [{}, {"n_neighbors": 8, "n_pcs": 5, "metric": "cosine"}, {"use_rep": "X"}]
)
def test_our_graph_is_scanpys(sc, adata, options):
    sc.pp.neighbors(theirs := adata.copy(), **options)
    el.tl.neighbors(adata, **options)
    for slot in "distances", "connectivities":
        assert_allclose(adata.obsp[slot].toarray(), theirs.obsp[slot].toarray(), atol=2e-3)
    expected = theirs.uns["neighbors"]["params"]
    assert all(adata.uns["neighbors"]["params"][key] == expected[key] for key in [*options, "method"])


def test_our_graph_feeds_scanpy(sc, adata, round_trip):
    el.tl.neighbors(adata)
    adata = round_trip(adata)
    sc.tl.leiden(adata, 0.1, flavor="igraph", n_iterations=2)
    assert adjusted_rand_score(adata.obs["type"], adata.obs["leiden"]) == 1
    sc.tl.umap(adata)
    assert silhouette_score(adata.obsm["X_umap"], adata.obs["type"]) > 0.5


def test_scanpys_graph_feeds_ours_whether_or_not_it_holds_the_cell(sc, adata):
    sc.pp.neighbors(without := adata.copy(), 10)
    sc.pp.neighbors(adata, transformer=el.KNeighborsTransformer(10))
    assert (without.obsp["distances"].nnz, adata.obsp["distances"].nnz) == (300 * 9, 300 * 11)
    assert abs(adata.obsp["connectivities"] - without.obsp["connectivities"]).max() < 1e-3
    for cells in without, adata:
        el.tl.umap(cells)
        graph = el.Neighbors.from_distances(cells.obsp["distances"])
        assert_array_equal(
            cells.obsm["X_umap"], el.embed(cells.obsm["X_pca"], neighbors=graph, n_neighbors=10)
        )


def test_scanpy_draws_our_layouts_and_scores(sc, adata):
    el.tl.compare(adata, ["umap", "pacmap"], seeds=1)
    el.tl.tsne(adata)
    drawings = {
        "X_umap": sc.pl.umap(adata, color="umap_overlap_15", sort_order=False, show=False),
        "X_tsne": sc.pl.tsne(adata, color="type", show=False),
        "X_pacmap": sc.pl.embedding(adata, "pacmap", color="pacmap_reliability_flag", show=False),
    }
    for key, axes in drawings.items():
        assert_array_equal(
            np.sort(axes.collections[0].get_offsets(), axis=0), np.sort(adata.obsm[key], axis=0)
        )
    plt.close("all")


def test_a_start_from_paga(sc, adata):
    el.tl.neighbors(adata, 120)
    with pytest.raises(el.InputError, match=r"sc\.pl\.paga"):
        el.tl.umap(adata, init_pos="paga")
    sc.tl.paga(adata, "type")
    sc.pl.paga(adata, plot=False)
    el.tl.umap(adata, init_pos="paga", maxiter=0)
    places = adata.uns["paga"]["pos"][adata.obs["type"].cat.codes]
    assert all(np.corrcoef(places[:, axis], adata.obsm["X_umap"][:, axis])[0, 1] > 0.99 for axis in (0, 1))
