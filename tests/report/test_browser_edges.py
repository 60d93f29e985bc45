"""The page where it is easy to get wrong: zoomed, by touch or keyboard, on paper, with many groups."""

import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader
from report.driving import (
    AXIS_GUTTER,
    TORN,
    around,
    boxes,
    changed,
    colors_at,
    downloaded_ids,
    drag,
    ids_in_view,
    is_in_view,
    on_screen,
    pick_seed,
    pictures,
    settle,
    show,
    zoom_in_on,
)

import embedlens as el
from embedlens.report import render_html
from embedlens.report.reading import statements

PHONE = {"size": (390, 700), "has_touch": True, "is_mobile": True}
LONG_NAMES = [f"CD4-positive, {state} alpha-beta T cell of the blood" for state in ("naive", "memory")]


@pytest.fixture(scope="module")
def crowded():
    """Nine layouts of 100 groups on a grid, two of them with long names. The last layout merges those two."""
    rng, codes = np.random.default_rng(0), np.arange(2500) % 100
    places = 12 * np.column_stack(divmod(codes, 10))
    X = np.column_stack([places, np.zeros((2500, 2))]) + rng.standard_normal((2500, 4))
    labels = pd.Series([*LONG_NAMES, *(f"group {code}" for code in range(2, 100))])[codes].to_numpy()
    layouts = {f"layout {number}": X[:, :2] for number in range(8)}
    layouts["merged"] = X[:, :2] - np.outer(codes == 1, [0, 12])
    return render_html(el.score(X, layouts, labels=labels, measures=["overlap", "triplet_accuracy"]).record)


def with_umap(result, **changes):
    layouts = result.record.layouts | {"umap": replace(result.record.layouts["umap"], **changes)}
    return replace(result.record, layouts=layouts)


def statement_about(record, layout):
    return next(at for at, each in enumerate(statements(record)) if list(each.examples) == [layout])


def test_a_group_that_was_zoomed_in_on_stays_in_view(visit, result):
    points = result.layouts["umap"]
    page = visit(render_html(with_umap(result, coordinates=np.array([points, -points]))))
    places = on_screen(show(page, "UMAP"), points)
    labels = result.record.annotations["type <b>"]
    outermost = labels.iloc[np.abs(places - places.mean(axis=0)).max(axis=1).argmax()]
    group = set(result.reference.ids[labels == outermost])
    zoom_in_on(page, np.median(places[labels == outermost], axis=0), 3)
    for action in lambda: page.locator(".panel .plot").press("+"), lambda: pick_seed(page, 1):
        action()
        assert len(ids_in_view(page) & group) > 50
        assert len(ids_in_view(page)) < 250


@pytest.mark.parametrize(("title", "name", "gutter"), [(TORN, TORN, 0), ("PCA", "pca", AXIS_GUTTER)])
def test_a_lasso_past_the_edge_and_the_s_key_take_the_visible_cells(page, result, title, name, gutter):
    plot = show(page, title)
    places, box = on_screen(plot, result.layouts[name], gutter), plot.bounding_box()
    for _ in range(9):
        plot.press("ArrowRight")
    places[:, 0] -= 9 * 20
    is_visible = places[:, 0] >= box["x"] + gutter
    assert 100 < is_visible.sum() < 480
    ids = result.reference.ids
    on_edge = set(ids[np.abs(places[:, 0] - box["x"] - gutter) < 0.5])  # boxes are rounded to pixels
    assert ids_in_view(page) - on_edge == set(ids[is_visible]) - on_edge
    right, top, bottom = box["x"] + box["width"] - 2, box["y"] + 2, box["y"] + box["height"] + 5
    drag(page, [(right, top), (-200, top), (-200, bottom), (right, bottom)])
    assert set(downloaded_ids(page)) - on_edge == set(ids[is_visible]) - on_edge


