"""A study's report: the grid of pictures, each step's effect against seed noise, and the frontier."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from embedlens.measures import CATALOG
from embedlens.report.charts import Axis
from embedlens.report.names import measure_title
from embedlens.report.templating import environment
from embedlens.studies.pictures import colors_by_group, colors_by_position, picture

if TYPE_CHECKING:
    from embedlens.studies.result import Study

_LEAST_SPAN = 0.04  # of a frontier's axis, so that seed noise is not blown up to fill it


def render_study(study: "Study") -> str:
    effects = study.effects
    effects = effects.assign(title=list(map(measure_title, effects["measure"], effects["k"])))
    page = environment("embedlens.studies").get_template("study.html.j2")
    return page.render(
        study=study,
        numbers={step.name: number for number, step in enumerate(study.design.steps, 1)},
        measures={measure: CATALOG[measure] for measure in effects["measure"]},
        overall=_overall(effects) if len(study.subjects) > 1 else None,
        sections=[_section(study, name, effects[effects["dataset"] == name]) for name in study.subjects],
    )


def _overall(effects: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """By measure and step: the mean effect over data sets, and on how many it is beyond the noise."""
    counted = effects.assign(better=effects["reading"] == "better", worse=effects["reading"] == "worse")
    table = counted.groupby(["title", "step"], sort=False).agg(
        effect=("effect", "mean"), better=("better", "sum"), worse=("worse", "sum"), count=("effect", "count")
    )
    return _by_title_and_step(table.reset_index())


def _section(study: "Study", name: str, effects: pd.DataFrame) -> dict[str, Any]:
    subject = study.subjects[name]
    first_seeds = {step: layout.coordinates[0] for step, layout in study.layouts[name].items()}
    legend: dict[str, str] = {}
    if subject.colors is None:
        colors = colors_by_position(next(iter(first_seeds.values())))
    else:
        colors, legend = colors_by_group(subject.colors)
    return {
        "subject": subject,
        "pictures": {step: picture(points, colors) for step, points in first_seeds.items()},
        "legend": legend,
        "effects": _by_title_and_step(effects),
        "n_seeds": effects["n_seeds"].max(),
        "frontier": _frontier(study.frontier[study.frontier["dataset"] == name], effects),
    }


def _frontier(frontier: pd.DataFrame, effects: pd.DataFrame) -> dict[str, Any] | None:
    if frontier.empty:
        return None
    chart: dict[str, Any] = {"k": frontier["k"].iloc[0], "steps": list(frontier["step"])}
    for side, measure in (("x", "triplet_accuracy"), ("y", "overlap")):
        rows = effects[effects["measure"] == measure].drop_duplicates("step")
        middle = (rows["most"].max() + rows["least"].min()) / 2
        half = 0.6 * max(_LEAST_SPAN, rows["most"].max() - rows["least"].min())
        chart[f"{side}_axis"] = axis = Axis(middle - half, middle + half, format=".2f")
        chart[side] = axis.share(rows[["value", "least", "most"]].to_numpy()).tolist()
    chart["is_on"] = list(frontier["on_frontier"])
    chart["line"] = sorted(
        (x[0], y[0]) for x, y, on in zip(chart["x"], chart["y"], chart["is_on"], strict=True) if on
    )
    return chart


def _by_title_and_step(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    return {
        str(title): rows.set_index("step").to_dict("index")
        for title, rows in table.groupby("title", sort=False)
    }
