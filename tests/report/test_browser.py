"""The real page, driven in headless Chromium: what it shows, and what its controls do."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path as Polygon
from report.driving import (
    TORN,
    around,
    boxes,
    changed,
    colors_at,
    downloaded_ids,
    drag,
    is_in_view,
    on_screen,
    pick_seed,
    pictures,
    show,
)
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

import embedlens as el
from embedlens.report import drawn_cells, render_html
from embedlens.report.figures import every_figure
from embedlens.report.reading import advised_layout, statements


def test_the_first_screen_has_the_advised_layout_with_the_controls_and_the_legend(page, result):
    advised = list(result.layouts).index(advised_layout(result.record))
    assert page.locator(".panel h2").all_inner_texts() == [["PCA", "UMAP", TORN][advised]]
    assert page.locator(".panel .plot").bounding_box()["height"] > 480
    for selector in (
        ".toolbar",
        ".thumbnail",
        ".panel",
        ".entry",
        ".advice",
        ".cautions:visible h2",
        "#gap-test",
    ):
        found = page.locator(selector).all()
        assert found, selector
        assert all(is_in_view(page, each) for each in found), selector


def test_the_cautions_are_those_of_the_layout_on_show(page, result):
    show(page, TORN)
    worst = next(each for each in statements(result.record) if TORN in each.examples)
    assert page.inner_text(".cautions:visible h2") == f"What not to read from {TORN}"
    assert worst.examples[TORN].sentence in page.inner_text(".cautions:visible")
    show(page, "UMAP")
    assert TORN not in page.inner_text(".cautions:visible")


def test_lasso_selects_the_cells_inside_in_every_layout(page, result):
    places, before = on_screen(show(page, TORN), result.layouts[TORN]), pictures(page, "canvas")
    (left, top), (right, bottom) = places.min(axis=0) - 6, places.max(axis=0) + 6
    middle = (top + bottom) / 2
    notched = [(0.13, top), (0.87, top), (0.87, middle), (0.62, middle - 45), (0.62, bottom), (0.13, bottom)]
    corners = [(left + share * (right - left), y) for share, y in notched]
    inside = Polygon(corners).contains_points(places)
    drag(page, corners)

    assert 100 < inside.sum() < 400
    assert downloaded_ids(page) == result.reference.ids[inside].tolist()
    assert all(changed(before, pictures(page, "canvas")))
    shown = float(page.locator("output").first.inner_text())
    assert shown == pytest.approx(result.record.scores.cells[TORN]["overlap_15"][inside].mean(), abs=0.008)
    counts = result.record.annotations["type <b>"][inside].value_counts()
    assert page.locator(".entry .count").all_inner_texts() == [str(count) for count in counts]
    page.keyboard.press("Escape")
    assert pictures(page, "canvas") == before


def test_hover_names_a_cell_and_a_click_shows_its_true_neighbours(page, result):
    page.check("#side-by-side")
    places, ids = on_screen(page.locator(".panel .plot").last, result.layouts[TORN]), result.reference.ids
    loneliest = np.sort(cdist(places, places))[:, 1].argmax()
    page.mouse.move(*places[loneliest])
    assert page.inner_text("#tooltip strong") == ids[loneliest]
    assert page.locator(".hover .ring").count() == 3

    page.mouse.click(*places[loneliest])
    nearest = np.argsort(cdist(result.reference.X[[loneliest]], result.reference.X)[0])[:16]
    assert downloaded_ids(page) == ids[np.sort(nearest)].tolist()
    assert page.locator(".spokes").count() == 3
    assert "15 true neighbours" in page.inner_text("#selected")


def test_approximate_neighbours_are_not_called_true(visit, result):
    graph = replace(result.record.graph, exact=False, recall=0.991)
    page = visit(render_html(replace(result.record, graph=graph)))
    page.locator(".panel .plot").press("Enter")
    assert "99.1%" in page.inner_text("#selected")
    assert "true neighbours" not in page.text_content("#selected") + page.text_content("#hints")


def test_every_colouring_repaints_the_panels(page):
    page.check("#side-by-side")
    titles = page.locator("#coloring optgroup option").all_text_contents()
    assert {"depth", "$g$", "Neighbour overlap, k = 15", "Reliability flag"} <= set(titles)
    seen = []
    for title in titles:
        page.select_option("#coloring", label=title)
        assert page.inner_text("#legend-title") == title
        seen.append(tuple(pictures(page)))
    assert len(set(seen)) >= len(titles) - 2  # the clusters are the labels, and two scores of labels agree


def test_cells_outside_a_selection_still_show_their_values(page, result):
    plot = show(page, TORN)
    places = on_screen(plot, result.layouts[TORN])
    drag(page, around(places[::5]))
    page.select_option("#coloring", label="depth")
    red, green, blue = colors_at(plot, places[4::5]).T
    assert np.mean(np.maximum(abs(red - blue), abs(green - blue)) > 15) > 0.8


def test_a_split_has_a_panel_for_each_value_and_a_lasso_takes_only_its_cells(page, result):
    show(page, TORN)
    page.select_option("#split", label="arm")
    assert page.locator(".panel h2").all_inner_texts() == ["<u>stim", "ctrl"]
    drag(page, around(on_screen(page.locator(".panel .plot").last, result.layouts[TORN])))
    is_control = result.record.annotations["arm"] == "ctrl"
    assert downloaded_ids(page) == result.reference.ids[is_control].tolist()
    before = pictures(page)
    page.locator(".panel .plot").first.press("+")
    assert changed(before, pictures(page)) == [True, True]


def test_the_evidence_switch_marks_real_gaps_and_the_island_that_misleads(page, result):
    show(page, TORN)
    assert page.locator(".panel .evidence").count() == 0
    page.check("#show-evidence")
    places = on_screen(page.locator(".panel .plot"), result.layouts[TORN])
    assert page.locator(".panel .evidence.gap").count() >= 3
    assert "The gap is real" in page.inner_text("#mark-key")
    ((left, top, right, bottom),) = boxes(page, ".panel circle.evidence")
    is_ringed = ((places > (left, top)) & (places < (right, bottom))).all(axis=1)
    assert set(result.record.annotations["type <b>"][is_ringed]) == {"=1+1"}
    assert 25 < is_ringed.sum() < 65


def test_labels_lie_on_no_cell_and_a_mixed_group_has_none(page, result, awkward):
    places = on_screen(show(page, "UMAP"), result.layouts["umap"])
    assert set(page.locator(".group-label").all_text_contents()) == set(awkward)
    for left, top, right, bottom in boxes(page, ".group-label text"):
        assert not ((places > (left, top)) & (places < (right, bottom))).all(axis=1).any()
    page.select_option("#coloring", label="arm")
    assert page.locator(".group-label").count() == 0


def test_the_legend_isolates_groups_and_two_groups_get_the_gap_test(page, result):
    labels, ids = result.record.annotations["type <b>"], result.reference.ids
    page.locator(".entry", has_text="=1+1").click()
    page.locator(".entry", has_text="$x$").click(modifiers=["Shift"])
    assert downloaded_ids(page) == ids[labels.isin(["=1+1", "$x$"])].tolist()

    gap = result.record.gaps.iloc[-1]
    page.locator(".gap-picker").first.select_option(label=gap["b"])
    page.locator(".gap-picker").last.select_option(label=gap["a"])
    assert gap["sentence"] in page.inner_text("#selected")


def test_the_groups_table_the_dot_plot_and_the_batches(visit, counts_folder, counts):
    result = el.load(counts_folder)
    page = visit((counts_folder / "report.html").read_text(encoding="utf-8"))
    rows = [row.locator("th, td").all_inner_texts() for row in page.locator(".groups tbody tr").all()]
    expected = result.groups[["group", "n_cells", "nearest", "relation"]].astype(str).to_numpy().tolist()
    assert [row[:4] for row in rows] == expected
    assert "<b>$T$" in page.inner_text(".groups")

    genes = page.locator(".dots [data-gene]").all_text_contents()
    row = page.locator(".dots tbody tr", has_text="<i>T")
    shares = [float(cell.get_attribute("title").split("%")[0]) for cell in row.locator("td").all()]
    detected = (counts[counts.obs["type"] == "<i>T", genes].X > 0).mean(axis=0)
    np.testing.assert_allclose(shares, 100 * detected, atol=0.51)

    mixing = page.locator("#integration tbody tr", has_text="<i>T").locator("td").nth(2).inner_text()
    assert mixing == f"{result.integration.set_index('group').loc['<i>T', 'mixing_after']:.2f}"
    page.locator("[data-pair]").first.click()
    assert len(downloaded_ids(page)) == 300
    assert is_in_view(page, page.locator(".panel"))


def test_seeds_zoom_and_pan_change_only_their_panels(page):
    page.check("#side-by-side")
    first = pictures(page)
    pick_seed(page, 1)
    second = pictures(page)
    assert changed(first, second) == [False, True, False]

    box = page.locator(".panel .plot").last.bounding_box()
    page.get_by_text("Pan", exact=True).click()
    drag(page, [(box["x"] + 100, box["y"] + 100), (box["x"] + 140, box["y"] + 100)])
    panned = pictures(page)
    assert changed(second, panned) == [False, False, True]
    page.mouse.wheel(0, -100)
    page.wait_for_function(
        "(old) => document.querySelectorAll('.panel canvas')[2].toDataURL() !== old", arg=panned[2]
    )
    page.locator(".reset").last.click()
    assert pictures(page) == second


def test_text_appears_as_typed(page, awkward):
    assert page.title() == "<b>$x$ 细胞.csv · embedlens"
    assert page.inner_text("h1") == "<b>$x$ 细胞.csv"
    assert page.locator(".thumbnail").all_inner_texts() == ["PCA", "UMAP", TORN]
    for places in page.locator(".entry .name"), page.locator("[data-group]"):
        assert set(places.all_text_contents()) == set(awkward)


def test_only_pca_has_axes(page, result):
    page.check("#side-by-side")
    assert [panel.locator(".axis").count() for panel in page.locator(".panel").all()] == [2, 0, 0]
    variances = np.linalg.eigvalsh(np.cov(result.reference.X.T))
    assert f"PC1: {variances[-1] / variances.sum():.1%}" in page.locator(".axis").first.text_content()
    assert page.locator("figcaption .tag:visible").all_inner_texts() == ["input not verified"]
    assert page.locator(".verdict").count() == len(result.verdicts)


def test_a_chart_shows_its_own_seeds_score_and_a_layout_its_own_chance(visit, result):
    table = result.scores.copy()
    table.loc[table.eval("measure == 'spearman' and layout == 'umap'"), "value"] = [0.11, 0.77]
    page = visit(render_html(replace(result.record, scores=replace(result.record.scores, table=table))))
    assert page.locator("#distances h4", has_text="UMAP").inner_text().endswith("ρ = 0.11")
    chances = table.query("measure == 'emd'").groupby("layout", sort=False)["chance"].mean()
    row = page.locator(".scores tr", has=page.locator("th", has_text=el.measures.CATALOG["emd"].title))
    assert row.get_by_text("chance ").all_inner_texts()[:3] == [f"chance {value:.2f}" for value in chances]


def test_dark_narrow_print_and_copy(page):
    corner = "document.querySelector('.panel canvas').getContext('2d').getImageData(0, 0, 1, 1).data[0]"
    page.click("#theme")
    assert page.evaluate(corner) < 50
    page.evaluate(f"addEventListener('beforeprint', () => (window.printed = {corner}))")
    assert page.pdf().startswith(b"%PDF")
    assert page.evaluate("window.printed") == 255
    assert page.evaluate(corner) < 50

    page.set_viewport_size({"width": 360, "height": 700})
    pictures(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.evaluate("addEventListener('copy', () => (window.copied = String(getSelection())))")
    page.click("[data-copy=command-text]")
    assert page.evaluate("window.copied").strip() == "embedlens replay out"


def test_a_notebook_shows_the_working_report(visit, result):
    frame = visit(f'<meta charset="utf-8">{result._repr_html_()}', ready="iframe").frame_locator("iframe")
    frame.locator(".entry").first.click()
    assert frame.locator("#selected strong").inner_text() == "100 cells"


def test_results_of_the_first_release_open(visit):
    result = el.load(Path(__file__).parents[1] / "results" / "version-1")
    page = visit(render_html(result.record))
    page.check("#show-evidence")
    assert result.verdicts["headline"].iloc[0] in page.inner_text("#advice")
    page.locator(".panel .plot").press("s")
    assert len(downloaded_ids(page)) == len(result.reference.ids)
    assert {"overview", "layouts", "audit"} <= set(dict(every_figure(result.record)))


def test_a_sample_is_announced_and_keeps_true_neighbours(visit, result, monkeypatch):
    for name, value in ("DRAW_ALL_UP_TO", 400), ("SAMPLED_CELLS", 50), ("PROBES", 3), ("KEPT_OF_A_GROUP", 20):
        monkeypatch.setattr(drawn_cells, name, value)
    page = visit(render_html(result.record))
    assert "of 500 cells" in page.inner_text("#sample-note")
    page.locator(".panel .plot").press("Enter")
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
    assert page.locator(".thumbnail").count() == len(result.layouts)
    page.check("#show-evidence")
    if len(result.layouts) > 1:
        page.check("#side-by-side")
    assert page.locator(".panel").count() == len(result.layouts)
    assert not re.findall(r"\b(?:nan|NaN|undefined|None(?! of))\b|<NA>", page.inner_text("main"))
    page.locator(".panel .plot").last.press("s")
    assert downloaded_ids(page) == list(map(str, result.reference.ids))
    assert dict(every_figure(result.record))["layouts"]._repr_png_().startswith(b"\x89PNG")
    if "outlier" in case:
        assert page.locator(".outside").first.inner_text() == "1 cell out of view"
    if "many labels" in case:
        page.fill("#filter", "group 9")
        assert page.locator(".entry").count() == 11
