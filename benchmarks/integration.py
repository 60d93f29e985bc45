"""How often the integration audit finds planted mergers, and how often it cries wolf.

python -m benchmarks.integration [unaltered] [mergers] [one-batch] [lisi]
"""

import sys
from functools import cache
from itertools import permutations
from typing import NamedTuple

import anndata
import numpy as np
import pandas as pd
from scipy.stats import spearmanr

import embedlens as el
from benchmarks.data import shared_folder
from benchmarks.harness import print_table
from embedlens import io, reference
from embedlens.findings import gather_evidence
from embedlens.findings.integration_mergers import merger_claims
from embedlens.numerics.space import Space
from embedlens.reference.integration import harmonised

STUDIES = ("kang", "amp_ra", "asap")
MOST_PAIRS = 12  # of labels, in each study


class Study(NamedTuple):
    before: np.ndarray
    after: np.ndarray
    labels: np.ndarray
    batch: np.ndarray


@cache
def study(name):
    folder = shared_folder() / "data"
    if name == "asap":
        cells = anndata.read_h5ad(folder / "asap_pbmc_protein.h5ad")
        options = reference.ReferenceOptions(integrate="harmony", batch="batch")
        built = reference.build(io.read(cells), options, with_quality=False)
        return Study(
            built.uncorrected.X, built.reference.X, *cells.obs[["cell_type", "batch"]].to_numpy(str).T
        )
    file, *keys = ("kang_harmony", "X_uncorrected", "X") if name == "kang" else ("amp_ra", "X", "X_harmony")
    with np.load(folder / f"{file}.npz") as arrays:
        return Study(*(arrays[key] for key in (*keys, "labels", "batch")))


def alarms(cells, with_labels):
    """For each overcorrection, the commonest true label on each side."""
    evidence = gather_evidence(
        Space.of(cells.after),
        el.nearest_neighbors(cells.after),
        labels=cells.labels if with_labels else None,
        batch=cells.batch,
        uncorrected=cells.before,
        clusters=np.zeros(len(cells.after), np.int32) if with_labels else None,
    )
    claims = merger_claims(evidence)
    return [{pd.Series(cells.labels[rows]).mode()[0] for rows in claim.cells} for claim in claims]


def moved(cells, source, target, share=1.0):
    """With one label's corrected cells shifted that share of the way onto another's."""
    after, is_source = cells.after.copy(), cells.labels == source
    after[is_source] += share * (after[cells.labels == target].mean(axis=0) - after[is_source].mean(axis=0))
    return cells._replace(after=after)


def label_pairs(cells):
    pairs = list(permutations(np.unique(cells.labels), 2))
    return [pairs[place] for place in np.random.default_rng(0).permutation(len(pairs))[:MOST_PAIRS]]


def found(planted, source, target):
    return [{source, target} in alarms(planted, with_labels) for with_labels in (True, False)]


def rates(hits):
    with_labels, without = np.sum(hits, axis=0)
    return {"with labels": f"{with_labels} of {len(hits)}", "without": f"{without} of {len(hits)}"}


def unaltered():
    """Also with ten columns, which stands in for a latent space that is less like the uncorrected one."""
    for name in STUDIES:
        for title, columns in {"all": None, "first 10": 10}.items():
            cells = study(name)._replace(after=np.ascontiguousarray(study(name).after[:, :columns]))
            with_labels, without = (alarms(cells, with_labels) for with_labels in (True, False))
            yield {
                "unaltered Harmony": name,
                "columns": title,
                "alarms with labels": with_labels or 0,
                "without": without or 0,
            }


def mergers():
    for name in STUDIES:
        for share in 1.0, 0.75:
            hits = [found(moved(study(name), *pair, share), *pair) for pair in label_pairs(study(name))]
            yield {"merger planted in": name, "shift": f"{share:.0%}", **rates(hits)}


def one_batch():
    """A label is left in one batch only and Harmony is run again; then the label is moved onto another."""
    for name in STUDIES:
        hits, n_alarms, whole = [], 0, study(name)
        for source, target in dict(label_pairs(whole)).items():
            home = pd.Series(whole.batch[whole.labels == source]).mode()[0]
            cells = Study(*(array[(whole.labels != source) | (whole.batch == home)] for array in whole))
            cells = cells._replace(after=harmonised(cells.before, pd.Series(cells.batch)))
            n_alarms += bool(alarms(cells, with_labels=True))
            hits.append(found(moved(cells, source, target), source, target))
        yield {"population of one batch in": name, **rates(hits), "alarms after Harmony alone": n_alarms}


def against_lisi():
    """Integrations from none to full, some of which leave one batch behind."""
    from harmonypy import compute_lisi

    for name in STUDIES:
        cells = Study(*(array[:: 1 + len(study(name).batch) // 6000] for array in study(name)))
        in_first = (cells.batch == cells.batch[0])[:, None]
        shares = [*np.linspace(0, 1, 6), *(np.where(in_first, share, 1) for share in (0, 0.5))]
        spaces = [cells.before + share * (cells.after - cells.before) for share in shares]
        lisi = [compute_lisi(X, pd.DataFrame({"batch": cells.batch}), ["batch"]).mean() for X in spaces]
        row = {"integrations of": name}
        for title, labels in {"Spearman with LISI": None, "within labels": cells.labels}.items():
            row[title] = spearmanr(lisi, [el.measures.batch_mixing(X, cells.batch, labels) for X in spaces])[
                0
            ]
        yield row


PARTS = {"unaltered": unaltered, "mergers": mergers, "one-batch": one_batch, "lisi": against_lisi}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        print_table(PARTS[part]())
        print()
