"""What the browser tests do with a page, and read from it."""

import base64
import csv
import zlib

import numpy as np

from embedlens.report.geometry import View

TORN = "<i>$y$"
# Without these Chromium calls its maker's servers in the background.
CHROMIUM_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]
AXIS_GUTTER = 32


def unpacked(packed):
    """An array from the page's data."""
    kind = np.dtype(packed["type"])
    planes = np.frombuffer(zlib.decompress(base64.b64decode(packed["packed"])), np.uint8)
    return planes.reshape(kind.itemsize, -1).T.copy().view(kind).ravel()


def settle(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def show(page, title):
    """Puts a layout in the large panel, and returns its plot."""
    page.locator(".thumbnail", has_text=title).click()
    settle(page)
    return page.locator(".panel .plot")


def on_screen(plot, points, gutter=0):
    """Where a plot's first view has these points."""
    box = plot.bounding_box()
    size = np.array([box["width"], box["height"]]) - gutter
    scaled = View.of(points).scaled(points) * [1, -1]
    return np.array([box["x"] + gutter, box["y"]]) + size / 2 + scaled * size.min() / 2


def around(places, margin=5):
    (left, top), (right, bottom) = places.min(axis=0) - margin, places.max(axis=0) + margin
    return [(left, bottom), (left, top), (right, top), (right, bottom)]


def drag(page, corners):
    page.mouse.move(*corners[0])
    page.mouse.down()
    for corner in corners[1:]:
        page.mouse.move(*corner)
    page.mouse.up()


def zoom_in_on(page, place, steps):
    page.mouse.move(*place)
    page.keyboard.down("Control")
    for _ in range(steps):
        page.mouse.wheel(0, -100)
        settle(page)
    page.keyboard.up("Control")


def pictures(page, selector=".panel canvas"):
    settle(page)
    return page.locator(selector).evaluate_all("(all) => all.map((canvas) => canvas.toDataURL())")


def changed(before, after):
    return [a != b for a, b in zip(before, after, strict=True)]


def colors_at(plot, places):
    """The canvas's red, green and blue at places on the screen."""
    script = """(canvas, places) => {
      const box = canvas.getBoundingClientRect(), density = canvas.width / box.width;
      const context = canvas.getContext("2d");
      const at = ([x, y]) => context.getImageData((x - box.x) * density, (y - box.y) * density, 1, 1);
      return places.map((place) => [...at(place).data].slice(0, 3));
    }"""
    return np.array(plot.locator("canvas").evaluate(script, np.asarray(places).tolist()))


def downloaded_ids(page):
    with page.expect_download() as download:
        page.click("#download")
    with download.value.path().open(encoding="utf-8", newline="") as stream:
        ids = [row["id"] for row in csv.DictReader(stream)]
    assert not any(text.startswith(("=", "+", "-", "@")) for text in ids)
    return [text.removeprefix("'") for text in ids]


def ids_in_view(page):
    page.locator(".panel .plot").first.press("s")
    ids = downloaded_ids(page) if page.is_visible("#download") else []
    page.keyboard.press("Escape")
    return set(ids)


def is_in_view(page, locator):
    box, window = locator.bounding_box(), page.viewport_size
    is_across = box["x"] >= 0 and box["x"] + box["width"] <= window["width"]
    return is_across and box["y"] >= -1 and box["y"] + box["height"] <= window["height"] + 1


def boxes(page, selector):
    """Left, top, right and bottom of each element."""
    script = """(all) => all.map((each) => each.getBoundingClientRect())
      .map(({ left, top, right, bottom }) => [left, top, right, bottom])"""
    return np.reshape(page.locator(selector).evaluate_all(script), (-1, 4))


def pick_seed(page, place):
    page.locator("[aria-label=Seed] label").nth(place).click()
