"""The sentences of the integration audit."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from embedlens.findings.claims import Claim
from embedlens.findings.thresholds import LITTLE_CONSERVED
from embedlens.findings.words.naming import Wording, capitalised, genes, joined
from embedlens.findings.words.phrases import listed, percent, plural, quoted

NO_BATCH = "The integration was not audited: name the annotation that it corrected for with --batch."

_CONDITION = re.compile("condition|treat|stim|disease|diagnos|genotype|perturb|time", re.IGNORECASE)
_LOST = "The corrected data has lost much of that difference."
_MIXING = {"mixed": "mix well", "partly mixed": "mix only partly", "apart": "lie apart"}


def overcorrection(claim: Claim, wording: Wording) -> str:
    facts, batch = claim.facts, claim.facts["batch"]
    differences = genes(facts["higher"], facts["lower"])
    if facts["source"] == "clusters":
        n_first, n_second = map(len, claim.cells)
        where = f" in {wording.groups(claim.groups)}" if claim.groups else ""
        return (
            f"Integration merged two populations{where}. Within batch {quoted(batch)}, "
            f"{plural(n_first, 'cell')} were distinct from {n_second:,} others{differences}. {_LOST}"
        )
    first, second = map(wording.group, claim.groups)
    if facts["source"] == "labels apart":
        return (
            f"Integration pulled {first} onto {second}. No batch holds enough of both, so the data cannot "
            "say whether they are one cell type: if the labels are right, a real difference was erased."
        )
    if batch is not None:
        return (
            f"Integration pulled {first}, which only batch {quoted(batch)} has, onto {second}. Within that "
            f"batch it was distinct{differences}."
        )
    return (
        f"Integration merged {first} into {second}. Within each batch it was distinct{differences}. {_LOST}"
    )


def overcorrection_details(claim: Claim) -> str:
    before, after = percent(claim.reference_value), percent(claim.layout_value)
    return (
        f"Cells nearer to the other population's centre than to their own: {before} before integration, "
        f"{after} after. Identical populations give 50%."
    )


def group_row(row: Any, merged_with: Sequence[str], wording: Wording) -> str:
    """For one row of the integration table."""
    group = wording.group(row.group)
    kept = ""
    if pd.notna(row.conservation):
        kept = f"{percent(row.conservation)} of its cells' neighbours within their own batch are kept."
    if row.status == "overcorrected" and merged_with:
        return joined(f"Integration merged {group} with {wording.groups(merged_with)}.", kept)
    if row.status == "overcorrected":
        return joined(f"Integration merged distinct populations into {group}.", kept)
    if row.status == "one batch":
        return joined(f"Only one batch has {group}, so there is nothing to mix.", kept)
    if row.status == "too few cells":
        return f"{capitalised(group)} has too few cells in a second batch to measure mixing."
    before = "" if pd.isna(row.mixing_before) else f", from {row.mixing_before:.2f} before integration"
    return joined(f"In {group} the batches {_MIXING[row.status]} ({row.mixing_after:.2f}{before}).", kept)


def notes(
    table: pd.DataFrame, wording: Wording, batch_name: str, fixed_by_batch: Sequence[str]
) -> Iterator[str]:
    """The table in brief, and what it cannot show. Other annotations are named, but never their values."""
    is_integrated = wording.evidence.uncorrected is not None
    if summary := _mixing_summary(table, wording, is_integrated):
        yield summary
    if is_integrated and table["conservation"].notna().any():
        yield _conservation_summary(table, wording)
    if len(alone := table["group"][table["status"] == "one batch"]):
        yield (
            f"Only one batch has {wording.groups(alone)}. That can be a real population, or cells that "
            "a batch effect keeps apart from their like."
        )
    yield from _limits(is_integrated, batch_name, fixed_by_batch)


def _mixing_summary(table: pd.DataFrame, wording: Wording, is_integrated: bool) -> str:
    measured = table[table["mixing_after"].notna()]
    if measured.empty:
        return ""
    before, after = (
        (measured[column] * measured["n_cells"]).sum() / measured["n_cells"].sum()
        for column in ("mixing_before", "mixing_after")
    )
    level = f"went from {before:.2f} to {after:.2f} with integration" if is_integrated else f"is {after:.2f}"
    sentences = [f"Batch mixing within groups {level} (0 is apart, 1 is fully mixed)."]
    for status in "apart", "partly mixed":
        if len(names := measured.sort_values("mixing_after").query("status == @status")["group"]):
            sentences.append(f"The batches {_MIXING[status]} in {wording.groups(names)}.")
    return joined(*sentences)


def _conservation_summary(table: pd.DataFrame, wording: Wording) -> str:
    measured = table[table["conservation"].notna()].sort_values("conservation")
    mean = (measured["conservation"] * measured["n_cells"]).sum() / measured["n_cells"].sum()
    reshuffled = measured["group"][measured["conservation"] < min(LITTLE_CONSERVED, mean / 2)]
    merged = table["group"][table["status"] == "overcorrected"]
    return joined(
        f"Within each batch, cells keep {percent(mean)} of their nearest neighbours.",
        f"Far fewer are kept in {wording.groups(reshuffled)}." if len(reshuffled) else "",
        f"Populations that were distinct within a batch are merged in {wording.groups(merged)}."
        if len(merged)
        else "No populations that were distinct within a batch were found merged.",
    )


def _limits(is_integrated: bool, batch_name: str, fixed_by_batch: Sequence[str]) -> Iterator[str]:
    cause = ""
    if fixed_by_batch:
        columns = listed(
            [quoted(name) for name in sorted(fixed_by_batch, key=lambda name: not _CONDITION.search(name))]
        )
        cause = f"Each batch has a single {columns}, so the two coincide"
    elif _CONDITION.search(batch_name):
        cause = f"The batches are the values of {quoted(batch_name)}, so batch and condition coincide"
    if is_integrated:
        yield (
            f"{cause or 'Where batches are also conditions, the two coincide'}: how much of the removed "
            "difference was real cannot be known from this data. Good mixing then does not show that the "
            "cells are alike. Compare conditions on the uncorrected counts."
        )
    elif cause:
        yield f"{cause}: whether their differences are technical or real cannot be known from this data."
