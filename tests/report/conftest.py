import os
import shutil
from dataclasses import replace

import anndata
import numpy as np
import pandas as pd
import pytest
from report.driving import CHROMIUM_FLAGS

import embedlens as el
from embedlens.report import render_html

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
        {
            "type <b>": pd.Categorical.from_codes(blob, AWKWARD),
            "depth": np.arange(500) * 7,
            "arm": np.where(np.arange(500) % 2, "<u>stim", "ctrl"),
        },
        ids,
    )
    torn = X[:, 5:7] + np.column_stack([20 * blob, np.where(blob == 2, 20 * np.sign(X[:, 6]), 0)])
    cells = anndata.AnnData(X, obs, pd.DataFrame(index=["$g$", *"abcdefg"]))
    return el.compare(
        cells,
        ["pca", "umap"],
        layouts={"<i>$y$": torn},
        labels="type <b>",
        color=["$g$", "depth", "arm"],
        seeds=2,
        preprocess="none",
    )


@pytest.fixture(scope="session")
def counts():
    """Counts of three types in two batches, each type with 20 genes of its own. One of those is awkward."""
    rng = np.random.default_rng(0)
    kind = np.arange(450) % 3
    rates = np.tile(rng.gamma(1, 0.6, 300) + 0.05, (450, 1))
    rates[:, :60] = np.where(np.arange(60) // 20 == kind[:, None], 6, 0.1)
    genes = [f"{name}{number}" for name in ("<b>$T$", "BEE", "NK") for number in range(20)]
    obs = pd.DataFrame(
        {
            "type": np.array(["<i>T", "B", "NK"])[kind],
            "run": rng.choice(["</td>1", "2"], 450),
            "donor": "Ann",
        },
        [f"c{row}" for row in range(450)],
    )
    var = pd.DataFrame(index=[*genes, *(f"g{number}" for number in range(240))])
    return anndata.AnnData(rng.poisson(rates).astype(np.float32), obs, var)


@pytest.fixture(scope="session")
def counts_folder(counts, tmp_path_factory):
    """Saved results of `counts`, with their input beside them."""
    folder = tmp_path_factory.mktemp("counts")
    counts.copy().write_h5ad(folder / "counts.h5ad")
    found = el.compare(folder / "counts.h5ad", ["pca", "umap"], labels="type", batch="run", seeds=1, pcs=10)
    return found.save(folder / "out")


@pytest.fixture(scope="session")
def html(result):
    return render_html(replace(result.record, name="<b>$x$ 细胞.csv", command="embedlens replay out"))


@pytest.fixture(scope="session")
def installed():
    """A browser's path. Without the browser a test is skipped, or in CI fails."""

    def path_of(program):
        if (path := shutil.which(program)) is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not on PATH")
        return path

    return path_of


@pytest.fixture(scope="module")
def browser(installed):
    chromium = installed("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens HTML as a file, or an address. The test fails if the page logs, throws, or requests elsewhere."""
    contexts, problems = [], []

    def open_page(html=None, ready="html[data-ready]", url=None, size=(1280, 720), **device):
        if url is None:
            (tmp_path / "report.html").write_text(html, encoding="utf-8")
        address = url or (tmp_path / "report.html").as_uri()
        own = address.partition("?")[0]
        viewport = dict(zip(("width", "height"), size, strict=True))
        contexts.append(context := browser.new_context(viewport=viewport, offline=url is None, **device))
        context.on("console", lambda message: problems.append(message.text))
        context.on("weberror", lambda error: problems.append(str(error.error)))
        context.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
        page = context.new_page()
        page.goto(address)
        page.wait_for_selector(ready)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture
def page(visit, html):
    return visit(html)
