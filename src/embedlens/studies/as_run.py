"""A design's steps as they really ran: small or disconnected data lowers or replaces some settings."""

from dataclasses import replace
from typing import Any

import numpy as np

from embedlens.results import Layout
from embedlens.studies.designs import Step, change, step_name, value_text


def steps_as_run(steps: tuple[Step, ...], layouts: dict[str, Layout]) -> tuple[dict[str, Step], list[str]]:
    """By each step's name in the design, the step under the values that ran; and notes on those that differ.

    A step that ran exactly as an earlier one did is left out.
    """
    ran = {step.name: _with_used_values(step, layouts[step.name].settings) for step in steps}
    kept: dict[str, Step] = {}
    notes = []
    for step in steps:
        own = ran[step.name]
        if own.name != step.name:
            notes.append(f"This data does not allow {step.name}: it ran as {own.name}.")
        elif not step.parameters and (replaced := _replaced_settings(step, layouts[step.name].settings)):
            notes.append(f"On this data, {step.name} ran with {replaced}.")
        if all(own.name != other.name for other in kept.values()):
            kept[step.name] = _with_baseline(own, ran.get(step.baseline or ""))
    return kept, notes


def _with_used_values(step: Step, used: dict[str, Any]) -> Step:
    if not step.parameters:
        return step
    used = used | {"pcs": used["max_columns"] or 0}
    parameters = {
        key: asked if asked is None or np.array_equal(asked, used.get(key, asked)) else used[key]
        for key, asked in step.parameters.items()
    }
    if parameters == step.parameters:
        return step
    return replace(step, recipe=replace(step.recipe, name=step_name(parameters)), parameters=parameters)


def _with_baseline(step: Step, baseline: Step | None) -> Step:
    if baseline is None or baseline.name == step.name:
        return replace(step, baseline=None)
    if step.parameters and step.parameters.keys() == baseline.parameters.keys():
        step = replace(step, change=change(baseline.parameters, step.parameters))
    return replace(step, baseline=baseline.name)


def _replaced_settings(step: Step, used: dict[str, Any]) -> str:
    """None stands for a rule, and `max_columns` is a limit: neither is a value that was promised."""
    return ", ".join(
        f"{key} = {value_text(used[key])}, not {value_text(asked)}"
        for key, asked in step.recipe.to_dict().items()
        if asked is not None and key != "max_columns" and used.get(key, asked) != asked
    )
