import numpy as np
import pytest

import embedlens as el
from benchmarks import planted

METHODS = ("tsne", "umap", "pacmap")


@pytest.fixture(scope="module")
def blood(shared):
    with np.load(shared / "data" / "zhengmix8eq.npz") as arrays:
        return planted.Scene(np.float32(arrays["X"][::3]), arrays["labels"][::3])


@pytest.mark.parametrize("method", METHODS)
def test_errors_planted_in_purified_blood_cells_are_found(blood, method):
    layout, rng = el.embed(blood.X, method), np.random.default_rng(0)
    found = [blood.shows(plant(blood, layout, rng)) for plant in planted.LABELLED * 3]
    assert np.mean(found) >= 0.9


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("columns", "n_labels"), [(10, 2), (20, 10), (50, 4)])
def test_a_gaussian_with_random_labels_raises_nothing(method, columns, n_labels):
    rng = np.random.default_rng(columns)
    scene = planted.Scene(rng.standard_normal((600, columns), np.float32), rng.integers(n_labels, size=600))
    assert scene.findings(el.embed(scene.X, method), batch=rng.integers(2, size=600)).empty


def test_stimulation_splits_kangs_monocytes(shared):
    result = el.compare(
        shared / "data" / "kang_ifnb.h5ad", methods=["umap"], labels="cell_type", seeds=1, measures="overlap"
    )
    monocytes = result.findings.query("groups == 'CD14 Mono'")
    assert set(monocytes["kind"]) <= {"real_split", "unclear_split"}
    sentence = monocytes.query("kind == 'real_split'")["sentence"].iloc[0]
    assert "They differ in condition" in sentence
    assert any(gene in sentence for gene in ("ISG15", "CXCL10", "IFIT1", "IFIT3", "CCL8"))
