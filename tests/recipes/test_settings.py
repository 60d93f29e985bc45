import json
from dataclasses import replace

import numpy as np
import pytest

import embedlens as el
from embedlens.engine import Start
from embedlens.recipes import METHODS, Recipe, parse_settings, recipe


@pytest.mark.parametrize("method", METHODS)
def test_a_recipe_survives_json(method):
    used = recipe(method).for_size(500)
    assert Recipe.from_dict(json.loads(json.dumps(used.to_dict()))) == used


def test_umap_becomes_pacmap_one_part_at_a_time():
    step, pacmap = recipe("UMAP"), recipe("PaCMAP")
    X = np.random.default_rng(0).random((200, 5))
    pictures = [el.embed(X, step)]
    for names in (
        ["start"],
        ["optimizer", "n_epochs"],
        ["graph", "max_columns"],
        ["forces"],
        ["regularizers"],
    ):
        step = replace(step, **{name: getattr(pacmap, name) for name in names})
        pictures.append(el.embed(X, step))
    assert len({picture.tobytes() for picture in pictures}) == len(pictures)
    np.testing.assert_array_equal(pictures[-1], el.embed(X, "pacmap"))


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        ("umpa", "", "Did you mean 'umap'"),
        ("umap", "mindist=1", "Did you mean 'min_dist'"),
        ("umap", "perplexity=5", "belongs to weights=perplexity"),
        ("umap", "min_dist=2", "at most spread"),
        ("umap", "n_neighbors=many", "whole number"),
        ("umap", "scaled_neighbors=maybe", "true or false"),
        ("umap", "a=1", "both a and b"),
        ("umap", "min_dist", "KEY=VALUE"),
        ("tsne", "optimizer=sgd", "Per-edge SGD"),
        ("tsne", "n_components=4", "at most 3"),
        ("trimap", "scaled_neighbors=false", "local scale"),
        ("balanced", "init=random", "random start"),
        ("pca", "n_neighbors=5", "n_components"),
        ("umap", "dens_frac=0.9", "dens_lambda is 0"),
        ("umap", "mid_near_weight=9", "mid_near_ratio is 0"),
        ("pacmap", "mid_near_ratio=0 mid_near_from=start", "mid_near_ratio is 0"),
        ("umap", "phase_epochs=10,10", "does not use"),
        ("umap", "forces=pacmap phase_epochs=10,10", "has phases"),
        ("pacmap", "phase_epochs=300,300", "600 of 450 epochs"),
        ("pacmap", "far_pairs=sampled far_ratio=3", "far_pairs is sampled"),
        ("umap", "a=1 b=1 min_dist=0.3", "a and b are given"),
        ("umap", "init_scale=none init_size=3", "init_scale is none"),
        ("umap", "init_gain_if_cut=3", "max_columns"),
        ("umap", "early_epochs=50", "early_exaggeration is not set"),
        ("tsne", "early_epochs=0 early_exaggeration=4", "early_epochs is 0"),
        ("tsne", "n_epochs=250 early_epochs=250", "never end"),
        ("tsne", "beta1=0.3", "optimizer=adam"),
    ],
)
def test_senseless_settings_are_refused_with_the_reason(method, settings, message):
    with pytest.raises(el.InputError, match=message):
        recipe(method, **parse_settings(settings.split()))


@pytest.mark.parametrize(
    ("scaling", "sds"), [("larger", [10, 2.5]), ("smaller", [40, 10]), ("axes", [10, 10]), ("none", [4, 1])]
)
def test_start_scalings(scaling, sds):
    raw = np.random.default_rng(0).standard_normal((100, 2))
    raw *= [4, 1] / raw.std(axis=0, ddof=1)
    np.testing.assert_allclose(Start("pca", scaling, 10.0).scaled(raw).std(axis=0, ddof=1), sds, rtol=1e-5)


@pytest.mark.parametrize(("n_epochs", "early_epochs"), [(30, 10), (250, 83), (750, 250), (2000, 250)])
def test_early_exaggeration_ends_in_any_run(n_epochs, early_epochs):
    assert recipe("tsne", n_epochs=n_epochs).for_size(500).to_dict()["early_epochs"] == early_epochs


def test_settings_stored_with_every_methods_fields_are_read():
    stored = recipe("umap").to_dict() | {"early_exaggeration": 1.0, "early_epochs": 0, "phase_epochs": None}
    stored |= {"mid_near_ratio": 0.0, "mid_near_weight": 9.0, "dens_lambda": 2.0, "dens_frac": 0.5}
    assert Recipe.from_dict(stored).regularizers == recipe("densmap", dens_frac=0.5).regularizers
    assert Recipe.from_dict({"name": "pca", "forces": None, "n_components": 2}) == recipe("pca")
