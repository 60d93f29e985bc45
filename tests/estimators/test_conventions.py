"""scikit-learn's rules, and the parameters of the originals."""

import inspect
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.manifold import TSNE
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import embedlens as el
from benchmarks.data import simulated


def expected_failures(estimator):
    if estimator.get_params().get("metric") != "precomputed":
        return {}
    return {"check_estimators_nan_inf": "it gives transform 3 columns where 10 distances are due"}


@parametrize_with_checks(
    [
        el.UMAP(n_epochs=10),
        el.UMAP(n_epochs=10, metric="precomputed"),
        el.UMAP(n_epochs=10, metric="manhattan"),
        el.TSNE(max_iter=10),
        el.Balanced(max_iter=10),
        el.PaCMAP(num_iters=(3, 3, 3)),
        el.LocalMAP(num_iters=(3, 3, 15)),
        el.KNeighborsTransformer(5),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("estimator", "method", "settings"),
    [
        *[
            (getattr(el, name)(), name.lower(), {})
            for name in ("UMAP", "TSNE", "Balanced", "PaCMAP", "LocalMAP")
        ],
        (el.UMAP(densmap=True, n_epochs=30), "densmap", {"n_epochs": 30}),
        (el.UMAP(5, 3, min_dist=0.4), "umap", {"n_neighbors": 5, "n_components": 3, "min_dist": 0.4}),
        (el.UMAP(metric="cosine", random_state=7), "umap", {"metric": "cosine", "rng": 7}),
        (el.TSNE(learning_rate=100, max_iter=260), "tsne", {"learning_rate": 1, "n_epochs": 260}),
        (
            el.PaCMAP(MN_ratio=1, FP_ratio=3, num_iters=(4, 5, 6), distance="angular"),
            "pacmap",
            {"mid_near_ratio": 1, "far_ratio": 3, "n_epochs": 15, "phase_epochs": (4, 5), "metric": "cosine"},
        ),
    ],
    ids=str,
)
def test_same_bits_as_embed(blobs, estimator, method, settings):
    np.testing.assert_array_equal(estimator.fit_transform(blobs[0]), el.embed(blobs[0], method, **settings))


@pytest.mark.parametrize("columns", [50, 120], ids=["float32", "codes"])
def test_an_approximate_search_gives_estimators_embed_and_a_shared_graph_the_same_bits(columns):
    X = simulated(12_000, columns, "noise")[0]
    methods = {name: el.recipes.recipe(name, n_epochs=5) for name in ("umap", "tsne")}
    shared = el.recipes.SharedInput(X)
    for name, model in ("umap", el.UMAP(n_epochs=5)), ("tsne", el.TSNE(max_iter=5)):
        expected = el.embed(X, methods[name])
        np.testing.assert_array_equal(model.fit_transform(X), expected)
        np.testing.assert_array_equal(shared.lay_out(methods[name], 0).coordinates, expected)


def originals():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import pacmap
        import umap
    return {el.UMAP: umap.UMAP, el.TSNE: TSNE, el.PaCMAP: pacmap.PaCMAP, el.LocalMAP: pacmap.LocalMAP}


@pytest.mark.parametrize("ours", [el.UMAP, el.TSNE, el.PaCMAP, el.LocalMAP])
def test_the_originals_defaults_are_accepted_and_mostly_ours(blobs, ours):
    theirs = {name: item.default for name, item in inspect.signature(originals()[ours]).parameters.items()}
    own = ours().get_params()
    shared = {name: value for name, value in theirs.items() if name in own}
    assert ours(**shared).fit_transform(blobs[0][:60]).shape == (60, 2)
    documented = {"random_state", "n_jobs", "precomputed_knn", "max_iter", "num_iters"}
    assert {name for name in shared if own[name] != shared[name]} <= documented


@pytest.mark.parametrize(
    ("kind", "option", "value"),
    [
        (el.UMAP, "output_metric", "haversine"),
        (el.UMAP, "target_metric", "l2"),
        (el.UMAP, "output_dens", True),
        (el.UMAP, "disconnection_distance", 2.0),
        (el.UMAP, "umato", True),
        (el.UMAP, "dens_lambda", 5),
        (el.UMAP, "metric", "poincare"),
        (el.UMAP, "optimizer", "momentum"),
        (el.UMAP, "init", "tswspectral"),
        (el.UMAP, "learning_rate", -1),
        (el.UMAP, "precomputed_knn", np.zeros((400, 15))),
        (el.TSNE, "method", "exact"),
        (el.TSNE, "angle", 0.2),
        (el.TSNE, "dof", 0.5),
        (el.PaCMAP, "intermediate", True),
        (el.PaCMAP, "num_iters", (1, 2)),
        (el.LocalMAP, "pair_FP", np.zeros((4, 2), int)),
    ],
)
def test_what_is_lacking_is_refused_by_name(blobs, kind, option, value):
    with pytest.raises((el.InputError, TypeError), match=option):
        kind(**{option: value}).fit(blobs[0])


def test_sparse_and_frames_equal_dense(make, blobs):
    X = blobs[0].clip(0)
    expected = make().fit_transform(X)
    np.testing.assert_array_equal(make().fit_transform(scipy.sparse.coo_array(X)), expected)
    frame = pd.DataFrame(X, index=[f"cell{i}" for i in range(len(X))]).add_prefix("gene")
    model = make().set_output(transform="pandas")
    for result in model.fit_transform(frame), model.transform(frame):
        np.testing.assert_array_equal(result, expected)
        assert result.index.equals(frame.index)
        assert list(result) == [f"{type(model).__name__.lower()}{axis}" for axis in (0, 1)]


def test_three_dimensions(make, blobs):
    X, labels = blobs
    model = make(n_components=3).fit(X[:300])
    assert model.embedding_.shape == (300, 3)
    classifier = KNeighborsClassifier().fit(model.embedding_, labels[:300])
    assert classifier.score(model.transform(X[300:]), labels[300:]) == 1


@pytest.mark.parametrize("model", [el.UMAP(n_components=5), el.PaCMAP(n_components=5)], ids=str)
def test_more_dimensions(blobs, model):
    assert np.linalg.matrix_rank(model.fit_transform(blobs[0])) == 5


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_cross_validated_pipeline(blobs, metric):
    X, labels = blobs
    steps = [StandardScaler()] * (metric == "euclidean") + [el.UMAP(metric=metric), KNeighborsClassifier()]
    data = X if metric == "euclidean" else squareform(pdist(X))
    assert cross_val_score(make_pipeline(*steps), data, labels, cv=2).min() > 0.98


def test_threads_and_workers_give_the_same_bits(blobs):
    models = [el.UMAP(n_epochs=50), el.TSNE(max_iter=50), el.PaCMAP(num_iters=10), el.Balanced(max_iter=50)]
    expected = [model.fit_transform(blobs[0]) for model in models]
    copies = [pickle.loads(pickle.dumps(model)) for model in models]
    with ThreadPoolExecutor(2) as pool:
        np.testing.assert_array_equal(list(pool.map(lambda m: m.fit_transform(blobs[0]), copies)), expected)
    jobs = (joblib.delayed(model.fit_transform)(blobs[0]) for model in models)
    np.testing.assert_array_equal(joblib.Parallel(2, backend="loky")(jobs), expected)


def test_graph_equals_umap_learns(blobs):
    originals()
    from umap.umap_ import fuzzy_simplicial_set

    distances = squareform(pdist(blobs[0])).astype(np.float32)
    indices = distances.argsort(axis=1)[:, :15]
    knn = {"knn_indices": indices, "knn_dists": np.take_along_axis(distances, indices, 1)}
    expected = fuzzy_simplicial_set(blobs[0], 15, None, "euclidean", **knn)[0]
    assert abs(el.UMAP(n_epochs=1).fit(blobs[0]).graph_ - expected).max() < 1e-3


def test_divergence_equals_the_sum_over_all_pairs(blobs):
    model = el.TSNE().fit(blobs[0])
    graph = model.recipe_.graph
    p = squareform(graph.edges(el.nearest_neighbors(blobs[0], graph.n_others)).toarray().astype(float))
    q = 1 / (1 + pdist(model.embedding_, "sqeuclidean"))
    p, q = p / p.sum(), q / q.sum()
    assert model.kl_divergence_ == pytest.approx(p[p > 0] @ np.log(p[p > 0] / q[p > 0]), rel=5e-3)
    assert model.n_iter_ == model.max_iter


def test_supervision_parts_classes_that_the_data_does_not():
    rng = np.random.default_rng(0)
    X, labels = rng.standard_normal((400, 5)), rng.integers(2, size=400)

    def accuracy(y):
        return cross_val_score(KNeighborsClassifier(), el.UMAP().fit_transform(X, y), labels).mean()

    assert accuracy(None) < 0.6
    assert accuracy(labels) > 0.95


def test_unlabelled_rows_may_be_marked_in_any_usual_way(blobs):
    X, labels = blobs
    known = np.arange(len(X)) % 3 > 0
    names = [f"type {label}" if is_known else None for label, is_known in zip(labels, known, strict=True)]
    expected = el.UMAP(n_epochs=20).fit_transform(X, np.where(known, labels, -1))
    for y in np.where(known, labels, np.nan), names, pd.Series(names, dtype="category"):
        np.testing.assert_array_equal(el.UMAP(n_epochs=20).fit_transform(X, y), expected)
    with pytest.raises(el.InputError, match="one label for each of the 400"):
        el.UMAP().fit(X, labels[1:])


def test_a_continuous_target_orders_cells_that_the_data_does_not():
    rng = np.random.default_rng(0)
    X, ages = rng.standard_normal((400, 5)), rng.uniform(20, 80, 400)

    def gap_to_neighbours(model, y):
        near = el.nearest_neighbors(model.fit_transform(X, y), 5).indices
        return np.abs(ages[near] - ages[:, None]).mean()

    unsupervised = gap_to_neighbours(el.UMAP(), None)
    assert gap_to_neighbours(el.UMAP(), ages) < 0.5 * unsupervised
    assert gap_to_neighbours(el.UMAP(), (1000 * ages).astype(int)) < 0.5 * unsupervised
    assert gap_to_neighbours(el.UMAP(target_metric="l2"), ages.astype(int)) < 0.5 * unsupervised
    with pytest.raises(el.InputError, match="400 different labels"):
        el.UMAP().fit(X, ages.astype(str))


def test_two_values_supervise_as_two_classes_do(blobs):
    y = np.where(np.arange(400) % 10 < 2, np.nan, np.arange(400) % 2)
    graphs = [el.UMAP(n_epochs=1).fit(blobs[0], target).graph_ for target in (y, 3 * y + 0.5)]
    assert abs(graphs[0] - graphs[1]).max() < 1e-6


def test_verbose_reports_progress(blobs, capsys):
    el.UMAP(n_epochs=20, verbose=True).fit(blobs[0])
    assert "UMAP: layout 20 of 20" in capsys.readouterr().err
