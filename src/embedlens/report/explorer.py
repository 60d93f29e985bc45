"""The data behind the page's linked panels. The page numbers cells by their place in `Explorer.rows`."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from embedlens.numerics.threads import parallel_map
from embedlens.report import palettes
from embedlens.report.colorings import (
    FIDELITY,
    OTHER,
    Coloring,
    PictureKey,
    cluster_name,
    colorings,
    expression_unit,
    find,
    group_name,
)
from embedlens.report.drawn_cells import drawn_cells
from embedlens.report.geometry import GroupSamples, View, count_outside
from embedlens.report.names import is_pca, layout_titles, short_names
from embedlens.report.overlay import KEY, Overlay
from embedlens.report.packing import (
    pack_differences,
    pack_indices,
    pack_json,
    pack_positions,
    pack_scores,
    pack_values,
)
from embedlens.report.privacy import mailable_ids
from embedlens.report.reading import (
    Example,
    Statement,
    advised_layout,
    finding_sides,
    gap_answers,
    statements,
)
from embedlens.report.summaries import ScoreRow, Spectrum, headline_rows, score_rows
from embedlens.results import Record

MAX_STATEMENTS = 100
_SIDE_NAMES = {1: ["Cells of the finding"], 2: ["First side", "Second side"]}
_RAMPS = {
    "values": {"light": palettes.RAMP, "dark": palettes.DARK_RAMP},
    "expression": {"light": palettes.EXPRESSION_RAMP, "dark": palettes.DARK_EXPRESSION_RAMP},
}


class Explorer:
    def __init__(self, record: Record) -> None:
        self.record, self.total = record, len(record.reference.ids)
        self.titles, self.spectrum = layout_titles(record), Spectrum.of(record)
        self.colorings = colorings(record)
        self.groups = find(self.colorings, group_name(record))
        self.batch = find(self.colorings, record.batch)
        self.statements = statements(record)[:MAX_STATEMENTS]
        self.pictures: list[PictureKey] = [
            (name, seed) for name, layout in record.layouts.items() for seed in range(len(layout.coordinates))
        ]
        self.rows, self._probes = drawn_cells(record, self._sets_to_keep())
        self.place = np.full(self.total, -1, np.int32)  # of each row among `rows`
        self.place[self.rows] = np.arange(len(self.rows))

    def data(self) -> dict[str, Any]:
        record, ids = self.record, mailable_ids(self.record.reference.ids[self.rows])
        overlay = Overlay(record, None if self.groups is None else self.colorings[self.groups])
        return {
            "total": self.total,
            "drawn": len(self.rows),
            "rows": pack_indices(self.rows),
            "ids": None if ids is None else pack_json(ids),
            "layouts": [self._layout(name) for name in record.layouts],
            "advised": list(record.layouts).index(advised_layout(record)),
            "pictures": parallel_map(lambda picture: self._picture(picture, overlay), self.pictures),
            "colorings": list(map(self.packed_coloring, self.colorings)),
            "groups": self.groups,
            "batch": self.batch,
            "ramps": _RAMPS,
            "expressionUnit": expression_unit(record),
            "sideColors": palettes.CATEGORY_COLORS[:2],
            "markNames": KEY,
            "neighbors": self._neighbors(),
            "statements": parallel_map(self._statement, self.statements),
            "gaps": self._gaps(),
        }

    def packed_coloring(self, coloring: Coloring) -> dict[str, Any]:
        """`layers` has one array of codes, or one for each of `pictures`."""
        pictures = self.pictures if coloring.per_picture else [None]
        layers = [coloring.layer(self.rows, picture) for picture in pictures]
        packed = {
            "name": coloring.name,
            "title": coloring.title,
            "note": coloring.note,
            "perPicture": coloring.per_picture,
            "unscored": [at for at, picture in enumerate(pictures) if picture not in coloring.columns],
            "plain": coloring.section == OTHER,
        }
        if not coloring.is_categorical:
            packed |= pack_scores(layers) if coloring.per_picture else pack_values(layers[0])
            ramp = "expression" if coloring.is_expression else "values"
            return packed | {"scale": asdict(coloring.scale), "ramp": ramp, "isRare": coloring.is_rare}
        names = short_names([each.name for each in coloring.categories])
        categories: list[dict[str, Any]] = [
            asdict(each) | {"short": short, "dark": each.color}
            for each, short in zip(coloring.categories, names, strict=True)
        ]
        for each in categories:
            if each["name"] in coloring.palette:
                each["dark"] = palettes.visible_on_dark(each["color"])
        if coloring.name == cluster_name(self.record) == group_name(self.record):
            self._add_markers(categories)
        if coloring.names_groups:
            packed["targets"] = self._label_targets(GroupSamples.of(layers[0], len(categories) - 1))
        return packed | {
            "layers": list(map(pack_indices, layers)),
            "categories": categories,
            "onTop": coloring.on_top,
        }

    def _add_markers(self, clusters: list[dict[str, Any]]) -> None:
        """A cluster's number says nothing, so the legend gives its first two markers."""
        if (groups := self.record.findings.groups) is not None:
            markers = dict(zip(groups["group"], groups["markers"], strict=True))
            for each in clusters:
                each["markers"] = ", ".join(markers.get(each["name"], "").split(", ")[:2])

    @cached_property
    def _group_codes(self) -> np.ndarray | None:
        return None if self.groups is None else self.colorings[self.groups].layer(np.arange(self.total))

    @cached_property
    def _views(self) -> dict[PictureKey, View]:
        return {picture: View.of(self._points(picture)) for picture in self.pictures}

    @cached_property
    def _trees(self) -> list[KDTree]:
        """Of the drawn cells, in the units of each picture's view."""
        scaled = [view.scaled(self._points(picture)[self.rows]) for picture, view in self._views.items()]
        return parallel_map(lambda points: KDTree(points, balanced_tree=False, compact_nodes=False), scaled)

    def _points(self, picture: PictureKey) -> np.ndarray:
        return self.record.layouts[picture[0]].coordinates[picture[1]]

    def _sets_to_keep(self) -> Iterator[np.ndarray]:
        for each in self.statements:
            for example in each.examples.values():
                yield from finding_sides(self.record, example.row)
        if (codes := self._group_codes) is not None:
            yield from np.split(np.argsort(codes), np.bincount(codes).cumsum())

    def _layout(self, name: str) -> dict[str, Any]:
        layout, view = self.record.layouts[name], self._views[name, 0]
        axes = None
        if is_pca(layout) and self.spectrum:
            axes = {"center": view.center.tolist(), "half": view.half, "titles": self.spectrum.axis_titles}
        headlines = [
            {
                "title": title,
                "measure": row.title,
                "values": [_known(value) for value in row.scores[name].values],
                "chance": _known(row.scores[name].chance),
                "coloring": find(self.colorings, row.column, FIDELITY),
            }
            for title, row in self._headlines.items()
            if name in row.scores
        ]
        return {
            "title": self.titles[name],
            "seeds": [str(seed) for seed in layout.seeds],
            "pictures": [at for at, picture in enumerate(self.pictures) if picture[0] == name],
            "verified": layout.verified,
            "columns": layout.settings.get("max_columns"),
            "axes": axes,
            "headlines": headlines,
        }

    @cached_property
    def _headlines(self) -> dict[str, ScoreRow]:
        return headline_rows(score_rows(self.record))

    def _picture(self, picture: PictureKey, overlay: Overlay) -> dict[str, Any]:
        scaled = self._views[picture].scaled(self._points(picture))
        drawn, marks = scaled[self.rows], overlay.marks(picture, scaled)
        return pack_positions(drawn) | {"outside": count_outside(drawn), "marks": pack_json(asdict(marks))}

    def _label_targets(self, samples: GroupSamples) -> dict[str, str]:
        """For each picture, largest group first: its code, then the cell to point at from each direction."""

        def rows(tree: KDTree) -> list[list[int]]:
            return [[code, *cells.tolist()] for code, cells in samples.label_targets(tree.data, tree).items()]

        return pack_json(parallel_map(rows, self._trees))

    def _neighbors(self) -> dict[str, Any]:
        graph, probes = self.record.graph, self._probes
        indices = graph.indices.take(self.rows if probes is None else probes, axis=0)
        k = indices.shape[1]
        if math.isnan(graph.recall):
            text = f"its {k} neighbours in the graph that was given"
        elif graph.exact:
            text = f"its {k} true neighbours in the data"
        else:
            text = f"its {k} neighbours in the data, by a search that finds {graph.recall:.1%} of the nearest"
        return {
            "cells": None if probes is None else pack_indices(self.place[probes]),
            "indices": pack_differences(np.sort(self.place[indices])),
            "k": k,
            "text": text,
        }

    def _statement(self, statement: Statement) -> dict[str, Any]:
        return {"title": statement.title, "examples": list(map(self._example, statement.examples.values()))}

    def _example(self, example: Example) -> dict[str, Any]:
        """Whole groups are named by their codes. Other cells get a layer that tells each one's side."""
        row, sides = self.record.findings.table.iloc[example.row], finding_sides(self.record, example.row)
        finding = {
            "layout": list(self.record.layouts).index(row["layout"]),
            "seed": int(row["seed_index"]),
            "text": example.sentence,
            "details": example.details,
            "coloring": self.batch if row["kind"] == "mixing" else None,
        }
        groups = [self._whole_group(side) for side in sides]
        if None not in groups:
            return finding | {"groups": groups}
        codes = np.full(self.total, len(sides), np.uint8)
        for code, side in enumerate(sides):
            codes[side] = code
        names = self._side_names(sides)
        named = [{"name": name, "count": len(side)} for name, side in zip(names, sides, strict=True)]
        return finding | {"layer": pack_indices(codes[self.rows]), "sides": named}

    def _side_names(self, sides: list[np.ndarray]) -> list[str]:
        """After their commonest groups, where those tell two sides apart."""
        if len(sides) == 2 and self.groups is not None and self._group_codes is not None:
            codes = [np.bincount(self._group_codes[side]).argmax() for side in sides]
            if codes[0] != codes[1]:
                return [f"Side with {self.colorings[self.groups].categories[code].name}" for code in codes]
        return _SIDE_NAMES[len(sides)]

    def _whole_group(self, rows: np.ndarray) -> int | None:
        if self.groups is None or self._group_codes is None:
            return None
        code = int(self._group_codes[rows[0]])
        is_whole = len(rows) == self.colorings[self.groups].categories[code].count
        return code if is_whole and (self._group_codes[rows] == code).all() else None

    def _gaps(self) -> dict[str, str] | None:
        """The gap test's answer, by the two groups' codes."""
        if self.record.gaps is None or self.groups is None:
            return None
        codes = {each.name: code for code, each in enumerate(self.colorings[self.groups].categories[:-1])}
        return pack_json({f"{codes[a]},{codes[b]}": text for a, b, text in gap_answers(self.record)})


def _known(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
