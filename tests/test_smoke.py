"""Each main job once, end to end. CI also runs this file at other versions and for another CPU."""

import pickle

import numpy as np
import pytest

import embedlens as el


def test_counts_to_a_report_that_replays(tmp_path):
    result = el.compare(el.datasets.PBMC3K, labels="cell_type", color="CD14", seeds=1)
    accuracy = result.summary.loc[("knn_accuracy", 15)]
    assert (accuracy.drop("pca") > 0.9).all()
    assert result.check("B", "NK").gap.verdict == "separate"
    folder = result.save(tmp_path / "out", figures="png")
    assert "2,700" in (folder / "report.html").read_text(encoding="utf-8")
    assert el.replay(folder).matches


@pytest.mark.parametrize("method", ["umap", "tsne", "pacmap", "balanced"])
def test_large_input_is_laid_out_alike_by_embed_and_compare(method):
    """From 10,000 cells the search is approximate, and schedules and t-SNE's field change."""
    rng = np.random.default_rng(0)
    labels = rng.integers(8, size=12_000)
    X = (2 * rng.normal(size=(8, 50))[labels] + rng.normal(size=(12_000, 50))).astype(np.float32)
    result = el.compare(X, method, labels=labels, seeds=1, measures="knn_accuracy")
    assert np.array_equal(result.layouts[method], el.embed(X, method))
    assert (result.scores["value"] > 0.99).all()


def test_a_pickled_estimator_places_new_rows(blobs):
    X, labels = blobs
    model = pickle.loads(pickle.dumps(el.UMAP(random_state=0).fit(X[::2])))
    distances = np.linalg.norm(model.transform(X[1::2])[:, None] - model.embedding_, axis=2)
    assert np.array_equal(labels[::2][distances.argmin(axis=1)], labels[1::2])
