"""An audit takes the representation that its layouts were made from."""

import anndata
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import embedlens as el
from embedlens import io
from embedlens.comparison.best_input import best_input
from embedlens.reference import ReferenceOptions, freeze


@pytest.fixture(scope="module")
def spaces():
    rng = np.random.default_rng(0)
    corrected = 4 * rng.normal(size=(3, 8))[np.arange(600) % 3] + rng.normal(size=(600, 8))
    pcs = corrected + 3 * rng.normal(size=(6, 8))[np.arange(600) // 100]
    return {"X_pca": pcs, "X_harmony": corrected, "protein": rng.normal(size=(600, 14))}


@pytest.fixture(scope="module")
def pictures(spaces):
    return {key: el.embed(spaces[key], n_epochs=100) for key in ("X_pca", "X_harmony")}


def cells(obsm, **slots):
    return anndata.AnnData(np.zeros((600, 60)), {"half": np.arange(600) % 2}, obsm=dict(obsm), **slots)


def audited(data, layouts, **options):
    options, notes, others = best_input(io.read(data), ReferenceOptions(**options), layouts)
    return freeze(io.read(data), options), " ".join(notes), others


@pytest.mark.parametrize("source", ["X_pca", "X_harmony"])
def test_the_input_is_found_and_named(spaces, pictures, source):
    data = cells(spaces | {"X_umap": pictures[source], "X_diffmap": np.tile(pictures[source], 3)})
    result = el.score(data, measures="overlap")
    assert_array_equal(result.reference.X, spaces[source])
    assert ("audited against the stored X_harmony" in " ".join(result.notes)) == (source == "X_harmony")


def test_the_users_choice_stays(spaces, pictures):
    reference, notes, _ = audited(cells(spaces), {"X_umap": pictures["X_harmony"]}, use_rep="X_pca")
    assert (reference.settings["use_rep"], notes) == ("X_pca", "")


def test_a_layout_of_another_input_is_not_blamed(spaces, pictures):
    layouts = {"X_before": pictures["X_pca"], "X_umap": pictures["X_harmony"]}
    reference, notes, others = audited(cells(spaces), layouts)
    assert (reference.settings["use_rep"], others) == ("X_harmony", ["X_before"])
    assert "--use-rep X_pca" in notes


def test_a_layouts_own_record_gives_columns_and_metric(spaces):
    layout = el.embed(spaces["X_pca"][:, 1:7], metric="cosine", n_epochs=100)
    record = {"params": {"use_rep": "X_pca", "dims": np.arange(1, 7), "metric": "cosine"}}
    reference, notes, _ = audited(cells(spaces, uns={"umap": record}), {"X_umap": layout})
    assert reference.summary.endswith(
        "cosine: columns 2 to 7 of the stored X_pca, which the stored umap used"
    )
    assert notes == ""


@pytest.mark.parametrize("n_pcs", [10, 50])
def test_the_number_of_pcs_is_found(n_pcs):
    pcs = freeze(io.read(el.datasets.PBMC3K)).X
    data = anndata.AnnData(np.zeros((len(pcs), 60)), obsm={"X_pca": pcs})
    assert audited(data, {"X_umap": el.embed(pcs[:, :n_pcs], n_epochs=200)})[0].X.shape[1] == n_pcs


def test_a_subset_is_audited_against_the_pcs_that_its_layout_saw():
    data = el.datasets.pbmc3k()[:400].copy()
    el.tl.umap(data, maxiter=50)
    reference, _, _ = audited(data, {"X_umap": data.obsm["X_umap"]}, subset="cell_type=B")
    assert_array_equal(reference.X, data[data.obs["cell_type"] == "B"].obsm["X_pca"])
