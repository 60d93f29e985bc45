"""The real page, driven in headless Chromium."""

import csv
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path as Polygon
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

import embedlens as el
from embedlens.report import explorer, render_html
from embedlens.report.figures import every_figure
from embedlens.report.geometry import View

TORN = "<i>$y$"


@pytest.fixture(scope="module")
def html(result):
    return render_html(replace(result.record, name="<b>$x$ 细胞.csv", command="embedlens replay out"))


@pytest.fixture
def page(visit, html):
    return visit(html)


def on_screen(page, points):
    """Where the last panel draws these points."""
    box = page.locator(".plot").last.bounding_box()
    scaled = View.of(points).scaled(points) * [1, -1]
    return np.array([box["x"], box["y"]]) + (scaled + 1) / 2 * box["width"]


def drag(page, corners):
    page.mouse.move(*corners[0])
    page.mouse.down()
    for corner in corners[1:]:
        page.mouse.move(*corner)
    page.mouse.up()


def pictures(page):
    page.evaluate("new Promise(requestAnimationFrame)")
    return page.evaluate("[...document.querySelectorAll('canvas')].map((canvas) => canvas.toDataURL())")


def changed(before, after):
    return [a != b for a, b in zip(before, after, strict=True)]


def downloaded_ids(page):
    with page.expect_download() as download:
        page.click("#download")
    with download.value.path().open(encoding="utf-8", newline="") as stream:
        ids = [row["id"] for row in csv.DictReader(stream)]
    assert not any(text.startswith(("=", "+", "-", "@")) for text in ids)
    return [text.removeprefix("'") for text in ids]


def test_lasso_selects_the_cells_inside_in_every_panel(page, result):
    places, before = on_screen(page, result.layouts[TORN]), pictures(page)
    (left, top), (right, bottom) = places.min(axis=0) - 6, places.max(axis=0) + 6
    middle = (top + bottom) / 2
    notched = [(0.13, top), (0.87, top), (0.87, middle), (0.62, middle - 25), (0.62, bottom), (0.13, bottom)]
    corners = [(left + share * (right - left), y) for share, y in notched]
    inside = Polygon(corners).contains_points(places)
    drag(page, corners)

    assert 100 < inside.sum() < 400
    assert downloaded_ids(page) == result.reference.ids[inside].tolist()
    assert all(changed(before, pictures(page)))
    shown = float(page.locator(".panel").last.locator("output").first.inner_text())
    assert shown == pytest.approx(result.record.scores.cells[TORN]["overlap_15"][inside].mean(), abs=0.008)
    counts = result.record.annotations["type <b>"][inside].value_counts()
    assert page.locator(".entry .count").all_inner_texts() == [str(count) for count in counts]
    page.keyboard.press("Escape")
    assert pictures(page) == before


def test_hover_names_a_cell_and_a_click_shows_its_true_neighbours(page, result):
    places, ids = on_screen(page, result.layouts[TORN]), result.reference.ids
    loneliest = np.sort(cdist(places, places))[:, 1].argmax()
    page.mouse.move(*places[loneliest])
    assert page.inner_text("#tooltip strong") == ids[loneliest]
    assert page.locator(".hover .ring").count() == 3

    page.mouse.click(*places[loneliest])
    nearest = np.argsort(cdist(result.reference.X[[loneliest]], result.reference.X)[0])[:16]
    assert downloaded_ids(page) == ids[np.sort(nearest)].tolist()
    assert page.locator(".spokes").count() == 3


def test_every_colouring_repaints_the_panels(page):
    titles = page.locator("#coloring optgroup option").all_text_contents()
    assert {"depth", "$g$", "Neighbour overlap, k = 15", "Reliability flag"} <= set(titles)
    seen = []
    for title in titles:
        page.select_option("#coloring", label=title)
        assert page.inner_text("#legend-title") == title
        seen.append(tuple(pictures(page)))
    assert len(set(seen)) == len(titles)


def test_a_finding_highlights_its_cells(page, result):
    at = result.findings.query("kind == 'false_split' and layout == @TORN").index[0]
    page.locator(f"#findings [data-finding='{at}']").click()
    assert downloaded_ids(page) == result.reference.ids[np.sort(result.record.findings.cells[at])].tolist()
    assert page.locator(".concerned h2").inner_text() == TORN
    page.click("#clear")
    assert page.inner_text("#legend-title") == "type <b>"


def test_the_legend_isolates_groups_and_two_groups_get_the_gap_test(page, result):
    labels, ids = result.record.annotations["type <b>"], result.reference.ids
    page.locator(".entry", has_text="=1+1").click()
    page.locator(".entry", has_text="$x$").click(modifiers=["Shift"])
    assert downloaded_ids(page) == ids[labels.isin(["=1+1", "$x$"])].tolist()

    gap = result.record.gaps.iloc[-1]
    page.locator(".gap-picker").first.select_option(label=gap["b"])
    page.locator(".gap-picker").last.select_option(label=gap["a"])
    assert gap["sentence"] in page.inner_text("#selected")


def test_seeds_zoom_and_pan_change_only_their_panels(page):
    first = pictures(page)
    page.locator("[aria-label=Seed] label").last.click()
    second = pictures(page)
    assert changed(first, second) == [False, True, False]

    box = page.locator(".plot").last.bounding_box()
    page.get_by_text("Pan", exact=True).click()
    drag(page, [(box["x"] + 100, box["y"] + 100), (box["x"] + 140, box["y"] + 100)])
    panned = pictures(page)
    assert changed(second, panned) == [False, False, True]
    page.mouse.wheel(0, -100)
    page.wait_for_function(
        "(old) => document.querySelectorAll('canvas')[2].toDataURL() !== old", arg=panned[2]
    )
    page.locator(".reset").last.click()
    assert pictures(page) == second


