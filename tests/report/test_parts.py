import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib.colors import to_rgba_array
from report.driving import unpacked
from scipy.spatial.distance import pdist

import embedlens as el
from embedlens.report import render_html
from embedlens.report.geometry import GroupSamples, View, count_outside
from embedlens.report.names import short_names
from embedlens.report.packing import pack_scores
from embedlens.report.palettes import (
    CATEGORY_COLORS,
    DARK_EXPRESSION_RAMP,
    DARK_RAMP,
    category_colors,
    visible_on_dark,
)

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISION = {
    "normal": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_CONES = [[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]]
TO_OKLAB = [[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]]


@pytest.mark.parametrize("vision", VISION)
def test_category_colours_stay_apart(vision):
    rgb = to_rgba_array(CATEGORY_COLORS)[:, :3].T
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    seen = TO_OKLAB @ np.cbrt(TO_CONES @ np.clip(VISION[vision] @ linear, 0, 1))
    assert pdist(seen.T).min() > 0.04  # twice the least difference that can be noticed


@given(
    arrays(np.float64, st.tuples(st.integers(1, 300), st.just(2)), elements=st.floats(-1e9, 1e9, width=32))
)
def test_a_view_holds_nearly_every_cell(points):
    assert count_outside(View.of(points).scaled(points)) <= 4 * max(1, len(points) // 100)


def test_a_view_drops_a_far_outlier_but_keeps_a_rare_island():
    points = np.random.default_rng(0).standard_normal((2000, 2))
    points[:5] = [5, 0]
    points[5] = 1e6
    view = View.of(points)
    assert view.half < 6
    assert count_outside(view.scaled(points)) == 1


def test_a_split_group_is_labelled_on_its_larger_island():
    noise = 0.02 * np.random.default_rng(0).standard_normal((200, 2))
    points = noise + np.where(np.arange(200)[:, None] < 90, -0.7, 0.7)
    points[:60] = 0.7 + noise[:60] / 2
    np.testing.assert_allclose(
        points[GroupSamples.of(np.zeros(200, int), 1).label_targets(points)[0]], 0.7, atol=0.1
    )


def test_a_label_points_only_at_cells_among_their_own_kind():
    rng = np.random.default_rng(0)
    points = rng.uniform(-1, 1, (3000, 2))
    codes = np.where(points[:, 0] > 0.3, 2, rng.integers(2, size=3000))
    codes[rng.random(3000) < 0.02] = 2
    targets = GroupSamples.of(codes, 3).label_targets(points)
    assert list(targets) == [2]
    assert (points[targets[2], 0] > 0.3).all()


def test_every_colour_shows_on_the_dark_page_and_no_two_are_the_same():
    colors = category_colors(np.ones(300))
    assert len(set(colors)) == 300
    rgb = to_rgba_array(["#1a1e24", *colors, *DARK_RAMP, *DARK_EXPRESSION_RAMP, visible_on_dark("#000080")])[
        :, :3
    ]
    luminance = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4) @ [
        0.2126,
        0.7152,
        0.0722,
    ]
    assert ((luminance[1:] + 0.05) / (luminance[0] + 0.05)).min() > 2.9


@given(st.lists(st.text("ab", max_size=6), unique=True), st.integers(0, 40), st.integers(0, 40))
def test_short_names_still_differ(middles, before, after):
    names = ["x" * before + middle + "y" * after for middle in middles]
    assert len(set(short_names(names))) == len(names)


def test_the_methods_paragraph_states_what_was_done(result):
    reference, settings = result.reference, result.record.layouts["umap"].settings
    for fact in (
        f"fingerprint {reference.fingerprint}",
        "500 cells × 8 dimensions, euclidean",
        f"UMAP (n_neighbors = {settings['n_neighbors']}, min_dist = {settings['min_dist']}",
        "seeds 0 and 1",
        "<i>$y$ was made elsewhere",
        "neighbour overlap (k = 15, 65)",
    ):
        assert fact in result.methods_paragraph
    assert "coloured by type <b>" in result.caption


def test_the_methods_paragraph_gives_every_changed_setting():
    X = np.random.default_rng(0).standard_normal((80, 5))
    methods = {
        "umap": el.recipes.recipe("umap", min_dist=0, spread=2.5, n_epochs=20),
        "loose": el.recipes.recipe("pacmap", mid_near_ratio=0, n_epochs=20),
    }
    text = el.compare(X, methods, seeds=1, measures="overlap").methods_paragraph
    for fact in "min_dist = 0,", "spread = 2.5", "n_epochs = 20", "loose (PaCMAP with", "mid_near_ratio = 0":
        assert fact in text
    assert "learning_rate" not in text


def test_a_loaded_result_gives_the_same_page_with_no_local_path(tmp_path):
    np.save(tmp_path / "cells.npy", np.random.default_rng(0).standard_normal((60, 4)))
    result = el.compare(tmp_path / "cells.npy", ["pca"], labels=["=1+1", "细胞 β"] * 30)
    saved = (result.save(tmp_path / "out") / "report.html").read_text(encoding="utf-8")
    assert tmp_path.name not in saved
    assert render_html(replace(el.load(tmp_path / "out").record, command="embedlens replay out")) == saved


def test_the_page_needs_no_matplotlib():
    code = "import sys, embedlens.report; assert 'matplotlib' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@given(
    arrays(np.float64, (2, 30), elements=st.floats(-50, 50, width=32) | st.just(np.nan)), st.floats(1e-4, 1)
)
def test_packed_scores_keep_their_values(values, scale):
    values = values * scale
    packed = pack_scores(list(values))
    levels = np.array([*packed["levels"], np.nan])
    span = np.ptp(np.nan_to_num(values))
    found = [levels[unpacked(layer)] for layer in packed["layers"]]
    np.testing.assert_allclose(found, values, atol=max(0.00501, span / 500))
