import os
import shutil
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest

import embedlens as el

AWKWARD = ["</script><b>", "$x$", "=1+1", "细胞 β", "_a&amp;{{ 1 }}"]


@pytest.fixture(scope="session")
def awkward():
    """Text that HTML, Jinja, matplotlib or a spreadsheet would take for something else."""
    return AWKWARD


@pytest.fixture(scope="session")
def result():
    """Five blobs with awkward names. The layout "<i>$y$" has them on a line, with "=1+1" torn in two."""
    rng = np.random.default_rng(0)
    blob = np.arange(500) % 5
    X = rng.standard_normal((500, 8)) + 12 * np.eye(8)[blob]
    ids = [f"{AWKWARD[code]}#{row}" for row, code in enumerate(blob)]
    obs = pd.DataFrame(
        {"type <b>": pd.Categorical.from_codes(blob, AWKWARD), "depth": np.arange(500) * 7}, ids
    )
    torn = X[:, 5:7] + np.column_stack([20 * blob, np.where(blob == 2, 20 * np.sign(X[:, 6]), 0)])
    cells = anndata.AnnData(X, obs, pd.DataFrame(index=["$g$", *"abcdefg"]))
    return el.compare(
        cells,
        ["pca", "umap"],
        layouts={"<i>$y$": torn},
        labels="type <b>",
        color="$g$",
        seeds=2,
        preprocess="none",
    )


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens HTML as a file. The test fails if the page logs anything, throws, or requests anything."""
    context = browser.new_context(viewport={"width": 1440, "height": 900}, offline=True)
    path, problems = Path(tmp_path) / "report.html", []
    context.on("console", lambda message: problems.append(message.text))
    context.on("weberror", lambda error: problems.append(str(error.error)))
    context.on("request", lambda request: request.url == path.as_uri() or problems.append(request.url))

    def open_page(html, ready="html[data-ready]"):
        path.write_text(html, encoding="utf-8")
        page = context.new_page()
        page.goto(path.as_uri())
        page.wait_for_selector(ready)
        return page

    yield open_page
    context.close()
    assert problems == []
