from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from measures.examples import blobs, scored

import embedlens as el
from embedlens.datasets.synthetic import swiss_roll
from embedlens.findings.verdicts import QUESTIONS, verdicts
from embedlens.numerics.pca import pca

X, _, LABELS = blobs(600, columns=3)


def noisy(noise, seed=0):
    return (X[:, :2] + np.random.default_rng(seed).normal(0, noise, (len(X), 2))).astype(np.float32)


@pytest.fixture(scope="module")
def scores():
    return scored(
        X, {"sharp": noisy(0), "blurred": np.stack([noisy(1.5, seed) for seed in range(3)])}, LABELS
    )


def test_each_question_gets_a_sentence_with_its_conditions(scores):
    table = verdicts(scores)
    assert table.question.tolist() == ["local", "local", "global", "geodesic", "labels", "density"]
    assert (table.leader == "sharp").all()
    for verdict in table.itertuples():
        for part in QUESTIONS[verdict.measure].criterion, "against the input", "does not show", "Chance":
            assert part in verdict.sentence
    assert "k = 65" in table.sentence[1]
    assert "the reference itself scores" in table.sentence[4]


def with_overlap(scores, values, deviations=0.0, **options):
    """The verdict at k = 15 for these values: sharp's, then blurred's three seeds'."""
    table, rows = scores.table.copy(), (scores.table.measure == "overlap") & (scores.table.k == 15)
    table.loc[rows, "value"] = values
    scatter = np.zeros_like(scores.deviations)
    scatter[rows.idxmax()] = deviations * (-1.0) ** np.arange(scatter.shape[1])
    return verdicts(replace(scores, table=table, deviations=scatter), **options).iloc[0]


def test_a_lead_must_clear_all_three_bars(scores):
    assert with_overlap(scores, [0.55, 0.5, 0.51, 0.49]).leader == "sharp"
    blocked = {
        "practical margin": with_overlap(scores, [0.515, 0.5, 0.5, 0.5]),
        "seed range": with_overlap(scores, [0.55, 0.5, 0.53, 0.47]),
        "sampling interval": with_overlap(scores, [0.55, 0.5, 0.5, 0.5], deviations=0.003),
    }
    for bar, verdict in blocked.items():
        assert pd.isna(verdict.leader)
        assert "too close to call" in verdict.headline
        assert [name for name in blocked if name in verdict.sentence] == [bar]


def test_a_single_layout_made_elsewhere_is_allowed_its_own_luck(scores):
    values = [0.53, 0.5, 0.51, 0.49]
    assert with_overlap(scores, values).leader == "sharp"
    assert pd.isna(with_overlap(scores, values, unverified=["sharp"]).leader)


def test_a_leader_must_beat_every_rival_and_not_only_the_second():
    erratic = np.stack([noisy(0), noisy(9), noisy(9, 1)])
    verdict = verdicts(
        scored(X, {"best": noisy(0), "second": noisy(0.3), "erratic": erratic}, measures="overlap")
    )
    assert verdict.leader.isna().all()
    assert verdict.runner_up[0] == "erratic"


def test_emd_never_decides():
    assert verdicts(scored(X, {"a": noisy(0), "b": noisy(5)}, measures="emd")).empty


def test_selected_pairs_decide_the_global_verdict():
    table = verdicts(scored(X, {"a": noisy(0), "b": noisy(2)}, LABELS, pairs="within")).set_index("question")
    assert table.measure["global"] == "spearman"
    assert "pairs within labels" in table.sentence["global"]


def test_no_verdict_credits_the_method_of_an_unverified_layout(scores):
    assert verdicts(scores, unverified=["blurred"]).sentence.str.contains("not verified for blurred").all()
    assert not verdicts(scores).sentence.str.contains("verified").any()


def test_one_layout_leads_nothing(scores):
    table = verdicts(scores, among=["blurred"])
    assert table.leader.isna().all()
    assert table.sentence.str.contains("no other layout").all()


@pytest.mark.parametrize("seeds", [1, 3])
def test_two_copies_of_one_method_are_too_close_to_call(seeds):
    X, _, labels = blobs(800)
    layouts = np.stack([el.embed(X, "umap", rng=seed) for seed in range(2 * seeds)])
    table = verdicts(scored(X, {"first": layouts[:seeds], "second": layouts[seeds:]}, labels))
    assert table.sentence.str.contains("too close to call").all()


def test_on_the_swiss_roll_unrolling_leads_by_geodesics_and_pca_globally():
    X, unrolled = swiss_roll()
    table = verdicts(scored(X, {"pca": pca(X, 2).scores, "unrolled": unrolled})).set_index("question")
    assert table.leader["geodesic"] == "unrolled"
    assert table.leader["global"] == "pca"


def test_on_kang_tsne_leads_locally_and_pca_globally(shared):
    result = el.compare(shared / "data" / "kang_ifnb.h5ad", seeds=1, measures=("overlap", "triplet_accuracy"))
    among_the_four = verdicts(result.record.scores, among=["pca", "tsne", "umap", "pacmap"])
    assert among_the_four.leader.tolist() == ["tsne", "tsne", "pca"]
    # `balanced` is built to come close to both.
    assert result.verdicts.best.tolist() == ["tsne", "tsne", "pca"]
    assert set(result.verdicts.runner_up) == {"balanced"}
