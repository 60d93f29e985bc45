import anndata
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.manifold import trustworthiness
from sklearn.neighbors import kneighbors_graph

import embedlens as el
from embedlens.comparison import request


def value(result, layout, measure, k=15):
    return result.summary.loc[(measure, k), layout]


@pytest.fixture(scope="module")
def result(blobs):
    return el.compare(blobs[0], labels=blobs[1])


def test_the_defaults_give_three_seeds_of_each_random_method(result, blobs):
    assert tuple(result.layouts) == el.recipes.DEFAULT_METHODS
    assert result.all_layouts["pca"].shape == (1, 150, 2)
    assert result.record.layouts["tsne"].seeds == (0, 1, 2)
    assert not np.array_equal(*result.all_layouts["tsne"][:2])
    assert np.array_equal(result.reference.X, blobs[0])
    assert (request.seed_count(100_000), request.seed_count(100_001)) == (3, 1)


def test_scores_and_cells_belong_to_their_layout_and_seed(result, blobs):
    rows = result.scores.query("layout == 'umap' and measure == 'trustworthiness' and k == 15")
    expected = [trustworthiness(blobs[0], Y, n_neighbors=15) for Y in result.all_layouts["umap"]]
    assert list(rows["seed"]) == [0, 1, 2]
    assert np.allclose(rows["value"], expected, atol=1e-6)
    assert result.cells["umap_trustworthiness_15"].mean() == pytest.approx(expected[0], abs=1e-6)


def test_the_result_shows_itself(result):
    assert result.verdicts["headline"][0] in repr(result)
    assert "<iframe" in result._repr_html_()
    assert "150" in result.methods_paragraph
    assert "150" in result.caption
    assert len(result.plot().axes) >= 4
    assert result.check("a", "b").gap.verdict == "separate"


def test_a_layout_depends_on_its_seed_alone(result, blobs):
    alone = el.compare(blobs[0], "umap", labels=blobs[1], seeds=1, rng=1)
    assert np.array_equal(alone.layouts["umap"], result.all_layouts["umap"][1])
    assert np.array_equal(alone.layouts["umap"], el.embed(blobs[0], "umap", rng=1))
    among_others = result.scores.query("layout == 'umap' and seed == 1").reset_index(drop=True)
    pd.testing.assert_frame_equal(alone.scores, among_others, check_exact=True)


def test_nothing_depends_on_the_number_of_threads():
    X = np.random.default_rng(1).normal(size=(1100, 120))
    methods = [el.recipes.recipe(name, n_epochs=30) for name in ("tsne", "umap", "pacmap")]
    first, *others = (el.compare(X, ["pca", *methods], seeds=2, n_jobs=n_jobs) for n_jobs in (1, 2, 3))
    for other in others:
        for table in ("cells", "scores", "verdicts", "findings"):
            pd.testing.assert_frame_equal(getattr(first, table), getattr(other, table), check_exact=True)


def test_recipes_take_the_names_they_are_given(blobs):
    tight = el.recipes.recipe("umap", min_dist=0.0)
    result = el.compare(blobs[0], {"usual": "umap", "tight": tight}, seeds=1)
    assert [layout.settings["min_dist"] for layout in result.record.layouts.values()] == [0.1, 0.0]


def test_two_seeds_of_one_method_are_too_close_to_call():
    X = el.compare(el.datasets.PBMC3K, "pca", measures="overlap").reference.X
    result = el.compare(X, "umap", layouts={"again": el.embed(X, "umap", rng=9)})
    assert result.verdicts["leader"].isna().all()
    assert not result.record.layouts["again"].verified
    assert result.verdicts["sentence"].str.contains("not verified").all()


def test_a_stored_layout_is_audited_against_the_representation_that_made_it():
    rng = np.random.default_rng(0)
    corrected = rng.normal(size=(200, 2))
    cells = anndata.AnnData(rng.normal(size=(200, 30)))
    cells.obsm.update(X_pca=rng.normal(size=(200, 10)), X_harmony=np.tile(corrected, 3), X_umap=corrected)
    cells.uns["neighbors"] = {"params": {"use_rep": "X_harmony", "metric": "euclidean"}}
    result = el.score(cells, {"noise": rng.normal(size=(200, 2))})
    assert list(result.layouts) == ["X_umap", "noise"]
    assert "X_harmony" in result.reference.summary
    assert value(result, "X_umap", "overlap") == 1
    assert list(el.score(cells, {"mine": "umap"}, measures="overlap").layouts) == ["mine"]


def test_scoring_against_the_features_shows_what_pca_lost(blobs):
    X = blobs[0]
    result = el.compare(X, "pca", pcs=4, score_against="features")
    loss = result.pca_loss.query("measure == 'trustworthiness' and k == 15")["value"].item()
    assert loss == pytest.approx(trustworthiness(X, result.reference.X, n_neighbors=15), abs=1e-6)
    expected = trustworthiness(X, result.layouts["pca"], n_neighbors=15)
    assert value(result, "pca", "trustworthiness") == pytest.approx(expected, abs=1e-6)
    assert set(result.scores["reference"]) == {"the 8 features before PCA"}
    assert set(result.scores["layout"]) == {"pca"}
    assert el.compare(X, "pca", score_against="features").pca_loss is None


def test_a_list_of_pairs_is_scored_as_given(blobs):
    X, pairs = blobs[0], np.c_[np.arange(40), np.arange(40) * 3 + 1]
    result = el.compare(X, "pca", pairs=pairs, measures="pearson")
    distances = [cdist(Y, Y)[tuple(pairs.T)] for Y in (X, result.layouts["pca"])]
    assert result.scores["value"].item() == pytest.approx(np.corrcoef(distances)[0, 1], abs=1e-6)


