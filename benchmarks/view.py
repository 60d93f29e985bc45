"""How long `embedlens view` takes to show a gene and to test a lasso, from the gesture to the painted answer.

python -m benchmarks.view [RESULTS_FOLDER]

Without a folder it first compares Kang's cells, from EMBEDLENS_DATA.
"""

import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import embedlens as el
from benchmarks.data import shared_folder
from benchmarks.harness import print_table
from embedlens.report.reading import advised_layout
from tests.report.driving import CHROMIUM_FLAGS, drag, on_screen

GENES = ("CD14", "MS4A1", "GNLY", "CCL2", "ACTB", "IFIT1", "CD8A")
LASSO_SHARES = (0.01, 0.03, 0.1, 0.3, 0.6)  # of the cells

# From an event until the frame after an element has the wanted text.
WATCH = """([type, selector, text]) => {
  window.seconds = new Promise((resolve) => addEventListener(type, ({ timeStamp }) => {
    const done = () => resolve((performance.now() - timeStamp) / 1000);
    const look = () => document.querySelector(selector)?.textContent.includes(text)
      ? setTimeout(done) : requestAnimationFrame(look);
    requestAnimationFrame(look);
  }, { capture: true, once: true }));
}"""


def gene_seconds(page, gene):
    page.fill("#gene", gene)
    page.evaluate(WATCH, ["keydown", "#legend-title", gene])
    page.press("#gene", "Enter")
    return page.evaluate("window.seconds")


def lasso_seconds(page, places, center, share):
    radius = np.quantile(np.hypot(*(places - center).T), share)
    angles = np.linspace(0, 2 * np.pi, 12)
    towards_middle = np.arctan2(*(places.mean(axis=0) - center)[::-1])  # so that it starts inside the plot
    outline = center + radius * np.column_stack(
        [np.cos(angles + towards_middle), np.sin(angles + towards_middle)]
    )
    page.evaluate(WATCH, ["pointerup", "#relation", ""])
    drag(page, outline)
    return page.evaluate("window.seconds")


def measure(folder, chromium):
    result, began = el.load(folder), time.perf_counter()
    command = [sys.executable, "-m", "embedlens", "view", folder, "--no-browser"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            url = server.stdout.readline().strip()
            times = {"start the server": [time.perf_counter() - began]}
            page = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS).new_page()
            page.goto(url)
            page.wait_for_selector("html[data-ready]")
            places = on_screen(page.locator(".panel .plot"), result.layouts[advised_layout(result.record)])
            centers = np.random.default_rng(0).choice(places, len(LASSO_SHARES))
            times["a gene"] = [gene_seconds(page, gene) for gene in GENES]
            times["a lasso's markers and test"] = [
                lasso_seconds(page, places, center, share)
                for center, share in zip(centers, LASSO_SHARES, strict=True)
            ]
        finally:
            server.send_signal(signal.SIGINT)
    print_table(
        {"to": name, "tries": len(each), "median, s": statistics.median(each), "slowest, s": max(each)}
        for name, each in times.items()
    )


def main(folder=None):
    chromium = shutil.which("chromium")
    if chromium is None:
        raise SystemExit("Skipped: install chromium.")
    with tempfile.TemporaryDirectory() as scratch:
        if folder is None:
            data = shared_folder().absolute() / "data" / "kang_ifnb.h5ad"
            folder = el.compare(data, labels="cell_type", batch="condition").save(Path(scratch) / "kang")
        measure(folder, chromium)


if __name__ == "__main__":
    main(*sys.argv[1:])
