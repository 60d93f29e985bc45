"""`embedlens view`, as a process of its own on a free port."""

import json
import signal
import socket
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest
from report.driving import around, changed, drag, on_screen, pictures, show, unpacked

import embedlens as el
from embedlens.viewer import Answers, Server


@pytest.fixture(scope="module")
def url(counts_folder):
    command = [sys.executable, "-m", "embedlens", "view", counts_folder, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:"), process.stderr.read()
            yield address
        finally:
            process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=60)
    assert "Traceback" not in errors
    assert process.returncode == 0


def request(url, path="/", query=None, body=None, **headers):
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc)
    target = f"{path}?{parts.query if query is None else query}"
    connection.request("GET" if body is None else "POST", target, body, headers)
    response = connection.getresponse()
    text = response.read().decode()
    connection.close()
    return response.status, text


@pytest.mark.parametrize(("path", "body"), [("/", None), ("/coloring", '{"name": "BEE1"}'), ("/lasso", "{}")])
def test_a_request_needs_the_token_and_our_host(url, path, body):
    port = urlsplit(url).port
    assert request(url, path, body=body)[0] == 200
    assert request(url, path, body=body, Host=f"localhost:{port}")[0] == 200
    for query in "", "token=", "token=wrong", "token=%C3%A9":
        assert request(url, path, query, body)[0] == 403
    for host in f"example.org:{port}", "127.0.0.1.example.org":
        assert request(url, path, body=body, Host=host)[0] == 400


def test_nothing_but_the_result_is_served(url):
    for path in "/results.json", "/report.html", "/../counts.h5ad":
        assert request(url, path)[0] == 404


@pytest.mark.parametrize(
    ("path", "question", "message"),
    [
        ("/coloring", {"name": "BEEE1"}, "BEE1"),
        ("/coloring", {"name": 3}, "name of a gene"),
        ("/lasso", {"first": [-1]}, "below 450"),
        ("/lasso", {"first": list(range(450))}, "all the cells"),
        ("/lasso", {"first": [1, 2], "second": [2, 3]}, "share"),
    ],
)
def test_a_bad_question_gets_a_message(url, path, question, message):
    assert message in json.loads(request(url, path, body=json.dumps(question))[1])["error"]
    assert request(url, path, body="[")[0] == 400


def test_any_gene_or_annotation_colours_the_cells(visit, url, counts):
    page = visit(url=url)
    before = pictures(page)
    page.locator("#gene").press_sequentially("<b>$t$1")
    assert page.locator("#gene-names option").first.get_attribute("value") == "<b>$T$1"
    page.press("#gene", "Enter")
    page.wait_for_selector(".ramp")
    assert page.inner_text("#legend-title") == "<b>$T$1"
    assert changed(before, pictures(page)) == [True]
    page.fill("#gene", "donor")
    page.press("#gene", "Enter")
    assert page.inner_text(".entry .name") == "Ann"


def test_a_gene_reaches_each_cell(counts_folder):
    result = el.load(counts_folder)
    answers = Answers(result)
    coloring = answers.coloring({"name": "bee3"})["coloring"]
    values = unpacked(coloring["levels"])[unpacked(coloring["layers"][0])]
    expected = result.expression("BEE3").to_numpy()[answers._explorer.rows, 0]
    np.testing.assert_allclose(values, expected, rtol=1e-3)


def test_a_lasso_gets_its_markers_and_a_test(visit, url, counts_folder, counts):
    page = visit(url=url)
    places = on_screen(show(page, "UMAP"), el.load(counts_folder).layouts["umap"])
    drag(page, around(places[counts.obs["type"] == "<i>T"]))
    assert page.inner_text("#relation .tag") == "distinct"
    markers = page.locator(".genes").first.locator(".gene").all_inner_texts()
    assert len(markers) >= 5
    assert all(gene.startswith("<b>$T$") for gene in markers)

    page.click("#second")
    drag(page, around(places[counts.obs["type"] == "NK"]))
    second = page.locator(".genes", has_text="second").locator(".gene")
    assert second.first.inner_text().startswith("NK")
    assert page.inner_text("#selected strong") == "150 cells against 150 cells"
    second.first.click()
    page.wait_for_selector(".ramp")
    assert page.inner_text("#legend-title") == second.first.inner_text()


def test_a_cut_through_one_type_is_noise(url, counts_folder, counts):
    result = el.load(counts_folder)
    rows = Answers(result)._explorer.rows
    across, is_b = result.layouts["umap"][rows, 0], (counts.obs["type"] == "B").to_numpy()[rows]
    is_left = across < np.median(across[is_b])
    sides = {
        "first": np.flatnonzero(is_b & is_left).tolist(),
        "second": np.flatnonzero(is_b & ~is_left).tolist(),
    }
    assert json.loads(request(url, "/lasso", body=json.dumps(sides))[1])["relation"] == "noise"


def test_a_port_in_use_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(el.InputError, match="Give another"):
        Server(taken.getsockname()[1])