def test_the_keyboard_zooms_and_selects(page, result):
    page.locator(".plot").last.focus()
    page.keyboard.press("s")
    assert page.inner_text("#selected strong") == "500 cells"
    for key in "+", "+", "s":
        page.keyboard.press(key)
    points = result.layouts[TORN]
    in_view = np.abs(View.of(points).scaled(points)).max(axis=1) < 1 / 1.5**2
    assert downloaded_ids(page) == result.reference.ids[in_view].tolist()
    page.locator(".plot").last.press("Enter")
    assert page.locator(".spokes").count() == 3


def test_text_appears_as_typed(page, awkward):
    assert page.title() == "<b>$x$ 细胞.csv · embedlens"
    assert page.inner_text("h1") == "<b>$x$ 细胞.csv"
    assert page.locator(".panel h2").all_inner_texts() == ["PCA", "UMAP", TORN]
    for places in page.locator(".entry .name"), page.locator("[data-group]"):
        assert sorted(places.all_text_contents()) == sorted(awkward)
    assert set(page.locator(".group-label").all_text_contents()) == set(awkward)


def test_the_first_screen_holds_the_answers_and_only_pca_has_axes(page, result):
    assert page.locator(".verdict").count() == len(result.verdicts)
    answers = page.locator(".answers").bounding_box()
    assert answers["y"] + answers["height"] <= 900
    assert [panel.locator(".axis").count() for panel in page.locator(".panel").all()] == [2, 0, 0]
    variances = np.linalg.eigvalsh(np.cov(result.reference.X.T))
    assert f"PC1: {variances[-1] / variances.sum():.1%}" in page.locator(".axis").first.text_content()
    assert page.locator("figcaption .tag").all_inner_texts() == ["input not verified"]


def test_dark_narrow_print_and_copy(page):
    corner = "document.querySelector('canvas').getContext('2d').getImageData(0, 0, 1, 1).data[0]"
    page.click("#theme")
    assert page.evaluate(corner) < 50
    page.evaluate(f"addEventListener('beforeprint', () => (window.printed = {corner}))")
    assert page.pdf().startswith(b"%PDF")
    assert page.evaluate("window.printed") == 255
    assert page.evaluate(corner) < 50

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.evaluate("addEventListener('copy', () => (window.copied = String(getSelection())))")
    page.click("[data-copy=command-text]")
    assert page.evaluate("window.copied").strip() == "embedlens replay out"


def test_a_notebook_shows_the_working_report(visit, result):
    frame = visit(f'<meta charset="utf-8">{result._repr_html_()}', ready="iframe").frame_locator("iframe")
    frame.locator(".entry").first.click()
    assert frame.locator("#selected strong").inner_text() == "100 cells"


def test_a_sample_is_announced_and_keeps_true_neighbours(visit, result, monkeypatch):
    for name, value in (
        ("DRAW_ALL_UP_TO", 400),
        ("SAMPLED_CELLS", 50),
        ("PROBES", 3),
        ("_KEPT_OF_A_GROUP", 20),
    ):
        monkeypatch.setattr(explorer, name, value)
    page = visit(render_html(result.record))
    assert "of 500 cells" in page.inner_text("#sample-note")
    page.locator(".plot").last.press("Enter")
    ids = result.reference.ids
    cell = ids.tolist().index(page.inner_text("#selected strong").removeprefix("Cell "))
    assert set(downloaded_ids(page)) == set(ids[[cell, *result.record.graph.indices[cell]]])


def _unusual_comparisons():
    X = np.random.default_rng(1).standard_normal((300, 9))
    outlying = np.vstack([[1e7, 1e7], X[1:, :2]])
    many = pd.Series([f"group {row % 100}" for row in range(300)]).mask(np.arange(300) < 5)
    graph = kneighbors_graph(X, 20, mode="distance")
    return {
        "four cells": lambda: el.compare(X[:4], ["pca"]),
        "one column": lambda: el.compare(X[:, :1], ["pca"]),
        "eight layouts, many labels": lambda: el.score(
            X, {f"v{i}": X[:, i : i + 2] for i in range(8)}, labels=many
        ),
        "sampled, outlier": lambda: el.score(X, {"far": outlying, "flat": X[:, :2] * [1, 0]}, sample=50),
        "graph only": lambda: el.score(graph, {"mine": X[:, :2]}, metric="precomputed"),
        "one measure": lambda: el.compare(X, ["pca"], measures=["emd"], labels=X[:, 0] > 0),
        "against features": lambda: el.compare(X, ["pca"], pcs=4, score_against="features"),
    }


@pytest.mark.parametrize("case", _unusual_comparisons())
def test_unusual_comparisons_get_a_working_page_and_figures(visit, case):
    result = _unusual_comparisons()[case]()
    page = visit(render_html(result.record))
    assert page.locator(".panel").count() == len(result.layouts)
    assert not {"nan", "nan%", "none", "undefined", "<na>"} & set(page.inner_text("main").lower().split())
    page.locator(".plot").last.press("s")
    assert downloaded_ids(page) == list(map(str, result.reference.ids))
    assert dict(every_figure(result.record))["layouts"]._repr_png_().startswith(b"\x89PNG")
    if "outlier" in case:
        assert page.locator(".outside").first.inner_text() == "1 cell out of view"
    if "many labels" in case:
        page.fill("#filter", "group 9")
        assert page.locator(".entry").count() == 11
