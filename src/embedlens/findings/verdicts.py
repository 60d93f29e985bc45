"""Which layout leads on each question, if any does."""

from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, fields

import numpy as np
import pandas as pd

from embedlens.findings.wording import listed
from embedlens.measures import CATALOG, Scores
from embedlens.measures.estimates import half_width


@dataclass(frozen=True)
class Question:
    topic: str
    criterion: str
    margin: float  # the least lead that matters in practice
    usual_seed_range: float  # of two layouts, added; stands in where none can be measured
    caveat: str


_ERRATIC_CELLS = 300  # small layouts vary more by seed: the usual range doubles at this size
_ARRANGEMENT = "Overall arrangement"
_ARRANGEMENT_CAVEAT = "This does not show that neighbours are kept, and it rewards staying close to PCA."

QUESTIONS = {
    "overlap": Question(
        "Neighbourhoods", "neighbour overlap", 0.02, 0.02, "This does not show how groups are arranged."
    ),
    "triplet_accuracy": Question(_ARRANGEMENT, "triplet accuracy", 0.02, 0.04, _ARRANGEMENT_CAVEAT),
    "spearman": Question(_ARRANGEMENT, "distance rank correlation", 0.03, 0.08, _ARRANGEMENT_CAVEAT),
    "geodesic_correlation": Question(
        "Paths", "geodesic correlation", 0.03, 0.08, "This does not show that a path is a real trajectory."
    ),
    "knn_accuracy": Question(
        "Labels", "label accuracy", 0.02, 0.02, "This does not show that rare labels are kept, or gaps real."
    ),
    "density_correlation": Question(
        "Density", "density correlation", 0.05, 0.10, "This does not show that groups' areas can be compared."
    ),
}


@dataclass(frozen=True)
class _Standing:
    """One layout on one question, over its seeds."""

    name: str
    value: float
    seed_range: float | None
    deviations: np.ndarray


@dataclass(frozen=True)
class _Lead:
    difference: float
    interval: float  # half of the 95% interval of the paired difference
    seed_range: float  # of both layouts, added
    margin: float

    @property
    def holds(self) -> bool:
        return all(self.difference > bar for bar in (self.interval, self.seed_range, self.margin))


_COLUMNS = [
    *("question", "k", "measure", "leader", "best", "runner_up", "best_value", "runner_up_value"),
    *(field.name for field in fields(_Lead)),
    *("headline", "caveat", "sentence"),
]


def verdicts(
    scores: Scores, *, unverified: Collection[str] = (), among: Collection[str] | None = None
) -> pd.DataFrame:
    """A row a question. `leader` is missing unless the best layout's lead over every other one holds.

    unverified: layouts made elsewhere, whose input is not known.
    among: the layouts that compete, if not all.
    """
    table = scores.table.reset_index(drop=True)
    table = table if among is None else table[table["layout"].isin(list(among))]
    rows = [_verdict(question, rows, scores, unverified) for question, rows in _questions(table)]
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"k": "Int64"})


