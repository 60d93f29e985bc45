"""What a reader sees of a record: one offline page, static figures and a methods paragraph.

The figures are in `report.figures`, which alone imports matplotlib.
"""

from pathlib import Path

from embedlens.report.methods import figure_caption, methods_paragraph
from embedlens.report.page import notebook_html, render_html
from embedlens.results import Record

__all__ = [
    "FIGURE_FORMATS",
    "figure_caption",
    "methods_paragraph",
    "notebook_html",
    "render_html",
    "write_figures",
]

FIGURE_FORMATS = ("pdf", "svg", "png")


def write_figures(record: Record, folder: Path, format: str = "pdf") -> list[Path]:
    """Write every figure that the record allows into an existing folder, and return the paths."""
    from embedlens.report.figures import every_figure

    paths = []
    for name, figure in every_figure(record):
        paths.append(Path(folder) / f"{name}.{format}")
        figure.savefig(paths[-1])
    return paths
