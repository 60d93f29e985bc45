"""What a page that is made to be mailed may hold. The page is written from `mailable(record)` alone."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePosixPath, PureWindowsPath

import numpy as np
import pandas as pd

from embedlens.results import Record

WITHHELD = "The details are left out here, as they quote an annotation that this page does not hold."

_QUOTED = re.compile(r"“(.*?)”|(?<!\w)'(.*?)'(?!\w)")


def mailable(record: Record) -> Record:
    """Without the annotations outside `record.shown`, and without any sentence that gives their values."""
    shown = record.annotations[[name for name in record.annotations if name in record.shown]]
    hidden = record.annotations.drop(columns=shown.columns)
    secrets = _values(hidden) - _values(shown) - {*map(str, record.annotations), *record.layouts}
    if record.findings.groups is not None:
        secrets -= set(record.findings.groups["group"])

    def kept(notes: Iterable[str]) -> list[str]:
        return [note for note in notes if not _quotes(note, secrets)]

    def is_telling(sentence: str) -> bool:
        return _quotes(sentence, secrets) or any(f"differ in {name} (" in sentence for name in hidden)

    table = record.findings.table
    if record.findings.statements is None:  # stored by the first release, whose findings quote any column
        table = table.assign(sentence=[WITHHELD if is_telling(text) else text for text in table["sentence"]])
    return replace(
        record,
        annotations=shown,
        reference=replace(record.reference, notes=tuple(kept(record.reference.notes))),
        scores=replace(record.scores, notes=kept(record.scores.notes)),
        findings=replace(record.findings, table=table, notes=kept(record.findings.notes)),
        notes=tuple(kept(record.notes)),
    )


def mailable_ids(ids: np.ndarray) -> list[str] | None:
    """None if the cells are named by files' full paths. The page then knows them by row number."""
    texts = list(map(str, ids.tolist()))
    suspects = (text for text in texts if text[:1] in "/\\" or text[1:2] == ":")
    is_path = (PurePosixPath(text).is_absolute() or PureWindowsPath(text).is_absolute() for text in suspects)
    return None if any(is_path) else texts


def _values(annotations: pd.DataFrame) -> set[str]:
    columns = annotations.select_dtypes("category").items()
    return {str(value) for _, column in columns for value in column.cat.categories}


def _quotes(sentence: str, values: set[str]) -> bool:
    return any((curly or straight) in values for curly, straight in _QUOTED.findall(sentence))
