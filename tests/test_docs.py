"""Every ```python block of the manual runs, in order within its page. So do those of the first release."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:|#)([^)#\s]+)")


def text_of(page):
    return page.read_text(encoding="utf-8")


def examples():
    """Each page with examples, as its name and its text."""
    pages = {page.name: text_of(page) for page in PAGES}
    for section in text_of(ROOT / "tests" / "released" / "examples.md").split("\n## ")[1:]:
        pages[f"0.1.0 {section.split()[0]}"] = section
    return [pytest.param(name, text, id=name) for name, text in pages.items() if BLOCK.search(text)]


@pytest.mark.filterwarnings("ignore:::(scanpy|umap|matplotlib|numba|pynndescent).*")
@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.parametrize(("page", "text"), examples())
def test_examples_run(page, text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    names = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        blank_lines = "\n" * text.count("\n", 0, block.start(1))  # so that a traceback names the page's line
        exec(compile(blank_lines + block[1], page, "exec"), names)
    plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    assert [link for link in LINK.findall(text_of(page)) if not (page.parent / link).exists()] == []
