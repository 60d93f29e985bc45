"""A user's law means in a kernel what it means in Python."""

import math
from typing import NamedTuple

import numpy as np
import pytest

import embedlens as el
from embedlens.engine import Affinities, FuzzyGraph, Problem, constant, terms


class Operators(NamedTuple):
    size: float
    whole: int

    def force(self, d2):
        below = d2 - 9  # negative for most pairs
        powers = below**2 / 50 + below**self.whole / 500 + below**3.0 / 700 + 0.5**d2 + (0 * d2) ** 2
        return -d2 / 9 + (+d2) / 20 + abs(below) / 9 + d2 % 2 - d2 // 4 + self.size * powers


class Functions(NamedTuple):
    radius: float

    def force(self, d2):
        if d2 > self.radius:
            return -min(np.log(d2), 2.5)
        return np.exp(-d2) + math.sqrt(d2) * (d2 < 2)


class Constant(NamedTuple):
    stiffness: float

    def force(self, d2):
        return -2 * self.stiffness


class NotNumbers(NamedTuple):
    size: float

    def force(self, d2):
        return undefined(d2)  # noqa: F821


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    affinities = Affinities.of(el.nearest_neighbors(rng.random((40, 4)), 6), FuzzyGraph(7))
    return Problem(affinities, 1.5 * rng.standard_normal((40, 2), np.float32), 1, 0)


@pytest.mark.parametrize("law", [Operators(1.0, 3), Functions(4.0), Constant(0.3)])
def test_forces_equal_the_law_in_plain_python(problem, law):
    positions = problem.pad(problem.start)
    forces = np.zeros_like(positions)
    terms.Attraction(law, constant(1)).bind(problem).add(0, len(positions), positions, 1.0, forces)
    expected, edges = np.zeros(forces.shape), problem.affinities.edges.tocoo()
    for head, tail, weight in zip(edges.row, edges.col, edges.data, strict=True):
        gap = positions[head].astype(float) - positions[tail]
        expected[head] += weight * law.force(float(gap @ gap)) * gap
    np.testing.assert_allclose(forces, expected, rtol=1e-4, atol=1e-3)


def test_a_law_that_cannot_be_compiled_is_named(problem):
    with pytest.raises(el.InputError, match=r"cannot compile NotNumbers\.force"):
        terms.Attraction(NotNumbers(1.0), constant(1)).bind(problem)
