"""How long the report takes to write, to open and to answer a lasso, with the default panels.

python -m benchmarks.report [CELLS | RESULTS_FOLDER]

The first row is a real comparison of simulated cells, or a saved one. The second holds ten jittered copies
of each cell, which costs the page what a run of that size would, and spares the benchmark that run.
"""

import shutil
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

import embedlens as el
from benchmarks.data import simulated
from benchmarks.harness import print_table, race
from embedlens.report import render_html
from tests.report.driving import CHROMIUM_FLAGS

COPIES = 10
LASSO_POINTS = 40

# From the release of the button until the frame that shows the selection has been painted.
TIME_LASSO = """addEventListener("pointerup", (event) => {
  window.lassoTime = new Promise((resolve) =>
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - event.timeStamp))));
}, true);"""


def compared(n):
    """A default comparison's record, and its seconds."""
    el.compare(simulated(500)[0], labels=simulated(500)[1], seeds=1)  # loads the compiled code
    X, labels = simulated(n)
    letters = np.random.default_rng(0).choice(list("ACGT"), (n, 16))
    barcodes = [f"{barcode}-{row % 97}" for row, barcode in enumerate(letters.view("U16").ravel())]
    began = time.perf_counter()
    result = el.compare(pd.DataFrame(X, barcodes).add_prefix("feature "), labels=labels)
    return result.record, time.perf_counter() - began


def enlarged(record):
    """With the one seed and the 10,000 scored cells that so large a run has."""
    rng, n = np.random.default_rng(0), len(record.reference.ids)
    rows = np.tile(np.arange(n), COPIES)
    ids = np.char.add(record.reference.ids.astype(str)[rows], np.repeat(np.arange(COPIES), n).astype(str))

    def jittered(layout):
        points = layout.coordinates[:1, rows]
        noise = 0.002 * points.std() * rng.standard_normal(points.shape, np.float32)
        return replace(layout, coordinates=points + noise, seeds=layout.seeds[:1])

    def copied(cells):
        return (cells[:, None] + n * np.arange(COPIES)).ravel()

    scores, findings = record.scores, record.findings
    scored = {name: table.iloc[:10_000] for name, table in scores.cells.items()}
    neighbors = record.graph.indices[rows] + n * rng.integers(COPIES, size=(len(rows), 1))
    return replace(
        record,
        reference=replace(record.reference, X=record.reference.X[rows], ids=ids),
        layouts={name: jittered(layout) for name, layout in record.layouts.items()},
        graph=replace(record.graph, indices=neighbors),
        annotations=record.annotations.iloc[rows],
        scores=replace(
            scores,
            cells=scored,
            later_cells={},
            samples=scores.samples | {"cells": scores.samples["cells"][:10_000]},
        ),
        findings=replace(
            findings,
            clusters=findings.clusters[rows],
            cells=list(map(copied, findings.cells)),
            table=findings.table.assign(n_first=findings.table["n_first"] * COPIES, seed_index=0),
        ),
    )


def open_and_lasso(browser, path):
    """Seconds until the panels are painted, and milliseconds for a lasso around most of one."""
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    began = time.perf_counter()
    page.goto(path.as_uri())
    page.wait_for_selector("html[data-ready]")
    page.evaluate("new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))")
    seconds = time.perf_counter() - began

    page.evaluate(TIME_LASSO)
    box = page.locator(".panel .plot").bounding_box()
    for step, angle in enumerate(np.linspace(0, 2 * np.pi, LASSO_POINTS)):
        across, down = 0.5 + 0.4 * np.cos(angle), 0.5 + 0.4 * np.sin(angle)
        page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"])
        if step == 0:
            page.mouse.down()
    page.mouse.up()
    milliseconds = page.evaluate("window.lassoTime")
    selected = page.inner_text("#selected strong").split()[0]
    page.close()
    return seconds, milliseconds, selected


def measure(record, run_seconds, browser, path):
    writing = race({"write": lambda: path.write_text(render_html(record), encoding="utf-8")}, warm_up=False)
    seconds, milliseconds, selected = zip(*(open_and_lasso(browser, path) for _ in range(3)), strict=True)
    return {
        "cells": f"{len(record.reference.ids):,}",
        "file, MB": path.stat().st_size / 1e6,
        "write, s": writing["write"].seconds,
        "share of the run": f"{writing['write'].seconds / run_seconds:.1%}" if run_seconds else "",
        "open, s": statistics.median(seconds),
        "lasso, ms": statistics.median(milliseconds),
        "cells in the lasso": selected[0],
    }


def main(source="100000"):
    chromium = shutil.which("chromium")
    if chromium is None:
        raise SystemExit("Skipped: install chromium.")
    record, seconds = compared(int(source)) if source.isdigit() else (el.load(source).record, None)
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser, path = (
            playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS),
            Path(folder) / "report.html",
        )
        print_table(measure(*case, browser, path) for case in [(record, seconds), (enlarged(record), None)])


if __name__ == "__main__":
    main(*sys.argv[1:])
