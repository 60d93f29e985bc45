"""The report as one HTML file."""

from functools import partial
from typing import Any

from markupsafe import escape

from embedlens.findings import KINDS
from embedlens.findings.groups import MIN_CELLS
from embedlens.findings.verdicts import QUESTIONS
from embedlens.numerics.threads import use_threads
from embedlens.report import charts, summaries
from embedlens.report.colorings import FIDELITY, find
from embedlens.report.explorer import MAX_FINDINGS, PROBES, Explorer
from embedlens.report.methods import MAIN_SETTINGS, figure_caption, methods_paragraph, setting_text
from embedlens.report.names import UNVERIFIED, is_pca, layout_titles, measure_title, retitled, sampling_note
from embedlens.report.palettes import CATEGORY_COLORS
from embedlens.report.privacy import mailable
from embedlens.report.templating import environment
from embedlens.results import Record

TOP_FINDINGS = 5
_HEAT_MAP_MEASURES = ("overlap", "triplet_accuracy", "knn_accuracy")


def render_html(record: Record) -> str:
    """The whole report: one page that needs no network and no server."""
    methods, record = methods_paragraph(record), mailable(record)
    with use_threads():
        spectrum = summaries.Spectrum.of(record)
        explorer = Explorer(record, spectrum)
        data = explorer.data()
    titles, rows = layout_titles(record), summaries.score_rows(record.scores.table)
    page = environment().get_template("report.html.j2")
    return page.render(
        record=record,
        data=data,
        titles=titles,
        retitled=partial(retitled, titles=titles),
        unverified=UNVERIFIED,
        rows=rows,
        **_first_screen(record, explorer, rows),
        **_charts(record, explorer, rows),
        methods=methods,
        **_provenance(record),
    )


def notebook_html(record: Record) -> str:
    return framed(render_html(record))


def framed(page: str) -> str:
    """A page inside a frame, which keeps its styles and scripts apart from a notebook's."""
    return (
        '<iframe title="embedlens report" sandbox="allow-scripts allow-downloads" '
        f'style="width:100%;height:820px;border:0" srcdoc="{escape(page)}"></iframe>'
    )


def _first_screen(record: Record, explorer: Explorer, rows: list[summaries.ScoreRow]) -> dict[str, Any]:
    findings = list(enumerate(record.findings.table.head(MAX_FINDINGS).to_dict("records")))
    menus: dict[str, list[tuple[int, str]]] = {}
    for at, coloring in enumerate(explorer.colorings):
        menus.setdefault(coloring.group, []).append((at, coloring.title))
    labels = [] if explorer.labels is None else explorer.colorings[explorer.labels].categories[:-1]
    return {
        "menus": menus,
        "seeds": max((layout.seeds for layout in record.layouts.values()), key=len),
        "headlines": [
            (title, row, find(explorer.colorings, row.column, FIDELITY))
            for title, row in summaries.headline_rows(record, rows).items()
        ],
        "verdicts": record.verdicts.to_dict("records"),
        "questions": QUESTIONS,
        "findings": findings,
        "top_findings": sorted(findings, key=lambda finding: finding[1]["repeat"])[:TOP_FINDINGS],
        "kinds": KINDS,
        "groups": {each.name: (code, each) for code, each in enumerate(labels) if each.count},
        "fewest_for_gap": MIN_CELLS,
        "probes": PROBES,
    }


def _charts(record: Record, explorer: Explorer, rows: list[summaries.ScoreRow]) -> dict[str, Any]:
    first_rows = {row.name: row for row in reversed(rows)}  # each measure at its smallest k
    by_label = [first_rows[name] for name in _HEAT_MAP_MEASURES if name in first_rows and record.labels]
    heat_maps = [(row, summaries.label_scores(record, row)) for row in by_label]
    return {
        "curves": charts.rnx_curves(record.scores.curves),
        "line_colors": CATEGORY_COLORS,
        "densities": {
            name: (charts.Axis(0, density.reference_limit), charts.shaded_paths(density))
            for name, density in summaries.distance_densities(record).items()
        },
        "bins": summaries.DENSITY_BINS,
        "spearman": first_rows.get("spearman"),
        "heat_maps": [(row, matrix.to_dict("index")) for row, matrix in heat_maps if len(matrix)],
        "spectrum": explorer.spectrum,
        "Axis": charts.Axis,
    }


def _provenance(record: Record) -> dict[str, Any]:
    loss = [] if record.pca_loss is None else summaries.score_rows(record.pca_loss.assign(layout=""))
    tuned = {
        name: layout for name, layout in record.layouts.items() if layout.verified and not is_pca(layout)
    }
    keys = dict.fromkeys(key for layout in tuned.values() for key in layout.settings if key != "name")
    left_out: dict[str, list[str]] = {}
    for measure, reason in record.scores.left_out.items():
        left_out.setdefault(reason, []).append(measure_title(measure))
    return {
        "controls": {row["layout"]: row for row in record.scores.controls.to_dict("records")},
        "pca_loss": {(row.name, row.k): row.scores[""] for row in loss},
        "left_out": left_out,
        "sampling_note": sampling_note(record),
        "tuned": list(tuned),
        "settings": {
            key: [setting_text(each.settings[key]) if key in each.settings else "" for each in tuned.values()]
            for key in sorted(keys, key=lambda key: key not in MAIN_SETTINGS)
        },
        "notes": [*record.reference.notes, *record.notes, *record.scores.notes, *record.findings.notes],
        "caption": figure_caption(record),
    }
