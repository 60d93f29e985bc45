import numpy as np
import pandas as pd
import pytest
from measures.examples import scored

from embedlens.findings import Findings
from embedlens.findings.advice import advise, reviewer_paragraph
from embedlens.measures import yardstick
from embedlens.numerics.space import Space

RNG = np.random.default_rng(0)
LABELS = np.arange(750) % 5
X = np.column_stack([3.0 * LABELS, np.zeros((750, 3))]) + RNG.normal(size=(750, 4))
LAYOUTS = {
    "in order": X[:, :2],
    "clean": X[:, :2] + 30 * np.array([[0, 0], [3, 0], [1, 0], [4, 0], [2, 0]])[LABELS],
    "clean too": X[:, :2] + 30 * np.array([[0, 0], [3, 0], [1, 0], [4, 0], [2, 0]])[LABELS] + 1,
}


@pytest.fixture(scope="module")
def scores():
    return scored(X, LAYOUTS, LABELS)


def found(*rows):
    table = pd.DataFrame(rows, columns=["layout", "kind", "severity"]).astype({"severity": float})
    table["severe"] = table.severity >= 0.5
    table["sentence"] = [f"Fault {number}." for number in range(len(rows))]
    return Findings(table, [np.arange(3)] * len(rows), clusters=LABELS)


def test_each_purpose_gets_the_layout_that_is_best_for_it(scores):
    advice = advise(scores, found(), titles={"in order": "Ordered"}).set_index("purpose")
    assert advice.layout.to_dict() == {"groups": "clean", "relations": "in order", "trajectory": "in order"}
    assert advice.measure.tolist() == ["group_purity", "group_reversals", "geodesic_correlation"]
    assert advice.sentence["relations"].startswith("Use Ordered to")
    for row in advice.itertuples():
        assert row.sentence.endswith(f"{row.why} {row.caution}")
    assert advice.finding.isna().all()


@pytest.mark.parametrize("kind", ["hidden_group", "tear", "from_a_plug_in"])
def test_a_layout_with_a_severe_finding_is_not_advised_over_one_without(scores, kind):
    advice = advise(scores, found(("clean", kind, 0.9), ("clean too", kind, 0.6)))
    assert (advice.layout == "in order").all()
    assert "score better but mislead" in advice.why[0]


def test_milder_findings_break_ties_and_are_quoted(scores):
    advice = advise(scores, found(("clean", "false_split", 0.45), ("clean too", "false_split", 0.2)))
    assert (advice.layout[0], advice.finding[0]) == ("clean too", 1)
    assert advice.caution[0].endswith("Fault 1.")


def test_when_all_have_severe_findings_those_that_spoil_the_purpose_decide(scores):
    findings = found(
        ("clean", "tear", 0.9), ("clean too", "hidden_group", 0.9), ("in order", "bent_path", 0.9)
    )
    advice = advise(scores, findings).set_index("purpose")
    assert (advice.layout["groups"], advice.layout["trajectory"]) == ("clean", "clean too")
    assert advice.finding["groups"] == 0


def test_a_fault_of_the_data_counts_against_no_layout(scores):
    findings = found(*((name, "overcorrection", 1) for name in LAYOUTS))
    pd.testing.assert_frame_equal(advise(scores, findings), advise(scores, found()))


def test_the_paragraph_owns_up_to_a_fault_of_the_data(scores):
    findings = found(*((name, "overcorrection", 1) for name in LAYOUTS))
    assert "in every layout. Fault 0." in reviewer_paragraph(advise(scores, findings), scores, findings)


def test_a_purpose_that_no_score_answers_has_no_row():
    assert advise(scored(X, LAYOUTS, measures="spearman"), found()).purpose.tolist() == ["relations"]
    nothing = scored(X, LAYOUTS, measures="emd")
    assert reviewer_paragraph(advise(nothing, found()), nothing, found()) == ""


def test_the_paragraph_gives_the_choice_its_scores_and_its_faults(scores):
    findings = found(("clean", "misplaced_group", 0.3), ("in order", "tear", 0.2))
    paragraph = reviewer_paragraph(advise(scores, findings), scores, findings)
    overlap = scores.table.query("layout == 'clean' and measure == 'overlap' and k == 15").value.item()
    for part in "We use clean to", f"{overlap:.0%} of each cell's 15", "Fault 0.", "in order is the better":
        assert part in paragraph
    assert "Fault 1." not in paragraph


def test_an_audit_says_when_a_usual_method_would_do_better():
    audit = scored(X, {"theirs": X[:, 1:3]}, LABELS)
    usual = yardstick(Space.of(X), {"umap": LAYOUTS["clean"]}, labels=LABELS)
    advice = advise(audit, found(), unverified=["theirs"], yardstick=usual)
    assert (advice.layout == "theirs").all()
    assert "A fresh UMAP of the same data does better (100%)" in advice.why[0]
