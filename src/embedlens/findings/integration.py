"""The integration table: each group's batch mixing before, after and in each picture, and what survived."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from embedlens.findings.evidence import Evidence
from embedlens.findings.groups import Groups, thin
from embedlens.findings.integration_batches import count_batches, each_batch, only_batch
from embedlens.findings.integration_mergers import merger_claims
from embedlens.findings.thresholds import FEW_MIXED_CELLS, MIN_CELLS, PARTLY_MIXED, WELL_MIXED
from embedlens.findings.words import integration as words
from embedlens.findings.words.naming import Wording
from embedlens.measures.local import shared_neighbors
from embedlens.measures.mixing import Mixing, mixing_by_group
from embedlens.neighbors import search
from embedlens.numerics.space import Space
from embedlens.numerics.threads import use_threads

_ALL_CELLS_UP_TO = 20_000
_SAMPLED_CELLS = 10_000
_FEWEST_A_GROUP = 200


def integration_table(
    evidence: Evidence, layouts: Mapping[str, np.ndarray], batch_name: str = "batch"
) -> tuple[pd.DataFrame | None, tuple[str, ...]]:
    """A row a group, and the notes that go above it. There is no table without two batches.

    layouts: name -> seeds × n × 2; the first seeds are measured.
    batch_name: the annotation that holds the batches.
    """
    groups, batches = evidence.groups, evidence.batches
    if batches is None or len(batches) < 2:
        return None, () if evidence.uncorrected is None else (words.NO_BATCH,)
    rows, k = _measured_cells(groups), evidence.indices.shape[1]

    def mixing_in(space: Space | None) -> np.ndarray:
        if space is None:
            return np.full(len(groups), np.nan)
        found = search(space, k, rows=rows if len(rows) < len(space) else None)
        return np.where(
            is_measured, mixing_by_group(groups.codes, batches.codes, found.indices, rows).value, np.nan
        )

    after = mixing_by_group(groups.codes, batches.codes, evidence.indices[rows], rows)
    status = _status(evidence, after)
    is_measured = ~np.isin(status, ["one batch", "too few cells"])
    with use_threads():
        merged_with = _merged_with(evidence)
        table = pd.DataFrame(
            {
                "group": groups.names,
                "n_cells": groups.sizes,
                "n_batches": [count_batches(evidence, members) for members in groups.members],
                "mixing_before": mixing_in(evidence.uncorrected),
                "mixing_after": np.where(is_measured, after.value, np.nan),
                "conservation": _conservation(evidence),
                **{f"mixing_in_{name}": mixing_in(Space.of(seeds[0])) for name, seeds in layouts.items()},
                "status": np.where([name in merged_with for name in groups.names], "overcorrected", status),
                "merged_with": [", ".join(merged_with.get(name, [])) for name in groups.names],
            }
        )
    wording = Wording(evidence)
    table["sentence"] = [
        words.group_row(row, merged_with.get(row.group, []), wording) for row in table.itertuples()
    ]
    return table, tuple(words.notes(table, wording, batch_name, _fixed_by_batch(evidence, batch_name)))


def _measured_cells(groups: Groups) -> np.ndarray:
    if len(groups.codes) <= _ALL_CELLS_UP_TO:
        return np.arange(len(groups.codes))
    quota = max(_FEWEST_A_GROUP, _SAMPLED_CELLS // len(groups))
    return np.sort(np.concatenate([thin(members, quota) for members in groups.members]))


def _status(evidence: Evidence, mixing: Mixing) -> np.ndarray:
    is_enough = mixing.n_cells >= FEW_MIXED_CELLS
    rules = {
        "too few cells": evidence.groups.sizes < MIN_CELLS,
        "one batch": np.array([only_batch(evidence, rows) is not None for rows in evidence.groups.members]),
        "mixed": is_enough & (mixing.value >= WELL_MIXED),
        "partly mixed": is_enough & (mixing.value >= PARTLY_MIXED),
        "apart": is_enough,
    }
    return np.select(list(rules.values()), list(rules), "too few cells")


def _conservation(evidence: Evidence) -> np.ndarray:
    """For each group: the share of its cells' neighbours within their own batch that integration kept."""
    kept = np.full(len(evidence.space), np.nan)
    for batch in evidence.once(each_batch):
        before, after = batch.before.indices, batch.after.indices
        kept[batch.rows] = shared_neighbors(before, after) / before.shape[1]
    return (
        pd.Series(kept).groupby(evidence.groups.codes).mean().reindex(range(len(evidence.groups))).to_numpy()
    )


def _merged_with(evidence: Evidence) -> dict[str, list[str]]:
    """Each overcorrected group's partners. A group that holds both sides of a merger has none."""
    partners: dict[str, list[str]] = {}
    for claim in evidence.once(merger_claims):
        for name in claim.groups:
            partners.setdefault(name, []).extend(other for other in claim.groups if other != name)
    return partners


def _fixed_by_batch(evidence: Evidence, batch_name: str) -> list[str]:
    """The annotations that vary between batches but not within any, such as a condition or a donor."""
    assert evidence.batches is not None
    columns = evidence.annotations.drop(columns=batch_name, errors="ignore")
    if columns.empty:
        return []
    rows = thin(evidence.batches.rows, _ALL_CELLS_UP_TO)
    columns = columns.iloc[rows]
    is_fixed = (columns.groupby(evidence.batches.codes[rows]).nunique() <= 1).all() & (columns.nunique() > 1)
    return [str(name) for name in columns.columns[is_fixed]]
