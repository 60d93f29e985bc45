import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from measures.examples import blobs, scored

import embedlens as el
from embedlens.datasets.synthetic import swiss_roll
from embedlens.findings import no_findings
from embedlens.findings.advice import advise, reviewer_paragraph
from embedlens.findings.standings import standings
from embedlens.findings.verdicts import verdicts
from embedlens.findings.words.verdicts import PHRASES
from embedlens.measures import HeldOut
from embedlens.numerics.pca import pca
from embedlens.numerics.space import Space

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
        for part in PHRASES[verdict.measure].criterion, "against the input", "does not show", "Chance":
            assert part in verdict.sentence
    assert "k = 65" in table.sentence[1]
    assert "the data itself scores" in table.sentence[4]
    assert (table.measure[4], table.k[4]) == ("group_purity", 65)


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
        assert "sharp and blurred are alike" in verdict.headline
        assert "too close to call" in verdict.sentence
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
    assert table.leader.isna().all()
    assert table.sentence.str.contains("too close to call").all()


def test_on_the_swiss_roll_unrolling_leads_by_geodesics_and_pca_globally():
    X, unrolled = swiss_roll()
    table = verdicts(scored(X, {"pca": pca(X, 2).scores, "unrolled": unrolled})).set_index("question")
    assert table.leader["geodesic"] == "unrolled"
    assert table.leader["global"] == "pca"


def test_a_tie_says_who_is_behind_by_their_titles():
    layouts = {"a": noisy(0.05), "b": noisy(0.05, 1), "c": noisy(3)}
    verdict = verdicts(scored(X, layouts, k=15, measures="overlap"), titles={"c": "Gamma"}).iloc[0]
    assert verdict.outcome == "tie"
    assert re.fullmatch(
        r"(a and b|b and a) keep the most neighbours .*, ahead of Gamma \(.*%\)\.", verdict.answer
    )
    assert verdict.headline == f"{verdict.topic}: {verdict.answer}"


def test_a_local_lead_must_hold_on_held_out_genes():
    layouts, rows = {"sharp": noisy(0), "blurred": noisy(1)}, np.arange(len(X))

    def verdict(other_half=None):
        known = {} if other_half is None else {"held_out": HeldOut(rows, layouts, other_half)}
        return verdicts(scored(X, layouts, LABELS, known=known, k=15)).iloc[0]

    assert verdict().leader == "sharp"
    assert "not tested on held-out genes" in verdict().caveat
    assert verdict(X).leader == "sharp"
    assert "the lead holds" in verdict(X).answer
    only_groups = verdict(10 * LABELS[:, None] + np.random.default_rng(0).random((len(X), 5)))
    assert only_groups.outcome == "unconfirmed"
    assert pd.isna(only_groups.leader)
    assert "so no layout leads" in only_groups.answer


@pytest.mark.parametrize("n_others", [0, 2], ids=["depth alone", "depth among other causes"])
def test_depth_does_not_decide_the_density_verdict(n_others):
    rng = np.random.default_rng(0)
    log_depth, *others = rng.normal(0, 0.4, (1 + n_others, 2000))
    data = rng.normal(size=(2000, 30)) * np.exp(sum(others) - log_depth)[:, None]
    layouts = {
        "by depth": rng.normal(size=(2000, 2)) * np.exp(-4 * log_depth)[:, None],
        "even": rng.random((2000, 2)),
    }
    measures = "density_correlation", "density_at_equal_depth"
    assert verdicts(scored(data, layouts, measures=measures)).leader[0] == "by depth"
    verdict = verdicts(scored(data, layouts, known={"depth": np.exp(log_depth)}, measures=measures)).iloc[0]
    assert pd.isna(verdict.leader)
    assert "sequencing depth" in verdict.answer


def test_standings_serve_any_layouts_and_either_direction(scores):
    table = standings(scores, "stress")
    assert (table.tied, table.behind) == (["sharp"], ["blurred"])
    assert table.lead("sharp", "blurred").difference == table.values["blurred"] - table.values["sharp"] > 0
    assert not table.lead("blurred", "sharp").holds
    assert standings(scores, "overlap", 65, among=["blurred"]).tied == ["blurred"]
    assert standings(scores, "batch_mixing") is None


def test_an_audit_is_given_its_yardstick():
    usual = el.measures.yardstick(Space.of(X), {"pca": pca(X, 2).scores}, labels=LABELS)
    overlap = usual.query("measure == 'overlap' and k == 15").value.item()
    assert overlap == el.measures.overlap(X, pca(X, 2).scores)
    table = verdicts(scored(X, noisy(2), LABELS), yardstick=usual)
    assert f"PCA {overlap:.0%}" in table.answer[0]
    assert table.leader.isna().all()


@given(
    n=st.integers(4, 160),
    levels=st.sampled_from([2, 4, 1000]),
    n_labels=st.integers(1, 60),
    missing=st.sampled_from([0, 0.5, 0.97]),
    sample=st.sampled_from([None, 10, 40]),
)
def test_any_small_input_gets_finite_scores_and_whole_sentences(n, levels, n_labels, missing, sample):
    rng = np.random.default_rng(n)
    data = rng.integers(levels, size=(n, 4)).astype(np.float32)
    labels, batch = (
        np.where(rng.random(n) < missing, np.nan, rng.integers(size, size=n)) for size in (n_labels, 3)
    )
    layouts = {"flat": data[:, :2], "seeds": rng.normal(size=(2, n, 2)), "point": np.zeros((n, 2))}
    held_out = HeldOut(np.arange(n), {"flat": data[:, :2], "seeds": data[:, 1:3]}, data[:, 2:])
    known = {"batch": batch, "depth": data.sum(axis=1), "held_out": held_out}
    scores = scored(data, layouts, labels, known=known, sample=sample)
    assert np.isfinite(scores.table[["value", "chance"]]).all(axis=None)
    advice = advise(scores, no_findings())
    paragraph = reviewer_paragraph(advice, scores, no_findings())
    assert not re.search(
        r"\bnan|None\.|\{", " ".join([*verdicts(scores).sentence, *advice.sentence, paragraph])
    )


def test_no_layout_does_best_at_equal_depth_by_merely_being_at_chance():
    rng = np.random.default_rng(0)
    log_depth, spread = rng.normal(0, 0.4, (2, 2000))
    data = rng.normal(size=(2000, 30)) * np.exp(spread - log_depth)[:, None]
    layouts = {
        "even": rng.random((2000, 2)),
        "reversed": rng.normal(size=(2000, 2)) * np.exp(-4 * spread)[:, None],
    }
    measures = "density_correlation", "density_at_equal_depth"
    answer = verdicts(scored(data, layouts, known={"depth": np.exp(log_depth)}, measures=measures)).answer[0]
    assert "At equal depth none does better than chance" in answer
