"""Words for a paper, made from the record."""

import math
from typing import Any

from embedlens.engine.parts import REGISTRY
from embedlens.errors import InputError
from embedlens.findings.thresholds import RESOLUTION
from embedlens.findings.words import listed, plural
from embedlens.findings.words.layouts import METHOD_TITLES
from embedlens.recipes import METHODS, Method
from embedlens.report.colorings import OTHER, colorings
from embedlens.report.names import is_pca, layout_titles, sampling_note
from embedlens.report.reading import tested_on_genes
from embedlens.report.summaries import headline_rows, score_rows
from embedlens.results import Layout, Record

# A paper states these even at their defaults, and any other setting that was changed.
MAIN_SETTINGS = ("perplexity", "n_neighbors", "min_dist", "init", "n_epochs")


def methods_paragraph(record: Record) -> str:
    """What was done, from the input to the verdicts."""
    parts = (
        _reference,
        _graph,
        _computed_layouts,
        _outside_layouts,
        _scoring,
        _leading,
        _grouping,
        _judging,
        _integration,
    )
    return " ".join(filter(None, (part(record) for part in parts)))


def figure_caption(record: Record) -> str:
    """For the figure of the layouts, as it is drawn by default."""
    titles, layouts = layout_titles(record), record.layouts.values()
    default = colorings(record)[0]
    coloring = f"position, {_lowered(default.title)}" if default.section == OTHER else default.title
    n = len(record.reference.ids)
    parts = [f"{_all(list(titles.values()))} of the same {n:,} cells, coloured by {coloring}."]
    if len(seeds := max((layout.seeds for layout in layouts), key=len)) > 1:
        parts.append(f"Seed {seeds[0]} is shown; scores are means over {len(seeds)} seeds, with their range.")
    for title, row in headline_rows(score_rows(record)).items():
        parts.append(f"{title}: {_lowered(row.title)} (chance {row.chance:.2g}).")
    parts.append(f"Scores are against {record.scored_against}.")
    if any(map(is_pca, layouts)):
        parts.append("PCA's axes give their share of the variance of the data that was laid out.")
    if not all(map(is_pca, layouts)):
        parts.append("Axes without ticks have no units, and distances between groups need not be true.")
    return " ".join([*parts, _outside_layouts(record)]).strip()


def overview_caption(
    record: Record, layout: str, seed: int, coloring: str, split_by: str | None, genes: list[str]
) -> str:
    """For a paper's first figure."""
    drawn, n = record.layouts[layout], len(record.reference.ids)
    made = f"made from {record.scored_against}" if drawn.verified else "made elsewhere"
    if drawn.seeds:
        made += f" with seed {drawn.seeds[min(seed, len(drawn.seeds) - 1)]}"
    parts = [f"{layout_titles(record)[layout]} layout of {n:,} cells, {made}, coloured by {coloring}."]
    if split_by is not None:
        parts.append(f"The same layout, split by {split_by}.")
    if genes:
        parts.append(f"{_all(genes)} in the same layout, each on its own colour scale.")
    lettered = [f"({letter}) {part}" for letter, part in zip("abc", parts, strict=False)]
    if not is_pca(drawn):
        lettered.append("The axes have no units, and distances between groups need not be true.")
    return " ".join(lettered)


def setting_text(value: Any) -> str:
    """As it would be typed after `--set KEY=`.

    >>> [setting_text(value) for value in (30.0, 0.123456789, [30.0, 300.0], None, True, "pca")]
    ['30', '0.123457', '30,300', 'none', 'true', 'pca']
    """
    if isinstance(value, list | tuple):
        return ",".join(map(setting_text, value)) or "none"
    if isinstance(value, float):
        return f"{value:g}"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def _all(items: list[str]) -> str:
    return listed(items, len(items))


def _lowered(title: str) -> str:
    return title[0].lower() + title[1:]


def _reference(record: Record) -> str:
    reference = record.reference
    n, columns = reference.X.shape
    size = f"{n:,} cells"
    if columns:
        size += f" × {plural(columns, 'dimension')}, {reference.metric} distance"
    data = record.name if record.input_path else "the data"
    return (
        f"Two-dimensional layouts of {data} were compared with embedlens "
        f"{record.versions.get('embedlens', '')}. One reference was fixed for all of them "
        f"({size}; fingerprint {reference.fingerprint}): {'; '.join(reference.steps)}."
    )


def _graph(record: Record) -> str:
    graph = record.graph
    if math.isnan(graph.recall):
        return "The neighbour graph was supplied with the data."
    how = "exactly" if graph.exact else f"approximately (measured recall {graph.recall:.3f})"
    return f"Nearest neighbours were found once, {how}."


def _computed_layouts(record: Record) -> str:
    titles = layout_titles(record)
    computed = {name: layout for name, layout in record.layouts.items() if layout.verified}
    if not computed:
        return ""
    n_cells = len(record.reference.ids)
    described = [titles[name] + _stated_settings(layout, n_cells) for name, layout in computed.items()]
    seeds = [str(seed) for seed in max((layout.seeds for layout in computed.values()), key=len)]
    noun = "seeds" if len(seeds) > 1 else "seed"
    seeded = f", with {noun} {listed(seeds, 10)}" if seeds else ""
    return f"From this reference embedlens computed {_all(described)}{seeded}."


