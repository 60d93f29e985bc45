import anndata
import numpy as np
import pandas as pd
import pytest

import embedlens as el
from embedlens import io, reference
from embedlens.comparison import held_out
from embedlens.comparison.held_out import lay_out_held_out
from embedlens.findings.verdicts import verdicts
from embedlens.measures import ScoringOptions, score_layouts
from embedlens.numerics.space import Space
from embedlens.numerics.threads import use_threads
from embedlens.recipes import recipe

METHODS = {name: recipe(name) for name in ("pca", "tsne", "umap")}
TYPES = np.arange(600) % 3


def counts(structure):
    """Three types at uneven depths; `structure` scales five smooth programmes inside them."""
    rng = np.random.default_rng(0)
    log_means = rng.normal(0, 0.7, (3, 600))[TYPES] + structure * rng.random((600, 5)) @ rng.normal(
        size=(5, 600)
    )
    values = rng.poisson(np.exp(log_means) * rng.lognormal(0, 0.4, (600, 1)))
    return reference.build(io.read(anndata.AnnData(values.astype(np.float32))), with_quality=False)


def local_verdicts(built, names):
    X, methods = built.reference.X, {name: METHODS[name] for name in names}
    scores = score_layouts(
        Space.of(X),
        {name: el.embed(X, name) for name in names},
        labels=TYPES,
        depth=built.expression.depth,
        held_out=lay_out_held_out(built.expression, methods),
        options=ScoringOptions(measures=("overlap", "held_out_overlap")),
    )
    return verdicts(scores)


@pytest.fixture(scope="module")
def uniform():
    return counts(structure=0)


def test_uniform_types_have_no_local_leader(uniform):
    table = local_verdicts(uniform, METHODS)
    assert table.leader.isna().all()
    assert "unconfirmed" in set(table.outcome)


def test_real_structure_inside_the_types_confirms_a_lead():
    assert local_verdicts(counts(structure=1), ["pca", "tsne"]).leader[0] == "tsne"


def test_the_sample_is_capped_and_the_same_for_any_methods_and_threads(uniform, monkeypatch):
    monkeypatch.setattr(held_out, "MOST_CELLS", 200)
    with use_threads(1):
        alone = lay_out_held_out(uniform.expression, {"umap": METHODS["umap"]})
    with use_threads(2):
        together = lay_out_held_out(uniform.expression, METHODS)
    assert len(alone.rows) == len(alone.other_half) == 200
    np.testing.assert_array_equal(alone.rows, together.rows)
    np.testing.assert_array_equal(alone.layouts["umap"], together.layouts["umap"])


def test_nothing_is_held_out_without_genes_or_from_a_given_start(uniform):
    features = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 10)))
    assert lay_out_held_out(reference.build(io.read(features)).expression, METHODS) is None
    assert lay_out_held_out(uniform.expression, {"mine": recipe("umap", init=np.ones((600, 2)))}) is None
