import json
import re
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import embedlens as el
from embedlens.comparison import laying_out
from embedlens.studies import designs, effects

QUICK = el.recipes.recipe("umap", n_epochs=20)


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    return {"wide": rng.normal(size=(130, 110)), "</script><b>": rng.normal(size=(80, 4))}


@pytest.fixture(scope="module")
def ladder(data):
    return el.studies.ladder(data, seeds=2, conventions="published")


def test_each_rung_changes_what_its_label_says():
    settings = [{"mid_near_ratio": 0} | step.recipe.to_dict() for step in designs.ladder().steps[1:]]
    changed = [
        {key for key in after.keys() & before.keys() if after[key] != before[key]} - {"name"}
        for before, after in pairwise(settings)
    ]
    assert changed == [
        {"init", "init_scale", "init_size", "min_dist"},
        {"optimizer", "n_epochs"},
        {"weights", "n_neighbors", "scaled_neighbors", "max_columns"},
        {"forces"},
        {"mid_near_ratio"},
    ]


def test_steps_are_laid_out_from_and_scored_against_the_input_before_pca(ladder, data):
    for step in ladder.design.steps:
        layout = ladder.layouts["wide"][step.name]
        assert np.array_equal(layout.coordinates[1], el.embed(data["wide"], step.recipe, rng=1))
        assert layout.settings["max_columns"] == step.recipe.max_columns
    row = ladder.scores.query(
        "dataset == 'wide' and step == 'umap' and seed == 1 and measure == 'overlap' and k == 15"
    )
    plain = el.measures.overlap(data["wide"], ladder.layouts["wide"]["umap"].coordinates[1], k=14)
    assert row["value"].item() == pytest.approx((1 + 14 * plain) / 15)


def test_the_folder_holds_tidy_tables_layouts_and_a_report(ladder, tmp_path):
    folder = ladder.save(tmp_path / "out")
    scores = pd.read_csv(folder / "scores.csv")
    assert (
        len(scores)
        == len(scores.drop_duplicates(["dataset", "step", "seed", "measure", "k"]))
        == 2 * 7 * 2 * 5
    )
    key = json.loads((folder / "study.json").read_text())["layouts"]["wide"]["umap"]["coordinates"]["key"]
    with np.load(folder / "arrays.npz") as arrays:
        assert np.array_equal(arrays[key], ladder.layouts["wide"]["umap"].coordinates)
    page = (folder / "report.html").read_text()
    assert page.count("data:image/png") == 14
    assert "Mid-near pairs" in page
    assert "</script><b>" not in page
    assert not re.search(r"\bnan\b", re.sub(r"base64,[^\"]*", "", page))
    assert "<iframe" in ladder._repr_html_()


def test_a_sweep_searches_once_for_each_number_of_pcs(data, monkeypatch):
    searches = []

    def counted(points, k, progress):
        searches.append((points.space.n_features, k))
        return el.recipes.find_neighbors(points, k, progress)

    monkeypatch.setattr(laying_out, "find_neighbors", counted)
    vary = {"pcs": [10, 0], "n_neighbors": [5, 20]}
    study = el.studies.sweep(data["wide"], QUICK, vary, seeds=2, measures="triplet_accuracy")
    assert searches == [(10, 19), (110, 19)]
    assert study.scores[["pcs", "n_neighbors"]].drop_duplicates().to_numpy().tolist() == [
        [10, 5],
        [10, 20],
        [0, 5],
        [0, 20],
    ]
    assert [step.change for step in study.design.steps] == [
        "",
        "n_neighbors 5 → 20",
        "pcs 10 → 0",
        "n_neighbors 5 → 20",
    ]
    assert set(study.scores["reference"]) == {"110 columns"}
    assert "<iframe" in study._repr_html_()