def _questions(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each question with the rows that decide it."""
    by_measure = dict(iter(table.groupby("measure")))
    if "overlap" in by_measure:
        yield from (("local", rows) for _, rows in by_measure["overlap"].groupby("k"))
    # Triplets are drawn everywhere, so they cannot answer for a selection of pairs.
    arrangement = [by_measure[name] for name in ("triplet_accuracy", "spearman") if name in by_measure]
    if arrangement:
        is_selected = arrangement[-1]["pairs"].str.contains("given|within|between").any()
        yield "global", arrangement[-1 if is_selected else 0]
    for measure in "geodesic_correlation", "knn_accuracy", "density_correlation":
        if (rows := by_measure.get(measure)) is not None:
            yield CATALOG[measure].question, rows[rows["k"] == rows["k"].min()]


def _verdict(kind: str, rows: pd.DataFrame, scores: Scores, unverified: Collection[str]) -> dict[str, object]:
    first = rows.iloc[0]
    question = QUESTIONS[first["measure"]]
    best, *others = sorted(_standings(rows, scores.deviations), key=lambda standing: -standing.value)
    n_cells = len(scores.samples["cells"])
    leads = [(other, _lead(best, other, question, n_cells, unverified)) for other in others]
    close = [(other, lead) for other, lead in leads if not lead.holds]
    verdict = {"question": kind, "k": first["k"], "measure": first["measure"], "leader": None}
    verdict |= {"best": best.name, "best_value": best.value}
    involved = [best.name]
    if not others:
        answer, evidence = f"{best.name} scores {best.value:.2f}", "there is no other layout to compare"
    else:
        rival, lead = (close or leads)[0]
        verdict |= {"runner_up": rival.name, "runner_up_value": rival.value, **asdict(lead)}
        involved += [other.name for other, _ in close or leads]
        values, evidence = f"{best.value:.2f} against {rival.value:.2f}", _evidence(best, rival, lead)
        if close:
            answer = f"too close to call between {listed(involved, 4)} ({values})"
        elif best.value <= first["chance"] + question.margin:
            answer = f"too close to call, as no layout beats chance ({values})"
        else:
            answer, verdict["leader"] = f"{best.name} leads ({values} for {rival.name})", best.name
    caveat = question.caveat + _attribution([name for name in involved if name in unverified])
    at_k = f" at k = {first['k']}" if kind == "local" else ""
    sentence = f"By {question.criterion} {_scale(first)}, against {first['reference']}, {answer}: {evidence}."
    return verdict | {
        "headline": f"{question.topic}{at_k}: {answer}.",
        "caveat": caveat,
        "sentence": f"{sentence} {_controls(first)} {caveat}",
    }


def _standings(rows: pd.DataFrame, deviations: np.ndarray) -> Iterator[_Standing]:
    for name, seeds in rows.groupby("layout", sort=False):
        values = seeds["value"].to_numpy()
        seed_range = float(np.ptp(values)) if len(values) > 1 else None
        yield _Standing(str(name), float(values.mean()), seed_range, deviations[seeds.index].mean(axis=0))


def _lead(
    best: _Standing, other: _Standing, question: Question, n_cells: int, unverified: Collection[str]
) -> _Lead:
    usual = question.usual_seed_range * (1 + _ERRATIC_CELLS / n_cells)
    ranges = [standing.seed_range for standing in (best, other) if standing.seed_range is not None]
    # Beside a layout with several seeds, ours with one is PCA, which has no luck. One made elsewhere may.
    unmeasured = sum(each.seed_range is None and each.name in unverified for each in (best, other))
    return _Lead(
        best.value - other.value,
        half_width(best.deviations - other.deviations),
        sum(ranges) + unmeasured * usual / 2 if ranges else usual,
        question.margin,
    )


def _evidence(best: _Standing, rival: _Standing, lead: _Lead) -> str:
    is_measured = best.seed_range is not None or rival.seed_range is not None
    bars = {
        "the sampling interval": lead.interval,
        "the seed range" if is_measured else "the allowance for untried seeds": lead.seed_range,
        "the practical margin": lead.margin,
    }
    named = [f"{name} ({bar:.3f})" for name, bar in bars.items() if lead.holds or not lead.difference > bar]
    return (
        f"the difference of {lead.difference:.3f} {'exceeds' if lead.holds else 'is within'} {listed(named)}"
    )


def _scale(row: pd.Series) -> str:
    if row["measure"] == "geodesic_correlation":
        return f"along the {row['k']}-neighbour graph"
    if row["measure"] == "triplet_accuracy":
        return "across the whole data"
    return f"over {row['pairs']}" if pd.isna(row["k"]) else f"at k = {row['k']}"


def _controls(row: pd.Series) -> str:
    own = (
        "" if pd.isna(row["in_reference"]) else f", and the reference itself scores {row['in_reference']:.2f}"
    )
    return f"Chance is {row['chance']:.2g}{own}."


def _attribution(unverified: list[str]) -> str:
    if not unverified:
        return ""
    return (
        f" Input not verified for {listed(unverified, 4)}: this judges the pictures, not the methods, "
        "since a difference may come from what each was given."
    )
