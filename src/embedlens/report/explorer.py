"""The data behind the page's linked panels. Cells are numbered in the order in which they are drawn."""

from dataclasses import asdict
from typing import Any

import numpy as np

from embedlens.numerics.random import generator
from embedlens.numerics.threads import parallel_map
from embedlens.report.colorings import ANNOTATIONS, OTHER, Coloring, colorings, find
from embedlens.report.geometry import Anchors, View, count_outside, draw_order
from embedlens.report.names import is_pca, layout_titles, retitled
from embedlens.report.packing import pack_indices, pack_json, pack_positions, pack_scores, pack_values
from embedlens.report.palettes import CATEGORY_COLORS, RAMP
from embedlens.report.summaries import Spectrum
from embedlens.results import Layout, Record

DRAW_ALL_UP_TO = 150_000
SAMPLED_CELLS = 100_000
MAX_FINDINGS = 200
PROBES = 1_500  # cells of a sample that bring their true neighbours along
_KEPT_OF_A_GROUP = 100  # so that no rare label, and no finding, drops out of a sample


class Explorer:
    def __init__(self, record: Record, spectrum: Spectrum | None) -> None:
        self.record, self.spectrum = record, spectrum
        self.colorings = colorings(record)
        self.labels = find(self.colorings, record.labels, ANNOTATIONS)
        self.batch = find(self.colorings, record.batch, ANNOTATIONS)
        self.total = len(record.reference.ids)
        self.label_codes = None
        if self.labels is not None:
            self.label_codes = self.colorings[self.labels].layers(np.arange(self.total))[0]
        self.rows, self.probes = self._drawn_rows()
        self._place = np.full(self.total, -1, np.int32)
        self._place[self.rows] = np.arange(len(self.rows))

    def data(self) -> dict[str, Any]:
        record = self.record
        views = [list(map(View.of, layout.coordinates)) for layout in record.layouts.values()]
        scaled = [
            [
                view.scaled(points.take(self.rows, axis=0))
                for view, points in zip(seeds, layout.coordinates, strict=True)
            ]
            for seeds, layout in zip(views, record.layouts.values(), strict=True)
        ]
        return {
            "total": self.total,
            "drawn": len(self.rows),
            "rows": pack_indices(self.rows),
            "ids": pack_json(list(map(str, record.reference.ids[self.rows].tolist()))),
            "layouts": list(map(self._layout, record.layouts.values(), views, scaled)),
            "colorings": parallel_map(lambda coloring: self._coloring(coloring, scaled), self.colorings),
            "labels": self.labels,
            "batch": self.batch,
            "ramp": RAMP,
            "sideColors": CATEGORY_COLORS[:2],
            "neighbors": self._neighbors(),
            "findings": parallel_map(self._finding, range(min(MAX_FINDINGS, len(record.findings.table)))),
            "gaps": self._gaps(),
        }

    def _drawn_rows(self) -> tuple[np.ndarray, np.ndarray | None]:
        order = draw_order(self.total)
        if self.total <= DRAW_ALL_UP_TO:
            return order, None
        record, rng, probes = self.record, generator("drawn sample"), order[:PROBES]
        groups = [side for at in range(len(record.findings.cells))[:MAX_FINDINGS] for side in self._sides(at)]
        if self.label_codes is not None:
            groups += np.split(np.argsort(self.label_codes), np.bincount(self.label_codes).cumsum())
        is_drawn = np.zeros(self.total, bool)
        is_drawn[order[:SAMPLED_CELLS]] = is_drawn[record.graph.indices[probes]] = True
        if len(scored := record.scores.samples["cells"]) <= SAMPLED_CELLS:
            is_drawn[scored] = True
        for rows in groups:
            if is_drawn[rows].sum() < _KEPT_OF_A_GROUP:
                is_drawn[rng.permutation(rows)[:_KEPT_OF_A_GROUP]] = True
        return rng.permutation(np.flatnonzero(is_drawn)), probes

    def _layout(self, layout: Layout, views: list[View], scaled: list[np.ndarray]) -> dict[str, Any]:
        seeds = parallel_map(
            lambda points: pack_positions(points) | {"outside": count_outside(points)}, scaled
        )
        axes = None
        if is_pca(layout) and self.spectrum:
            axes = {
                "center": views[0].center.tolist(),
                "half": views[0].half,
                "titles": self.spectrum.axis_titles,
            }
        return {"seeds": seeds, "axes": axes}

    def _coloring(self, coloring: Coloring, scaled: list[list[np.ndarray]]) -> dict[str, Any]:
        layers = coloring.layers(self.rows)
        repeats = "Colours repeat: click to isolate." * coloring.repeats_colors
        common = {"title": coloring.title, "note": coloring.note or repeats, "perLayout": coloring.per_layout}
        common["plain"] = coloring.group == OTHER
        if not coloring.is_categorical:
            packed = pack_scores(layers) if coloring.per_layout else pack_values(layers[0])
            return common | packed | dict(zip(("low", "high", "clipped"), coloring.limits, strict=True))
        if coloring.group == ANNOTATIONS:
            common["anchors"] = _anchors(Anchors(layers[0], len(coloring.categories) - 1), scaled)
        return common | {
            "layers": list(map(pack_indices, layers)),
            "categories": list(map(asdict, coloring.categories)),
        }

    def _neighbors(self) -> dict[str, Any]:
        indices = self.record.graph.indices.take(self.rows if self.probes is None else self.probes, axis=0)
        cells = None if self.probes is None else pack_indices(self._place[self.probes])
        return {"cells": cells, "indices": pack_indices(np.sort(self._place[indices])), "k": indices.shape[1]}

    def _sides(self, at: int) -> list[np.ndarray]:
        findings = self.record.findings
        return [
            side for side in np.split(findings.cells[at], [findings.table["n_first"].iloc[at]]) if len(side)
        ]

    def _finding(self, at: int) -> dict[str, Any]:
        """Whole labels are named by their codes. Other cells get a layer that tells each one's side."""
        row, sides = self.record.findings.table.iloc[at], self._sides(at)
        finding = {
            "sentence": retitled(row["sentence"], layout_titles(self.record)),
            "layout": list(self.record.layouts).index(row["layout"]),
            "seed": int(row["seed_index"]),
            "count": int(row["n_cells"]),
            "coloring": self.batch if row["kind"] == "mixing" else None,
        }
        groups = [self._whole_label(side) for side in sides]
        if None not in groups:
            return finding | {"groups": groups}
        codes = np.full(self.total, len(sides), np.uint8)
        for code, side in enumerate(sides):
            codes[side] = code
        names = ["First side", "Second side"] if len(sides) == 2 else ["Cells of the finding"]
        categories = [
            {"name": name, "color": color, "count": len(side)}
            for name, color, side in zip(names, CATEGORY_COLORS, sides, strict=False)
        ]
        return finding | {"layer": pack_indices(codes[self.rows]), "sides": categories}

    def _whole_label(self, rows: np.ndarray) -> int | None:
        if self.labels is None or self.label_codes is None:
            return None
        code = int(self.label_codes[rows[0]])
        is_whole = len(rows) == self.colorings[self.labels].categories[code].count
        return code if is_whole and (self.label_codes[rows] == code).all() else None

    def _gaps(self) -> dict[str, str] | None:
        gaps = self.record.gaps
        if gaps is None or self.labels is None:
            return None
        codes = {each.name: code for code, each in enumerate(self.colorings[self.labels].categories[:-1])}
        return pack_json(
            {f"{codes[a]},{codes[b]}": text for a, b, text in gaps[["a", "b", "sentence"]].to_numpy()}
        )


def _anchors(anchors: Anchors, scaled: list[list[np.ndarray]]) -> dict[str, str]:
    """For each layout and seed: rows of code, x, y and radius."""

    def rows(points: np.ndarray) -> list[list[float]]:
        return np.column_stack([anchors.groups, anchors.place(points).round(3)]).tolist()

    return pack_json([list(map(rows, seeds)) for seeds in scaled])
