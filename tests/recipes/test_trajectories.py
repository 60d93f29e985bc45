import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.stats import entropy, spearmanr

import embedlens as el
from embedlens.engine import Affinities, FuzzyGraph, Problem
from embedlens.engine.diffusion import Diffusion, alpha_decay_kernel
from embedlens.engine.landmarks import spectral_landmarks
from embedlens.neighbors import nearest_neighbors
from embedlens.recipes import SharedInput, recipe

SMALL = {"phate": {"n_landmark": 300, "t": 300}, "forceatlas2": {}}


def fork(n):
    """(values, distances along the three arms between the first 300 cells)"""
    rng, arm = np.random.default_rng(n), np.arange(n) % 3
    time = rng.uniform(0, 20, n)
    X = 0.5 * rng.standard_normal((n, 10)) + time[:, None] * np.eye(10)[arm]
    arm, time = arm[:300], time[:300]
    along = np.where(arm[:, None] == arm, np.abs(time[:, None] - time), time[:, None] + time)
    return X, squareform(along)


def dense_kernel(X, knn=5, decay=40):
    distances = cdist(X, X)
    kernel = np.exp(-((distances / np.sort(distances)[:, knn, None]) ** decay))
    kernel[kernel < 1e-4] = 0
    return (kernel + kernel.T) / 2


def row_shares(matrix):
    return matrix / matrix.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("method", SMALL)
@pytest.mark.parametrize("n_components", [2, 3])
@pytest.mark.parametrize("as_graph", [False, True])
def test_a_fork_is_drawn_as_one(method, n_components, as_graph):
    X, along = fork(900)
    neighbors = nearest_neighbors(X, 30)
    Y = el.embed(
        None if as_graph else X, method, neighbors=neighbors, n_components=n_components, **SMALL[method]
    )
    assert Y.dtype == np.float32
    assert spearmanr(pdist(Y[:300]), along)[0] > 0.85


@pytest.mark.parametrize(
    ("method", "settings"), [("phate", {"n_landmark": 800}), ("forceatlas2", {"n_epochs": 30})]
)
def test_same_seed_same_bits_on_any_number_of_threads(method, settings):
    X = fork(5000)[0]
    first, second = (el.embed(X, method, n_jobs=n_jobs, **settings) for n_jobs in (1, 3))
    np.testing.assert_array_equal(first, second)
    assert not np.array_equal(first, el.embed(X, method, rng=1, **settings))


@pytest.mark.parametrize("method", SMALL)
def test_pieces_are_kept_apart(method):
    rng, labels = np.random.default_rng(0), np.arange(600) % 4
    Y = el.embed(rng.standard_normal((600, 8)) + 50 * np.eye(8)[labels], method, **SMALL[method])
    centres = np.array([Y[labels == label].mean(axis=0) for label in range(4)])
    np.testing.assert_array_equal(cdist(Y, centres).argmin(axis=1), labels)


@pytest.mark.parametrize(("t", "gamma"), [(1, 1), (13, 1), (32, 0), (7, -1)])
def test_potential_distances_follow_the_formulas(t, gamma):
    X = fork(600)[0]
    walks = np.linalg.matrix_power(row_shares(dense_kernel(X)), t)
    potentials = {1: -np.log(walks + 1e-7), 0: 2 * np.sqrt(walks), -1: walks}[gamma]
    expected = cdist(potentials, potentials)
    diffusion = Diffusion.of(alpha_decay_kernel(nearest_neighbors(X, 60), 5, 40), 600, 0)
    np.testing.assert_allclose(diffusion.potential_distances(t, gamma), expected, atol=2e-3 * expected.max())


def test_the_landmark_operator_steps_to_a_cell_and_back():
    kernel = alpha_decay_kernel(nearest_neighbors(fork(400)[0], 30), 5, 40)
    landmark_of = spectral_landmarks(kernel, 50, 0)
    reached = kernel @ np.eye(landmark_of.max() + 1)[landmark_of]
    diffusion = Diffusion.of(kernel, 50, 0)
    np.testing.assert_allclose(diffusion.operator(), row_shares(reached.T) @ row_shares(reached), atol=1e-5)
    hops = shortest_path(kernel, unweighted=True)
    assert np.median(hops[landmark_of[:, None] == landmark_of]) <= 2


def test_the_chosen_time_is_the_knee_of_the_entropy_and_is_recorded():
    X = fork(300)[0]
    values = np.linalg.svd(row_shares(dense_kernel(X)), compute_uv=False)
    times = np.arange(100)
    curve = np.array([entropy(values ** (time + 1)) for time in times])

    def misfit(part):
        return np.abs(np.polyval(np.polyfit(times[part], curve[part], 1), times[part]) - curve[part]).sum()

    knee = min(range(1, 99), key=lambda at: misfit(times <= at) + misfit(times >= at))
    result = SharedInput(X).lay_out(recipe("phate"), 0)
    assert result.settings["t"] == knee
    np.testing.assert_array_equal(el.embed(X, "phate", t=knee), result.coordinates)


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_forceatlas2s_forces_follow_the_formulas(dims):
    affinities = Affinities.of(nearest_neighbors(fork(1000)[0], 14), FuzzyGraph())
    Y = 100 * np.random.default_rng(0).standard_normal((1000, dims), np.float32)
    problem, weights = Problem(affinities, Y, 1, 0), affinities.edges.toarray()
    masses, gaps = (weights > 0).sum(axis=1) + 1, (Y[:, None] - Y).astype(float)
    expected = [
        -np.einsum("ij,ijd->id", weights**2, gaps),
        3 * np.einsum("ij,ijd->id", np.outer(masses, masses) / (np.square(gaps).sum(axis=2) + 1e-6), gaps),
        -5 * masses[:, None] * Y / np.linalg.norm(Y, axis=1, keepdims=True),
    ]
    chosen = recipe("forceatlas2", edge_weight_influence=2, scaling_ratio=3, gravity=5)
    for term, wanted, allowed in zip(chosen.terms(problem), expected, (1e-5, 0.03, 1e-5), strict=True):
        force, positions, found = term.bind(problem), problem.pad(Y), problem.pad(0 * Y)
        force.prepare(positions, 0)
        force.add(0, len(found), positions, term.weight(0), found)
        assert np.linalg.norm(found[:1000] - wanted) < allowed * np.linalg.norm(wanted)


def test_forceatlas2_settles_where_springs_balance_repulsion():
    """At rest, Σ w d² over the edges equals scaling_ratio × Σ mᵢ mⱼ over all pairs (the virial theorem)."""
    X = np.random.default_rng(0).standard_normal((500, 5))
    weights = Affinities.of(nearest_neighbors(X, 14), FuzzyGraph()).matrix().toarray()
    Y = el.embed(X, "forceatlas2", gravity=0, edge_weight_influence=1)
    masses = (weights > 0).sum(axis=1) + 1
    repulsion = 2 * (masses.sum() ** 2 - masses @ masses)
    assert (weights * cdist(Y, Y) ** 2).sum() == pytest.approx(repulsion, rel=0.03)


@pytest.mark.parametrize(
    ("method", "settings", "words"),
    [
        ("phate", {"t": "best"}, "unless it is auto"),
        ("phate", {"n_landmark": 50_000}, "n_landmark"),
        ("phate", {"min_dist": 0.3}, "phate setting"),
        ("forceatlas2", {"n_components": 4}, "at most 3"),
        ("forceatlas2", {"optimizer": "sgd"}, "Per-edge SGD"),
    ],
)
def test_impossible_settings_are_refused(method, settings, words):
    with pytest.raises(el.InputError, match=words):
        recipe(method, **settings)
