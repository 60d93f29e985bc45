import json

import numpy as np
import pandas as pd
import pytest

import embedlens as el
from embedlens.studies import designs
from embedlens.studies.recommendation import recommend
from embedlens.studies.subjects import Subject
from embedlens.studies.trials import COLUMNS, Trials


@pytest.fixture(scope="module")
def clusters():
    rng = np.random.default_rng(0)
    labels = np.arange(600) % 6
    return 3 * rng.normal(size=(6, 20))[labels] + rng.normal(size=(600, 20)), labels


def test_the_defaults_stand_where_no_step_beats_them(clusters, tmp_path):
    X, labels = clusters
    study = el.studies.sweep(X, "umap", {"n_epochs": [2, 249]}, labels=labels, batch=np.arange(600) // 300)
    assert study.recommendation.settings == {"n_epochs": 250}
    assert "The defaults are as good as any" in study.recommendation.sentence
    assert "could not be tested on held-out genes" in study.recommendation.sentence
    folder = study.save(tmp_path / "out")
    assert json.loads((folder / "study.json").read_text())["recommendation"]["settings"] == {"n_epochs": 250}
    assert "as good as any" in (folder / "report.html").read_text()


def test_a_poor_setting_is_replaced(clusters):
    poor = el.recipes.recipe("umap", init="random", init_smoothing=0, n_epochs=1)
    study = el.studies.sweep(clusters[0], poor, {"n_epochs": [1, 300]}, labels=clusters[1], seeds=2)
    assert study.recommendation.settings == {"n_epochs": 300}
    assert "draws the groups more cleanly" in study.recommendation.sentence


def test_too_few_pcs_lose_on_real_cells():
    study = el.studies.sweep(el.datasets.PBMC3K, "umap", {"pcs": [2, 20]}, labels="cell_type", seeds=1)
    readings = study.trials.set_index(["step", "criterion"])["reading"]
    assert readings["pcs=2", "group_purity"] == "worse"
    assert readings["pcs=20", "held_out_overlap"] == "alike"
    assert study.recommendation.settings["pcs"] in (20, 50)
    assert f"{study.recommendation.settings['pcs']} PCs" in study.recommendation.sentence


@pytest.mark.parametrize(
    ("readings", "expected", "words"),
    [
        (["better", "alike", "better", "alike"], 0.5, "loses nothing"),
        (["better", "worse", "better", "alike"], 0.1, "but keeps the overall arrangement less well"),
        (["better", "alike", "alike", "alike"], 0.1, "no step is better"),
    ],
)
def test_a_step_must_win_on_most_data_sets_and_lose_on_none(readings, expected, words):
    design = designs.sweep("umap", {"min_dist": [0.5]})
    criteria = ["group_purity", "triplet_accuracy"] * 2
    rows = [
        ("min_dist=0.5", name, 0.9, 0.8, 5, reading) for name, reading in zip(criteria, readings, strict=True)
    ]
    table = pd.DataFrame(rows, columns=COLUMNS).assign(dataset=list("aabb"))
    trials = Trials(table, {"min_dist": 0.1, "pcs": 0})
    subjects = [Subject(name, "", "", "", None, (), design.steps, {}, table, trials) for name in "ab"]
    recommendation = recommend(design, subjects, table)
    assert recommendation.settings == {"min_dist": expected}
    assert words in recommendation.sentence
