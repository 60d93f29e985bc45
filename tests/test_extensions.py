"""A term, a measure and a claim check that are written outside the package reach a comparison's results."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest

import embedlens as el
from embedlens import findings
from embedlens.engine import constant, terms
from embedlens.findings import Claim, Kind, claim_check
from embedlens.measures import Measure, register, unregister


class Spring(NamedTuple):
    stiffness: float

    def force(self, d2):
        return -2 * self.stiffness + 0 * d2


def aspect(Y):
    """The layout's height over its width."""
    return np.ptp(Y[:, 1]) / np.ptp(Y[:, 0])


@pytest.fixture
def extended():
    description = Measure("Aspect", "global", True, "Height over width.", "Anything about the cells.")
    register("aspect", description)(lambda X, Y: aspect(Y))

    @claim_check(Kind("flat", "Flat picture", lambda claim, wording: f"{wording.layout} is a thin strip."))
    def flat(evidence, picture):
        if (value := aspect(picture.points)) < 0.001:
            yield Claim("flat", (), "aspect", 1.0, value, 0.9, (np.arange(len(picture.points)),))

    yield
    unregister("aspect")
    findings.unregister(flat)


@pytest.mark.usefixtures("extended")
def test_each_appears_in_the_results_and_the_report(blobs, tmp_path):
    X, umap = blobs[0], el.recipes.recipe("umap")
    stiff = replace(umap, name="stiff", extra_terms=(terms.Attraction(Spring(1.0), constant(1)),))
    result = el.compare(X, [umap, stiff], layouts={"strip": X[:, :2] * [1, 1e-5]}, seeds=1)

    def edge_length(name):
        Y = result.layouts[name]
        return np.linalg.norm(Y[result.record.graph.indices] - Y[:, None], axis=2).mean()

    assert edge_length("stiff") < 0.8 * edge_length("umap")
    scored = result.scores.query("measure == 'aspect'").set_index("layout")["value"]
    assert scored.to_dict() == pytest.approx(
        {name: aspect(Y) for name, Y in result.layouts.items()}, rel=1e-5
    )
    assert result.findings.query("kind == 'flat'")["layout"].tolist() == ["strip"]
    page = (result.save(tmp_path / "out") / "report.html").read_text()
    assert "strip is a thin strip." in page
    assert "Height over width." in page