@pytest.mark.parametrize("device", [{}, PHONE])
@pytest.mark.parametrize("side_by_side", [False, True])
def test_a_finding_brings_its_layout_into_view(visit, html, result, device, side_by_side):
    page, at = visit(html, **device), statement_about(result.record, TORN)
    show(page, "PCA")
    page.set_checked("#side-by-side", side_by_side)
    page.click(f"#all-findings [data-statement='{at}']")
    settle(page)
    panel = page.locator(".concerned" if side_by_side else ".panel")
    assert panel.locator("h2").inner_text() == TORN
    assert is_in_view(page, panel)
    rows = result.record.findings.cells[statements(result.record)[at].examples[TORN].row]
    assert downloaded_ids(page) == result.reference.ids[np.sort(rows)].tolist()
    page.click("#clear")
    assert page.inner_text("#legend-title") == "type <b>"


def test_a_finding_of_another_seed_gives_the_seed_back_and_paper_names_it(visit, result):
    findings, at = result.record.findings, statement_about(result.record, TORN)
    table = findings.table.assign(layout="umap", seed_index=1)
    page = visit(render_html(replace(result.record, findings=replace(findings, table=table))))
    page.click(f"#all-findings [data-statement='{at}']")
    assert page.inner_text(".panel .seed") == "seed 1"
    assert "seed 1" in PdfReader(io.BytesIO(page.pdf())).pages[0].extract_text()
    page.click("#clear")
    assert page.inner_text(".panel .seed") == "seed 0"


def test_a_seed_brings_its_own_scores(visit, result):
    scores = result.record.scores
    later = scores.later_cells | {"umap": [scores.cells["umap"].assign(overlap_15=1.0)]}
    same_places = with_umap(result, coordinates=result.all_layouts["umap"][[0, 0]])
    page = visit(render_html(replace(same_places, scores=replace(scores, later_cells=later))))
    plot = show(page, "UMAP")
    page.select_option("#coloring", label="Neighbour overlap, k = 15")
    first = pictures(page)
    pick_seed(page, 1)
    assert changed(first, pictures(page)) == [True]
    plot.press("s")
    assert page.locator("output").first.inner_text() == "1.00"


def test_a_clipped_colour_scale_says_so_at_both_ends(page, result):
    page.select_option("#coloring", label="Trustworthiness, k = 15")
    low, _ = page.locator(".ramp-ends span").all_inner_texts()
    least = min(cells["trustworthiness_15"].min() for cells in result.record.scores.cells.values())
    assert low.startswith("≤ ")
    assert float(low[2:]) > least
    page.select_option("#coloring", label="depth")
    assert [text[0] for text in page.locator(".ramp-ends span").all_inner_texts()] == ["≤", "≥"]


def test_dubious_cells_are_on_top_counted_and_clickable(visit, result):
    scores, is_dubious = result.record.scores, np.arange(500) % 100 == 7
    flags = pd.Categorical.from_codes(np.where(is_dubious, 0, 2), ["dubious", "unclear", "trustworthy"])
    cells = scores.cells | {"umap": scores.cells["umap"].assign(reliability_flag=flags)}
    page = visit(render_html(replace(result.record, scores=replace(scores, cells=cells))))
    plot = show(page, "UMAP")
    page.select_option("#coloring", label="Reliability flag")
    assert page.locator(".entry .count").all_inner_texts() == ["5", "495"]
    red, _, blue = colors_at(plot, on_screen(plot, result.layouts["umap"])[is_dubious]).T
    assert (red > blue + 100).all()
    page.locator(".entry", has_text="dubious").click()
    assert downloaded_ids(page) == result.reference.ids[is_dubious].tolist()


def test_a_finger_lassos_upward_and_two_fingers_zoom(visit, html, result):
    page = visit(html, **PHONE)
    plot, device = show(page, TORN), page.context.new_cdp_session(page)
    page.evaluate("scrollTo(0, 60)")

    def touch(*moves):
        for step, places in enumerate(moves):
            fingers = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(places)]
            kind = "touchMove" if step else "touchStart"
            device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
            settle(page)
        device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    places = on_screen(plot, result.layouts[TORN])
    touch(*([corner] for corner in around(places[1::5], 12)))
    assert page.evaluate("scrollY") == 60
    assert page.inner_text("#selected strong") == "100 cells"
    x, y = places[1::5].mean(axis=0)
    touch(*([(x - span, y), (x + span, y)] for span in (20, 30, 45, 60)))
    settle(page)
    assert page.locator(".panel.moved").count() == 1
    assert page.inner_text("#selected strong") == "100 cells"


