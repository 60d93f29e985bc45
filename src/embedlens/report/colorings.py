"""Everything that cells can be coloured by."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from embedlens.measures import CATALOG
from embedlens.report.names import layout_titles, measure_title
from embedlens.report.palettes import CATEGORY_COLORS, FLAG_COLORS, category_colors
from embedlens.results import Record

ANNOTATIONS, GENES, FIDELITY, OTHER = "Annotations", "Genes", "Fidelity of each cell", "Other"
FLAG = "reliability_flag"
PLAIN = "none"

_CLIPPED_SHARE = 0.005  # of the cells, at each end of a scale, so that a few extremes do not flatten it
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
class Coloring:
    name: str
    title: str
    group: str
    columns: list[pd.Series] = field(
        repr=False
    )  # one for all layouts, or one for each; indexed by row number
    note: str = ""

    @property
    def per_layout(self) -> bool:
        return self.group == FIDELITY

    @property
    def is_categorical(self) -> bool:
        return isinstance(self.columns[0].dtype, pd.CategoricalDtype)

    @cached_property
    def categories(self) -> list[Category]:
        """The last one is for cells with no value."""
        names = [str(name) for name in self.columns[0].cat.categories]
        codes = np.concatenate([column.cat.codes for column in self.columns]).astype(np.intp)
        sizes = np.bincount(codes % (len(names) + 1), minlength=len(names) + 1)
        colors = [FLAG_COLORS[name] for name in names] if self.per_layout else category_colors(sizes[:-1])
        return list(map(Category, [*names, "(missing)"], [*colors, None], sizes.tolist()))

    @cached_property
    def limits(self) -> tuple[float, float, bool]:
        """The ends of the colour scale, and whether any value lies above it."""
        if self.per_layout and self.name.startswith(("overlap", "knn_accuracy")):
            return 0.0, 1.0, False
        values = np.concatenate([column.dropna().to_numpy(np.float64) for column in self.columns])
        if not len(values):
            return 0.0, 1.0, False
        low, high = np.quantile(values, [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE], method="nearest")
        if low == high:
            low, high = values.min(), values.max()
        return float(low), float(high if high > low else low + 1), bool(values.max() > high)

    def layers(self, rows: np.ndarray) -> list[np.ndarray]:
        """For each column: these rows' places in `categories`, or else their values with NaN for none."""
        missing = len(self.categories) - 1 if self.is_categorical else np.nan
        layers = []
        for column in self.columns:  # in NumPy, since pandas' look-ups are not safe across threads
            if self.is_categorical:
                values = column.cat.codes.to_numpy(np.intp) % len(self.categories)
            else:
                values = column.to_numpy(np.float64, na_value=np.nan)
            known = column.index.to_numpy()
            everyone = np.full(max(rows.max(), known.max()) + 1, missing)
            everyone[known] = values
            layers.append(everyone[rows])
        return layers

    @property
    def repeats_colors(self) -> bool:
        return self.is_categorical and sum(each.count > 0 for each in self.categories[:-1]) > len(
            CATEGORY_COLORS
        )


def colorings(record: Record) -> list[Coloring]:
    """The first is the default: the labels, or else the best stand-in for them."""
    offered = [
        *(_of_column(column, ANNOTATIONS) for _, column in record.annotations.items()),
        *(_of_column(column, GENES) for _, column in record.genes.items()),
        *_of_scores(record),
        _of_position(record),
        Coloring(PLAIN, "One colour", OTHER, [_one_category(len(record.reference.ids))]),
    ]
    groupings = [each for each in offered if each.group == ANNOTATIONS and each.is_categorical]
    labels = [each for each in groupings if each.name == record.labels]
    first = [*labels, *(each for each in groupings if len(each.categories) > 2), offered[-2]][0]
    return [first, *(each for each in offered if each is not first)]


def find(offered: list[Coloring], name: str | None, group: str) -> int | None:
    """The place of a colouring, if it is on offer."""
    return next((at for at, each in enumerate(offered) if (each.name, each.group) == (name, group)), None)


def _of_column(column: pd.Series, group: str) -> Coloring:
    name = str(column.name)
    return Coloring(name, name, group, [column.reset_index(drop=True)])


def _of_scores(record: Record) -> Iterator[Coloring]:
    tables = [record.scores.cells[name] for name in record.layouts]
    scope = " For each layout's first seed." * any(
        len(each.coordinates) > 1 for each in record.layouts.values()
    )
    seen = set()
    for name in tables[0]:
        stem, _, k = name.rpartition("_")
        measure, k = (stem, k) if k.isdigit() else (name, None)
        is_repeat = measure in seen and measure != "overlap"
        if is_repeat or measure in _NOT_OFFERED or not all(name in table for table in tables):
            continue
        seen.add(measure)
        title, note = _EXTRA_SCORES.get(measure) or (measure_title(measure, k), CATALOG[measure].says)
        gaps = " Grey cells were not scored." * bool(tables[0][name].count() < len(record.reference.ids))
        yield Coloring(name, title, FIDELITY, [table[name] for table in tables], note + scope + gaps)


def _of_position(record: Record) -> Coloring:
    name, title = next(iter(layout_titles(record).items()))
    across = pd.Series(record.layouts[name].coordinates[0, :, 0])
    note = "A cell has one colour in every panel, so that parts can be matched by eye."
    return Coloring("position", f"Left to right in {title}", OTHER, [across], note)


def _one_category(n: int) -> pd.Series:
    return pd.Series(pd.Categorical.from_codes(np.zeros(n, np.int8), ["All cells"]))
