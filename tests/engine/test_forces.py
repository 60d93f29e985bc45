"""Every force against finite differences of its loss, and fast sums against exact ones."""

from typing import NamedTuple

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import embedlens as el
from embedlens.engine import Affinities, FuzzyGraph, Problem, constant, laws, terms
from embedlens.engine.fields import ExactSum, Mesh, Tree
from embedlens.engine.terms.density import input_radii
from embedlens.engine.terms.ring import RingForce
from embedlens.engine.terms.triplets import TripletForce

N = 45
ONE = constant(1)


class Spring(NamedTuple):
    """A user's own law."""

    stiffness: float

    def loss(self, d2):
        return self.stiffness * d2

    def force(self, d2):
        return d2 * 0 - 2 * self.stiffness


LAWS = [
    laws.UmapAttraction(1.58, 0.9),
    laws.UmapRepulsion(0.58, 1.33, softening=0.0),
    laws.TsneAttraction(),
    laws.PacmapAttraction(10.0),
    laws.PacmapRepulsion(),
    laws.LocalmapAttraction(10.0, 10.0),
    Spring(0.3),
]


def make_problem(dims=2):
    rng = np.random.default_rng(dims)
    X = rng.standard_normal((N, 5), np.float32)
    near = el.nearest_neighbors(X, 6)
    return Problem(
        Affinities(FuzzyGraph().edges(near), near),
        2 * rng.standard_normal((N, dims), np.float32),
        1,
        0,
        lambda: X,
    )


def evaluate(force, problem, epoch=0):
    positions = problem.pad(problem.start)
    forces = np.zeros_like(positions)
    force.prepare(positions, epoch)
    force.add(0, len(positions), positions, 1.0, forces)
    return forces[: problem.n]


def assert_descends(force, loss, problem, tolerance=3e-3):
    Y, expected = problem.start.astype(float), np.zeros(problem.start.shape)
    for index in np.ndindex(Y.shape):
        step = np.zeros_like(Y)
        step[index] = 1e-5
        expected[index] = (loss(Y - step) - loss(Y + step)) / 2e-5
    np.testing.assert_allclose(evaluate(force, problem), expected, atol=tolerance * np.abs(expected).max())


def pair_loss(law, weights):
    heads, tails = np.nonzero(np.triu(weights))
    return lambda Y: weights[heads, tails] @ law.loss(((Y[heads] - Y[tails]) ** 2).sum(axis=1))


@pytest.mark.parametrize(
    ("law", "dims"), [(law, 2) for law in LAWS] + [(LAWS[0], dims) for dims in (1, 3, 4, 7)]
)
def test_attraction(law, dims):
    problem = make_problem(dims)
    assert_descends(
        terms.Attraction(law, ONE).bind(problem), pair_loss(law, problem.affinities.edges.toarray()), problem
    )


def test_far_pairs_avoid_neighbours_and_move_both_ends():
    problem, law = make_problem(), laws.PacmapRepulsion()
    force = terms.FarPairs(law, ONE, 12).bind(problem)
    chosen = np.zeros((N, N))
    np.add.at(chosen, (np.arange(N)[:, None], force.partners), 1)
    assert chosen.max() == 1
    assert not (chosen * (problem.affinities.near.to_sparse().toarray() + np.eye(N))).any()
    assert_descends(force, pair_loss(law, chosen + chosen.T), problem)


@pytest.mark.parametrize("dims", [2, 5])
def test_ring_pairs_move_both_ends(dims):
    problem, law = make_problem(dims), laws.PacmapRepulsion()
    force = RingForce(law, 7, problem)
    apart = np.abs(force.place[:N, None] - force.place[:N])
    assert_descends(force, pair_loss(law, np.minimum(apart, N - apart) <= 7), problem)


def test_mid_near_partners_are_the_second_nearest_of_six():
    problem = make_problem()
    blocks = terms.MidNearPairs(laws.PacmapRepulsion(), ONE, 200).bind(problem).blocks
    ranks = cdist(problem.features(), problem.features()).argsort().argsort()
    slots = np.arange(len(blocks.tails))
    heads = blocks.heads[(np.searchsorted(blocks.offsets, slots, "right") - 1) * 16 + slots % 16]
    real = blocks.weights > 0
    nearer_rank = np.minimum(ranks, ranks.T)[heads[real], blocks.tails[real]]
    assert 0.15 < np.average(nearer_rank, weights=blocks.weights[real]) / N < 2 / 7


