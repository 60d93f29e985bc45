"""The page is made to be mailed."""

import base64
import re
import zlib
from dataclasses import replace

import anndata
import numpy as np
import pandas as pd
import pytest

import embedlens as el
from embedlens.report import render_html
from embedlens.report.privacy import WITHHELD, mailable_ids

PRIVATE = {"patient": ["NAME-0001", "NAME-0002"], "fastq": ["/data/run1/a.fq", "/data/run1/b.fq"]}


def readable(page):
    """The page's text, and that of everything packed in it."""
    packed = re.findall(r'"packed":"([^"]*)"', page)
    return page + "".join(zlib.decompress(base64.b64decode(text)).decode("latin-1") for text in packed)


@pytest.fixture(scope="module")
def record():
    """One cell type, which the layout tears in two along the patients."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 5))
    side = (X[:, 0] > 0).astype(int)
    columns = {name: np.array(values)[side] for name, values in PRIVATE.items()}
    obs = pd.DataFrame(
        columns | {"cell_type": "T", "age": 61.25 + 10 * side, "site": rng.choice(["Leeds", "Ghent"], 400)},
        [f"c{row}" for row in range(400)],
    )
    torn = X[:, :2] + 30 * side[:, None]
    cells = anndata.AnnData(X, obs)
    return el.score(cells, {"torn": torn}, labels="cell_type", color="site", preprocess="none").record


def test_the_page_holds_only_the_columns_that_were_named(record):
    text = readable(render_html(record))
    assert len(record.findings.table)
    assert "Ghent" in text
    assert [value for value in ("NAME-000", "/data/run1", "61.25", "71.25") if value in text] == []
    assert {"patient", "fastq", "age"} <= set(record.annotations)


@pytest.mark.parametrize(
    "telling", ["They differ in patient (99% against 1% “NAME-0002”).", "They differ in age (median 61.25)."]
)
def test_a_stored_sentence_that_gives_hidden_values_is_withheld(record, telling):
    findings = replace(record.findings, table=record.findings.table.assign(sentence=telling), statements=None)
    notes = ("'NAME-0001' was merged.", "Left out: 'patient'.")
    text = readable(render_html(replace(record, findings=findings, notes=notes)))
    assert "NAME-000" not in text
    assert "61.25" not in text
    assert WITHHELD in text
    assert "Left out: " in text


def test_ids_that_are_full_paths_are_left_out():
    assert mailable_ids(np.array(["AAAC-1", "a/b", "s:1", ""])) == ["AAAC-1", "a/b", "s:1", ""]
    assert mailable_ids(np.array(["x", "/home/ann/1.tif"])) is None
    assert mailable_ids(np.array([r"C:\Users\ann\1.tif"])) is None
