"""Parts and methods that are written outside the package, and stages that are passed in ready-made."""

import json
import pickle
from dataclasses import dataclass, replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array

import embedlens as el
from embedlens import engine
from embedlens.engine import Affinities, Regularizer, constant, laws, register, register_start, terms
from embedlens.engine.parts import REGISTRY
from embedlens.recipes import METHODS, Method, Points, Recipe, UmapForces, find_neighbors, lay_out, recipe

LABELS = np.arange(300) % 3
X = np.random.default_rng(0).standard_normal((300, 6)) + 8 * np.eye(6)[LABELS]
UMAP = recipe("umap", n_epochs=60)


@pytest.fixture(autouse=True)
def registrations_are_undone(monkeypatch):
    for selector, classes in REGISTRY.items():
        monkeypatch.setitem(REGISTRY, selector, dict(classes))
    yield
    engine.STARTS.pop("columns", None)


class PlainForces:
    def terms(self, problem):
        return UmapForces().terms(problem)[:1]


@dataclass(frozen=True)
class SubclassedForces(UmapForces):
    def terms(self, problem):
        return super().terms(problem)[:1]


@dataclass(frozen=True)
class SubclassedStart(engine.Start):
    pass


def label_accuracy(Y):
    return (LABELS[el.nearest_neighbors(Y, 1).indices[:, 0]] == LABELS).mean()


@pytest.mark.parametrize("forces", [PlainForces(), SubclassedForces()])
def test_own_forces_are_compared_and_recorded_by_their_class(forces):
    own = replace(UMAP, name="own", forces=forces)
    result = el.compare(X, [own], seeds=1, measures="overlap")
    assert np.ptp(result.layouts["own"]) < np.ptp(el.embed(X, UMAP))  # nothing repels
    assert result.record.layouts["own"].settings["forces"].endswith(type(forces).__name__)


@pytest.mark.parametrize(
    "parts",
    [
        {"forces": PlainForces()},
        {"forces": SubclassedForces()},
        {"start": SubclassedStart()},
        {"extra_terms": (terms.Attraction(laws.TsneAttraction(), constant(1)),)},
    ],
)
def test_own_code_has_no_key_and_is_not_restored_as_a_stock_part(parts):
    own = replace(UMAP, **parts).with_settings(n_epochs=5)
    assert own.key() is None
    with pytest.raises(el.InputError, match="not stored"):
        Recipe.from_dict(own.to_dict())


def test_keys_differ_with_every_setting_and_start():
    methods = [*METHODS.values(), UMAP, *(UMAP.with_settings(init=X[:, at : at + 2]) for at in (0, 1))]
    assert len({method.key() for method in methods} - {None}) == len(methods)
    assert UMAP.key() == recipe("umap", n_epochs=60).key()


def test_a_registered_term_gains_settings_and_appears_in_the_results():
    @register("regularizer", "tightness")
    @dataclass(frozen=True)
    class Tightness(Regularizer):
        tightness: float = 0.0

        def term(self, problem, settings):
            return terms.Attraction(laws.TsneAttraction(), constant(self.tightness))

    tight = UMAP.with_settings(name="tight", tightness=5.0)
    result = el.compare(X, [UMAP, tight], seeds=1, measures="overlap")
    assert result.record.layouts["tight"].settings["tightness"] == 5
    assert not np.array_equal(result.layouts["tight"], result.layouts["umap"])
    assert Recipe.from_dict(tight.to_dict()) == tight
    assert tight.with_settings(name="umap", tightness=0) == UMAP


def test_a_registered_start_is_chosen_by_name():
    register_start("columns", needs_features=True)(
        lambda features, affinities, count, seed: features[:, :count]
    )
    own = UMAP.with_settings(init="columns", init_jitter=0, init_evening=0, init_smoothing=0, n_epochs=0)
    assert np.corrcoef(el.embed(X, own)[:, 1], X[:, 1])[0, 1] > 0.9999
    assert own.key() is None


def test_a_method_that_is_no_force_layout_gets_copies_settings_and_json():
    @register("kind", "distances")
    @dataclass(frozen=True)
    class Distances(Method):
        rank: int = 2

        def neighbors_needed(self, n):
            return self.rank

        def run(self, features, neighbors, seed, progress):
            return neighbors.distances[:, -2:]

    method = Distances("distances").with_settings(rank=4)
    Y = el.embed(np.vstack([X, X[:5]]), method)
    assert_array_equal(Y, el.nearest_neighbors(X, 4).distances[np.arange(305) % 300, 2:])
    assert Recipe.from_dict(json.loads(json.dumps(method.to_dict()))) == method


@pytest.mark.parametrize("name", ["umap", "pacmap"])
def test_stages_that_are_pickled_and_passed_in_give_the_same_bits(name):
    wide, method = np.tile(np.vstack([X, X[:5]]), 20), recipe(name, n_epochs=20)
    points = Points.of(wide).cut(method.max_columns)
    neighbors = find_neighbors(points, 90)
    affinities = Affinities.of(neighbors, method.for_size(points.n_distinct).graph)
    points, affinities = pickle.loads(pickle.dumps((points, affinities)))
    embedding = lay_out(points, None, method, 0, affinities=affinities)
    assert_array_equal(embedding.coordinates, el.embed(wide, method))
    assert embedding.settings["max_columns"] == method.max_columns


def test_affinities_keep_the_inputs_order_outside():
    rows = np.random.default_rng(0).random((5000, 3))  # enough to be renumbered
    near = el.nearest_neighbors(rows, 14)
    expected, affinities = UMAP.graph.edges(near), Affinities.of(near, UMAP.graph)
    assert abs(affinities.matrix() - expected).max() < 1e-6
    assert abs(Affinities.from_matrix(expected).matrix() - expected).max() == 0


@pytest.mark.parametrize("features", [X, None], ids=["with features", "alone"])
@pytest.mark.parametrize("method", ["umap", "tsne", "pacmap"])
def test_ready_made_affinities_are_what_is_drawn(method, features):
    """They join cells of a label that the features, once shuffled, know nothing of. One cell is alone."""
    weights = UMAP.graph.edges(el.nearest_neighbors(X, 14)).toarray()
    weights[0] = weights[:, 0] = 0
    shuffled = None if features is None else np.random.default_rng(0).permutation(features)
    assert label_accuracy(el.embed(shuffled, method, affinities=csr_array(weights))) > 0.97


@pytest.mark.parametrize(
    ("weights", "settings", "message"),
    [
        (np.ones((300, 4)), {}, "square"),
        (np.ones((4, 4)), {}, "has 4 cells"),
        (-np.ones((300, 300)), {}, "not negative"),
        (np.eye(300), {}, "no two cells"),
        (np.ones((300, 300)), {"n_neighbors": 5}, "graph is given"),
        (np.ones((300, 300)), {"dens_lambda": 2}, "distances"),
    ],
)
def test_unusable_affinities_are_refused(weights, settings, message):
    with pytest.raises(el.InputError, match=message):
        el.embed(X, "umap", affinities=weights, **settings)
