"""The report as one HTML file."""

from typing import Any

import numpy as np
from markupsafe import escape

from embedlens.findings.thresholds import MIN_CELLS
from embedlens.numerics.threads import use_threads
from embedlens.report import charts, drawn_cells, summaries
from embedlens.report.explorer import Explorer
from embedlens.report.methods import MAIN_SETTINGS, figure_caption, methods_paragraph, setting_text
from embedlens.report.names import UNVERIFIED, is_pca, measure_title, sampling_note
from embedlens.report.palettes import category_colors
from embedlens.report.privacy import mailable
from embedlens.report.reading import DotPlot, Example, Statement, statements
from embedlens.report.templating import environment
from embedlens.results import Record

_MAX_SPLITS = 48
_MAX_TABLE_GROUPS = 300
_HEAT_MAP_MEASURES = ("overlap", "triplet_accuracy", "group_purity", "knn_accuracy")


def render_html(record: Record) -> str:
    """The whole report: one page that needs no network and no server."""
    return render_page(page_explorer(record))


def page_explorer(record: Record) -> Explorer:
    """Of what a page may hold."""
    with use_threads():
        return Explorer(mailable(record))


def render_page(explorer: Explorer, served: dict[str, Any] | None = None) -> str:
    """`served` tells the page's script what a server behind it can answer."""
    record, rows = explorer.record, summaries.score_rows(explorer.record)
    with use_threads():
        data = explorer.data() | {"served": served}
    return (
        environment()
        .get_template("report.html.j2")
        .render(
            record=record,
            data=data,
            served=served,
            titles=explorer.titles,
            unverified=UNVERIFIED,
            rows=rows,
            **_first_screen(explorer),
            **_groups(explorer),
            **_charts(explorer, rows),
            **_provenance(record),
        )
    )


def notebook_html(record: Record) -> str:
    return framed(render_html(record))


def framed(page: str) -> str:
    """A page inside a frame, which keeps its styles and scripts apart from a notebook's."""
    return (
        '<iframe title="embedlens report" sandbox="allow-scripts allow-downloads" '
        f'style="width:100%;height:820px;border:0" srcdoc="{escape(page)}"></iframe>'
    )


def _first_screen(explorer: Explorer) -> dict[str, Any]:
    record = explorer.record
    menus: dict[str, list[tuple[int, str]]] = {}
    for at, coloring in enumerate(explorer.colorings):
        menus.setdefault(coloring.section, []).append((at, coloring.title))
    return {
        "menus": menus,
        "splits": [
            (at, coloring.title)
            for at, coloring in enumerate(explorer.colorings)
            if coloring.names_groups
            and 1 < sum(each.count > 0 for each in coloring.categories) <= _MAX_SPLITS
        ],
        "seeds": max((layout.seeds for layout in record.layouts.values()), key=len),
        "advice": _records(record.advice),
        "verdicts": _records(record.verdicts),
        "statements": list(enumerate(explorer.statements)),
        "n_statements": len(statements(record)),
        "cautions": {name: _cautions(explorer.statements, name) for name in record.layouts},
        "fewest_for_gap": MIN_CELLS,
        "probes": drawn_cells.PROBES,
    }


def _cautions(found: list[Statement], layout: str) -> list[tuple[int, str, Example]]:
    """The place, title and example of each statement that matters for a layout."""
    about = [
        (at, each.title, each.examples[layout]) for at, each in enumerate(found) if layout in each.examples
    ]
    return [caution for caution in about if caution[2].severity > 0]


def _groups(explorer: Explorer) -> dict[str, Any]:
    record = explorer.record
    categories = [] if explorer.groups is None else explorer.colorings[explorer.groups].categories[:-1]
    largest = sorted(range(len(categories)), key=lambda code: -categories[code].count)[:_MAX_TABLE_GROUPS]
    groups = {
        categories[code].name: (code, categories[code]) for code in sorted(largest) if categories[code].count
    }
    return {
        "groups": groups,
        "n_groups": sum(each.count > 0 for each in categories),
        "group_rows": [row for row in _records(record.findings.groups) if row["group"] in groups],
        "dots": DotPlot.of(record),
        "integration": [row for row in _records(record.integration) if row["group"] in groups],
    }


def _charts(explorer: Explorer, rows: list[summaries.ScoreRow]) -> dict[str, Any]:
    record = explorer.record
    first_rows = {row.name: row for row in reversed(rows)}  # each measure at its smallest k
    by_label = [first_rows[name] for name in _HEAT_MAP_MEASURES if name in first_rows]
    heat_maps = [(row, summaries.label_scores(record, row)) for row in by_label]
    return {
        "curves": charts.rnx_curves(record.scores.curves),
        "line_colors": category_colors(np.ones(len(record.layouts))),
        "densities": {
            name: (charts.Axis(0, density.reference_limit), charts.shaded_paths(density))
            for name, density in summaries.distance_densities(record).items()
        },
        "bins": summaries.DENSITY_BINS,
        "spearman": first_rows.get("spearman"),
        "heat_maps": [(row, matrix.to_dict("index")) for row, matrix in heat_maps if len(matrix)][:3],
        "spectrum": explorer.spectrum,
        "Axis": charts.Axis,
    }


def _provenance(record: Record) -> dict[str, Any]:
    loss = [] if record.pca_loss is None else summaries.score_rows(record, record.pca_loss.assign(layout=""))
    tuned = {
        name: layout for name, layout in record.layouts.items() if layout.verified and not is_pca(layout)
    }
    keys = dict.fromkeys(key for layout in tuned.values() for key in layout.settings if key != "name")
    left_out: dict[str, list[str]] = {}
    for measure, reason in record.scores.left_out.items():
        left_out.setdefault(reason, []).append(measure_title(measure, record=record))
    return {
        "controls": {row["layout"]: row for row in _records(record.scores.controls)},
        "pca_loss": {(row.name, row.k): row.scores[""] for row in loss},
        "yardstick": summaries.yardstick_rows(record),
        "left_out": left_out,
        "sampling_note": sampling_note(record),
        "tuned": list(tuned),
        "settings": {
            key: {
                name: setting_text(each.settings[key]) for name, each in tuned.items() if key in each.settings
            }
            for key in sorted(keys, key=lambda key: key not in MAIN_SETTINGS)
        },
        "notes": [*record.reference.notes, *record.notes, *record.scores.notes],
        "methods": methods_paragraph(record),
        "caption": figure_caption(record),
    }


def _records(table: Any) -> list[dict[str, Any]]:
    return [] if table is None else table.to_dict("records")
