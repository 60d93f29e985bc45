"""Everything that cells can be coloured by."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from embedlens.measures import CATALOG
from embedlens.report.names import layout_titles, measure_title
from embedlens.report.palettes import FLAG_COLORS, RAMP, category_colors
from embedlens.results import Record

# The sections of the page's menu.
ANNOTATIONS, QUALITY, GENES = "Annotations", "Quality control", "Genes"
FIDELITY, OTHER = "Fidelity of each cell", "Other"
FLAG = "reliability_flag"
PLAIN = "none"

PictureKey = tuple[str, int]  # a layout's name, and the place of one of its seeds

_CLIPPED_SHARE = 0.005  # of the cells, at each end of a scale, so that a few extremes do not flatten it
_RARE_SHARE = 0.02
_MISSING_COLOR = "#9aa3ad"
_QUALITY_TITLES = {
    "depth": "Counts in the cell",
    "n_genes": "Genes detected",
    "mito_percent": "Mitochondrial counts, %",
    "doublet_score": "Doublet score",
}
_EXTRA_SCORES = {
    FLAG: (
        "Reliability flag",
        "Dubious cells sit among the rest worse than 95% of cells in data with no structure.",
    ),
    "density_shift": ("Density shift", "How far a cell's density rank in the layout is from its true rank."),
}
# These say nearly what others do, and each would add to the page's size.
_NOT_OFFERED = ("lcmc", "mrre_false", "mrre_missing", "stress", "rnx_auc")


@dataclass(frozen=True)
class Category:
    name: str
    color: str | None  # None is grey, and drawn behind the others
    count: int


@dataclass(frozen=True)
class ColorScale:
    low: float
    high: float
    has_lower: bool = False  # whether some value lies beyond that end
    has_higher: bool = False


@dataclass(frozen=True)
class Coloring:
    name: str
    title: str
    section: str
    # Indexed by row number. One column under the key None, or one for each picture that has any.
    columns: Mapping[PictureKey | None, pd.Series] = field(repr=False)
    note: str = ""
    palette: Mapping[str, str] = field(default_factory=dict)  # colours that replace ours, by category

    @property
    def per_picture(self) -> bool:
        return None not in self.columns

    @property
    def is_categorical(self) -> bool:
        return isinstance(self._first.dtype, pd.CategoricalDtype)

    @property
    def names_groups(self) -> bool:
        return self.is_categorical and self.section in (ANNOTATIONS, QUALITY)

    @cached_property
    def is_expression(self) -> bool:
        """Whether zero means "not detected"."""
        return self.section == GENES and bool(self._first.min() == 0)

    @cached_property
    def is_rare(self) -> bool:
        """Whether so few cells have the gene that they are drawn over the rest.

        For any other gene that would make a crowd look as if all its cells had it.
        """
        return self.is_expression and bool((self._first > 0).mean() < _RARE_SHARE)

    @property
    def on_top(self) -> int | None:
        """The category that is drawn over the others, as it is rare and the point of this colouring."""
        return list(FLAG_COLORS).index("dubious") if self.per_picture and self.name == FLAG else None

    @cached_property
    def categories(self) -> list[Category]:
        """The last one is for cells with no value."""
        names = [str(name) for name in self._first.cat.categories]
        codes = self._first.cat.codes.to_numpy(np.intp) % (len(names) + 1)
        sizes = np.bincount(codes, minlength=len(names) + 1)
        ours = map(FLAG_COLORS.get, names) if self.on_top is not None else category_colors(sizes[:-1])
        colors = [self.palette.get(name, color) for name, color in zip(names, ours, strict=True)]
        missing = "(not scored)" if self.per_picture else "(missing)"
        return list(map(Category, [*names, missing], [*colors, None], sizes.tolist()))

    @cached_property
    def scale(self) -> ColorScale:
        """One for all layouts and seeds."""
        if self.per_picture and self.name.startswith(("overlap", "knn_accuracy")):
            return ColorScale(0.0, 1.0)
        values = np.concatenate([_numbers(column) for column in self.columns.values()])
        values = values[np.isfinite(values)]
        if not values.any():
            return ColorScale(0.0, 1.0)
        if self.is_expression:
            low, high = 0, np.quantile(values[values > 0], 1 - _CLIPPED_SHARE, method="nearest")
        else:
            low, high = np.quantile(values, [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE], method="nearest")
        if low == high:
            low, high = values.min(), max(values.max(), values.min() + np.all(values == low))
        return ColorScale(float(low), float(high), bool(values.min() < low), bool(values.max() > high))

    def layer(self, rows: np.ndarray, picture: PictureKey | None = None) -> np.ndarray:
        """These rows' places in `categories`, or else their values with NaN for none."""
        missing = len(self.categories) - 1 if self.is_categorical else np.nan
        column = self.columns.get(picture if self.per_picture else None)
        if column is None:
            return np.full(len(rows), missing)
        # In NumPy, since pandas' look-ups are not safe across threads.
        known = column.index.to_numpy()
        everyone = np.full(max(rows.max(), known.max()) + 1, missing)
        if self.is_categorical:
            everyone[known] = column.cat.codes.to_numpy(np.intp) % len(self.categories)
        else:
            everyone[known] = _numbers(column)
        return everyone[rows]

    @property
    def _first(self) -> pd.Series:
        return next(iter(self.columns.values()))