@pytest.mark.parametrize("form", ["dense", "sparse", "neighbors", "anndata"])
def test_a_graph_alone_is_laid_out_and_scored(blobs, form, tmp_path):
    X, labels = blobs
    graph = kneighbors_graph(X, 90, mode="distance")
    data = {
        "dense": cdist(X, X),
        "sparse": graph,
        "neighbors": el.nearest_neighbors(X, 90),
        "anndata": anndata.AnnData(obs=pd.DataFrame(index=map(str, range(150))), obsp={"distances": graph}),
    }[form]
    result = el.compare(data, metric="precomputed", labels=labels, seeds=1)
    assert "pca" not in result.layouts
    for name, layout in result.record.layouts.items():
        assert layout.settings["init"] == ("metacells" if name == "balanced" else "spectral")
        assert value(result, name, "overlap") == pytest.approx(el.measures.overlap(X, result.layouts[name]))
        assert value(result, name, "knn_accuracy") > 0.95
    assert "needs features" in result.record.scores.left_out["triplet_accuracy"]
    assert el.replay(result.save(tmp_path / "out"), data).matches


def test_methods_that_a_narrow_graph_cannot_serve_are_named(blobs):
    graph = el.nearest_neighbors(blobs[0], 14)
    result = el.compare(graph, metric="precomputed", seeds=1)
    assert "umap" in result.layouts
    assert any("tsne needs 90 neighbours" in note for note in result.notes)
    for method, message in [("tsne", "the graph has 14"), ("pca", "needs features")]:
        with pytest.raises(el.InputError, match=message):
            el.compare(graph, method, metric="precomputed")


def test_an_interrupted_run_resumes_with_the_same_bits(blobs, tmp_path):
    X = np.vstack([blobs[0], blobs[0][:9]])
    counted = set()

    def stop_at_pacmap(stage, done, total):
        if stage == "Laying out pacmap":
            raise KeyboardInterrupt

    def watch(stage, done, total):
        counted.update([stage] * (0 < done < total))

    options = {"methods": ["umap", "pacmap"], "seeds": 1}
    with pytest.raises(KeyboardInterrupt):
        el.compare(X, resume=tmp_path, progress=stop_at_pacmap, **options)
    resumed = el.compare(X, resume=tmp_path, progress=watch, **options)
    assert "Laying out pacmap" in counted
    assert not counted & {"Finding neighbours", "Laying out umap"}
    for result in (resumed, el.compare(X, resume=tmp_path, **options)):
        pd.testing.assert_frame_equal(result.cells, el.compare(X, **options).cells, check_exact=True)


def test_ctrl_c_also_stops_the_seeds_that_run_beside_it(blobs):
    reached = []

    def interrupt(stage, done, total):
        if stage.startswith("Laying out"):
            reached.append(done)
            if len(reached) == 50:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        el.compare(blobs[0], el.recipes.recipe("umap", n_epochs=10**6), n_jobs=3, progress=interrupt)
    assert max(reached) < 100


def test_stages_of_other_data_or_settings_are_not_resumed(blobs, tmp_path):
    path, stages = tmp_path / "cells.npy", tmp_path / "stages"
    for X, change in [(blobs[0], {}), (blobs[0][::-1], {}), (blobs[0][::-1], {"k": 5, "rng": 4})]:
        np.save(path, X)
        resumed, fresh = (el.compare(path, "umap", seeds=1, resume=each, **change) for each in (stages, None))
        pd.testing.assert_frame_equal(resumed.cells, fresh.cells, check_exact=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"methods": ["umapp"]}, "Did you mean 'umap'"),
        ({"methods": ["umap", "UMAP"]}, "Two layouts are called 'umap'"),
        ({"methods": []}, "no layout to score"),
        ({"methods": el.recipes.recipe("umap", n_components=3)}, "2-D"),
        ({"layouts": {"umap": np.eye(150, 2)}}, "Two layouts"),
        ({"layouts": np.eye(150, 2)}, "must be a dict"),
        ({"layouts": {"mine": np.eye(149, 2)}}, "149"),
        ({"layouts": {"mine": np.full((150, 2), np.nan)}}, "NaN"),
        ({"pc": 3}, "Did you mean 'pcs'"),
        ({"seeds": 0}, "number of seeds"),
        ({"k": 0}, "k must be"),
        ({"rng": -1}, "seed must be"),
        ({"pairs": "within"}, "need labels"),
        ({"check": ["a"]}, "pairs of groups"),
        ({"check": ["a", "b"]}, "no labels"),
        ({"metric": "precomputed"}, "must be square"),
        ({"metric": "precomputed", "pcs": 5}, "Preprocessing needs features"),
    ],
)
def test_bad_requests_are_refused_before_any_layout(blobs, arguments, message):
    def progress(stage, done, total):
        assert not stage.startswith("Laying out")

    with pytest.raises(el.InputError, match=message):
        el.compare(np.abs(blobs[0]), progress=progress, **arguments)


def test_a_job_that_cannot_fit_is_refused_before_the_reference(monkeypatch):
    monkeypatch.setattr("embedlens.numerics.memory.available_memory", lambda: 10**8)
    with pytest.raises(el.InputError, match=r"comparison of 100,000 cells needs about 0\.\d\d GB"):
        el.compare(np.zeros((100_000, 2)))


def test_a_clump_that_holds_a_few_of_another_groups_cells_is_not_said_to_overlap_it():
    result = el.compare(el.datasets.PBMC3K, "tsne", labels="cell_type", seeds=1, measures="overlap")
    drawn = result.check("Dendritic", "CD14 Monocytes").layouts["drawn"].item()
    assert drawn in ("side by side", "apart")