def test_an_interrupted_study_resumes_without_repeating_a_layout(data, tmp_path):
    def study(**options):
        return el.studies.sweep(data, QUICK, {"min_dist": [0, 0.5]}, seeds=2, n_jobs=1, **options)

    def stop(stage, done, total):
        if stage == "</script><b>: Laying out min_dist=0.5" and done == total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        study(resume=tmp_path, progress=stop)
    first = {}
    resumed = study(
        resume=tmp_path, progress=lambda stage, done, total: first.setdefault(stage, done / total)
    )
    laid_out = {stage: share for stage, share in first.items() if "Laying out" in stage}
    assert laid_out == {
        "</script><b>: Laying out min_dist=0.5": 0.5,
        "</script><b>: Against the unvaried method: Laying out unvaried": 0,
    }
    assert "</script><b>: Finding neighbours" not in first
    pd.testing.assert_frame_equal(resumed.scores, study().scores, check_exact=True)


def test_effects_and_the_frontier_by_hand():
    values = {
        "overlap": {"a": [0.30, 0.32], "b": [0.40, 0.41], "c": [0.39, 0.41]},
        "triplet_accuracy": {"a": [0.9, 0.9], "b": [0.7, 0.8], "c": [0.7, 0.7]},
        "emd": {"a": [0.1, 0.1], "b": [0.3, 0.3], "c": [0.2, 0.2]},
    }
    scores = pd.DataFrame(
        {
            "step": step,
            "measure": measure,
            "k": 15 if measure == "overlap" else None,
            "value": value,
        }
        for measure, steps in values.items()
        for step, seeds in steps.items()
        for value in seeds
    ).astype({"k": "Int64"})
    a = el.studies.Step(QUICK.with_settings(name="a"), "")
    b = a.then("b", "")
    design = el.studies.Design("", (a, b, b.then("c", "")))
    table = effects.effects(scores, design.steps).assign(dataset="d")
    assert np.allclose(table[["effect", "noise"]][1:3], [[0.095, 0.02], [-0.005, 0.02]])
    assert table["reading"].to_numpy().reshape(3, 3).tolist() == [
        ["", "better", "within noise"],
        ["", "worse", "within noise"],
        ["", "worse", "better"],
    ]
    assert list(effects.frontier(table)["on_frontier"]) == [True, True, False]
    assert set(effects.effects(scores[::2], design.steps)["reading"]) == {"", "one seed"}


def test_a_gain_beyond_the_noise_is_not_better_unless_it_matters():
    scores = pd.DataFrame(
        {"step": list("aabb"), "measure": "overlap", "k": 15, "value": [0.3, 0.3, 0.301, 0.301]}
    )
    a = el.studies.Step(QUICK.with_settings(name="a"), "")
    assert effects.effects(scores, (a, a.then("b", "")))["reading"][1] == "too small to matter"


def test_steps_carry_the_values_that_ran_and_the_title_those_that_they_share(data):
    method = el.recipes.recipe("tsne", n_epochs=40)
    study = el.studies.sweep(data["wide"][:91], method, {"perplexity": [10, 100, 200]}, seeds=1)
    assert list(study.layouts["data"]) == ["perplexity=10", "perplexity=30.0"]
    assert set(study.scores["perplexity"]) == {10, 30}
    assert study.subjects["data"].steps[1].change == "perplexity 10 → 30.0"
    assert "does not allow perplexity=200" in " ".join(study.subjects["data"].notes)
    assert "n_epochs=40" in study.design.title


def test_a_start_that_the_graph_does_not_allow_is_not_reported_as_run(blobs):
    study = el.studies.sweep(blobs[0], QUICK, {"init": ["spectral", "random"]}, seeds=1)
    assert list(study.layouts["data"]) == ["init=pca", "init=random"]


def test_a_studys_page_holds_no_annotation_that_was_not_named(blobs):
    frame = pd.DataFrame(blobs[0]).add_prefix("marker ").assign(patient=np.char.add("NAME-", blobs[1]))
    assert "NAME-" not in el.studies.sweep(frame, QUICK, {"min_dist": [0]}, seeds=1)._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vary": {"min_dist": []}}, "no value"),
        ({"vary": {"n_neighbors": range(2, 30), "n_epochs": range(30)}}, "limit is 200"),
        ({"vary": {"n_components": [3]}}, "2-D"),
        ({"method": "pca"}, "nothing to sweep"),
        ({"labels": "absent"}, "^wide: .*'absent'"),
        ({"check": ("a", "b")}, "does not take check"),
    ],
)
def test_bad_studies_are_refused(data, options, message):
    with pytest.raises(el.InputError, match=message):
        el.studies.sweep(data, **options)