def colorings(record: Record) -> list[Coloring]:
    """The first is the default: the groups, or else the best stand-in for them."""
    position = _of_position(record)
    offered = [
        *(of_annotation(record, str(name)) for name in record.annotations),
        *_of_clusters(record),
        *(of_column(column, GENES) for _, column in record.genes.items()),
        *_of_scores(record),
        position,
        Coloring(PLAIN, "One colour", OTHER, {None: _one_category(len(record.reference.ids))}),
    ]
    groupings = [each for each in offered if each.names_groups and len(each.categories) > 2]
    preferred = [
        *(each for each in offered if each.names_groups and each.name == record.labels),
        *(each for each in groupings if each.name == cluster_name(record)),
        *(each for each in groupings if each.name in record.shown),
        position,
    ]
    return [preferred[0], *(each for each in offered if each is not preferred[0])]


def expression_unit(record: Record) -> str:
    is_logged = record.reference.settings.get("preprocess") in ("counts", "normalised", "logged")
    return "Log-normalised" if is_logged else "Expression"


def cluster_name(record: Record) -> str:
    """What the found clusters are called among the colourings."""
    name = "cluster"
    while name in record.annotations:
        name += "_"
    return name


def group_name(record: Record) -> str:
    """The colouring whose categories are the judge's groups."""
    return cluster_name(record) if record.labels is None else record.labels


def find(offered: list[Coloring], name: str | None, section: str = ANNOTATIONS) -> int | None:
    """The place of a colouring, if it is on offer."""
    places = (at for at, each in enumerate(offered) if (each.name, each.section) == (name, section))
    return next(places, None)


def of_column(column: pd.Series, section: str = ANNOTATIONS) -> Coloring:
    name = str(column.name)
    return Coloring(name, name, section, {None: column.reset_index(drop=True)})


def of_annotation(record: Record, name: str) -> Coloring:
    columns: dict[PictureKey | None, pd.Series] = {None: record.annotations[name].reset_index(drop=True)}
    if name in record.computed:
        return Coloring(name, _QUALITY_TITLES.get(name, name), QUALITY, columns)
    return Coloring(name, name, ANNOTATIONS, columns, palette=_stored_palette(record, name))


def group_colors(groups: pd.Series) -> tuple[np.ndarray, dict[str, str]]:
    """A colour for each cell of a categorical column, and the legend."""
    coloring = of_column(groups)
    colors = np.array([each.color or _MISSING_COLOR for each in coloring.categories])
    legend = {each.name: each.color for each in coloring.categories if each.color and each.count}
    return colors[coloring.layer(np.arange(len(groups)))], legend


def position_colors(points: np.ndarray) -> np.ndarray:
    """A colour for each cell, from left to right in one layout, so that its parts can be found in others."""
    ranks = np.argsort(np.argsort(points[:, 0]))
    return np.array(RAMP)[ranks * len(RAMP) // len(points)]


def _numbers(column: pd.Series) -> np.ndarray:
    return column.to_numpy(np.float64, na_value=np.nan)


def _stored_palette(record: Record, name: str) -> dict[str, str]:
    """An AnnData's colours, unless they do not tell the groups apart: scanpy makes over 102 all grey."""
    stored = record.palettes.get(name, {})
    if not all(re.fullmatch("#[0-9a-fA-F]{6}", color) for color in stored.values()):
        from matplotlib.colors import is_color_like, to_hex

        stored = {group: to_hex(color) for group, color in stored.items() if is_color_like(color)}
    return stored if len(set(stored.values())) == len(stored) else {}


def _of_clusters(record: Record) -> Iterator[Coloring]:
    if record.findings.clusters is not None:
        clusters = pd.Series(pd.Categorical(record.findings.clusters))
        yield Coloring(cluster_name(record), "Found clusters", ANNOTATIONS, {None: clusters})


def _of_scores(record: Record) -> Iterator[Coloring]:
    tables = {
        (name, seed): table
        for name, layout in record.layouts.items()
        for seed in range(len(layout.coordinates))
        if (table := record.scores.cells_of(name, seed)) is not None
    }
    seen = set()
    for name in dict.fromkeys(name for table in tables.values() for name in table):
        stem, _, k = name.rpartition("_")
        measure, k = (stem, k) if k.isdigit() else (name, None)
        is_repeat = measure in seen and measure != "overlap"
        if is_repeat or measure in _NOT_OFFERED:
            continue
        seen.add(measure)
        if measure in CATALOG:
            title, note = measure_title(measure, k), CATALOG[measure].says
        else:
            title, note = _EXTRA_SCORES.get(measure, (name, ""))
        columns: dict[PictureKey | None, pd.Series] = {
            picture: table[name] for picture, table in tables.items() if name in table
        }
        if any(column.count() < len(record.reference.ids) for column in columns.values()):
            note += " Grey cells were not scored."
        yield Coloring(name, title, FIDELITY, columns, note)


def _of_position(record: Record) -> Coloring:
    name, title = next(iter(layout_titles(record).items()))
    across = pd.Series(record.layouts[name].coordinates[0, :, 0])
    note = "A cell has one colour in every layout, so that parts can be matched by eye."
    return Coloring("position", f"Left to right in {title}", OTHER, {None: across}, note)


def _one_category(n: int) -> pd.Series:
    return pd.Series(pd.Categorical.from_codes(np.zeros(n, np.int8), ["All cells"]))
