"""The record as tables for people and spreadsheets."""

from collections.abc import Iterator

import pandas as pd

from embedlens.results.record import Record

ID_COLUMN = "cell_id"
CLUSTER_COLUMN = "cluster"


def cell_table(record: Record) -> pd.DataFrame:
    """A row a cell, indexed by id: first seeds' coordinates, annotations, genes, clusters and scores."""
    columns: dict[str, pd.Series] = {}
    for name, values in _cell_columns(record):
        while name in columns or name == ID_COLUMN:  # such as an annotation that is called umap_1 too
            name += "_"
        columns[name] = values.reset_index(drop=True)
    return pd.DataFrame(columns).set_axis(pd.Index(record.reference.ids, name=ID_COLUMN))


def _cell_columns(record: Record) -> Iterator[tuple[str, pd.Series]]:
    for name, layout in record.layouts.items():
        for axis in (0, 1):
            yield f"{name}_{axis + 1}", pd.Series(layout.coordinates[0, :, axis])
    for table in (record.annotations, record.genes):
        yield from ((str(name), values) for name, values in table.items())
    if (clusters := record.findings.clusters) is not None:
        names = [str(number) for number in range(clusters.max() + 1)]
        yield CLUSTER_COLUMN, pd.Series(pd.Categorical.from_codes(clusters, names))
    every_row = pd.RangeIndex(len(record.annotations))
    for name, scored in record.scores.cells.items():
        yield from ((f"{name}_{measure}", values) for measure, values in scored.reindex(every_row).items())


def score_summary(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each measure, k and layout: the mean, least and most over seeds, and the chance level."""
    groups = table.groupby(["measure", "k", "layout"], sort=False, dropna=False, observed=True)
    return groups.agg(
        value=("value", "mean"), least=("value", "min"), most=("value", "max"), chance=("chance", "mean")
    ).reset_index()
