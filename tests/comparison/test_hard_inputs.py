import numpy as np
import pytest
import scipy.sparse

import embedlens as el
from embedlens.comparison.limits import MIN_CELLS

QUICK = ["pca", *(el.recipes.recipe(name, n_epochs=20) for name in ("tsne", "umap", "pacmap"))]


def noise(n, columns):
    return np.random.default_rng(n).normal(size=(n, columns))


def assert_usable(result, n):
    for layout in result.layouts.values():
        assert layout.shape == (n, 2)
        assert np.isfinite(layout).all()
    assert len(result.cells) == n
    assert np.isfinite(result.scores.query("measure == 'overlap'")["value"]).all()
    assert not result.verdicts["sentence"].str.contains(r"\bnan\b").any()


@pytest.mark.parametrize("n", range(1, 41))
def test_every_small_size(n, tmp_path):
    if n < MIN_CELLS:
        with pytest.raises(el.InputError, match=f"at least {MIN_CELLS}"):
            el.compare(noise(n, 5))
        return
    result = el.compare(noise(n, 5), QUICK, labels=np.arange(n) % 2, seeds=1)
    assert_usable(result, n)
    assert result.record.layouts["umap"].settings["n_neighbors"] <= n
    if n in (MIN_CELLS, 17):
        assert_usable(el.load(result.save(tmp_path / "out")), n)


@pytest.mark.parametrize(
    "X",
    [
        noise(8, 300),
        noise(68, 249),
        noise(60, 1),
        np.vstack([noise(80, 5), np.full(5, 1e6)]),
        noise(500, 10) + 100 * np.repeat(noise(50, 10), 10, axis=0),
        scipy.sparse.csr_matrix(noise(200, 12) > 1),
    ],
    ids=["8x300", "68x249", "one column", "outlier", "50 clusters", "ties"],
)
def test_odd_shapes(X, tmp_path):
    result = el.compare(X, QUICK, seeds=2)
    assert_usable(el.load(result.save(tmp_path / "out")), X.shape[0])


@pytest.mark.parametrize(
    "rows", [np.r_[np.zeros(100, int), 1:50], np.arange(200) % 4, np.arange(40) % 2], ids=["100x", "4", "2"]
)
def test_copies_land_together_and_are_counted(rows, tmp_path):
    X = noise(50, 2)[rows]
    result = el.compare(X, QUICK, layouts={"itself": X}, seeds=1)
    assert_usable(result, len(X))
    _, first, inverse = np.unique(rows, return_index=True, return_inverse=True)
    for layout in result.layouts.values():
        assert np.array_equal(layout, layout[first][inverse])
    assert result.record.graph.n_copies == len(X) - len(first)
    assert any(f": {len(X) - len(first)}." in note for note in result.notes)
    assert (result.summary.loc[["overlap", "trustworthiness", "continuity"], "itself"] == 1).all()
    result.save(tmp_path / "out")


@pytest.mark.parametrize(
    "change",
    [lambda X: X + 1e6, lambda X: X * 1e-12, lambda X: X * 1e12, np.asfortranarray, np.float16, np.int64],
)
def test_units_and_types_change_no_conclusion(blobs, change):
    X = change(blobs[0] * 10)
    before = X.copy()
    result = el.compare(X, ["pca", "umap"], labels=blobs[1], seeds=1)
    assert np.array_equal(X, before)
    assert X.flags.writeable
    assert (result.summary.loc[("knn_accuracy", 15)] > 0.97).all()
    assert result.summary.loc[("overlap", 15), "umap"] > 0.55


def test_a_zero_row_under_cosine_keeps_its_place(blobs):
    X = blobs[0].copy()
    X[7] = 0
    result = el.compare(X, QUICK, metric="cosine", seeds=1)
    assert_usable(result, 150)
    assert any("all zero" in note and "'7'" in note for note in result.notes)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.ones((30, 3)), "same values"),
        (np.where(np.eye(30, 3, -4), np.nan, 1), "3 NaN"),
        (np.ones((0, 3)), ""),
    ],
)
def test_unusable_data_gets_one_error(X, message):
    with pytest.raises(el.InputError, match=message or "no cells|0 cells|empty"):
        el.compare(X)