def test_the_keyboard_keeps_the_selection_and_the_focus(visit, crowded):
    page = visit(crowded)
    page.locator(".panel .plot").press("Shift+S")
    assert page.inner_text("#selected strong") == "2,500 cells"
    page.fill("#filter", "group 9")
    page.press("#filter", "Escape")
    assert page.locator(".entry").count() == 100
    assert page.inner_text("#selected strong") == "2,500 cells"
    page.press("#clear", "Enter")
    assert page.is_hidden("#readout")
    assert page.evaluate("document.activeElement.className") == "plot"


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_a_hundred_groups_are_in_view_and_told_apart(visit, crowded, theme):
    page = visit(crowded, color_scheme=theme)
    entries, listed = boxes(page, ".entry"), boxes(page, "#entries")[0]
    assert len(entries) == 100
    assert entries[:, 3].max() <= min(720, listed[3] + 1)
    assert len(set(page.locator(".entry .name").all_inner_texts())) == 100
    written = page.locator(".group-label").all_text_contents()
    assert len(set(written)) == len(written)
    colors = page.locator(".entry .swatch").evaluate_all("(all) => all.map((i) => i.style.backgroundColor)")
    assert len(set(colors)) == 100


@pytest.mark.parametrize("paper", ["Letter", "A4"])
def test_nine_layouts_print_on_whole_pages(visit, crowded, paper):
    page = visit(crowded)
    sheets = PdfReader(io.BytesIO(page.pdf(format=paper))).pages
    assert "layout 0" in sheets[0].extract_text()
    assert sheets[0].images
    assert all(sheet.extract_text().strip() for sheet in sheets)
    page.set_viewport_size({"width": 703, "height": 1000})  # A4 within its margins
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator(".panel").count() == 9
    assert boxes(page, "table, .panel")[:, 2].max() <= 704


def test_the_gap_menus_say_which_layouts_mislead(visit, crowded):
    page = visit(crowded)
    for picker, name in zip(page.locator(".gap-picker").all(), LONG_NAMES, strict=True):
        picker.select_option(label=name)
    assert re.search("merged.*mislead|[Mm]islead.*merged", page.inner_text("#selected"))
    assert "layout 0" not in page.inner_text("#selected")
    page.locator(".gap-picker").last.select_option(label="group 55")
    assert "No layout was found to mislead" in page.inner_text("#selected")


def test_the_score_tables_header_stays_in_view(page):
    page.locator(".scores tbody tr").nth(-3).scroll_into_view_if_needed()
    assert page.locator(".scores").bounding_box()["y"] < 0
    assert is_in_view(page, page.locator(".scores thead"))


def test_ticks_are_whole(visit, result):
    curves = result.record.scores.curves
    wide = curves.assign(k=np.ceil(curves["k"] * 10_000 / curves["k"].max()), rnx=curves["rnx"] - 0.8)
    page = visit(render_html(replace(result.record, scores=replace(result.record.scores, curves=wide))))
    assert {"10,000", "−0.5"} <= set(page.locator("#curves text").all_text_contents())
    plot = show(page, "PCA")
    for frame, texts in ("#curves .chart", "#curves .chart text"), (".panel svg", ".axis text"):
        for _ in range(4):
            plot.press("ArrowLeft")
            plot.press("ArrowUp")
            settle(page)
            (limits,), found = boxes(page, frame), boxes(page, texts)
            assert (found[:, :2] >= limits[:2] - 0.5).all()
            assert (found[:, 2:] <= limits[2:] + 0.5).all()
