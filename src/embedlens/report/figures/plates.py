"""Figures of several lettered parts: a paper's first figure, and the supplementary page of the audit."""

from dataclasses import replace
from string import ascii_lowercase

from matplotlib.colors import Colormap
from matplotlib.figure import Figure

from embedlens.report.figures import charts, choices
from embedlens.report.figures.choices import GeneSource, Names, Palette
from embedlens.report.figures.painting import Painter, Panel
from embedlens.report.figures.panels import GAP, TITLE, draw_grid, draw_keys, even_columns
from embedlens.report.figures.sheet import EDGE, LINE, PrintSheet, wrapped
from embedlens.report.figures.style import LONGEST_NAME, MUTED, PAGE_WIDTH, SMALL, styled, text_width
from embedlens.report.methods import methods_paragraph, overview_caption
from embedlens.report.names import layout_titles, short_names
from embedlens.report.reading import DotPlot, advised_layout, statements
from embedlens.results import Record

_LETTER = 4.0  # millimetres, of the margin that holds the parts' letters
_ITEM_GAP = 0.3
_PAGE_SHAPE = 247 / 180  # the height that journals allow, over the width
_LEAST_STATEMENTS = 3
_AUDIT_GROUPS = 16  # the largest, in the dot plot and the integration table


@styled
def overview(
    record: Record,
    color: str | None = None,
    *,
    split_by: str | None = None,
    genes: Names = None,
    layout: str | None = None,
    seed: int = 0,
    evidence: bool = False,
    palette: Palette = None,
    cmap: Colormap | str | None = None,
    size: float | None = None,
    width: float = PAGE_WIDTH,
    expression: GeneSource | None = None,
) -> Figure:
    """Draws what `el.pl.overview` describes."""
    sheet, letters = PrintSheet(width), iter(ascii_lowercase)
    (name,) = choices.chosen_layouts(record, layout, [advised_layout(record)], seed)
    groups = choices.chosen_colorings(record, color, palette, expression)
    painter = Painter(record, seed, evidence=evidence, size=size, cmap=choices.chosen_cmap(cmap))
    plain = replace(painter, labels=False, evidence=False)
    main = [Panel(name, groups[0], f"{len(record.reference.ids):,} cells", names_axes=True)]

    middle = (0.42 if split_by else 0.55) * width
    sheet.letter(EDGE, EDGE, next(letters))
    bottom = draw_grid(sheet, painter, main, 1, EDGE, EDGE, middle - EDGE)
    left, beside, top = middle + GAP + _LETTER, width - middle - GAP - _LETTER - EDGE, EDGE
    if split_by is not None:
        panels = choices.panels_of(record, groups, [name], split_by, seed)
        panels = [replace(each, title=f"{each.title} ({_count(each)})", names_axes=False) for each in panels]
        sheet.letter(left - _LETTER, top, next(letters))
        top = draw_grid(
            sheet, plain, panels, even_columns(len(panels), 3 if len(panels) > 2 else 2), left, top, beside
        )
    bottom = max(bottom, draw_keys(sheet, painter, main, left, max(top + 1, EDGE + TITLE), beside))

    if names := choices.as_list(genes):
        chosen = choices.chosen_colorings(record, names, expression=expression)
        panels = [Panel(name, each, each.title, names_coloring=True) for each in chosen]
        sheet.letter(EDGE, bottom, next(letters))
        left = EDGE + _LETTER - 0.8
        columns = _columns(len(panels), width)
        bottom = draw_grid(sheet, plain, panels, columns, left, bottom, width - left - EDGE)
    figure = sheet.finish(bottom)
    figure.caption = overview_caption(record, name, seed, groups[0].title, split_by, names)
    return figure


@styled
def audit(record: Record, width: float = PAGE_WIDTH) -> Figure:
    """One supplementary page: every layout with its evidence, the scores, the markers and the conclusions."""
    sheet, letters, top = PrintSheet(width), iter(ascii_lowercase), EDGE
    parts = {
        "Every layout, with what the data says of its gaps and links": _audit_layouts,
        f"Scores against {record.scored_against}": _audit_scores,
        "Marker genes": _audit_markers if DotPlot.of(record) else None,
        "Mixing of batches within each group (0: apart, 1: mixed)": None
        if record.integration is None
        else _audit_mixing,
        "Conclusions": _audit_conclusions,
    }
    for title, draw in parts.items():
        if draw is not None:
            sheet.letter(EDGE, top, next(letters), title)
            top = draw(sheet, record, EDGE + _LETTER, top + TITLE, width - 2 * EDGE - _LETTER) + 2
    return sheet.finish(top - 2)


def _columns(n_panels: int, width: float) -> int:
    """So that panels are 30 to 45 millimetres wide, however few or many they are."""
    return max(round(width / 45), even_columns(n_panels, max(1, int(width / 32))))


