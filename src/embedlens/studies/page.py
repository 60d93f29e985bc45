"""A study's report: the grid of pictures, each step's effect against seed noise, and the frontier."""

from typing import Any

import pandas as pd

from embedlens.measures import CATALOG
from embedlens.report.charts import Axis
from embedlens.report.colorings import group_colors, position_colors
from embedlens.report.names import measure_title
from embedlens.report.templating import environment
from embedlens.studies.designs import Design
from embedlens.studies.recommendation import Recommendation
from embedlens.studies.subjects import Subject

_LEAST_SPAN = 0.04  # of a frontier's axis, so that seed noise is not blown up to fill it


def render_study(
    design: Design,
    subjects: dict[str, Subject],
    effects: pd.DataFrame,
    frontier: pd.DataFrame,
    recommendation: Recommendation | None,
    options: dict[str, Any],
) -> str:
    effects = effects.assign(title=list(map(measure_title, effects["measure"], effects["k"])))
    steps = {step.name: step for subject in subjects.values() for step in subject.steps}
    page = environment("embedlens.studies").get_template("study.html.j2")
    return page.render(
        title=design.title,
        recommendation=recommendation,
        conventions=options["conventions"],
        all_steps=list(steps.values()),
        numbers={name: number for number, name in enumerate(steps, 1)},
        measures={measure: CATALOG[measure] for measure in effects["measure"]},
        overall=_overall(effects) if len(subjects) > 1 else None,
        sections=[
            _section(subject, effects[effects["dataset"] == name], frontier[frontier["dataset"] == name])
            for name, subject in subjects.items()
        ],
    )


def _overall(effects: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """By measure and step: the mean effect over data sets, and on how many it is beyond the noise."""
    counted = effects.assign(better=effects["reading"] == "better", worse=effects["reading"] == "worse")
    table = counted.groupby(["title", "step"], sort=False).agg(
        effect=("effect", "mean"), better=("better", "sum"), worse=("worse", "sum"), count=("effect", "count")
    )
    return _by_title_and_step(table.reset_index())


def _section(subject: Subject, effects: pd.DataFrame, frontier: pd.DataFrame) -> dict[str, Any]:
    from embedlens.report.figures import thumbnail  # loads matplotlib

    first_seeds = {step: layout.coordinates[0] for step, layout in subject.layouts.items()}
    legend: dict[str, str] = {}
    if subject.colors is None:
        colors = position_colors(next(iter(first_seeds.values())))
    else:
        colors, legend = group_colors(subject.colors)
    return {
        "subject": subject,
        "pictures": {step: thumbnail(points, colors) for step, points in first_seeds.items()},
        "legend": legend,
        "effects": _by_title_and_step(effects),
        "n_seeds": effects["n_seeds"].max(),
        "frontier": _frontier(frontier, effects),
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
    # The best steps are drawn last, so that no other covers them.
    chart["order"] = sorted(range(len(frontier)), key=chart["is_on"].__getitem__)
    chart["line"] = sorted(
        (x[0], y[0]) for x, y, on in zip(chart["x"], chart["y"], chart["is_on"], strict=True) if on
    )
    return chart


def _by_title_and_step(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    return {
        str(title): rows.set_index("step").to_dict("index")
        for title, rows in table.groupby("title", sort=False)
    }