def _stated_settings(layout: Layout, n_cells: int) -> str:
    """In brackets: the main settings, and all that differ from those of the built-in method."""
    if is_pca(layout):
        return ""
    candidates = [layout.method] if layout.method in METHODS else list(METHODS)
    settings = _acting_settings(layout)
    changes = {name: _changed(settings, METHODS[name].for_size(n_cells).to_dict()) for name in candidates}
    base = min(changes, key=lambda name: len(changes[name]))
    keys = {key: settings[key] for key in MAIN_SETTINGS if key in settings} | changes[base]
    stated = [f"{key} = {setting_text(value)}" for key, value in keys.items()]
    if layout.settings.get("max_columns") and "max_columns" not in keys:
        stated.append(f"neighbours from the first {layout.settings['max_columns']} PCs")
    origin = "" if base == layout.method else f"{METHOD_TITLES.get(base, base)} with "
    return f" ({origin}{', '.join(stated)})" if stated else ""


def _acting_settings(layout: Layout) -> dict[str, Any]:
    """Without those of parts that the method did not have, which the first release also stored."""
    try:
        acting = Method.from_dict(layout.settings).to_dict()
    except InputError:  # it had parts of the user's own
        acting = layout.settings
    return {key: value for key, value in layout.settings.items() if key in acting and key != "name"}


def _changed(settings: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    # A term whose strength is 0 is no part of a recipe, and so leaves no setting behind.
    switched_off = {key: 0 for key in REGISTRY["regularizer"] if key in defaults}
    # A method's column limit is recorded as unset when the input is too narrow for it to act.
    return {
        key: value
        for key, value in (switched_off | settings).items()
        if (key, value) != ("max_columns", None) and (key not in defaults or value != defaults[key])
    }


def _outside_layouts(record: Record) -> str:
    names = [name for name, layout in record.layouts.items() if not layout.verified]
    if not names:
        return ""
    was, its = ("was", "its") if len(names) == 1 else ("were", "their")
    return f"{_all(names)} {was} made elsewhere, and {its} input was not verified."


def _scoring(record: Record) -> str:
    sizes: dict[str, list[str]] = {}
    rows = score_rows(record)
    for row in rows:
        if row.name in record.verdicts["measure"].to_numpy():
            sizes.setdefault(_lowered(row.measure.title), []).extend([] if row.k is None else [str(row.k)])
    measures = [f"{title} (k = {', '.join(ks)})" if ks else title for title, ks in sizes.items()]
    measures = measures or list(dict.fromkeys(row.measure.title for row in rows))
    text = f"Each layout was scored against {record.scored_against} by {_all(measures)}. "
    text += f"{sampling_note(record)} Pairs and triplets were the same for every layout and seed.".lstrip()
    if (pairs := record.options.get("pairs", "all")) != "all":
        chosen = "a given list of pairs" if pairs == "list" else f"pairs {pairs} labels"
        text += f" Distances were compared over {chosen}."
    if record.options.get("conventions") == "published":
        text += " Overlap counted each cell as its own neighbour, and Pearson and EMD used squared distances."
    return text


def _leading(record: Record) -> str:
    parts = []
    if len(record.layouts) > 1:
        has_range = any(len(layout.seeds) > 1 for layout in record.layouts.values())
        seeds = "the range over seeds" if has_range else "an allowance for untried seeds"
        parts.append(
            "A layout was said to lead on a criterion only if its paired difference from every other "
            f"exceeded the 95% sampling interval, {seeds} and a practical margin."
        )
    if (record.scores.table["measure"] == "held_out_overlap").any():
        parts.append(
            "For held-out overlap, each method laid out one half of the variable genes and was scored "
            "against the other half."
        )
    return " ".join(parts)


def _grouping(record: Record) -> str:
    if record.findings.clusters is None:
        return ""
    test = (
        "replicated" if tested_on_genes(record) else "lay in a valley of density or had few links across it"
    )
    found = plural(int(record.findings.clusters.max()) + 1, "cluster")
    return (
        f"Leiden clusters of the shared-neighbour graph (resolution {RESOLUTION:g}) were merged until every "
        f"border {test}, which left {found}."
    )


def _judging(record: Record) -> str:
    if not record.reference.X.shape[1]:
        return ""
    unlabelled = "each layout's islands" if record.findings.clusters is None else "the clusters"
    groups = f"the groups of {record.labels}" if record.labels else unlabelled
    parts = [f"Gaps drawn among {groups} were tested in the reference, by neighbour links and density."]
    if tested_on_genes(record):
        parts.append(
            "A difference was said to replicate if genes chosen on half of the cells, dealt into two "
            "disjoint sets, agreed on the other half."
        )
    table = record.findings.table
    if "n_references" in table and (table["n_references"] > 1).any():
        parts.append("Findings were retested in other versions of the reference, and kept if most agreed.")
    return " ".join(parts)


def _integration(record: Record) -> str:
    if record.integration is None:
        return ""
    text = (
        f"Mixing over {record.batch} was measured within each group, as the neighbour links between "
        "batches over those expected by chance"
    )
    if record.integration["conservation"].isna().all():
        return f"{text}."
    return f"{text}, before and after correction, with the share of within-batch neighbours that survived."