@pytest.mark.parametrize("dims", [2, 5])
def test_negatives_average_to_the_force_of_all_cells(dims):
    problem, law = make_problem(dims), laws.PacmapRepulsion()
    force, Y = terms.Negatives(law, ONE).bind(problem), problem.start
    gaps = Y[:, None] - Y
    expected = (law.force((gaps**2).sum(axis=2, keepdims=True)) * gaps).mean(
        axis=1
    ) * problem.affinities.weighted_degree[:, None]
    sampled = np.mean([evaluate(force, problem, epoch) for epoch in range(1500)], axis=0)
    np.testing.assert_allclose(sampled, expected, atol=0.04 * np.abs(expected).max())


def test_field():
    problem = make_problem()
    assert_descends(
        terms.Field(ONE).bind(problem),
        lambda Y: N / 4 * np.log((1 / (1 + cdist(Y, Y, "sqeuclidean"))).sum() - N),
        problem,
    )


def test_triplets():
    problem, rng = make_problem(), np.random.default_rng(0)
    inliers, outliers = rng.integers(N, size=(2, N, 5), dtype=np.int32)
    weights = rng.random((N, 5), np.float32)

    def loss(Y):
        inner, outer = (1 + ((Y[:, None] - Y[others]) ** 2).sum(axis=2) for others in (inliers, outliers))
        return (weights * inner / (inner + outer)).sum() / 2

    assert_descends(TripletForce(inliers, outliers, weights, problem), loss, problem)


def test_density():
    problem = make_problem()
    radii, edges = input_radii(problem.affinities), problem.affinities.edges
    edges.data += 50  # so that no force reaches its limit, which follows the edge's weight

    def loss(Y):
        d2 = cdist(Y, Y, "sqeuclidean")
        phi = (edges.toarray() > 0) / (1 + 1.5 * d2**0.9)
        own = np.log((phi * d2).sum(axis=1) / phi.sum(axis=1))
        return (
            -N * problem.affinities.weighted_degree.mean() * (radii * own).mean() / np.sqrt(own.var() + 0.1)
        )

    force = terms.Density(ONE, 1.5, 0.9).bind(problem)
    force.radii = radii
    assert_descends(force, loss, problem, 1e-2)


def test_anchor():
    problem = make_problem()
    force = terms.Anchor(ONE).bind(problem)
    target = force.unit_target[:N] * np.sqrt((problem.start**2).sum(axis=1).mean())
    assert_descends(force, lambda Y: ((Y - target) ** 2).sum() / (2 * 10), problem)


def field_of(solver, Y):
    padded = np.pad(Y, ((0, 16), (0, 0)))
    pushes, potentials = np.zeros_like(padded), np.zeros(len(padded), np.float32)
    solver.build(padded[: len(Y)])
    solver.evaluate(padded[: len(Y)], pushes, potentials)
    return pushes[: len(Y)], potentials[: len(Y)].sum() - len(Y)


@pytest.mark.parametrize("size", [1e-6, 1.0, 40.0])
@pytest.mark.parametrize(
    ("solver", "dims", "error"), [(Mesh(), 2, 0.03), (Tree((0, 1, 2)), 3, 0.03), (Tree((0,)), 1, 0.05)]
)
def test_fast_fields_are_close_to_the_exact_sum(solver, dims, error, size):
    rng = np.random.default_rng(0)
    Y = (
        size
        * (rng.uniform(-1, 1, (10, dims))[rng.integers(10, size=4099)] + rng.normal(0, 0.1, (4099, dims)))
    ).astype(np.float32)
    (pushes, z), (exact_pushes, exact_z) = field_of(solver, Y), field_of(ExactSum(tuple(range(dims))), Y)
    assert np.linalg.norm(pushes - exact_pushes) < error * np.linalg.norm(exact_pushes)
    assert z == pytest.approx(exact_z, rel=error)


@pytest.mark.parametrize("dims", [2, 6, 70])
def test_a_limit_clips_each_coordinate_of_each_pair(dims):
    problem, law = make_problem(dims), Spring(0.3)
    gaps = problem.start[:, None] - problem.start
    expected = np.einsum("ij,ijd->id", problem.affinities.edges.toarray(), np.clip(-0.6 * gaps, -2, 2))
    forces = evaluate(terms.Attraction(law, ONE, limit=2.0).bind(problem), problem)
    np.testing.assert_allclose(forces, expected, atol=1e-4)
