"""What the `study` commands do."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from rich.text import Text

from embedlens.cli.comparing import run_resumably
from embedlens.cli.printing import LOWER_IS_BETTER, measure_name, print_wide, section
from embedlens.cli.terminal import say, text
from embedlens.comparison.inputs import existing_files
from embedlens.comparison.result import REPORT
from embedlens.io.output import check_folder, new_folder
from embedlens.studies import Design, Study, designs, run
from embedlens.studies.result import FILES

__all__ = ["designs", "run_study"]

_MARKS = {"better": Text(" +", "green"), "worse": Text(" -", "red")}


def run_study(
    kind: str,
    design: Design,
    data: list[str],
    out: Path | None,
    force: bool,
    quiet: bool,
    options: dict[str, Any],
) -> None:
    out = out or new_folder(f"embedlens-{kind}")
    check_folder(
        out,
        FILES,
        force=force,
        inputs=existing_files(*data, *map(options.get, ("labels", "batch", "metadata"))),
    )
    study = run_resumably(partial(run, design, data, **options), out, 0, quiet, force=force)
    if not quiet:
        _print_study(study)
        section("Recommendation", [study.recommendation.sentence] if study.recommendation else [], bullet="")
        say(f"\nOpen {out / REPORT}", "bold")


def _print_study(study: Study) -> None:
    say(study.design.title, "bold")
    for name, rows in study.effects.groupby("dataset", sort=False):
        subject = study.subjects[name]
        say(f"\n{name}: {subject.summary}", "bold")
        say(f"Scores against {subject.scored_against}.")
        names = [text(step.name) for step in subject.steps]
        measures = rows.groupby(["measure", "k"], sort=False, dropna=False)
        print_wide(
            names, {measure_name(*key).replace(" ", "\n", 1): _cells(steps) for key, steps in measures}
        )
        section("Notes", subject.notes)
    say(LOWER_IS_BETTER, "dim")
    if study.effects["reading"].isin(_MARKS).any():
        say(
            "\nMeans over seeds. + and - are better and worse than the step's baseline, "
            "beyond seed noise and by enough to matter.",
            "dim",
        )


def _cells(steps: pd.DataFrame) -> list[Text]:
    return [Text(f"{row.value:z.3f}") + _MARKS.get(row.reading, Text()) for row in steps.itertuples()]
