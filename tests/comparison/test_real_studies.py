"""Several samples, subsets and integration, through every stage that must know of them."""

import anndata
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import embedlens as el
from embedlens.cli.app import app

QUICK = {"methods": "pca", "measures": "overlap"}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """Two files of 300 real cells each. In the second, a tenth of the genes is doubled."""
    folder, cells = tmp_path_factory.mktemp("samples"), el.datasets.pbmc3k()
    treated = cells[300:600].copy()
    treated.X = treated.X.multiply(np.where(np.arange(cells.n_vars) % 10, 1, 2)).tocsr().astype(np.float32)
    cells[:300].copy().write_h5ad(folder / "ctrl.h5ad")
    treated.write_h5ad(folder / "treated.h5ad")
    return [folder / "ctrl.h5ad", folder / "treated.h5ad"]


def test_samples_are_joined_integrated_recorded_and_replayed(samples, tmp_path):
    result = el.compare(
        samples, ["pca", "umap"], batch="sample", integrate="harmony", labels="cell_type", seeds=1
    )
    assert result.cells["sample"].value_counts().to_dict() == {"ctrl": 300, "treated": 300}
    assert "harmony" in result.methods_paragraph.lower()
    table = result.integration.set_index("group")
    assert table.loc["CD4 T", "mixing_after"] > table.loc["CD4 T", "mixing_before"]
    outcome = el.replay(result.save(tmp_path / "out"))
    assert outcome.matches, str(outcome)
    assert "gives the recorded reference" in str(outcome)


def test_a_subset_by_outside_annotations_is_resumed_and_replayed_as_chosen(samples, tmp_path):
    ids = anndata.read_h5ad(samples[0]).obs_names

    def compare(sites, **more):
        metadata = pd.DataFrame({"site": sites}, ids)
        return el.compare(
            samples[0], metadata=metadata, exclude="site=b", resume=tmp_path / "stages", **QUICK, **more
        )

    assert list(compare(np.repeat(["a", "b"], [200, 100])).cells.index) == list(ids[:200])
    changed = compare(np.repeat(["b", "a"], [200, 100]))
    assert list(changed.cells.index) == list(ids[200:])
    assert list(changed.cells["site"].cat.categories) == ["a"]
    assert el.replay(changed.save(tmp_path / "out")).matches


@pytest.mark.parametrize("of_all_cells", [True, False])
def test_an_outside_layout_may_place_all_cells_or_the_chosen_ones(samples, of_all_cells):
    chosen = (anndata.read_h5ad(samples[0]).obs["cell_type"] == "CD4 T").to_numpy()
    Y = np.random.default_rng(0).normal(size=(300, 2))
    result = el.score(
        samples[0], {"mine": Y if of_all_cells else Y[chosen]}, subset="cell_type=CD4 T", measures="overlap"
    )
    assert np.array_equal(result.layouts["mine"], Y[chosen])


def test_embed_leaves_the_other_cells_of_an_annotated_copy_unplaced(samples, tmp_path):
    arguments = ["embed", samples[0], "--subset", "cell_type=B,NK", "--out", tmp_path / "copy.h5ad"]
    assert CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).exit_code == 0
    copy = anndata.read_h5ad(tmp_path / "copy.h5ad")
    assert np.array_equal(np.isfinite(copy.obsm["X_umap"][:, 0]), copy.obs["cell_type"].isin(["B", "NK"]))


def test_a_loaded_result_takes_genes_from_its_input_while_that_is_unchanged(samples, tmp_path):
    cells = anndata.read_h5ad(samples[0])
    cells.write_h5ad(tmp_path / "cells.h5ad")
    result = el.compare(tmp_path / "cells.h5ad", labels="cell_type", **QUICK)
    folder = result.save(tmp_path / "out")
    assert el.load(folder).check("B", "CD4 T").markers == result.check("B", "CD4 T").markers != ()
    cells.X = cells.X[::-1]
    cells.write_h5ad(tmp_path / "cells.h5ad")
    with pytest.raises(el.InputError, match="not at hand"):
        el.load(folder).expression("CD79A")
    pd.testing.assert_frame_equal(el.load(folder, samples[0]).expression("CD79A"), result.expression("CD79A"))


def test_without_its_genes_a_replay_says_what_it_could_not_compare(samples, tmp_path):
    folder = el.compare(anndata.read_h5ad(samples[0]), ["pca", "umap"], seeds=1).save(tmp_path / "out")
    outcome = el.replay(folder)
    assert outcome.matches, str(outcome)
    assert "were not compared" in str(outcome)


def test_an_audit_has_a_yardstick_that_is_not_among_its_layouts(blobs):
    X = blobs[0]
    result = el.score(X, {"mine": X[:, 3:5]})
    assert list(result.layouts) == ["mine"]
    usual = result.yardstick.query("measure == 'overlap' and k == 15").set_index("method")["value"]
    assert usual["umap"] == pytest.approx(el.measures.overlap(X, el.embed(X, "umap")))


def test_trajectory_methods_join_the_defaults_for_a_continuum_only(blobs):
    rng = np.random.default_rng(0)
    line = np.outer(rng.uniform(0, 40, 600), np.ones(10)) + rng.normal(size=(600, 10))
    assert {"phate", "forceatlas2"} <= set(el.compare(line, seeds=1, measures="overlap").layouts)
    assert tuple(el.compare(blobs[0], seeds=1, measures="overlap").layouts) == el.recipes.DEFAULT_METHODS
