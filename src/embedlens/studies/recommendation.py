"""The settings that a sweep recommends. The method as given stands unless a step beats it outright."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from embedlens.findings.words import listed
from embedlens.findings.words.layouts import METHOD_TITLES
from embedlens.recipes import Method, changed_settings
from embedlens.studies.designs import Design, value_text
from embedlens.studies.subjects import Subject
from embedlens.studies.trials import SEVERE_FINDINGS

# What a step does when it is better, and when it is worse.
_CRITERIA = {
    "held_out_overlap": (
        "keeps more neighbours on held-out genes",
        "keeps fewer neighbours on held-out genes",
    ),
    "overlap": ("keeps more neighbours", "keeps fewer neighbours"),
    "group_purity": ("draws the groups more cleanly", "draws the groups less cleanly"),
    "triplet_accuracy": ("keeps the overall arrangement better", "keeps the overall arrangement less well"),
    SEVERE_FINDINGS: ("has fewer severe findings", "has more severe findings"),
}


@dataclass(frozen=True)
class Recommendation:
    settings: dict[str, Any]  # a value for each setting that was varied
    step: str | None  # the step that has them; None if the unvaried method stands
    sentence: str

    def __str__(self) -> str:
        return self.sentence


def recommend(design: Design, subjects: list[Subject], trials: pd.DataFrame) -> Recommendation:
    """A step wins if it is worse on nothing anywhere, and better on something in most of the data sets."""
    assert design.unvaried is not None
    better = trials[trials["reading"] == "better"]
    wins = better.groupby("step", sort=False).agg(n_sets=("dataset", "nunique"), gain=("gain", "sum"))
    wins = wins[2 * wins["n_sets"] > len(subjects)].sort_values("gain", ascending=False, kind="stable")
    outright = wins.drop(trials["step"][trials["reading"] == "worse"], errors="ignore")
    steps = {step.name: step for subject in subjects for step in subject.steps}
    assert subjects[0].trials is not None
    unvaried = subjects[0].trials.unvaried

    if len(outright):
        step = str(outright.index[0])
        settings = steps[step].parameters
        reason = (
            f"Against {_rival(design.unvaried)} it {_effects(trials, step, 'better')}, and loses nothing."
        )
    else:
        # A term that is switched off has no entry, and its strength is 0.
        step, settings = None, {key: unvaried.get(key, 0) for key in design.steps[0].parameters}
        reason = _why_it_stands(design.unvaried, trials, next(iter(wins.index), None))
    method = METHOD_TITLES.get(design.unvaried.name, design.unvaried.name)
    sentence = f"Use {method} with {_settings_text(settings, unvaried['pcs'])}. {reason}"
    if "held_out_overlap" not in set(trials["criterion"]):
        sentence += " Neighbours could not be tested on held-out genes."
    return Recommendation(dict(settings), step, sentence)


def _why_it_stands(unvaried: Method, trials: pd.DataFrame, tempting: str | None) -> str:
    """`tempting` is the step with the largest gain, if any has one; it also loses something."""
    opening = f"{_rival(unvaried).capitalize()} are as good as any of those tried"
    if tempting is None:
        return f"{opening}: no step is better by enough to matter."
    gains, losses = (_effects(trials, tempting, reading) for reading in ("better", "worse"))
    return f"{opening}: {tempting} {gains}, but {losses}."


def _rival(unvaried: Method) -> str:
    return "the given settings" if changed_settings(unvaried.to_dict())[1] else "the defaults"


def _effects(trials: pd.DataFrame, step: str, reading: str) -> str:
    rows = trials[(trials["step"] == step) & (trials["reading"] == reading)]
    phrases = []
    for criterion, (value, rival) in (
        rows.groupby("criterion", sort=False)[["value", "unvaried"]].mean().iterrows()
    ):
        digits = ".2g" if criterion == SEVERE_FINDINGS else ".2f"
        phrase = _CRITERIA[str(criterion)][0 if reading == "better" else 1]
        phrases.append(f"{phrase} ({value:{digits}} against {rival:{digits}})")
    return listed(phrases, len(phrases))


def _settings_text(settings: dict[str, Any], usual_pcs: int) -> str:
    parts = [f"{key} = {value_text(value)}" for key, value in settings.items() if key != "pcs"]
    if "pcs" in settings:
        parts.append(f"{settings['pcs']} PCs" if settings["pcs"] else "no PCA")
    elif usual_pcs:
        parts.append(f"{usual_pcs} PCs (not varied: --vary pcs=10,30,50 tries others)")
    return listed(parts, len(parts))