def _count(panel: Panel) -> str:
    return "" if panel.subset is None else f"{panel.subset.sum():,} cells"


def _audit_layouts(sheet: PrintSheet, record: Record, left: float, top: float, width: float) -> float:
    panels = choices.panels_of(record, choices.chosen_colorings(record, None), list(record.layouts), None, 0)
    painter = Painter(record, labels=False, evidence=True, scores=False)
    top = draw_grid(sheet, painter, panels, _columns(len(panels), width), left, top, width)
    has_short_key = (
        not panels[0].coloring.is_categorical or len(panels[0].coloring.categories) <= 2 * _AUDIT_GROUPS
    )
    return draw_keys(sheet, painter, panels if has_short_key else [], left, top - 1, width) - 1


def _audit_scores(sheet: PrintSheet, record: Record, left: float, top: float, width: float) -> float:
    rows, titles = charts.deciding_rows(record), layout_titles(record)
    names, height = 2 + max(map(text_width, titles.values())), 2.3 * len(titles)
    columns = max(round(width / 45), even_columns(len(rows), int(width / 20)))
    step = (width - names) / columns
    for at, row in enumerate(rows):
        line, column = divmod(at, columns)
        axes = sheet.axes(left + names + column * step, top + 7.5 + line * (height + 11.5), step - 4, height)
        charts.draw_score(axes, row, titles)
        title = row.title if row.measure.higher_is_better else f"{row.title} ↓"
        axes.set_title(
            "\n".join(wrapped(title.replace(" = ", "\u00a0=\u00a0"), step - 2)), size=SMALL, weight="normal"
        )
        axes.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
        axes.tick_params(labelleft=column == 0, left=False)
    top += ((len(rows) - 1) // columns + 1) * (height + 11.5)
    return sheet.paragraph(left, top, width, charts.SCORES_NOTE, color=MUTED)


def _audit_markers(sheet: PrintSheet, record: Record, left: float, top: float, width: float) -> float:
    dots, groups = DotPlot.of(record, int((width - 50) / charts.ROW)), record.findings.groups
    assert dots is not None
    assert groups is not None
    is_large = dots.means.index.isin(groups.nlargest(_AUDIT_GROUPS, "n_cells")["group"])
    dots = DotPlot(dots.means[is_large], dots.shares[is_large])
    names, key_width = 2 + max(map(text_width, short_names(list(dots.means.index), LONGEST_NAME))), 21
    height = 2.6 * (len(dots.means) + 0.4)
    plot_width = min(width - names - key_width - GAP, 4 * dots.means.shape[1])
    key = charts.draw_dot_plot(sheet.axes(left + names, top, plot_width, height), dots)
    beside = sheet.key(left + names + plot_width + GAP, top, key_width, key)
    if not is_large.all():
        beside = sheet.paragraph(
            left + names + plot_width + GAP, beside + 2, key_width, f"The {_AUDIT_GROUPS} largest groups."
        )
    return max(beside, top + height + 2 + max(map(text_width, dots.means)))


def _audit_mixing(sheet: PrintSheet, record: Record, left: float, top: float, width: float) -> float:
    assert record.integration is not None
    table = record.integration.dropna(subset="mixing_after").nlargest(_AUDIT_GROUPS, "n_cells")
    if len(table):
        names = short_names(list(table["group"]))
        axes = sheet.axes(left + 6, top + 1, width - 50, 13)
        top = max(
            top + 17 + 0.6 * max(map(text_width, names)),
            sheet.key(left + width - 40, top, 40, charts.draw_mixing(axes, table, names)),
        )
    return sheet.paragraph(left, top, width, " ".join(record.integration_notes))


def _audit_conclusions(sheet: PrintSheet, record: Record, left: float, top: float, width: float) -> float:
    """With as many of the findings as the page has room for."""
    found, methods = statements(record), methods_paragraph(record)
    lines = list(record.verdicts["headline"]) if record.advice is None else _advice_lines(record)

    def height(*texts: str) -> float:
        return sum(LINE * len(wrapped(text, width)) + _ITEM_GAP for text in texts)

    room = _PAGE_SHAPE * sheet.width - top - height(*lines, methods) - 2 * LINE
    for count, each in enumerate(found):
        room -= height(line := f"{each.title}. {each.sentence}")
        if room < 0 and count >= _LEAST_STATEMENTS:
            lines.append(f"These are the worst {count} of {len(found):,} findings; the report has more.")
            break
        lines.append(line)
    for line in lines:
        sheet.text(left - 2, top, "•", size=SMALL)
        top = sheet.paragraph(left, top, width, line) + _ITEM_GAP
    return sheet.paragraph(left, top + 1, width, methods, color=MUTED)


def _advice_lines(record: Record) -> list[str]:
    assert record.advice is not None
    titles = layout_titles(record)
    return [f"{row.title}: {titles[row.layout]}. {row.why}" for row in record.advice.itertuples()]
