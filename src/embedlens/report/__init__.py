"""What a reader sees of a record: one offline page, static figures and a methods paragraph."""

from pathlib import Path
from typing import Any

FIGURE_FORMATS = ("pdf", "svg", "png")


def render_html(record: Any) -> str:
    """The whole report as one self-contained page."""
    raise NotImplementedError


def notebook_html(record: Any) -> str:
    """The report in a frame, for `_repr_html_`."""
    raise NotImplementedError


def methods_paragraph(record: Any) -> str:
    """What was done, in words for a paper."""
    raise NotImplementedError


def figure_caption(record: Any) -> str:
    """A caption for the figure of the layouts."""
    raise NotImplementedError


def write_figures(record: Any, folder: Path, format: str = "pdf") -> list[Path]:
    """Write every static figure into an existing folder, and return the paths."""
    raise NotImplementedError
