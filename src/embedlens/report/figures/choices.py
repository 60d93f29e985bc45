"""From what a user asks a figure to show to its panels, with a clear message for a wrong choice."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import product

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.colors import Colormap, ListedColormap, is_color_like, to_hex

from embedlens.errors import InputError, check_choice, check_number
from embedlens.findings.words import listed
from embedlens.report.colorings import GENES, Coloring, colorings, of_column
from embedlens.report.figures.painting import Panel
from embedlens.report.names import layout_titles
from embedlens.results import Record

Names = Sequence[str] | str | None
Palette = Mapping[str, object] | Sequence[object] | str | None
GeneSource = Callable[[list[str]], pd.DataFrame]  # genes' names -> cells × genes

_MAX_SPLITS = 48
_MOST_LISTED_COLORS = 24  # a colour map with more is a gradient


def as_list(names: Names) -> list[str]:
    if names is None:
        return []
    return [names] if isinstance(names, str) else list(names)


def chosen_colorings(
    record: Record, names: Names, palette: Palette = None, expression: GeneSource | None = None
) -> list[Coloring]:
    """Genes that the record does not hold are read from `expression`."""
    offered = colorings(record)
    by_name = {each.name: each for each in reversed(offered)}
    chosen = []
    for name in as_list(names):
        if name not in by_name:
            by_name[name] = _from_data(name, [each.name for each in offered], expression)
        chosen.append(by_name[name])
    chosen = chosen or offered[:1]
    if isinstance(palette, Mapping):
        groups = [each.name for coloring in chosen if coloring.names_groups for each in coloring.categories]
        if groups and not set(groups) & set(map(str, palette)):
            raise InputError(f"The palette names none of the groups, which are {listed(groups, 5)}.")
    return [_with_palette(each, palette) for each in chosen]


def chosen_layouts(record: Record, names: Names, default: list[str], seed: int) -> list[str]:
    by_title = {title: name for name, title in layout_titles(record).items()}
    chosen = [name if name in record.layouts else by_title.get(name, name) for name in as_list(names)]
    chosen = chosen or default
    for name in chosen:
        check_choice("layout", name, record.layouts)
    most = max(len(record.layouts[name].coordinates) for name in chosen)
    check_number("seed", seed, 0, most - 1, whole=True)
    return chosen


def chosen_cmap(cmap: Colormap | str | None) -> Colormap | None:
    if isinstance(cmap, str):
        check_choice("colour map", cmap, list(matplotlib.colormaps))
        return matplotlib.colormaps[cmap]
    return cmap


def subsets(record: Record, split_by: str | None) -> dict[str, np.ndarray | None]:
    """A mask of cells for each value of an annotation."""
    if split_by is None:
        return {"": None}
    groupings = {each.name: each for each in colorings(record) if each.names_groups}
    if not groupings:
        raise InputError("split_by needs an annotation with categories, and these cells have none.")
    check_choice("categorical annotation", split_by, groupings)
    coloring = groupings[split_by]
    codes = coloring.layer(np.arange(len(record.reference.ids)))
    present = {code: each.name for code, each in enumerate(coloring.categories) if each.count}
    if len(present) > _MAX_SPLITS:
        raise InputError(f"{split_by!r} has {len(present):,} values; split_by draws at most {_MAX_SPLITS}.")
    return {name: codes == code for code, name in present.items()}


def panels_of(
    record: Record, chosen: list[Coloring], layouts: list[str], split_by: str | None, seed: int
) -> list[Panel]:
    """A panel for each colouring, layout and subset, titled by those of the three that vary."""
    titles, masks = layout_titles(record), subsets(record, split_by)
    panels: list[Panel] = []
    titles_layout = len(layouts) > 1 or (len(chosen) == 1 and split_by is None)
    for coloring, layout, (value, mask) in product(chosen, layouts, masks.items()):
        picture = layout, min(seed, len(record.layouts[layout].coordinates) - 1)
        if coloring.per_picture and seed and picture not in coloring.columns:
            raise InputError(f"These results hold {coloring.name!r} for the first seed only. Use seed=0.")
        parts = [coloring.title if len(chosen) > 1 else "", titles[layout] if titles_layout else "", value]
        names_axes = not titles_layout and not panels
        panels.append(
            Panel(layout, coloring, ", ".join(filter(None, parts)), mask, names_axes, len(chosen) > 1)
        )
    return panels


def _from_data(name: str, offered: list[str], expression: GeneSource | None) -> Coloring:
    """A name that is nearly one on offer is taken for a slip, unless it is a gene."""
    if expression is None:
        check_choice("colour", name, offered)
    assert expression is not None
    try:
        return of_column(expression([name]).iloc[:, 0], GENES)
    except InputError:
        if get_close_matches(name, offered):
            check_choice("colour", name, offered)
        raise


def _with_palette(coloring: Coloring, palette: Palette) -> Coloring:
    if palette is None or not coloring.names_groups:
        return coloring
    names = [each.name for each in coloring.categories[:-1]]
    if isinstance(palette, str):
        cmap = chosen_cmap(palette)
        assert cmap is not None
        is_listed = isinstance(cmap, ListedColormap) and cmap.N <= _MOST_LISTED_COLORS
        palette = list(cmap(np.arange(cmap.N) if is_listed else np.linspace(0, 1, len(names))))
    if not isinstance(palette, Mapping):
        if len(palette) < len(names):
            raise InputError(
                f"The palette has {len(palette)} colours, and {coloring.name!r} has {len(names)} groups."
            )
        palette = dict(zip(names, palette, strict=False))
    if wrong := [color for color in palette.values() if not is_color_like(color)]:
        raise InputError(f"{wrong[0]!r} in the palette is not a colour.")
    given = {str(name): to_hex(color) for name, color in palette.items()}  # type: ignore[arg-type]
    return replace(coloring, palette={**coloring.palette, **given})
