"""The marks on a picture say what the judge's tables say."""

from dataclasses import replace

import numpy as np
import pytest

import embedlens as el
from embedlens.report.colorings import colorings
from embedlens.report.geometry import View
from embedlens.report.overlay import Overlay


@pytest.fixture(scope="module")
def record():
    """A line cut into three labels, and a blob far from its end."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1200, 4))
    X[:900, 0] = np.linspace(0, 24, 900)
    X[900:, 0] += 40
    return el.score(X, {"true": X[:, :2]}, labels=np.repeat(list("abcd"), 300), measures="overlap").record


def connections(record):
    points = record.layouts["true"].coordinates[0]
    view = View.of(points)
    marks = Overlay(record, colorings(record)[0]).marks(("true", 0), view.scaled(points))
    assert marks.rings == []
    return {
        (each.kind, "".join(sorted(each.groups))): np.sort(
            view.center[0] + view.half * np.array(each.ends)[:, 0]
        )
        for each in marks.connections
    }


def test_links_join_centres_and_a_real_gap_spans_the_shores(record):
    found = connections(record)
    assert set(found) == {("adjoin", "ab"), ("adjoin", "bc"), ("gap", "cd")}
    np.testing.assert_allclose(found["adjoin", "ab"], [4, 12], atol=1)
    np.testing.assert_allclose(found["gap", "cd"], [24, 37.5], atol=1)


def test_a_gap_that_a_finding_doubts_is_not_marked_real(record):
    doubt = {"layout": "true", "kind": "unclear_split", "n_first": 900, "severity": 0.1, "seed_index": 0}
    table = record.findings.table.reindex([0]).assign(**doubt)
    findings = replace(record.findings, table=table, cells=[np.arange(1200)])
    assert ("gap", "cd") not in connections(replace(record, findings=findings))
